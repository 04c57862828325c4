"""Checks that turn arguments into the arrays and sparse matrices the dynamics work on."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphtide._core.arrays import Values, Vectors
from graphtide._core.checks import check_positive
from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse, off_diagonal


def check_numbers(name: str, values: ArrayLike) -> Values:
    """Return ``values`` as finite float64."""
    try:
        if sparse.issparse(values):
            raise TypeError("it is a sparse matrix; pass its toarray()")
        if np.iscomplexobj(values):
            raise TypeError("these are complex")
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {str(error).rstrip('.')}.") from None
    check_finite(name, array)
    return array


def check_finite(name: str, array: Values) -> None:
    """Raise if ``array`` holds NaN or infinity, naming the first such row."""
    finite = np.atleast_1d(np.isfinite(array))
    if not finite.all():
        first = tuple(np.argwhere(~finite)[0])
        what = "NaN" if np.isnan(np.atleast_1d(array)[first]) else "infinity"
        raise InputError(f"{name} has {what} in row {first[0]}; drop such rows or fill them in.")


def check_points(name: str, points: ArrayLike) -> Vectors:
    """Return points as rows. A flat array is points on a line."""
    array = check_numbers(name, points)
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}; pass at least one point, one per row.")
    return array.reshape(len(array), -1)


def check_node_values(name: str, values: ArrayLike, n_nodes: int) -> Values:
    """Return one finite number per node."""
    array = check_numbers(name, values)
    if array.shape != (n_nodes,):
        raise InputError(f"{name} has shape {array.shape}; pass {n_nodes:,} numbers, one per node.")
    return array


def check_mass(mass: ArrayLike, n_nodes: int) -> Values:
    """Return one distribution, or several as rows."""
    array = check_numbers("mass", mass)
    if array.ndim not in (1, 2) or array.shape[-1] != n_nodes:
        raise InputError(
            f"mass has shape {array.shape}; pass rows of {n_nodes:,} numbers, one per node."
        )
    if (array < 0).any():
        raise InputError(f"mass holds {array.min():g}; it must not be negative.")
    return array


def check_bandwidth(name: str, value: object) -> float:
    """Return a kernel's width, whose square must fit a float."""
    if not 1e-150 <= (width := check_positive(name, value)) <= 1e150:
        raise InputError(
            f"{name} is {width:g}; it must lie from 1e-150 to 1e150. Scale the points."
        )
    return width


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
    matrix = getattr(weights, "adjacency", weights)
    if callable(matrix):
        raise InputError(
            "weights is another library's graph; pass graphtide.Graph(weights), whose ids give "
            "the order of the nodes."
        )
    result = check_square("weights", matrix)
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
