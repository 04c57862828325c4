"""Brings lists of nearest neighbours up to date after a few points have come and gone."""

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Values, Vectors
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.clustering.graphs.neighbors import Neighbors, nearest
from graphtide.clustering.graphs.search import insert, squared_distance

_ASKED = 4  # A point that lost neighbours looks in the lists of so many of the others.
_BLOCK = 8_000_000  # Distances held at once.


def mended(points: Vectors, lists: Rows, k: int) -> Neighbors:
    """Return each point's k nearest by Euclidean distance, given the ``lists`` of the first ones.

    A neighbour that has gone is -1. The new points, which come last, are measured against all.
    """
    n, lists = len(points), lists.astype(np.int32)
    squares, near = np.full((n, k), np.inf, np.float32), np.full((n, k), -1, np.int32)
    x = np.ascontiguousarray(points, np.float32)
    _keep(x, lists, squares, near)
    lengths, block = np.einsum("ij,ij->i", x, x), max(1, _BLOCK // n)
    for start in range(len(lists), n, block):
        _meet(x, lengths, x[start : start + block] @ x.T, start, len(lists), squares, near)
    distances = np.sqrt(squares, dtype=np.float64)
    if len(short := np.flatnonzero(near[:, -1] < 0)):
        found = nearest(points, points[short], k + 1)
        distances[short], near[short] = found.distances[:, 1:], found.rows[:, 1:]
    return Neighbors(distances, near, None)


@inner_kernel
def _keep(x: Vectors, lists: Rows, squares: Matrix, near: Rows) -> None:
    for i in range(len(lists)):
        for j in lists[i]:
            _offer(x, i, j, squares[i], near[i])
        if near[i, -1] < 0:
            for slot in range(min(_ASKED, lists.shape[1])):
                if lists[i, slot] >= 0:
                    for j in lists[lists[i, slot]]:
                        _offer(x, i, j, squares[i], near[i])


@kernel
def _meet(
    x: Vectors,
    lengths: Values,
    products: Matrix,
    start: int,
    n_old: int,
    squares: Matrix,
    near: Rows,
) -> None:
    # The products only rule points out, with room for their rounding.
    reach = squares[:, -1].copy()
    for row in range(len(products)):
        i = start + row
        for j in range(len(x)):
            rough = (lengths[i] + lengths[j]) * 0.99999 - 2 * products[row, j]
            if rough < reach[i]:
                _offer(x, i, j, squares[i], near[i])
                reach[i] = squares[i, -1]
            if j < n_old and rough < reach[j]:
                _offer(x, j, i, squares[j], near[j])


@inner_kernel
def _offer(x: Vectors, i: int, j: int, squares: Values, near: Rows) -> None:
    if j < 0 or j == i:
        return
    square = squared_distance(x[i], x[j])
    if square < squares[-1] and j not in near:
        insert(squares, near, square, j)
