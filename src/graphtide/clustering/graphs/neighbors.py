"""Nearest neighbours: by a tree in few dimensions, by products or by scans in many."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from graphtide._core.arrays import Matrix, Rows, Vectors
from graphtide._core.kernels import run_blocks
from graphtide.clustering.graphs.inverted_file import scan_all, scan_cells

TREE_DIMENSIONS = 8
EXACT_POINTS = 8000

Search = Callable[[Rows], Rows]  # From some of the queries to their nearest points.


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
        search = _by_tree(tree, asked, wanted, order)
    elif n <= EXACT_POINTS:
        search = _by_products(points, asked, wanted)
    elif own:
        lists, tour = scan_cells(points, wanted, seed, n_jobs)
        search, visit = lists.__getitem__, tour
    else:
        search = scan_all(points, asked, wanted, n_jobs).__getitem__
    distances, found = np.empty((len(asked), k)), np.empty((len(asked), k), np.int32)

    def fill(start: int, stop: int) -> None:
        rows = visit[start:stop]
        near = search(rows)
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


def _by_tree(tree: KDTree, queries: Vectors, k: int, order: int) -> Search:
    return lambda rows: np.reshape(tree.query(queries[rows], k, p=order)[1], (-1, k))


def _by_products(points: Vectors, queries: Vectors, k: int) -> Search:
    exact = points.astype(np.float64, copy=False)
    half_squares = np.einsum("ij,ij->i", exact, exact) / 2
    return lambda rows: np.argpartition(half_squares - queries[rows] @ exact.T, k - 1)[:, :k]
