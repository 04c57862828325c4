"""Graphs that are given: networks with ids, and matrices of affinities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Keys, Rows, Values
from graphtide._core.errors import InputError
from graphtide.clustering.graphs.affinity import Affinity, Geometry, Links
from graphtide.clustering.graphs.keys import find_keys, sparse_row_keys
from graphtide.clustering.inputs import Items, affinity_rows, graph_items
from graphtide.data.convert import as_graph
from graphtide.dynamics.entries import Sparse, with_entries


@dataclass(kw_only=True)
class GivenAffinity(Affinity):
    """A node's density is its degree."""

    usual_beta = 0.25
    unit: float  # Weights are divided by this, so that their scale cannot matter.

    @classmethod
    def _from_weights(cls, weights: Sparse, **own: Any) -> tuple[Self, Links]:
        nodes = np.arange(weights.shape[0])
        unit = float(weights.data.max()) if weights.nnz else 1.0
        weights = weights / unit
        if (alone := np.diff(weights.indptr) == 0).any():
            weights = weights + sparse.diags_array(alone * 1e-9)
        self = cls(node_of=nodes, sparsity=_sparsity(weights), unit=unit, **own)
        return self, Links(sparse.csr_array(weights), self.sparsity, nodes)

    def find(self, other: Affinity) -> Rows | None:
        if not isinstance(other, GivenAffinity) or (self.ids is not None and other.ids is not None):
            return None
        return np.where(self.node_of < len(other.node_of), self.node_of, -1)


@dataclass(kw_only=True)
class NetworkAffinity(GivenAffinity):
    """Nodes are known by their ids, and new ones come as edges."""

    bipartite: list[str] | None

    @classmethod
    def build(cls, items: Items) -> tuple[Self, Links]:
        prefixes = list(items.bipartite) if items.bipartite else None
        return cls._from_weights(items.weights, ids=items.ids, bipartite=prefixes)

    def read(self, estimator: Any, x: Any) -> Items:
        if isinstance(x, np.ndarray) and x.dtype.kind == "f" and (x % 1 != 0).all(axis=-1).any():
            raise InputError("The fit was to a graph, but these look like points; give edges.")
        prefixes: Any = self.bipartite
        return graph_items(as_graph(x, bipartite=prefixes))

    def link(self, items: Items, n_jobs: int) -> Links:
        assert self.ids is not None
        assert items.ids is not None
        weights, same = items.weights / self.unit, self.ids.find(items.ids)
        known, shape = np.flatnonzero(same >= 0), (len(same), len(self.node_of))
        to_nodes = sparse.csr_array((np.ones(len(known)), (known, same[known])), shape)
        new = sparse.diags_array((same < 0) * 1.0)
        return Links(weights @ to_nodes, _sparsity(weights), same, among=new @ weights @ new)

    def geometry(self, links: Links, potential: Values | None) -> Geometry:
        return Geometry()


@dataclass(kw_only=True)
class MatrixAffinity(GivenAffinity):
    """Nodes are known by their rows, and new ones come as affinities to them."""

    keys: Keys

    @classmethod
    def build(cls, items: Items) -> tuple[Self, Links]:
        return cls._from_weights(items.weights, keys=sparse_row_keys(items.weights))

    def read(self, estimator: Any, x: Any) -> Items:
        return Items(weights=affinity_rows(estimator, x, reset=False))

    def link(self, items: Items, n_jobs: int) -> Links:
        weights, keys = items.weights / self.unit, sparse_row_keys(items.weights)
        return Links(weights, _sparsity(weights), find_keys(self.keys, keys))

    def geometry(self, links: Links, potential: Values | None) -> Geometry:
        return Geometry(heights=self.sparsity if _is_mesh(links.weights) else None)


def _is_mesh(weights: Sparse) -> bool:
    """Whether affinities look like those of points: no whiskers, many triangles, but no cliques."""
    if np.percentile(np.diff(weights.indptr), 5) < 4:
        return False
    linked = with_entries(weights, np.ones(weights.nnz, np.float32))
    sample = linked[:: max(1, weights.shape[0] // 100)]
    paths = sample @ linked
    closed = paths.multiply(sample).sum() / paths.sum()
    return bool(closed > 0.3 and (closed < 0.75 or np.ptp(weights.data) > 0))


def _sparsity(weights: Sparse) -> Values:
    return np.asarray(-np.log(np.maximum(weights.sum(axis=1), 1e-300)))
