"""Joins the components of a graph on points, so that near ones merge before far ones."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist

from graphtide._core.arrays import Labels, Rows, Vectors
from graphtide.clustering.graphs.affinity import components
from graphtide.clustering.graphs.neighbors import nearest
from graphtide.dynamics.entries import Sparse

BRIDGE_WEIGHT = 1e-6
_ENDS = 120


def bridged(weights: Sparse, nodes: Vectors, norm: int, length: float) -> Sparse:
    """Add faint links along a minimum spanning tree of the components, fainter when longer.

    ``length`` is that of a typical link between the ``nodes``.
    """
    while True:
        part = components(weights)
        if (count := int(part.max()) + 1) == 1:
            return weights
        ends = _spread_over(part, max(1, _ENDS // count))
        points = nodes[ends]
        if count <= _ENDS:
            here, there = (ends[side] for side in np.triu_indices(len(ends), 1))
            gaps = pdist(points, "euclidean" if norm == 2 else "cityblock")
        else:
            distances, near, _ = nearest(points, None, 3, order=norm)
            here, there, gaps = np.repeat(ends, 3), ends[near].ravel(), distances.ravel()
        order = np.flatnonzero(part[here] != part[there])
        order = order[np.argsort(gaps[order], kind="stable")]
        pairs = part[here[order]].astype(np.int64) * count + part[there[order]]
        order = order[np.sort(np.unique(pairs, return_index=True)[1])]
        # Ranks stand in for the gaps, so that the tree's entries point back to their links.
        ranks = np.arange(1.0, len(order) + 1), (part[here[order]], part[there[order]])
        tree = minimum_spanning_tree(sparse.csr_matrix(ranks, (count, count)))
        kept = order[tree.data.astype(np.int64) - 1]
        faint = BRIDGE_WEIGHT / np.clip(gaps[kept] / length, 1, 1e4)
        bridges = sparse.csr_array((faint, (here[kept], there[kept])), weights.shape)
        weights = weights + (bridges + bridges.T)
        if len(kept) == count - 1:
            return weights


def _spread_over(part: Labels, most: int) -> Rows:
    """Return up to ``most`` evenly spaced members of each part."""
    sizes = np.bincount(part)
    picks = (sizes.cumsum() - sizes)[:, None] + np.arange(most) * sizes[:, None] // most
    return np.asarray(np.argsort(part, kind="stable")[np.unique(picks)], np.int32)
