"""The quick way for the commonest request: one newcomer, given as a short list of tuples.

One kernel looks the ids up and calls the same solver, features and transform as any batch.
Whatever is unusual, or deserves a note or an error, is left to the general path.
"""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.checks import Array
from graphtide._core.kernels import kernel, readonly
from graphtide._core.lanes import LANES
from graphtide.data.ids import find_id, hash_id
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.solver.solve import solve_lone
from graphtide.depthlgp.solver.table import PLACED
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.transform.inputs import describe_rows
from graphtide.depthlgp.transform.predictor import Predictor, finish_rows

_MOST_EDGES = 256
_LIGHTEST, _HEAVIEST = 1e-7, 1e7


class Lone(NamedTuple):
    """A placed newcomer. ``neighbors`` are rows, and ``weights`` are as given."""

    id: str
    vectors: Array
    confidence: Array
    states: Array
    neighbors: Array
    weights: Array


def place_lone(state: State, edges: Any) -> Lone | None:
    """Return the placed newcomer, or None if ``edges`` must take the general path."""
    if type(edges) is not list or not 0 < len(edges) <= _MOST_EDGES or state.label:
        return None
    settings, names, weights = state.settings, [], np.empty(len(edges))
    given = []
    for edge in edges:
        if type(edge) is not tuple and type(edge) is not list:
            return None
        if len(edge) == 2 and not settings.weighted:
            given.append(1.0)
        elif len(edge) == 3 and type(edge[2]) in (float, int) and _LIGHTEST < edge[2] < _HEAVIEST:
            given.append(edge[2])
        else:
            return None
        names += edge[:2]
    weights[:] = given
    try:
        if not all(names):
            return None
        if settings.bipartite:
            names = [settings.bipartite[k & 1] + name for k, name in enumerate(names)]
        text = np.frombuffer("\0".join(names).encode(), np.uint8)
    except (TypeError, ValueError):
        return None
    if (arrays := state.cache.get("lone")) is None:
        arrays = state.cache["lone"] = _arrays(state)
    vectors = np.empty((1, arrays[-2].shape[1]), np.float32)
    states = np.empty((1, state.layout.width), np.float32)
    confidence, neighbors = np.empty(1, np.float32), np.empty(len(edges), np.int64)
    found = _place(text, weights, settings.unit, neighbors, states, vectors, confidence, *arrays)
    if found < 0:
        return None
    return Lone(str(names[found]), vectors, confidence, states, neighbors, weights)


def _arrays(state: State) -> tuple[Array, ...]:
    """Return the kernel's constant arguments. Numba takes them faster flat than nested."""
    ids = [(part.text, part.offsets, part.slots) for part in (state.ids.base, state.ids.added)]
    return *ids[0], *ids[1], readonly(state.table.slots), *state.table.tables, *state.predictor


@kernel
def _place(
    names: Array,
    weights: Array,
    unit: float,
    neighbors: Array,
    states: Array,
    vectors: Array,
    confidence: Array,
    text: Array,
    offsets: Array,
    slots: Array,
    added_text: Array,
    added_offsets: Array,
    added_slots: Array,
    moved: Array,
    base: Array,
    over: Array,
    *shared: Array,
) -> int:
    """Place the one unknown id among NUL-separated ``names``; return its position, or -1."""
    count, width = len(weights), states.shape[1]
    start, newcomer, own_start, own_stop, known = 0, -1, 0, 0, 0
    for position in range(2 * count):
        stop = start
        while stop < len(names) and names[stop]:
            stop += 1
        same = newcomer >= 0 and stop - start == own_stop - own_start
        for k in range(stop - start if same else 0):
            same &= names[start + k] == names[own_start + k]
        if not same:
            hashed = hash_id(names, start, stop)
            row = find_id(text, offsets, slots, names, start, stop, hashed)
            if row < 0:
                row = find_id(added_text, added_offsets, added_slots, names, start, stop, hashed)
                row += len(offsets) - 1 if row >= 0 else 0
            if row < 0 and newcomer < 0:
                newcomer, own_start, own_stop = position, start, stop
            elif row < 0 or known != position // 2:
                return -1
            else:
                neighbors[known] = row
                known += 1
        start = stop + 1
    if known != count or start != len(names) + 1:
        return -1

    # Sorting by row gives the order of a batch, and so the same rounding.
    for i in range(1, count):
        k = i
        while k and neighbors[k - 1] >= neighbors[k]:
            if neighbors[k - 1] == neighbors[k]:
                return -1
            neighbors[k - 1], neighbors[k] = neighbors[k], neighbors[k - 1]
            weights[k - 1], weights[k] = weights[k], weights[k - 1]
            k -= 1
    references = neighbors.copy()
    for i, row in enumerate(neighbors):
        slot = moved[row] if row < len(moved) else 0
        if slot or row >= len(base):
            references[i] = ~slot
        if references[i] < 0 and not over[slot, 2 * width + PLACED]:
            return -1
        if not _LIGHTEST < weights[i] / unit < _HEAVIEST:
            return -1

    zeros, starts = np.zeros(2, np.int64), np.zeros(2, np.int64)
    starts[1] = count
    batch = Batch(starts, references, weights / unit, zeros, zeros, weights)
    predictor = Predictor(*shared)
    features = np.zeros((1, LANES), np.float32)
    first, last = zeros[0], zeros[0] + 1  # Not literals, which would compile the callees again.
    solve_lone(first, last, zeros, batch, (base, over), predictor.strengths, first > 0, states)
    describe_rows(first, last, batch, np.ones(count, np.float32), (base, over), width, features)
    finite = finish_rows(first, last, states, features, predictor, vectors, confidence)
    return newcomer if finite else -1
