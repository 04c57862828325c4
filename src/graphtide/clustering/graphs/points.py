"""Graphs on points, and the usual one: nearest neighbours at each point's own scale."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from graphtide._core.arrays import Keys, Mask, Matrix, Rows, Values, Vectors
from graphtide._core.kernels import readonly
from graphtide.clustering.graphs.affinity import Affinity, Geometry, Links
from graphtide.clustering.graphs.bridges import bridged
from graphtide.clustering.graphs.keys import find_keys, row_keys
from graphtide.clustering.graphs.mending import mended
from graphtide.clustering.graphs.neighbors import TREE_DIMENSIONS, nearest
from graphtide.clustering.graphs.piles import Piles, find_piles
from graphtide.clustering.graphs.search import FLOOR, METRIC_CODES, link_weights
from graphtide.clustering.inputs import Items, point_items
from graphtide.dynamics.entries import Sparse

METRICS = tuple(METRIC_CODES)
_MOST_MENDED = 12_000  # With more new points than this, or than a quarter, all are searched again.
FEW_DISTINCT = 20
WIDE = 8  # Points with so many coordinates may be an embedding.


def one_sided_share(points: Vectors) -> float:
    """Return the share of its weight that a link keeps if only one end chose the other.

    In many dimensions a few hubs draw most choices, and mutual ones alone would shatter a cluster.
    """
    return 0.03 if points.shape[1] <= 3 else 0.15


def directions(points: Vectors) -> Vectors:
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
        return directions(points) if self.metric == "cosine" else points.copy()

    def link(self, items: Items, n_jobs: int) -> Links:
        assert items.points is not None
        same = find_keys(self.keys, row_keys(items.points))
        if not len(self.held) or not len(same):
            return Links(sparse.csr_array((len(same), len(self.keys))), np.zeros(len(same)), same)
        links = self.link_placed(self.place(items.points), same, n_jobs)
        return replace(links, blank=self._without_direction(items.points))

    def coordinates(self) -> Vectors:
        return self.points

    def network(self, weights: Sparse) -> Sparse:
        # Local scales weaken the hubs that hold a community together.
        return sparse.csr_array(
            (np.ones(weights.nnz), weights.indices, weights.indptr), weights.shape
        )

    def find(self, other: Affinity) -> Rows | None:
        if isinstance(other, PointAffinity) and other.points.shape[1] in (0, self.points.shape[1]):
            return find_keys(other.keys, self.keys)
        return None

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
    near: Rows  # Which they are.

    @classmethod
    def build(
        cls,
        x: Vectors,
        metric: str,
        n_neighbors: int | None,
        one_sided: float,
        seed: int,
        jobs: int,
        earlier: Affinity | None = None,
    ) -> tuple[Self, Links]:
        """Return the graph of the distinct points, in an order that ignores the rows' order.

        The neighbours of an ``earlier`` graph are used again, if it has most of these points.
        """
        keys, first, node_of = np.unique(row_keys(x), return_index=True, return_inverse=True)
        order = np.argsort(x[first, 0], kind="stable")
        lists = None
        if isinstance(earlier, cls) and earlier.metric == metric and x.shape[1] > TREE_DIMENSIONS:
            order, lists = earlier.lists_for(keys, order)
        keys, first, node_of = keys[order], first[order], np.argsort(order)[node_of]
        n, empty = len(keys), np.zeros(0)
        k = min(n_neighbors or default_neighbors(n), n - 1)
        sample = x[first[:: max(1, n // 500)]].astype(np.float64)
        centre = np.median(sample, axis=0)
        spread = float(np.median(np.abs(sample - centre).max(axis=1))) or 1.0
        self = cls(
            node_of=node_of, sparsity=empty, metric=metric, keys=keys, n_neighbors=max(k, 1),
            one_sided=one_sided, centre=centre, spread=spread, scale=empty, radius=empty,
            near=np.zeros((n, 0), np.int32),
        )  # fmt: skip
        self.hold(np.arange(n), x[first])
        if n == 1:
            self.scale, self.radius, self.sparsity = np.ones(1), np.ones(1), np.zeros(1)
            return self, self._own_links(sparse.eye_array(1))
        distances, near, tour = (
            nearest(self.points, None, k, order=self.order, seed=seed, n_jobs=jobs)
            if lists is None
            else mended(self.points, lists, k)
        )
        if tour is not None:  # Neighbours get near numbers, so that steps stay in the cache.
            number = np.argsort(tour).astype(np.int32)
            distances, near = distances[tour], number[near[tour]]
            self.points, self.keys, self.node_of = self.points[tour], keys[tour], number[node_of]
        self.scale, self.radius, self.near = _scale(distances), distances[:, -1].copy(), near
        # The imaginary part counts how many of a link's ends chose it.
        chosen = self._matrix(self._kernel(distances, near, self.scale) + 1j, near)
        chosen.sort_indices()
        both = chosen + chosen.T.tocsr()
        values = both.data.real * np.where(both.data.imag > 1, 0.5, one_sided)
        weights = sparse.csr_array((values, both.indices, both.indptr), both.shape)
        copies = np.bincount(self.node_of)
        self.sparsity = 2 * np.log(self.scale)
        if copies.max() > 1:
            around = copies[near]
            self.sparsity -= np.log((copies + around.sum(axis=1)) / (k + 1))
            # A pile of copies among single points holds its mass, as a tight cluster would.
            usual = 2.0 * around.max(axis=1) if n > FEW_DISTINCT else 1.0
            weights = weights + sparse.diags_array(np.maximum(copies - usual, 0))
        return self, replace(self._own_links(weights), distances=distances)

    def lists_for(self, keys: Keys, order: Rows) -> tuple[Rows, Rows | None]:
        """Reorder points so that those known here come first, and return their neighbours."""
        nodes = find_keys(self.keys, keys[order])
        n_new = np.count_nonzero(nodes < 0)
        if n_new > min(len(keys) // 4, _MOST_MENDED) or not self.near.size or self.order != 2:
            return order, None
        rank = np.argsort(np.where(nodes < 0, len(self.keys), nodes), kind="stable")
        kept, numbers = nodes[rank[: len(keys) - n_new]], np.full(len(self.keys), -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        return order[rank], numbers[self.near[kept]]

    def piles(self, links: Links) -> Piles | None:
        if links.distances is None:
            return None
        return find_piles(self.points, links.distances, self.near, self.order)

    @property
    def length(self) -> float:
        return float(np.median(self.scale))

    def geometry(self, links: Links, potential: Values | None) -> Geometry:
        # In d dimensions, the mean square distance within a ball is d / (d + 2) of its radius's.
        k, ratios = self.n_neighbors, (self.scale / np.maximum(self.radius, 1e-30)) ** 2
        ratio = min(float((k * ratios.mean() - 1) / max(k - 1, 1)), 0.99)
        dimension = max(2 * ratio / (1 - ratio), 1.0)
        if potential is not None:
            return Geometry(dimension, potential)
        # Minus the log density, in units that grow with the precision of its estimate.
        heights = self.sparsity * min(dimension, 10) / 2 * (k / 10) ** 0.5
        wide = self.points.shape[1] >= WIDE and dimension > 2.5  # Curves and sheets have a shape.
        points = self.points if self.order == 2 else None
        return Geometry(dimension, heights, wide=wide, points=points)

    def place(self, points: Vectors) -> Vectors:
        if self.metric == "cosine":
            return directions(points)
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
        fitted = readonly(self.scale), readonly(self.radius)
        values = link_weights(distances, near, *fitted, self.one_sided)
        weights = self._matrix(values, near)
        # Copies raise the density of the nodes, and so of a point among them.
        crowding = (2 * np.log(self.scale[near]) - self.sparsity[near]).mean(axis=1)
        return Links(weights, 2 * np.log(scale) - crowding, same)

    def _kernel(self, distances: Matrix, near: Rows, scale: Values) -> Matrix:
        ratio = distances**2 / (scale[:, None] * self.scale[near])
        return np.asarray(np.maximum(np.exp(-ratio), FLOOR))

    def _matrix(self, values: NDArray[np.inexact[Any]], near: Rows) -> Sparse:
        starts = np.arange(0, near.size + 1, near.shape[1], dtype=np.int32)
        return sparse.csr_array(
            (values.ravel(), near.flatten(), starts), (len(near), len(self.keys))
        )


def _scale(distances: Matrix) -> Values:
    return np.asarray(np.maximum(np.sqrt((distances**2).mean(axis=1)), 1e-30))
