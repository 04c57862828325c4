"""Finds clumps: groups too small for the graph, whose members are each other's nearest points.

Among shapeless points in d dimensions, a point's neighbour j + 1 is r times as far as its neighbour
j with the chance r ** -(d j). So the more members and dimensions, the narrower a gap that counts.
"""

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Vectors
from graphtide.clustering.graphs.neighbors import nearest

MOST = 0.9  # The share of the points that groups must hold to be the clusters.
_EVIDENCE = 2.5  # Minus the log of the chance of a clump's gap.
_MOST_DIMENSIONS = 10
_FEW, _LARGEST = 500, 40  # Among so few points, clumps up to this size are looked for.


def find_clumps(points: Vectors, distances: Matrix, near: Rows, order: int) -> Rows | None:
    """Return the first point of each point's clump, or None unless most points are in one."""
    n, k = near.shape
    if k < 2:
        return None
    if n <= _FEW:
        distances, near, _ = nearest(points, None, min(n - 1, max(k, _LARGEST)), order=order)
    # Sums of random marks name the set of a point and its nearest, at each size.
    marks = np.random.default_rng(0).integers(2**64, size=(n,), dtype=np.uint64)
    sets = marks[:, None] + marks[near[:, :-1]].cumsum(axis=1)
    is_shared = np.take_along_axis(sets, near[:, :-1], axis=0) == sets
    if is_shared.any(axis=1).mean() <= MOST:
        return None
    gaps = np.diff(np.log(np.maximum(distances, 1e-30))) * np.arange(1, near.shape[1])
    dimension = np.log(2) / max(np.median(gaps), 1e-9)
    gaps *= min(dimension, points.shape[1], _MOST_DIMENSIONS)
    heads, credit = np.arange(n), np.zeros(n)
    for column in range(gaps.shape[1]):
        size, rows = column + 2, np.flatnonzero(is_shared[:, column])
        _, first, group, counts = np.unique_all(sets[rows, column])
        evidence = np.bincount(group, gaps[rows, column]) / size
        # A clump replaces those within it if it has more evidence than they have together.
        needed = np.maximum(np.bincount(group, credit[rows]), _EVIDENCE)
        wins = ((counts == size) & (evidence > needed))[group]
        heads[rows[wins]] = rows[first[group[wins]]]
        credit[rows[wins]] = evidence[group[wins]] / size
    sizes = np.bincount(heads)[heads][credit > 0]
    # The flow itself tells groups apart that are larger than the lists of neighbours.
    return heads if len(sizes) > MOST * n and sizes.min() <= k + 1 else None
