"""Graphs that are given: networks with ids, and matrices of affinities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from graphtide._core.checks import Array
from graphtide.clustering.graphs.affinity import Affinity, Links
from graphtide.clustering.graphs.keys import find_keys, sparse_row_keys
from graphtide.clustering.inputs import Items
from graphtide.data.ids import Ids
from graphtide.dynamics.entries import Sparse, with_entries


@dataclass(kw_only=True)
class NetworkAffinity(Affinity):
    """A node's density is its degree."""

    unit: float  # Weights are divided by this, so that their scale cannot matter.
    keys: Array  # Hashes of a matrix's rows. A graph's nodes are known by their ids instead.
    bipartite: list[str] | None

    @classmethod
    def build(cls, items: Items) -> tuple[Self, Links]:
        weights, nodes = items.weights, np.arange(len(items))
        unit = float(weights.data.max()) if weights.nnz else 1.0
        keys = sparse_row_keys(weights) if items.ids is None else np.zeros(0, np.uint64)
        weights = weights / unit
        if (alone := np.diff(weights.indptr) == 0).any():
            weights = weights + sparse.diags_array(alone * 1e-9)
        sparsity = _sparsity(weights)
        prefixes = list(items.bipartite) if items.bipartite else None
        self = cls(node_of=nodes, sparsity=sparsity, unit=unit, keys=keys, bipartite=prefixes)
        return self, Links(sparse.csr_array(weights), sparsity, nodes)

    @property
    def is_matrix(self) -> bool:
        return len(self.keys) > 0

    def link(self, items: Items, n_jobs: int) -> Links:
        """Return the links of rows of affinities to the fitted nodes."""
        weights = items.weights / self.unit
        return Links(
            weights, _sparsity(weights), find_keys(self.keys, sparse_row_keys(items.weights))
        )

    def link_graph(self, items: Items, known: Ids) -> Links:
        """Return a batch's links among its own nodes, and which of those are fitted nodes."""
        assert items.ids is not None
        weights, same = items.weights / self.unit, known.find(items.ids)
        return Links(weights, np.where(same < 0, _sparsity(weights), self.sparsity[same]), same)


def is_mesh(weights: Sparse) -> bool:
    """Whether affinities look like those of points: no whiskers, many triangles, but no cliques."""
    if np.percentile(np.diff(weights.indptr), 5) < 4:
        return False
    linked = with_entries(weights, np.ones(weights.nnz, np.float32))
    sample = linked[:: max(1, weights.shape[0] // 100)]
    paths = sample @ linked
    closed = paths.multiply(sample).sum() / paths.sum()
    return bool(closed > 0.3 and (closed < 0.75 or np.ptp(weights.data) > 0))


def _sparsity(weights: Sparse) -> Array:
    return np.asarray(-np.log(np.maximum(weights.sum(axis=1), 1e-300)))
