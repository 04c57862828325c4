"""Tells a matrix of distances from one of affinities."""

import numpy as np

from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse

_ROWS = 100
_AGREEING = 0.8
_FEWEST_VOTES = 30  # Fewer count only in a full matrix that obeys the triangle inequality.


def refuse_distances(matrix: Sparse) -> None:
    """Raise if the diagonal is zero, and rows are like those of their least entries.

    Among affinities, a row is most like the rows to which it has its largest entries.
    """
    n = matrix.shape[0]
    if n < 4 or matrix.diagonal().max() > 1e-6 * matrix.data.max(initial=0):
        return
    full, votes = matrix.nnz > 0.75 * n * (n - 1), []
    for i in range(0, n, -(-n // _ROWS)):
        own = slice(matrix.indptr[i], matrix.indptr[i + 1])
        others, values = (a[own][matrix.indices[own] != i] for a in (matrix.indices, matrix.data))
        if len(values) > 2 and np.ptp(values):
            three = [i, others[values.argmin()], others[values.argmax()]]
            rows = np.delete(matrix[three].toarray(), three, axis=1)
            rows = rows if full else (rows > 0) * 1.0  # A sparse row is known by its neighbours.
            to_least, to_largest = np.abs(rows[1:] - rows[0]).sum(axis=1)
            if to_least != to_largest:
                votes.append(to_least < to_largest)
    enough = len(votes) >= _FEWEST_VOTES or (full and votes and _is_metric(matrix[:40, :40]))
    if enough and np.mean(votes) >= _AGREEING:
        raise InputError(
            "X looks like distances: its diagonal is 0, and items that are alike have small "
            "entries. affinity='precomputed' needs entries that are larger for closer pairs, such "
            "as exp(-(d / s)**2) for a typical distance s between neighbours. If these are "
            "affinities, pass Graph(X)."
        )


def _is_metric(matrix: Sparse) -> bool:
    roots = np.sqrt(matrix.toarray())  # Squared and cosine distances pass too.
    return bool((roots[:, None] <= (roots[:, :, None] + roots) * (1 + 1e-6)).all())
