"""The slowest modes of a random walk."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from graphtide._core.arrays import Matrix, Values, Vectors
from graphtide.dynamics.entries import Sparse, entry_rows

_DENSE_NODES = 600
_THIN = 2500  # A graph this narrow factorises cheaply, and mixes too slowly for plain Lanczos.
_SHIFT = 1e-7
_SIZEABLE = 0.01


def slowest_modes(weights: Sparse, count: int, seed: int) -> tuple[Values, Vectors]:
    """Return the least eigenvalues of I - P and its right eigenvectors, without the constant.

    The vectors are orthonormal under the stationary law. Eigenvalue 0 appears once for each
    component beyond the first that holds a hundredth of the nodes. Missing modes are zero.
    """
    n, degrees = weights.shape[0], weights.sum(axis=1)
    root = np.sqrt(degrees / degrees.sum())
    scaling = sparse.diags_array(degrees**-0.5)
    symmetric = sparse.csr_array(scaling @ weights @ scaling)
    n_parts, part = connected_components(weights, directed=False)
    steady = sparse.csr_array(
        (root / np.sqrt(np.bincount(part, root**2))[part], (np.arange(n), part))
    )
    sizes = np.bincount(part)
    large = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= max(2, _SIZEABLE * n))]
    contrasts = np.linalg.qr(np.c_[root, steady[:, large[1 : count + 1]].toarray()])[0][:, 1:]
    wanted = min(count - contrasts.shape[1], n - n_parts)
    values, vectors = np.ones(count), np.zeros((n, count))
    done = contrasts.shape[1]
    values[:done], vectors[:, :done] = 0, contrasts
    if wanted > 0:
        found = _leading(symmetric, steady, wanted, seed)
        rates = 1 - np.einsum("ij,ij->j", found, symmetric @ found)
        order = np.argsort(rates, kind="stable")
        values[done : done + wanted] = np.maximum(rates[order], 0)
        vectors[:, done : done + wanted] = found[:, order]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return values, vectors / root[:, None]


def _leading(symmetric: Sparse, steady: Sparse, count: int, seed: int) -> Matrix:
    """Return the leading eigenvectors among those orthogonal to the ``steady`` ones."""
    n = symmetric.shape[0]
    if n <= max(_DENSE_NODES, 3 * count):
        deflated = (symmetric - 3 * (steady @ steady.T)).toarray()
        return np.asarray(linalg.eigh(deflated, subset_by_index=(n - count, n - 1))[1])
    position = np.argsort(reverse_cuthill_mckee(symmetric, symmetric_mode=True))
    width = np.abs(position[entry_rows(symmetric)] - position[symmetric.indices]).max()
    factor = None
    if width <= _THIN:
        shifted = sparse.csc_array((1 + _SHIFT) * sparse.eye_array(n) - symmetric)
        factor = splu(shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})

    def apply(x: Vectors) -> Values:
        x = x - steady @ (steady.T @ x)
        y = symmetric @ x + 2 * x if factor is None else factor.solve(x)
        return np.asarray(y - steady @ (steady.T @ y))

    start = np.random.default_rng(seed).standard_normal(n)
    operator = LinearOperator((n, n), apply, dtype=np.float64)
    size = min(n, max(2 * count + 1, 40))
    return np.asarray(eigsh(operator, count, which="LA", v0=start, ncv=size, tol=1e-8)[1])
