"""Training samples: known nodes hidden and made to look like newcomers.

A sample reads a bounded number of edges around the hidden nodes, so its cost does not depend on
the size of the graph.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Counts, Labels, Mask, Rows, Starts, Times, Weights
from graphtide.depthlgp.solver.batch import (
    Batch,
    components,
    make_batch,
    reachable,
    row_starts,
    select,
    spans,
)
from graphtide.depthlgp.training.recipe import Recipe

_EDGE_CAP = 128  # Edges read of a hidden node.
_FAR_CAP = 24  # Edges read of its known neighbours, reweighted to stand for all.
_CLUMP_CAP = 6  # Edges along which a clump may grow from each member, twice.
_CLUMP_REACH = 1.5  # A clump takes in nodes of up to this multiple of its seed's degree.
_DEPENDENT = 0.7  # A node with this share of hidden neighbours would have arrived with them.
_RECENT_SHARE = 0.1


class Sample(NamedTuple):
    """Hidden nodes as a batch, and the part of the graph that predicts them.

    The batch refers to positions in ``nodes``. Its known nodes come first there, and
    ``neighbors`` holds a reweighted sample of their edges, in CSR form, to form S and D.
    ``links`` pairs rows of the batch with the far ends of edges that they were denied.
    ``featured`` marks those that show their features; None means all that have any.
    """

    hidden: Rows
    batch: Batch
    labels: Labels
    nodes: Rows
    neighbors: tuple[Starts, Rows, Weights]
    links: tuple[Rows, Rows]
    featured: Mask | None = None


class Sampler:
    """Draws samples from a graph. One sampler serves one thread."""

    def __init__(
        self, adjacency: sp.csr_array, seeds: Rows, recipe: Recipe, featured: Mask | None = None
    ) -> None:
        self.featured = featured
        self.adjacency, self.seeds, self.recipe = adjacency, seeds, recipe
        self._position = np.full(adjacency.shape[0], -1, np.int32)

    def draw(self, rng: np.random.Generator) -> Sample:
        hidden = self._choose(rng)
        while len((sample := self._hide(hidden, rng)).hidden) == 0:
            # Whole components were hidden. A single node always keeps a known neighbour.
            hidden = rng.choice(hidden, 1)
        return sample

    def _degree(self, nodes: Rows) -> Counts:
        return self.adjacency.indptr[nodes + 1] - self.adjacency.indptr[nodes]  # type: ignore[no-any-return]

    def _edges(self, nodes: Rows, cap: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
        """Return up to ``cap`` evenly spaced edges of each node, and their index in ``nodes``."""
        degree = self._degree(nodes)
        taken = np.minimum(degree, cap)
        ranks, owners = spans(np.zeros_like(taken), taken)
        shift = rng.integers(np.maximum(degree, 1))
        offsets = (ranks * degree[owners] + shift[owners]) // taken[owners]
        return self.adjacency.indptr[nodes][owners] + offsets, owners

    def _choose(self, rng: np.random.Generator) -> Rows:
        """Pick single nodes, and clumps of nodes of similar degree, as newcomers often form."""
        recipe = self.recipe
        count = max(min(recipe.hidden_nodes, round(recipe.hidden_share * len(self._position))), 1)
        grouped = rng.binomial(count, 0.5)
        clumps = front = np.arange(grouped)
        nodes = last = self.seeds[rng.integers(len(self.seeds), size=grouped)]
        limit = _CLUMP_REACH * self._degree(nodes) + 1
        for _ in range(2):
            edges, owners = self._edges(last, _CLUMP_CAP, rng)
            others = self.adjacency.indices[edges]
            joins = self._degree(others) <= limit[front[owners]] * rng.uniform(0.5, 1, len(edges))
            last, front = others[joins], front[owners[joins]]
            nodes, clumps = np.append(nodes, last), np.append(clumps, front)
        nodes = nodes[np.argsort(clumps, kind="stable")]
        nodes = nodes[np.sort(np.unique(nodes, return_index=True)[1])][:grouped]
        singles = self.seeds[rng.integers(len(self.seeds), size=count - grouped)]
        nodes = np.union1d(nodes, singles)
        neighbors = self.adjacency.indices[self._edges(nodes, _EDGE_CAP, rng)[0]]
        neighbors, lost = np.unique(neighbors, return_counts=True)
        dependent = neighbors[lost >= _DEPENDENT * self._degree(neighbors)]
        return np.union1d(nodes, rng.permutation(dependent)[:count])

    def _hide(self, hidden: Rows, rng: np.random.Generator) -> Sample:
        indices, weights, position = self.adjacency.indices, self.adjacency.data, self._position
        edges, owners = self._edges(hidden, _EDGE_CAP, rng)
        others = indices[edges]
        lot = rng.random(len(edges))
        kept = lot >= rng.uniform(0, self.recipe.most_dropped, len(hidden))[owners]
        surest = lot == np.maximum.reduceat(lot, row_starts(owners, len(hidden))[:-1])[owners]
        kept |= surest

        position[hidden] = np.arange(len(hidden))
        among = position[others].astype(np.int64)
        featured = None
        if self.featured is not None:
            featured, bare, single = self._choose_what_shows(self.featured[hidden], rng)
            kept &= ~bare[owners] & (surest | ~single[owners]) & ~((among >= 0) & bare[among])
        old, new = kept & (among < 0), kept & (among > owners)
        anchors, references = np.unique(others[old], return_inverse=True)
        far_edges, far_owners = self._edges(anchors, _FAR_CAP, rng)
        share = np.maximum(self._degree(anchors) / _FAR_CAP, 1)
        known = position[indices[far_edges]] < 0
        position[hidden] = -1
        far_edges, far_owners = far_edges[known], far_owners[known]
        nodes, far_nodes = self._number(anchors, indices[far_edges])

        batch = make_batch(
            len(hidden),
            (owners[old], references, weights[edges[old]]),
            (owners[new], among[new], weights[edges[new]]),
        )
        labels = components(batch)
        placed = reachable(batch, labels, featured)
        denied = ~kept & placed[owners] & ((among < 0) | (among > owners))
        return Sample(
            hidden=hidden[placed],
            batch=select(batch, placed),
            labels=labels[placed],
            nodes=nodes,
            neighbors=(
                row_starts(far_owners, len(anchors)),
                far_nodes,
                weights[far_edges] * share[far_owners],
            ),
            links=((np.cumsum(placed) - 1)[owners[denied]], others[denied]),
            featured=None if featured is None else featured[placed],
        )

    def _choose_what_shows(self, able: Mask, rng: np.random.Generator) -> tuple[Mask, Mask, Mask]:
        """Of the nodes ``able`` to show features, mark those that do, with no edge, with one."""
        recipe, lot = self.recipe, rng.random(len(able))
        featured = able & (lot < 1 - recipe.blank_share)
        bare = featured & (lot < recipe.bare_share)
        return featured, bare, featured & (lot < recipe.bare_share + recipe.single_share)

    def _number(self, anchors: Rows, others: Rows) -> tuple[Rows, Rows]:
        """Return the distinct nodes, anchors first, and the position of each of the others."""
        position, order = self._position, np.arange(len(others))
        position[others] = order
        position[anchors] = -1
        nodes = np.concatenate([anchors, others[position[others] == order]])
        position[nodes] = np.arange(len(nodes))
        numbers = position[others].astype(np.int64)
        position[nodes] = -1
        return nodes, numbers


def choose_seeds(adjacency: sp.csr_array, times: Times | None) -> Rows:
    """Return the nodes from which samples start. With times, half are the latest arrivals."""
    linked = np.flatnonzero(np.diff(adjacency.indptr))
    if times is None or len(linked) == 0:
        return linked
    arrival = np.nan_to_num(np.fmin.reduceat(times, adjacency.indptr[linked]), nan=-np.inf)
    recent = linked[arrival >= np.quantile(arrival, 1 - _RECENT_SHARE, method="lower")]
    return np.concatenate([linked, np.tile(recent, len(linked) // len(recent))])
