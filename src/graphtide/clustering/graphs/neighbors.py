"""Nearest neighbours: by a tree in few dimensions, by products or by FAISS in many."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from graphtide._core.arrays import Matrix, Rows, Vectors
from graphtide._core.kernels import run_blocks
from graphtide.clustering.graphs.inverted_file import InvertedFile, scan_all

TREE_DIMENSIONS = 8
EXACT_POINTS = 8000

Search = Callable[[Vectors], Rows]


class Neighbors(NamedTuple):
    distances: Matrix  # Ascending along each row.
    rows: Rows
    tour: Rows | None  # After an approximate search, an order in which near points come together.


def nearest(
    points: Vectors,
    queries: Vectors | None,
    k: int,
    *,
    order: int = 2,
    seed: int = 0,
    n_jobs: int = 1,
) -> Neighbors:
    """Return each query's ``k`` nearest points.

    Without queries, each point gets its nearest other points. Only that search is ever
    approximate: beyond 8,000 points in more than 8 dimensions. Distances are always exact,
    in the norm of this ``order``.

    >>> nearest(np.array([[0.0], [1.0], [3.0]]), None, 1).rows.ravel().tolist()
    [1, 0, 1]
    """
    (n, dimension), own = points.shape, queries is None
    asked = points if queries is None else queries.astype(points.dtype, copy=False)
    wanted, visit, block = k + own, np.arange(len(asked)), 256
    tour = None
    if dimension <= TREE_DIMENSIONS or order != 2:
        tree, block = KDTree(points), 2048 if dimension <= TREE_DIMENSIONS else 64
        visit = tree.indices if own else visit
        search = _by_tree(tree, wanted, order)
    elif n <= EXACT_POINTS:
        search = _by_products(points, wanted)
    elif own:
        index = InvertedFile(points, wanted, seed)
        search, visit, tour = index.search, index.tour, index.tour
    else:
        search = partial(scan_all, np.ascontiguousarray(points, np.float32), wanted)
        block = int(np.clip(2e10 // points.size, 32, 1024))
    distances, found = np.empty((len(asked), k)), np.empty((len(asked), k), np.int32)

    def fill(start: int, stop: int) -> None:
        rows = visit[start:stop]
        near = search(asked[rows])
        steps = points[near]
        steps -= asked[rows, None]
        if order == 2:
            lengths = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps))
        else:
            lengths = np.abs(steps).sum(axis=2)
        if own:
            lengths[near == rows[:, None]] = np.inf
        best = np.argsort(lengths, axis=1, kind="stable")[:, :k]
        distances[rows] = np.take_along_axis(lengths, best, axis=1)
        found[rows] = np.take_along_axis(near, best, axis=1)

    if len(asked):
        run_blocks(fill, len(asked), n_jobs=n_jobs, block=block)
    return Neighbors(distances, found, tour)


def _by_tree(tree: KDTree, k: int, order: int) -> Search:
    return lambda rows: np.reshape(tree.query(rows, k, p=order)[1], (-1, k))


def _by_products(points: Vectors, k: int) -> Search:
    exact = points.astype(np.float64, copy=False)
    half_squares = np.einsum("ij,ij->i", exact, exact) / 2
    return lambda rows: np.argpartition(half_squares - rows @ exact.T, k - 1, axis=1)[:, :k]
