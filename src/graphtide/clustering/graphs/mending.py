"""Brings lists of nearest neighbours up to date after a few points have come and gone."""

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Values, Vectors
from graphtide._core.kernels import inner_kernel
from graphtide.clustering.graphs.inverted_file import Nearest
from graphtide.clustering.graphs.neighbors import Neighbors, nearest
from graphtide.clustering.graphs.search import insert, squared_distance

_ASKED = 4  # A point that lost neighbours looks in the lists of so many of the others.


def mended(points: Vectors, lists: Rows, k: int) -> Neighbors:
    """Return each point's k nearest by Euclidean distance, given the ``lists`` of the first ones.

    A neighbour that has gone is -1. The new points, which come last, are measured against all.
    """
    x, old = np.ascontiguousarray(points, np.float32), len(lists)
    found = Nearest(x, x, k)
    _keep(x, lists.astype(np.int32), found.squares, found.rows)
    found.offer(old, len(x), np.arange(old))
    distances, near = np.sqrt(found.squares, dtype=np.float64), found.rows
    if len(short := np.flatnonzero(near[:, -1] < 0)):
        lengths, rows, _ = nearest(points, points[short], k + 1)
        others = np.argsort(rows == short[:, None], axis=1, kind="stable")[:, :k]
        distances[short], near[short] = (np.take_along_axis(a, others, 1) for a in (lengths, rows))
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


@inner_kernel
def _offer(x: Vectors, i: int, j: int, squares: Values, near: Rows) -> None:
    if j < 0 or j == i:
        return
    square = squared_distance(x[i], x[j])
    if square < squares[-1] and j not in near:
        insert(squares, near, square, j)
