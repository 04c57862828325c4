"""Work on the stored entries of CSR matrices."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Labels, Rows, Values, Weights

Sparse: TypeAlias = Any  # SciPy ships no types. Results are always `csr_array`.


def off_diagonal(matrix: Sparse) -> Sparse:
    """Return a copy without the diagonal."""
    return with_entries(matrix, np.where(entry_rows(matrix) == matrix.indices, 0, matrix.data))


def entry_rows(matrix: Sparse) -> Rows:
    """Return the row of each stored entry of a CSR matrix."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return np.repeat(rows, np.diff(matrix.indptr))


def with_entries(matrix: Sparse, values: Weights) -> Sparse:
    """Return a matrix with ``values`` where ``matrix`` stores entries. Zeros are dropped."""
    result = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape, copy=True)
    result.eliminate_zeros()
    return result


def sums_by(groups: Labels, values: Values, count: int = 0) -> Values:
    """Return the sum of the values in each of at least ``count`` groups."""
    return np.asarray(np.bincount(groups, values, count), np.float64)


def medians_by(groups: Labels, values: Values) -> Values:
    """Return the median of the values in each group that has any."""
    sizes = np.unique_counts(groups).counts
    return np.asarray(values[np.lexsort((values, groups))[sizes.cumsum() - (sizes + 1) // 2]])


def row_shares(layout: Sparse, values: Weights) -> Weights:
    """Return values, one for each stored entry, divided by the sum of their row."""
    rows = entry_rows(layout)
    return np.asarray(values * reciprocal(sums_by(rows, values, layout.shape[0]))[rows])


def reciprocal(values: Weights) -> Values:
    """Return 1 / values, with 0 where they are 0."""
    result: Values = np.divide(1, values, out=np.zeros_like(values), where=values != 0)
    return result
