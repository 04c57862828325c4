"""Ridge regression from encoded features to vectors, with honest predictions for its own rows."""

from __future__ import annotations

import numpy as np
import scipy

from graphtide._core.arrays import Matrix, Values, Vectors
from graphtide._core.kernels import run_tasks

_FOLDS = 4
_MOST_ROWS = 50_000
_PENALTIES = np.array([0.1, 0.3, 1, 3, 10, 100, 1e4], np.float32)
_PROBES = 8  # The penalty is chosen on this many random mixtures of the dimensions.
_ENOUGH_ROWS = 1000  # With more, one fold is enough to choose it.
_MOST_GRAM = 800
_TOLERANCE = 0.01
_ITERATIONS = 40


def cross_fit(
    features: scipy.sparse.csr_array, targets: Vectors, seed: int, n_jobs: int
) -> tuple[Matrix, Vectors]:
    """Return the coefficients, and for each row what a regression without that row predicts.

    With thousands of terms, a regression recalls the rows that it was fitted on. Training must
    see predictions as poor as a newcomer's, or it would trust even noise.
    """
    rng = np.random.default_rng(seed)
    rank = rng.permutation(len(targets))
    used, fold = rank < _MOST_ROWS, rank % _FOLDS
    matrix = compact(features)

    probes = targets @ rng.normal(size=(targets.shape[1], _PROBES)).astype(np.float32)
    errors = np.zeros(len(_PENALTIES))
    for k in range(_FOLDS if len(targets) < _ENOUGH_ROWS else 1):
        train, test = used & (fold != k), used & (fold == k)
        wanted = np.tile(probes[train], len(_PENALTIES))
        trials = matrix[test] @ _ridge(matrix[train], wanted, _PENALTIES.repeat(_PROBES))
        missed = trials.reshape(-1, len(_PENALTIES), _PROBES) - probes[test, None]
        errors += np.sum(missed**2, axis=(0, 2))
    penalty = np.full(targets.shape[1], _PENALTIES[errors.argmin()])

    def without(left_out: int) -> Matrix:
        rows = used & (fold != left_out)
        return _ridge(matrix[rows], targets[rows], penalty)

    *partial, whole = run_tasks(without, range(_FOLDS + 1), n_jobs=n_jobs)
    predicted = np.empty_like(targets)
    for k, coefficients in enumerate(partial):
        predicted[fold == k] = matrix[fold == k] @ coefficients
    return whole, predicted


def compact(features: scipy.sparse.csr_array) -> scipy.sparse.csr_array | Matrix:
    """Return the form in which products are faster."""
    return features.toarray() if 4 * features.nnz > np.prod(features.shape) else features


def _ridge(matrix: scipy.sparse.csr_array | Matrix, targets: Vectors, penalties: Values) -> Matrix:
    """Solve for all columns at once, each with its penalty; scikit-learn takes them in turn.

    Wide matrices get conjugate gradients, which converge quickly on rows of TF-IDF.
    """
    turned = scipy.sparse.csr_array(matrix.T) if scipy.sparse.issparse(matrix) else matrix.T
    residual: Matrix = turned @ targets
    solution = np.zeros_like(residual)
    if matrix.shape[1] <= _MOST_GRAM:
        gram = turned @ matrix
        for penalty in np.unique(penalties):
            own = penalties == penalty
            solution[:, own] = np.linalg.solve(
                gram + penalty * np.eye(len(solution)), residual[:, own]
            )
        return solution
    inverse = 1 / ((matrix * matrix).sum(axis=0)[:, None] + penalties)
    direction = residual * inverse
    energy = initial = np.einsum("ij,ij->j", residual, direction)
    for _ in range(_ITERATIONS):
        if energy.sum() <= _TOLERANCE**2 * initial.sum():
            break
        product = turned @ (matrix @ direction) + penalties * direction
        step = energy / (np.einsum("ij,ij->j", direction, product) + 1e-30)
        solution += step * direction
        residual -= step * product
        scaled, previous = residual * inverse, energy
        energy = np.einsum("ij,ij->j", residual, scaled)
        direction = scaled + energy / (previous + 1e-30) * direction
    return solution
