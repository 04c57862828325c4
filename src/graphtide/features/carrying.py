"""Vectors that carry the features as well as the edges.

They have three parts: a projection of the node's own features, the first dimensions of that
averaged over its neighbourhood, and the embedder's vector.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from graphtide._core.arrays import Mask, Matrix, Vectors
from graphtide.features.regression import compact

EMBEDDER_DIMENSIONS = 64  # By default, which leaves the rest to the features.
_DIMENSIONS = 256
_FEWEST_FOR_FEATURES = 96
_NEAR_SHARE = 1 / 6
_NEAR_LENGTH, _EMBEDDER_LENGTH = 0.5, 0.7  # Beside 1 for a node's own features.
_SHARED_VARIANCE = 3.0  # What the covariance between neighbours counts beside the variance.
_WHITENING = 0.6
_SPARE_AXES, _ITERATIONS = 16, 4


class Carrier(NamedTuple):
    """``projection`` maps encoded features to the first part, before it is scaled to length 1.

    The second part has ``n_near`` dimensions, and ``factor`` scales the third.
    """

    projection: Matrix
    n_near: int
    factor: float

    @classmethod
    def fit(
        cls,
        features: scipy.sparse.csr_array,
        adjacency: scipy.sparse.csr_array,
        embedded: Vectors,
        seed: int,
    ) -> Carrier:
        """Each argument has a row for each node. The first column of ``features`` marks them."""
        room = max(_DIMENSIONS - embedded.shape[1], _FEWEST_FOR_FEATURES)
        n_near, present = round(room * _NEAR_SHARE), _present(features)
        matrix = compact(features[present][:, 1:])
        axes = _axes(matrix, _steps(adjacency)[present][:, present], room - n_near, seed)
        own = matrix @ axes
        center, spread = own.mean(axis=0), own.std(axis=0)
        scale = np.maximum(spread, 0.05 * spread.max() + 1e-3) ** _WHITENING
        length = np.sqrt(np.mean(np.sum(embedded**2, axis=1, dtype=float)))
        projection = np.vstack([-center, axes]) / scale
        return cls(projection, min(n_near, len(center)), _EMBEDDER_LENGTH / float(length or 1))

    def join(
        self, features: scipy.sparse.csr_array, adjacency: scipy.sparse.csr_array, embedded: Vectors
    ) -> Vectors:
        """Return the whole vectors. A node without features takes its neighbours' mean."""
        own, steps = unit_length(compact(features) @ self.projection), _steps(adjacency)
        lacking = ~_present(features)
        own[lacking] = unit_length(steps[lacking] @ own)
        near = steps @ own[:, : self.n_near]
        near = _NEAR_LENGTH * unit_length(near + steps @ near)
        return np.hstack([own, near, embedded * self.factor], dtype=np.float32)

    def embedded(self, vectors: Vectors) -> Vectors:
        """Return the embedder's part of whole vectors, at the embedder's scale."""
        return vectors[:, self.projection.shape[1] + self.n_near :] / self.factor


def unit_length(rows: Vectors) -> Vectors:
    """Scale rows to length 1. Those that hold only rounding errors stay near zero."""
    return rows / np.sqrt(np.sum(rows**2, axis=1, keepdims=True) + 1e-6)  # type: ignore[no-any-return]


def _axes(
    matrix: scipy.sparse.csr_array | Matrix, steps: scipy.sparse.csr_array, count: int, seed: int
) -> Matrix:
    """Return the directions in which the features vary most, and most alike among neighbours.

    They are the top eigenvectors of X' (I + c (P + P') / 2) X, found by subspace iteration.
    """

    def apply(directions: Matrix) -> Matrix:
        scores = matrix @ directions
        scores -= scores.mean(axis=0)
        scores += _SHARED_VARIANCE / 2 * (steps @ scores + steps.T @ scores)
        return matrix.T @ (scores - scores.mean(axis=0))  # type: ignore[no-any-return]

    count = min(count, *matrix.shape)
    shape = matrix.shape[1], min(count + _SPARE_AXES, matrix.shape[1])
    basis: Matrix = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(apply(basis))[0]
    values, vectors = np.linalg.eigh(basis.T @ apply(basis))
    # A negative value marks a direction in which neighbours differ, which says as much.
    return basis @ vectors[:, np.argsort(-abs(values), kind="stable")[:count]]  # type: ignore[no-any-return]


def _steps(adjacency: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Return the random walk's transition matrix."""
    degrees = adjacency.sum(axis=1)
    return (scipy.sparse.diags_array(1 / np.where(degrees > 0, degrees, 1)) @ adjacency).astype(
        np.float32
    )


def _present(features: scipy.sparse.csr_array) -> Mask:
    return features[:, [0]].toarray()[:, 0] > 0  # type: ignore[no-any-return]
