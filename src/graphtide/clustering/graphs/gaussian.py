"""The graph of one Gaussian kernel on points."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Rows, Values, Vectors, Weights
from graphtide._core.errors import InputError
from graphtide.clustering.graphs.affinity import Geometry, Links
from graphtide.clustering.graphs.keys import row_keys
from graphtide.clustering.graphs.points import PointAffinity, directions
from graphtide.dynamics import gaussian
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.generators import kernel_rates


@dataclass(kw_only=True)
class GaussianAffinity(PointAffinity):
    """The graph and rates of `graphtide.dynamics.fokker_planck_generator`."""

    epsilon: float
    delta: float | None  # None if no density is needed.
    degrees: Values

    @classmethod
    def build(
        cls, x: Vectors, metric: str, epsilon: float | None, delta: float | None, *, density: bool
    ) -> tuple[Self, Links]:
        if metric == "manhattan":
            raise InputError("affinity='gaussian' needs metric='euclidean' or 'cosine'.")
        points, nodes = directions(x) if metric == "cosine" else x, np.arange(len(x))
        epsilon = gaussian.choose_epsilon(points, epsilon)
        weights = gaussian.kernel_matrix(points.astype(np.float64), epsilon)
        self = cls(
            node_of=nodes, sparsity=np.zeros(0), metric=metric, keys=row_keys(x), epsilon=epsilon,
            delta=gaussian.choose_delta(points, delta) if density else None,
            degrees=weights.sum(axis=1),
        )  # fmt: skip
        self.hold(nodes, x)
        self.sparsity = self._sparsity(self.points, np.log(self.degrees))
        return self, self._own_links(weights)

    @property
    def has_continuum_limit(self) -> bool:
        return True

    @property
    def time_unit(self) -> float:
        return self.epsilon**2 / 2

    @property
    def length(self) -> float:
        return self.epsilon

    def place(self, points: Vectors) -> Vectors:
        return super().place(points).astype(np.float64)

    def link_placed(self, points: Vectors, same: Rows, n_jobs: int) -> Links:
        near = gaussian.relative_kernel(self.points, self.epsilon, points)
        layout = near.data, self.held[near.indices], near.indptr
        weights = sparse.csr_array(layout, (len(points), len(self.keys)))
        log_degrees = gaussian.log_kernel_sums(self.points, self.epsilon, points)
        return Links(weights, self._sparsity(points, log_degrees), same)

    def geometry(self, links: Links, potential: Values | None) -> Geometry:
        return Geometry(
            float(self.points.shape[1]), self.sparsity if potential is None else potential
        )

    def rates(self, weights: Sparse, potential: Values, beta: float) -> Weights:
        log_density = np.maximum(-self.sparsity, np.log(self.degrees) - 60)  # Keeps rates finite.
        return kernel_rates(weights, log_density, potential, beta)

    def _sparsity(self, points: Vectors, log_degrees: Values) -> Values:
        if self.delta is None or self.delta == self.epsilon:
            return -log_degrees
        log_sums = gaussian.log_kernel_sums(self.points, self.delta, points)
        return np.asarray(-log_sums - points.shape[1] * math.log(self.epsilon / self.delta))
