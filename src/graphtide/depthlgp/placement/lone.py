"""The quick way for the commonest request: one newcomer, with a few edges to known nodes.

Once its ids are looked up, one kernel merges its repeated edges and places it. Edges that the input
rules would drop or refuse are left to the general path, as are notes.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Bytes, Matrix, Rows, Values, Vectors, Weights
from graphtide._core.errors import wants_notes
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.data.inputs.few import Few
from graphtide.data.rules import LEAST_UNITS, MOST_UNITS
from graphtide.depthlgp.placement.place import place_one
from graphtide.depthlgp.solver.table import PLACED
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.transform.finish import Network

_BYTE, _SINGLE = np.dtype(np.uint8), np.dtype(np.float32)  # NumPy takes these faster than types.


class Lone(NamedTuple):
    """A placed newcomer. ``neighbors`` are sorted rows, and ``weights`` are as they are stored."""

    id: str
    neighbors: Rows
    weights: Weights
    states: Vectors
    vectors: Vectors
    confidence: Values


def lone_edges(state: State, few: Few) -> tuple[str, Rows, Weights] | None:
    """Return a newcomer's id, neighbours and weights, if each edge joins it to a known id."""
    text, weights = few
    given, settings = len(weights), state.settings
    if settings.weighted and wants_notes() and np.isnan(weights).any():
        return None
    names = np.frombuffer(text, _BYTE)
    rows = state.ids.find_few(names, 2 * given)
    start, stop, count = _gather(
        names, rows, weights, settings.unit, state.reading.repeats == "sum"
    )
    if count == 0 or (count < given and wants_notes()):
        return None
    return text[start:stop].decode(), rows[:count], weights[:count]


def place_lone(state: State, few: Few | None) -> Lone | None:
    """Return the placed newcomer, or None if the edges must take the general path."""
    if few is None or (edges := lone_edges(state, few)) is None:
        return None
    node, neighbors, weights = edges
    width, dimension, parameters = state.derived_from_base(_parameters)
    states, vectors = np.empty((1, width), _SINGLE), np.empty((1, dimension), _SINGLE)
    confidence, unit = np.empty(1, _SINGLE), state.settings.unit
    layers = state.table.layers(neighbors)
    if not _place(layers, parameters, neighbors, weights, unit, states, vectors, confidence):
        return None
    return Lone(node, neighbors, weights, states, vectors, confidence)


def _parameters(state: State) -> tuple[int, int, tuple[Matrix, ...]]:
    """Matrices go to the kernel in a plain tuple: Numba is slow to find the type of a named one."""
    predictor = state.predictor
    return state.layout.width, predictor.dimension, (predictor.strengths, *predictor.network)


@kernel
def _place(
    layers: tuple[Matrix, Matrix, Rows],
    parameters: tuple[Matrix, ...],
    neighbors: Rows,
    weights: Weights,
    unit: float,
    states: Vectors,
    vectors: Vectors,
    confidence: Values,
) -> bool:
    """Return whether all neighbours have a vector, and the newcomer has got one."""
    base, over, slots = layers
    references, scaled = np.empty(len(neighbors), np.int64), np.empty(len(neighbors))
    for i in range(len(neighbors)):
        row = neighbors[i]
        slot = slots[row] if row < len(slots) else 0
        references[i], scaled[i] = ~slot if slot or row >= len(base) else row, weights[i] / unit
        if references[i] < 0 and not over[slot, 2 * states.shape[1] + PLACED]:
            return False
    network, out = Network(*parameters[1:]), (states, vectors, confidence)
    return place_one(parameters[0], network, references, scaled, (base, over), out)


@inner_kernel
def _gather(
    names: Bytes, rows: Rows, weights: Weights, unit: float, adding: bool
) -> tuple[int, int, int]:
    """Put the merged edges of the one unknown id at the front of ``rows`` and ``weights``.

    Return where that id is in ``names``, and the number of its neighbours, or 0 if it is not so.
    """
    start = own = length = 0
    for position in range(len(rows)):
        stop = start
        while stop < len(names) and names[stop]:
            stop += 1
        if rows[position] < 0:
            if length == 0:
                own, length = start, stop - start
            same = 0 < length == stop - start
            for k in range(length if same else 0):
                same &= names[start + k] == names[own + k]
            if not same:
                return 0, 0, 0
        start = stop + 1
    for i in range(len(weights)):
        first, second = rows[i], rows[len(weights) + i]
        if (first < 0) == (second < 0) or weights[i] <= 0 or start != len(names) + 1:
            return 0, 0, 0
        rows[i] = max(first, second)
    return own, own + length, _merge(rows, weights, unit, adding)


@inner_kernel
def _merge(neighbors: Rows, weights: Weights, unit: float, adding: bool) -> int:
    """Do as `merge_repeats` and `weigh`, in place. Return the count, or 0 for extreme weights."""
    for i in range(len(weights)):
        if np.isnan(weights[i]):
            weights[i] = 1.0 if adding else 0.0
    gap = len(weights)
    while gap > 1:  # Shell's sort, into the order in which a batch is summed, so it rounds alike.
        gap = gap // 3 + 1
        for i in range(gap, len(weights)):
            node, weight, k = neighbors[i], weights[i], i
            while k >= gap and (
                neighbors[k - gap] > node
                or (neighbors[k - gap] == node and weights[k - gap] > weight)
            ):
                neighbors[k], weights[k] = neighbors[k - gap], weights[k - gap]
                k -= gap
            neighbors[k], weights[k] = node, weight
    count = 0
    for i in range(len(weights)):
        if count and neighbors[i] == neighbors[count - 1]:
            weights[count - 1] = weights[i] + (weights[count - 1] if adding else 0.0)
        else:
            neighbors[count], weights[count] = neighbors[i], weights[i]
            count += 1
    for i in range(count):
        weights[i] = weights[i] or unit
        if weights[i] <= unit * LEAST_UNITS or weights[i] / MOST_UNITS > unit:
            return 0
    return count
