"""The quick way for the commonest request: one newcomer, given as a short list of tuples.

Once its ids are looked up, one kernel places it. Edges on which an input rule would act, or that
deserve a note or an error, are left to the general path.
"""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Bytes, Matrix, Rows, Values, Vectors, Weights
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.data.rules import PLAIN_WEIGHTS
from graphtide.depthlgp.placement.place import place_one
from graphtide.depthlgp.solver.table import PLACED
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.transform.finish import Network

_MOST_EDGES = 256
_LIGHTEST, _HEAVIEST = PLAIN_WEIGHTS

# The node table's base, patch and slots, the unit, and the strengths followed by the `Network`.
# These are plain tuples, as Numba is slow to find the type of a named one.
_Model = tuple[tuple[Matrix, Matrix, Rows], float, tuple[Matrix, ...]]


class Lone(NamedTuple):
    """A placed newcomer. ``neighbors`` are rows, and ``weights`` are as given."""

    id: str
    states: Vectors
    vectors: Vectors
    confidence: Values
    neighbors: Rows
    weights: Weights


def place_lone(state: State, edges: Any) -> Lone | None:
    """Return the placed newcomer, or None if ``edges`` must take the general path."""
    if state.predictor.has_features or not (plain := plain_edges(state, edges)):
        return None
    names, text, weights = plain
    neighbors = np.empty(len(weights), np.int64)
    rows = state.ids.find_few(text, len(names))
    out = (
        np.empty((1, state.layout.width), np.float32),
        np.empty((1, state.predictor.dimension), np.float32),
        np.empty(1, np.float32),
    )
    model = state.table.layers(rows), state.settings.unit, state.derived_from_base(_parameters)
    position = _place(model, text, rows, neighbors, weights, out)
    return None if position < 0 else Lone(str(names[position]), *out, neighbors, weights)


def _parameters(state: State) -> tuple[Matrix, ...]:
    return state.predictor.strengths, *state.predictor.network


def plain_edges(state: State, edges: Any) -> tuple[list[str], Bytes, Weights] | None:
    """Return both ends of each edge, the same as text with NUL between, and the weights."""
    if type(edges) is not list or not 0 < len(edges) <= _MOST_EDGES:
        return None
    if not state.reading.takes_plain_tuples:
        return None
    settings, names, weights = state.settings, [], []
    for edge in edges:
        if type(edge) is not tuple and type(edge) is not list:
            return None
        if len(edge) == 2 and not settings.weighted:
            weights.append(1.0)
        elif len(edge) == 3 and type(edge[2]) in (float, int) and _LIGHTEST < edge[2] < _HEAVIEST:
            weights.append(edge[2])
        else:
            return None
        names += edge[:2]
    try:
        if not all(names):
            return None
        if prefixes := state.reading.prefixes:
            if any(prefix and name.startswith(prefix) for name in names for prefix in prefixes):
                return None
            names = [prefixes[k & 1] + name for k, name in enumerate(names)]
        return names, np.frombuffer("\0".join(names).encode(), np.uint8), np.array(weights, float)
    except (AttributeError, TypeError, ValueError):
        return None


@kernel
def _place(
    model: _Model,
    names: Bytes,
    rows: Rows,
    neighbors: Rows,
    weights: Weights,
    out: tuple[Vectors, Vectors, Values],
) -> int:
    """Place the one unknown id among ``names``. Return its position, or -1."""
    (base, over, slots), unit, parameters = model
    newcomer, width = _find_neighbors(names, rows, neighbors), out[0].shape[1]
    if newcomer < 0 or not _sort(neighbors, weights):
        return -1
    references, scaled = neighbors.copy(), weights / unit
    for i, row in enumerate(neighbors):
        slot = slots[row] if row < len(slots) else 0
        if slot or row >= len(base):
            references[i] = ~slot
        waiting = references[i] < 0 and not over[slot, 2 * width + PLACED]
        if waiting or not _LIGHTEST < scaled[i] < _HEAVIEST:
            return -1
    placed = place_one(
        parameters[0], Network(*parameters[1:]), references, scaled, (base, over), out
    )
    return newcomer if placed else -1


@inner_kernel
def _find_neighbors(names: Bytes, rows: Rows, neighbors: Rows) -> int:
    """If each edge joins the same unknown id to a known one, return the former's position."""
    start, newcomer, own_start, own_stop, known = 0, -1, 0, 0, 0
    for position in range(2 * len(neighbors)):
        stop = start
        while stop < len(names) and names[stop]:
            stop += 1
        same = newcomer >= 0 and stop - start == own_stop - own_start
        for k in range(stop - start if same else 0):
            same &= names[start + k] == names[own_start + k]
        if not same:
            row = rows[position]
            if row < 0 and newcomer < 0:
                newcomer, own_start, own_stop = position, start, stop
            elif row < 0 or known != position // 2:
                return -1
            else:
                neighbors[known] = row
                known += 1
        start = stop + 1
    return newcomer if known == len(neighbors) and start == len(names) + 1 else -1


@inner_kernel
def _sort(neighbors: Rows, weights: Weights) -> bool:
    """Put edges in the order of a batch, which rounds alike. Return False at a repeat."""
    for i in range(1, len(neighbors)):
        k = i
        while k and neighbors[k - 1] >= neighbors[k]:
            if neighbors[k - 1] == neighbors[k]:
                return False
            neighbors[k - 1], neighbors[k] = neighbors[k], neighbors[k - 1]
            weights[k - 1], weights[k] = weights[k], weights[k - 1]
            k -= 1
    return True
