"""Training samples as in Algorithm 2 of the paper: subgraphs induced around short walks."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Mask, Rows, Weights
from graphtide._core.random import stream
from graphtide.depthlgp.solver.batch import make_batch, row_starts, spans
from graphtide.depthlgp.training.recipe import Recipe
from graphtide.depthlgp.training.sampling import Sample, Sampler
from graphtide.embedders.walks import fill_walks, make_walker

_MOST_NEAR = 512


class Subgraph(NamedTuple):
    """Nodes at distance 0, 1 and 2, and the induced edges that start at distance 0 or 1.

    An edge is (position, position, weight), with positions counted through the three in turn.
    """

    hidden: Rows
    near: Rows
    far: Rows
    edges: tuple[Rows, Rows, Weights]


class SubgraphSampler(Sampler):
    """Draws ``recipe.subgraphs`` subgraphs and lays them side by side, each one a group."""

    def __init__(
        self, adjacency: sp.csr_array, seeds: Rows, recipe: Recipe, featured: Mask | None = None
    ) -> None:
        super().__init__(adjacency, seeds, recipe, featured)
        self._walker = make_walker(adjacency)

    def draw(self, rng: np.random.Generator) -> Sample:
        walks = np.empty((self.recipe.subgraphs, self.recipe.walk_nodes), np.int32)
        starts = self.seeds[rng.integers(len(self.seeds), size=len(walks))]
        fill_walks(self._walker, starts, stream(int(rng.integers(2**31))), walks)
        return _side_by_side([self._around(walk, rng) for walk in walks])

    def _all_edges(self, nodes: Rows) -> tuple[Rows, Rows]:
        return spans(self.adjacency.indptr[nodes], self.adjacency.indptr[nodes + 1])

    def _around(self, walk: Rows, rng: np.random.Generator) -> Subgraph:
        indices, position, hidden = self.adjacency.indices, self._position, np.unique(walk)
        near = np.setdiff1d(indices[self._all_edges(hidden)[0]], hidden)
        if len(near) == 0:  # The walk covered its component. One node always has a neighbour.
            return self._around(walk[:1], rng)
        inner = np.concatenate([hidden, rng.permutation(near)[:_MOST_NEAR]])
        edges, owners = self._all_edges(inner)
        others, count = indices[edges], len(inner) - len(hidden)
        far = self._number(np.concatenate([hidden, near]), others)[0][len(hidden) + len(near) :]
        most = max(int(np.ceil(self.recipe.far_share * count)) - 1, 0)
        nodes = np.concatenate([inner, rng.permutation(far)[:most]])
        position[nodes] = np.arange(len(nodes))
        ends = position[others]
        position[nodes] = -1
        kept = np.flatnonzero(ends >= 0)
        induced = owners[kept], ends[kept], self.adjacency.data[edges[kept]]
        return Subgraph(hidden, inner[len(hidden) :], nodes[len(inner) :], induced)


def _side_by_side(parts: list[Subgraph]) -> Sample:
    """Number all hidden nodes first, then all near ones, then all far ones."""
    sizes = np.array([[len(ring) for ring in part[:3]] for part in parts]).T
    firsts = (np.cumsum(sizes) - sizes.ravel()).reshape(sizes.shape)
    n_hidden, n_near, _ = sizes.sum(axis=1)
    edges = []
    for k, (sources, targets, weights) in enumerate(part.edges for part in parts):
        numbers = spans(firsts[:, k], firsts[:, k] + sizes[:, k])[0] - n_hidden
        edges.append((numbers[sources], numbers[targets], weights))
    # Hidden nodes have negative numbers now, and the others their positions in `Sample.nodes`.
    sources, targets, weights = map(np.concatenate, zip(*edges, strict=True))
    old, new = (sources < 0) & (targets >= 0), (sources < 0) & (targets < 0)
    known, none = (sources >= 0) & (targets >= 0), np.zeros(0, np.int64)
    return Sample(
        hidden=np.concatenate([part.hidden for part in parts]),
        batch=make_batch(
            n_hidden,
            (sources[old] + n_hidden, targets[old], weights[old]),
            (sources[new] + n_hidden, targets[new] + n_hidden, weights[new]),
        ),
        labels=np.repeat(np.arange(len(parts)), sizes[0]),
        nodes=np.concatenate([part.near for part in parts] + [part.far for part in parts]),
        neighbors=(row_starts(sources[known], n_near), targets[known], weights[known]),
        links=(none, none),
    )
