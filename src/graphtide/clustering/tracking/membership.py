"""Which cluster each node is in and how firmly, and the same for new items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from graphtide._core.arrays import Labels, Values
from graphtide.clustering.flow.stability import Network
from graphtide.clustering.graphs.affinity import Affinity, Links
from graphtide.clustering.tracking.assignment import Ties, vote
from graphtide.clustering.tracking.trail import Trail
from graphtide.data.ids import Ids
from graphtide.dynamics.entries import medians_by


@dataclass(kw_only=True)
class Membership:
    """What a fit hands on to new items and to later fits."""

    affinity: Affinity
    labels: Labels  # The id of each node's cluster.
    strength: Values
    usual_sparsity: Values | None  # Of each of `cluster_ids`, or None if density does not count.
    next_id: int  # No cluster has had this id, or a higher one.
    trail: Trail | None = None  # Without one, a later fit searches afresh and only inherits ids.
    since: tuple[Ids, Labels] | None = None  # Items that were given a cluster after the fit.

    @classmethod
    def of_nodes(cls, affinity: Affinity, links: Links, labels: Labels, next_id: int) -> Self:
        """Measure how firmly the fitted nodes, whose ``links`` these are, hold their labels."""
        network = Network.of(links.weights)
        shares = np.maximum(1 - network.leaks(labels) / network.volumes, 0)
        usual = _usual_sparsities(affinity.sparsity, labels) if affinity.has_density else None
        self = cls(
            affinity=affinity, labels=labels, strength=shares, usual_sparsity=usual, next_id=next_id
        )
        self.strength = self._strength(shares, labels, links)
        return self

    @cached_property
    def cluster_ids(self) -> Labels:
        return np.flatnonzero(np.bincount(self.labels))

    @property
    def item_labels(self) -> Labels:
        return self.labels[self.affinity.node_of]

    def assign(self, links: Links) -> tuple[Labels, Values]:
        """Return the clusters and strengths of items. Those that are nodes keep their own."""
        to, among = links.weights, links.among
        labels, shares = vote(
            Ties(to.indptr, self.labels[to.indices], to.data),
            None if among is None else Ties(among.indptr, among.indices, among.data),
        )
        strength, known = self._strength(shares, labels, links), links.same >= 0
        nodes = links.same[known]
        labels[known], strength[known] = self.labels[nodes], self.strength[nodes]
        return labels, strength

    def _strength(self, shares: Values, labels: Labels, links: Links) -> Values:
        if self.usual_sparsity is not None:
            usual = self.usual_sparsity[np.searchsorted(self.cluster_ids, labels)]
            shares = shares * np.exp(np.minimum(usual - links.sparsity, 0) / 2)
        return np.asarray(np.minimum(shares, 1 if links.blank is None else ~links.blank))


def _usual_sparsities(sparsity: Values, labels: Labels) -> Values:
    """Return each cluster's median, but for a sparse one halfway to the median of all.

    Scattered noise can form a cluster, whose members should not count as firm.
    """
    medians = medians_by(labels, sparsity)
    return np.asarray(np.minimum(medians, (medians + np.median(sparsity)) / 2))
