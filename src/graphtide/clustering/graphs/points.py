"""Graphs on points: nearest neighbours at each point's own scale, or one Gaussian kernel."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from graphtide._core.arrays import Keys, Mask, Matrix, Rows, Values, Vectors, Weights
from graphtide._core.errors import InputError
from graphtide.clustering.graphs.affinity import Affinity, Geometry, Links
from graphtide.clustering.graphs.bridges import bridged
from graphtide.clustering.graphs.keys import find_keys, row_keys
from graphtide.clustering.graphs.neighbors import nearest
from graphtide.clustering.inputs import Items, point_items
from graphtide.dynamics import gaussian
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.generators import kernel_rates

METRICS = ("euclidean", "cosine", "manhattan")
_FLOOR = 1e-4
FEW_DISTINCT = 20


def one_sided_share(points: Vectors) -> float:
    """Return the share of its weight that a link keeps if only one end chose the other.

    In many dimensions a few hubs draw most choices, and mutual ones alone would shatter a cluster.
    """
    return 0.03 if points.shape[1] <= 3 else 0.15


def _directions(points: Vectors) -> Vectors:
    """Return rows of length 1, however long they were. Rows of zeros stay."""
    peaks = np.maximum(points.max(axis=1), -points.min(axis=1))
    scaled = points / np.where(peaks > 0, peaks, 1)[:, None]
    return np.asarray(normalize(scaled, copy=False) if len(scaled) else scaled)


def default_neighbors(n: int) -> int:
    """Ten up to 500 points, then slowly more, since a steadier density is worth its cost."""
    return min(round(10 * max(1, n / 500) ** 0.3), 30, max(3, n // 4))


@dataclass(kw_only=True)
class PointAffinity(Affinity):
    usual_beta = 0.75
    has_density = True
    metric: str
    keys: Keys
    # The coordinates of the nodes in `held`. Neither is saved: `hold` puts them back.
    points: Vectors = field(init=False, default_factory=lambda: np.zeros((0, 0)))
    held: Rows = field(init=False, default_factory=lambda: np.zeros(0, np.int32))

    @property
    def order(self) -> int:
        """Of the norm."""
        return 1 if self.metric == "manhattan" else 2

    @property
    @abstractmethod
    def length(self) -> float:
        """The typical length of a link."""

    @abstractmethod
    def link_placed(self, points: Vectors, same: Rows, n_jobs: int) -> Links:
        """Return the links of points that `place` has prepared."""

    def read(self, estimator: Any, x: Any) -> Items:
        return point_items(estimator, x, reset=False)

    def connected(self, weights: Sparse) -> Sparse:
        return bridged(weights, self.points, self.order, self.length)

    def hold(self, nodes: Rows, points: Vectors) -> None:
        """Keep the coordinates of some nodes, to which new points can then link."""
        self.held, self.points = nodes.astype(np.int32), self.place(points)

    def place(self, points: Vectors) -> Vectors:
        """Return a copy of the points, in the coordinates in which distances are taken."""
        return _directions(points) if self.metric == "cosine" else points.copy()

    def link(self, items: Items, n_jobs: int) -> Links:
        assert items.points is not None
        same = find_keys(self.keys, row_keys(items.points))
        if not len(self.held) or not len(same):
            return Links(sparse.csr_array((len(same), len(self.keys))), np.zeros(len(same)), same)
        links = self.link_placed(self.place(items.points), same, n_jobs)
        return replace(links, blank=self._without_direction(items.points))

    def coordinates(self) -> Vectors:
        return self.points

    def _own_links(self, weights: Sparse) -> Links:
        nodes, blank = np.arange(len(self.keys)), self._without_direction(self.points)
        return Links(sparse.csr_array(weights), self.sparsity, nodes, blank=blank)

    def _without_direction(self, points: Vectors) -> Mask | None:
        return np.asarray(~points.any(axis=1)) if self.metric == "cosine" else None


@dataclass(kw_only=True)
class NeighborAffinity(PointAffinity):
    n_neighbors: int
    one_sided: float
    centre: Values
    spread: float
    scale: Values  # The root mean square distance to a node's neighbours.
    radius: Values  # The distance to the last of them.

    @classmethod
    def build(
        cls,
        x: Vectors,
        metric: str,
        n_neighbors: int | None,
        one_sided: float,
        seed: int,
        jobs: int,
    ) -> tuple[Self, Links]:
        """Return the graph of the distinct points, in an order that ignores the rows' order."""
        keys, first, node_of = np.unique(row_keys(x), return_index=True, return_inverse=True)
        order = np.argsort(x[first, 0], kind="stable")
        keys, first, node_of = keys[order], first[order], np.argsort(order)[node_of]
        n, empty = len(keys), np.zeros(0)
        k = min(n_neighbors or default_neighbors(n), n - 1)
        sample = x[first[:: max(1, n // 500)]].astype(np.float64)
        centre = np.median(sample, axis=0)
        spread = float(np.median(np.abs(sample - centre).max(axis=1))) or 1.0
        self = cls(
            node_of=node_of, sparsity=empty, metric=metric, keys=keys, n_neighbors=max(k, 1),
            one_sided=one_sided, centre=centre, spread=spread, scale=empty, radius=empty,
        )  # fmt: skip
        self.hold(np.arange(n), x[first])
        if n == 1:
            self.scale, self.radius, self.sparsity = np.ones(1), np.ones(1), np.zeros(1)
            return self, self._own_links(sparse.eye_array(1))
        distances, near, tour = nearest(
            self.points, None, k, order=self.order, seed=seed, n_jobs=jobs
        )
        if tour is not None:  # Neighbours get near numbers, so that steps stay in the cache.
            number = np.argsort(tour).astype(np.int32)
            distances, near = distances[tour], number[near[tour]]
            self.points, self.keys, self.node_of = self.points[tour], keys[tour], number[node_of]
        self.scale, self.radius = _scale(distances), distances[:, -1].copy()
        chosen = self._matrix(self._kernel(distances, near, self.scale), near)
        chosen.sort_indices()
        back = chosen.T.tocsr()
        weights = one_sided * (chosen + back) + (1 - 2 * one_sided) * chosen.minimum(back)
        copies = np.bincount(self.node_of)
        self.sparsity = 2 * np.log(self.scale)
        if copies.max() > 1:
            around = copies[near]
            self.sparsity -= np.log((copies + around.sum(axis=1)) / (k + 1))
            # A pile of copies among single points holds its mass, as a tight cluster would.
            usual = 2.0 * around.max(axis=1) if n > FEW_DISTINCT else 1.0
            weights = weights + sparse.diags_array(np.maximum(copies - usual, 0))
        return self, self._own_links(weights)

    @property
    def length(self) -> float:
        return float(np.median(self.scale))

    def geometry(self, weights: Sparse, *, by_density: bool) -> Geometry:
        # In d dimensions, the mean square distance within a ball is d / (d + 2) of its radius's.
        k, ratios = self.n_neighbors, (self.scale / np.maximum(self.radius, 1e-30)) ** 2
        ratio = min(float((k * ratios.mean() - 1) / max(k - 1, 1)), 0.99)
        dimension = max(2 * ratio / (1 - ratio), 1.0)
        wide = by_density and self.points.shape[1] >= 8 and dimension >= 3
        points = self.points if by_density and self.order == 2 else None
        return Geometry(dimension, wide=wide, points=points)

    def place(self, points: Vectors) -> Vectors:
        if self.metric == "cosine":
            return _directions(points)
        # Centred and of size 1, so that single precision serves wherever the points lie.
        placed = (points - self.centre.astype(points.dtype)) / points.dtype.type(self.spread)
        return np.asarray(np.clip(placed, -1e15, 1e15, out=placed))

    def coordinates(self) -> Vectors:
        return self.points if self.metric == "cosine" else self.points * self.spread + self.centre

    def link_placed(self, points: Vectors, same: Rows, n_jobs: int) -> Links:
        k, new = min(self.n_neighbors, len(self.held)), same < 0
        distances, near = np.zeros((len(points), k)), np.zeros((len(points), k), np.int32)
        if new.any():
            found = nearest(self.points, points[new], k, order=self.order, n_jobs=n_jobs)
            distances[new], near[new] = found.distances, self.held[found.rows]
        scale = _scale(distances)
        mutual = np.where(distances <= self.radius[near], 1, self.one_sided)
        weights = self._matrix(mutual * self._kernel(distances, near, scale), near)
        # Copies raise the density of the nodes, and so of a point among them.
        crowding = (2 * np.log(self.scale[near]) - self.sparsity[near]).mean(axis=1)
        return Links(weights, 2 * np.log(scale) - crowding, same)

    def _kernel(self, distances: Matrix, near: Rows, scale: Values) -> Matrix:
        ratio = distances**2 / (scale[:, None] * self.scale[near])
        return np.asarray(np.maximum(np.exp(-ratio), _FLOOR))

    def _matrix(self, values: Matrix, near: Rows) -> Sparse:
        starts = np.arange(0, near.size + 1, near.shape[1], dtype=np.int32)
        return sparse.csr_array(
            (values.ravel(), near.flatten(), starts), (len(near), len(self.keys))
        )


def _scale(distances: Matrix) -> Values:
    return np.asarray(np.maximum(np.sqrt((distances**2).mean(axis=1)), 1e-30))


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
        points, nodes = _directions(x) if metric == "cosine" else x, np.arange(len(x))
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

    def geometry(self, weights: Sparse, *, by_density: bool) -> Geometry:
        return Geometry(float(self.points.shape[1]))

    def rates(self, weights: Sparse, potential: Values, beta: float) -> Weights:
        log_density = np.maximum(-self.sparsity, np.log(self.degrees) - 60)  # Keeps rates finite.
        return kernel_rates(weights, log_density, potential, beta)

    def _sparsity(self, points: Vectors, log_degrees: Values) -> Values:
        if self.delta is None or self.delta == self.epsilon:
            return -log_degrees
        log_sums = gaussian.log_kernel_sums(self.points, self.delta, points)
        return np.asarray(-log_sums - points.shape[1] * math.log(self.epsilon / self.delta))
