"""Links new vectors to a saved graph of neighbours in microseconds, reading a model's own table."""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Labels, Matrix, Rows, Starts, Values, Vectors, Weights
from graphtide._core.kernels import inner_kernel, kernel, summing_kernel

FLOOR = 1e-4  # The least weight of a link.
METRIC_CODES = {"euclidean": 0, "cosine": 1, "manhattan": 2}
_EXACT = 400_000  # Up to so many numbers, every vector is measured.
_LANDMARKS = 32
_FOLLOWED = 8  # The search ends when it has been through the lists of so many of the nearest.
_SEEN = 4096  # Slots of the table of nodes that were measured.

# A model's vectors and then its clusters, each as a base, a patch, and each row's slot in that.
Layers = tuple[Vectors, Vectors, Rows, Labels, Labels, Rows]


class SavedGraph(NamedTuple):
    """The nodes of a graph on vectors, and where a model keeps those vectors."""

    rows: Rows  # Of each node in the model, or -1 if it has gone.
    nodes: Rows  # Of each row, or -1.
    near: Rows  # Each node's neighbours. Without any, every node is measured.
    scale: Values
    radius: Values
    k: int
    one_sided: float
    metric: int  # By `METRIC_CODES`.
    unit: float  # Of length.


@kernel
def link_weights(
    distances: Matrix, near: Rows, scale: Values, radius: Values, one_sided: float
) -> Matrix:
    """Return the weights of new points' links. A link that is not chosen back counts less."""
    weights = np.empty(distances.shape)
    for i in range(len(near)):
        own = 0.0
        for distance in distances[i]:
            own += distance**2 / near.shape[1]
        for slot, j in enumerate(near[i]):
            ratio = distances[i, slot] ** 2 / (max(np.sqrt(own), 1e-30) * scale[j])
            share = 1.0 if distances[i, slot] <= radius[j] else one_sided
            weights[i, slot] = share * max(np.exp(-ratio), FLOOR)
    return weights


@kernel
def link_saved(
    queries: Vectors, starts: Starts, hints: Rows, *flat: Any
) -> tuple[Starts, Labels, Weights]:
    """Return each query's links to clusters. ``flat`` is `Layers` and then a `SavedGraph`.

    In a large graph the search walks from neighbour to neighbour. It starts from a query's
    ``hints``, rows that are likely to be near, and from a few nodes that serve all.
    """
    table, saved = flat[:6], SavedGraph(*flat[6:])
    bounds, used = np.zeros(len(queries) + 1, np.int64), 0
    clusters, weights = np.empty(len(queries) * saved.k, np.int64), np.empty(len(queries) * saved.k)
    for q in range(len(queries)):
        distances, near = np.full(saved.k, np.inf), np.full(saved.k, -1, np.int32)
        _search(queries[q], hints[starts[q] : starts[q + 1]], table, saved, distances, near)
        count = 0
        while count < saved.k and near[count] >= 0:
            count += 1
        if count and distances[0] == 0:  # A copy of a node is that node.
            count = 1
        found = distances[:count].reshape(1, count), near[:count].reshape(1, count)
        for slot, weight in enumerate(
            link_weights(*found, saved.scale, saved.radius, saved.one_sided)[0]
        ):
            clusters[used], weights[used] = _cluster_of(saved.rows[near[slot]], table), weight
            used += 1
        bounds[q + 1] = used
    return bounds, clusters[:used], weights[:used]


@inner_kernel
def _cluster_of(row: int, table: Layers) -> int:
    """A node that has been removed has -1."""
    base, patch, slots = table[3:]
    slot = slots[row] if row < len(slots) else 0
    return int(patch[slot] if slot or row >= len(base) else base[row])


@kernel
def _search(
    query: Vectors,
    hints: Rows,
    table: Layers,
    saved: SavedGraph,
    distances: Values,
    near: Rows,
) -> None:
    n, seen = len(saved.rows), np.zeros(_SEEN, np.int32)
    exact = n * len(query) <= _EXACT or not len(saved.near)
    waiting = np.empty(n if exact else _LANDMARKS + len(hints), np.int32)
    for slot in range(len(waiting)):
        if exact or slot < _LANDMARKS:
            waiting[slot] = slot if exact else slot * n // _LANDMARKS
        else:
            row = hints[slot - _LANDMARKS]
            waiting[slot] = saved.nodes[row] if row < len(saved.nodes) else -1
    _measure(query, waiting, table, saved, seen, distances, near)
    followed = np.zeros(0 if exact else 8 * _FOLLOWED, np.int32)
    for step in range(len(followed)):
        for j in near[:_FOLLOWED]:
            if j + 1 not in followed:
                followed[step] = j + 1
                _measure(query, saved.near[j].copy(), table, saved, seen, distances, near)
                break
        if not followed[step]:
            return


@inner_kernel
def _measure(
    query: Vectors,
    nodes: Rows,
    table: Layers,
    saved: SavedGraph,
    seen: Rows,
    distances: Values,
    near: Rows,
) -> None:
    base, patch, slots = table[:3]
    own = _inverse_length(query) if saved.metric == 1 else np.float32(1)
    for j in nodes:
        if j < 0 or seen[j % _SEEN] == j + 1 or saved.rows[j] < 0:
            continue
        seen[j % _SEEN], row = j + 1, saved.rows[j]
        slot = slots[row] if row < len(slots) else 0
        if slot or row >= len(base):
            distance = _distance(query, own, patch[slot], saved.metric) / saved.unit
        else:
            distance = _distance(query, own, base[row], saved.metric) / saved.unit
        if distance < distances[-1] and j not in near and _cluster_of(row, table) >= 0:
            insert(distances, near, distance, j)


@inner_kernel
def insert(distances: Values, near: Rows, distance: float | np.float32, node: int) -> None:
    """Put a node in its place in a sorted list, from which the last drops out."""
    slot, one = np.uint64(len(near) - 1), np.uint64(1)  # Signed ones are checked for wrapping.
    while slot and distances[slot - one] > distance:
        distances[slot], near[slot] = distances[slot - one], near[slot - one]
        slot -= one
    distances[slot], near[slot] = distance, node


@summing_kernel
def squared_distance(a: Values, b: Values) -> np.float32:
    square = np.float32(0)
    for c in range(len(a)):
        square += (a[c] - b[c]) ** 2
    return square


@summing_kernel
def _inverse_length(vector: Vectors) -> np.float32:
    square = np.float32(0)
    for c in range(len(vector)):
        square += vector[c] * vector[c]
    return np.float32(1 / np.sqrt(square) if square > 0 else 0)


@summing_kernel
def _distance(query: Vectors, own: np.float32, vector: Vectors, metric: int) -> float:
    total, theirs = np.float32(0), _inverse_length(vector) if metric == 1 else np.float32(1)
    if metric == 2:
        for c in range(len(query)):
            total += abs(query[c] - vector[c])
        return float(total)
    for c in range(len(query)):
        total += (own * query[c] - theirs * vector[c]) ** 2
    return float(np.sqrt(total)) if total > 1e-13 or metric == 0 else 0.0
