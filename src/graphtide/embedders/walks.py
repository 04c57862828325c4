"""Random walks with node2vec's return and in-out parameters, in memory linear in the edges."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Keys, Rows, Starts, Weights
from graphtide._core.kernels import inner_kernel, kernel, readonly
from graphtide._core.random import below, uniform

_REJECTIONS = 32


class Walker(NamedTuple):
    """A graph prepared for walking. ``cumulative`` is empty if all weights are equal."""

    indptr: Starts
    indices: Rows
    cumulative: Weights
    p: float
    q: float


def make_walker(adjacency: sp.csr_array, p: float = 1.0, q: float = 1.0) -> Walker:
    """Prepare a symmetric adjacency matrix with sorted indices."""
    indptr = readonly(adjacency.indptr.astype(np.int64))
    weights = adjacency.data
    cumulative = np.zeros(0)
    if len(weights) and weights.min() < weights.max():
        cumulative = weights / weights.max()
        _accumulate_rows(indptr, cumulative)
    indices = readonly(adjacency.indices.astype(np.int32, copy=False))
    return Walker(indptr, indices, readonly(cumulative), float(p), float(q))


def visit_rates(adjacency: sp.csr_array) -> Weights:
    """Return weighted degrees, in proportion to which a long walk visits the nodes."""
    return adjacency @ np.full(adjacency.shape[0], 1 / adjacency.data.max())  # type: ignore[no-any-return]


@kernel
def _accumulate_rows(indptr: Starts, weights: Weights) -> None:
    for node in range(len(indptr) - 1):
        for edge in range(indptr[node] + 1, indptr[node + 1]):
            weights[edge] += weights[edge - 1]


@kernel
def _first_above(values: Weights | Rows, start: int, stop: int, bound: float) -> int:
    """Return the first position in a sorted range whose value exceeds ``bound``, or the last."""
    stop -= 1
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] > bound:
            stop = middle
        else:
            start = middle + 1
    return start


@inner_kernel
def draw_neighbor(walker: Walker, node: int, state: Keys) -> int:
    """Draw a neighbour in proportion to its weight. The node must have one."""
    start, stop = walker.indptr[node], walker.indptr[node + 1]
    if len(walker.cumulative) == 0:
        edge = start + below(state, stop - start)
    else:
        bound = uniform(state) * walker.cumulative[stop - 1]
        edge = _first_above(walker.cumulative, start, stop, bound)
    return int(walker.indices[edge])


@kernel
def _bias(walker: Walker, previous: int, candidate: int) -> float:
    if candidate == previous:
        return 1 / walker.p
    start, stop = walker.indptr[previous], walker.indptr[previous + 1]
    edge = _first_above(walker.indices, start, stop, candidate - 0.5)
    return 1.0 if walker.indices[edge] == candidate else 1 / walker.q


@inner_kernel
def _draw_biased(walker: Walker, previous: int, node: int, state: Keys) -> int:
    """Draw the step after ``previous`` and ``node`` exactly, mostly by rejection."""
    start, stop = walker.indptr[node], walker.indptr[node + 1]
    if stop - start == 1:
        return previous
    ceiling = max(1.0, 1 / walker.p, 1 / walker.q)
    # Extreme p or q make rejection slow. Giving up once it has cost as much as a scan of the
    # neighbours bounds the time and leaves the distribution as it is.
    for _ in range(max(_REJECTIONS, stop - start)):
        candidate = draw_neighbor(walker, node, state)
        if uniform(state) * ceiling < _bias(walker, previous, candidate):
            return candidate
    mass, chosen = 0.0, previous
    for edge in range(start, stop):
        share = _bias(walker, previous, walker.indices[edge])
        if len(walker.cumulative):
            share *= walker.cumulative[edge] - (walker.cumulative[edge - 1] if edge > start else 0)
        mass += share
        if uniform(state) * mass < share:
            chosen = walker.indices[edge]
    return chosen


@kernel
def fill_walks(walker: Walker, starts: Rows, state: Keys, walks: Rows) -> None:
    """Fill row i of ``walks`` with a walk from ``starts[i]``, which must have an edge."""
    biased = walker.p != 1 or walker.q != 1
    for i in range(len(starts)):
        walks[i, 0] = starts[i]
    # All walks advance together, so that their cache misses overlap.
    for step in range(1, walks.shape[1]):
        for i in range(len(starts)):
            if biased and step > 1:
                walks[i, step] = _draw_biased(walker, walks[i, step - 2], walks[i, step - 1], state)
            else:
                walks[i, step] = draw_neighbor(walker, walks[i, step - 1], state)
