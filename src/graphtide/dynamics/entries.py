"""Work on the stored entries of CSR matrices."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from graphtide._core.checks import Array

Sparse: TypeAlias = Any  # SciPy ships no types. Results are always `csr_array`.


def off_diagonal(matrix: Sparse) -> Sparse:
    """Return a copy without the diagonal."""
    return with_entries(matrix, np.where(entry_rows(matrix) == matrix.indices, 0, matrix.data))


def entry_rows(matrix: Sparse) -> Array:
    """Return the row of each stored entry of a CSR matrix."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return np.repeat(rows, np.diff(matrix.indptr))


def with_entries(matrix: Sparse, values: Array) -> Sparse:
    """Return a matrix with ``values`` where ``matrix`` stores entries. Zeros are dropped."""
    result = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape, copy=True)
    result.eliminate_zeros()
    return result


def scale_rows(matrix: Sparse, factors: Array) -> Sparse:
    return with_entries(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def reciprocal(values: Array) -> Array:
    """Return 1 / values, with 0 where they are 0."""
    result: Array = np.divide(1, values, out=np.zeros_like(values), where=values != 0)
    return result
