"""Checks that turn arguments into the arrays and sparse matrices the dynamics work on."""

import math
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphtide._checks import Array
from graphtide._errors import InputError

Sparse: TypeAlias = Any  # SciPy ships no types. Results are always `csr_array`.


def check_numbers(name: str, values: ArrayLike) -> Array:
    """Return ``values`` as finite float64."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from None
    check_finite(name, array)
    return array


def check_finite(name: str, array: Array) -> None:
    """Raise if ``array`` holds NaN or infinity, naming the first such row."""
    finite = np.atleast_1d(np.isfinite(array))
    if not finite.all():
        first = tuple(np.argwhere(~finite)[0])
        what = "NaN" if np.isnan(np.atleast_1d(array)[first]) else "infinity"
        raise InputError(f"{name} has {what} in row {first[0]}; drop such rows or fill them in.")


def check_points(name: str, points: ArrayLike) -> Array:
    """Return points as rows. A flat array is points on a line."""
    array = check_numbers(name, points)
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}; pass at least one point, one per row.")
    return array.reshape(len(array), -1)


def check_node_values(name: str, values: ArrayLike, n_nodes: int) -> Array:
    """Return one finite number per node."""
    array = check_numbers(name, values)
    if array.shape != (n_nodes,):
        raise InputError(f"{name} has shape {array.shape}; pass {n_nodes:,} numbers, one per node.")
    return array


def check_mass(mass: ArrayLike, n_nodes: int) -> Array:
    """Return one distribution, or several as rows."""
    array = check_numbers("mass", mass)
    if array.ndim not in (1, 2) or array.shape[-1] != n_nodes:
        raise InputError(
            f"mass has shape {array.shape}; pass rows of {n_nodes:,} numbers, one per node."
        )
    if (array < 0).any():
        raise InputError(f"mass holds {array.min():g}; it must not be negative.")
    return array


def check_beta(beta: object) -> float:
    if isinstance(beta, Real) and 0 <= float(beta) <= 1:
        return float(beta)
    raise InputError(f"beta is {beta!r}; it must lie from 0 (diffusion only) to 1 (drift only).")


def check_time(t: object, *, forever: bool = False) -> float:
    """Return a time of at least 0, which may be infinite if ``forever``."""
    if isinstance(t, Real) and float(t) >= 0 and (forever or math.isfinite(t)):
        return float(t)
    raise InputError(f"t is {t!r}; it must be a {'' if forever else 'finite '}number, at least 0.")


def check_square(name: str, matrix: Any) -> Sparse:
    """Return a private CSR copy of a finite square matrix, without stored zeros."""
    if not sparse.issparse(matrix):
        matrix = check_numbers(name, matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(f"{name} has shape {matrix.shape}; it must be square and not empty.")
    result = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    result.sum_duplicates()
    result.eliminate_zeros()
    if not np.isfinite(result.data).all():
        raise InputError(f"{name} holds NaN or infinity; every entry must be finite.")
    return result


def check_weights(weights: Any) -> Sparse:
    """Return symmetric, non-negative weights, from a matrix or a `Graph`."""
    result = check_square("weights", getattr(weights, "adjacency", weights))
    if result.nnz and result.data.min() < 0:
        raise InputError(f"weights holds {result.data.min():g}; weights must not be negative.")
    if result.nnz and abs(result - result.T).max() > 1e-9 * result.data.max():
        raise InputError("weights is not symmetric; pass (W + W.T) / 2 or W.maximum(W.T).")
    return result


def check_generator(generator: Any) -> Sparse:
    """Return the jump rates of a generator: the matrix without its diagonal."""
    matrix = check_square("generator", generator)
    rates = off_diagonal(matrix)
    if rates.nnz and rates.data.min() < 0:
        raise InputError(
            f"generator holds the rate {rates.data.min():g}; only its diagonal may be negative. "
            "For a Laplacian L, pass -L."
        )
    exits = rates.sum(axis=1)
    excess = exits + matrix.diagonal()
    wrong = np.flatnonzero(np.abs(excess) > 1e-6 * exits + 1e-12 * exits.max())
    if len(wrong):
        raise InputError(
            f"generator: row {wrong[0]} sums to {excess[wrong[0]]:g}; every row must sum to 0. "
            "For a transition matrix P, pass P - I."
        )
    return rates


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
