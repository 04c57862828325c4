"""Assigns items to clusters by where one step of the dynamics takes them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphtide._core.checks import Array
from graphtide.clustering.graphs.affinity import Affinity, Links, step_odds
from graphtide.dynamics.entries import Sparse, entry_rows


@dataclass(kw_only=True)
class Assignment:
    """The nodes' clusters, numbered from 0. Fields are arrays or JSON values, to be saved."""

    labels: Array
    strength: Array
    beta: float
    potential: Array | None  # The user's, if any.
    usual_sparsity: Array | None  # Of each cluster, or None if density is not to count.

    def of_fitted(self, affinity: Affinity, links: Links) -> Array:
        """Return the strength of the fitted nodes, from their own links."""
        potential = affinity.sparsity if self.potential is None else self.potential
        odds, rows = self._odds(affinity, links, potential, potential), entry_rows(links.weights)
        inside = self.labels[rows] == self.labels[links.weights.indices]
        share = np.bincount(rows, odds * inside, len(self.labels))
        return self._strength(share, self.labels, links.sparsity)

    def of_new(self, affinity: Affinity, links: Links) -> tuple[Array, Array]:
        """Return the labels and strengths of items that link to the nodes."""
        if self.potential is None:
            odds = self._odds(affinity, links, links.sparsity, affinity.sparsity)
        else:
            own = _neighbor_means(links.weights, self.potential)
            odds = self._odds(affinity, links, own, self.potential)
        labels, share = _vote(links.weights, odds, self.labels)
        return self._with_known(labels, self._strength(share, labels, links.sparsity), links.same)

    def of_batch(self, affinity: Affinity, links: Links) -> tuple[Array, Array]:
        """Return those of a batch of edges' nodes, in waves outward from the fitted ones."""
        n, known = len(links.same), links.same >= 0
        labels, strength = self._with_known(np.full(n, -1), np.zeros(n), links.same)
        potential = links.sparsity
        if self.potential is not None:
            potential = np.where(known, self.potential[links.same], 0)
        trust, wave = known * 1.0, np.flatnonzero(known)
        while True:
            wave = np.unique(links.weights[wave].indices)
            wave = wave[labels[wave] < 0]
            if not len(wave):
                return labels, strength
            weights = links.weights[wave]
            weights.data *= labels[weights.indices] >= 0
            weights.eliminate_zeros()
            if self.potential is not None:
                potential[wave] = _neighbor_means(weights, potential)
            step = Links(weights, links.sparsity[wave], links.same[wave])
            odds = self._odds(affinity, step, potential[wave], potential)
            labels[wave], trust[wave] = _vote(weights, odds * trust[weights.indices], labels)
            strength[wave] = trust[wave] = np.maximum(trust[wave], 1e-30)

    def _odds(self, affinity: Affinity, links: Links, own: Array, theirs: Array) -> Array:
        rise = theirs[links.weights.indices] - own[entry_rows(links.weights)]
        # A trace of diffusion gives a step even to an item at the bottom of a well.
        return step_odds(links.weights, affinity.rates(links, rise, min(self.beta, 0.999)))

    def _strength(self, share: Array, labels: Array, sparsity: Array) -> Array:
        if self.usual_sparsity is not None:
            share = share * np.exp(np.minimum(self.usual_sparsity[labels] - sparsity, 0) / 2)
        return np.asarray(np.minimum(share, 1))

    def _with_known(self, labels: Array, strength: Array, same: Array) -> tuple[Array, Array]:
        known = same >= 0
        labels[known], strength[known] = self.labels[same[known]], self.strength[same[known]]
        return labels, strength


def usual_sparsities(sparsity: Array, labels: Array) -> Array:
    """Return each cluster's median, but for a sparse one halfway to the median of all.

    Scattered noise can form a cluster, whose members should not count as firm.
    """
    sizes = np.bincount(labels)
    medians = sparsity[np.lexsort((sparsity, labels))[sizes.cumsum() - (sizes + 1) // 2]]
    return np.asarray(np.minimum(medians, (medians + np.median(sparsity)) / 2))


def _neighbor_means(weights: Sparse, values: Array) -> Array:
    shares = step_odds(weights, weights.data) * values[weights.indices]
    return np.bincount(entry_rows(weights), shares, weights.shape[0])


def _vote(weights: Sparse, odds: Array, labels: Array) -> tuple[Array, Array]:
    """Return each row's likeliest cluster and its chance, or -1 and 0 for a row without links."""
    rows, theirs, n = entry_rows(weights), labels[weights.indices], weights.shape[0]
    winners = _likeliest(sparse.csr_array((odds, (rows, theirs)), (n, labels.max() + 1)))
    share = np.bincount(rows, odds * (theirs == winners[rows]), n) * 1.0
    return np.where(np.diff(weights.indptr) > 0, winners, -1), share


def _likeliest(chances: sparse.csr_array) -> Array:
    """Return the column of each row's largest entry, or 0 for an empty row."""
    counts = np.diff(chances.indptr)
    filled, result = np.flatnonzero(counts), np.zeros(len(counts), np.int64)
    if len(filled):
        largest = np.repeat(
            np.maximum.reduceat(chances.data, chances.indptr[filled]), counts[filled]
        )
        columns = np.where(chances.data == largest, chances.indices, chances.shape[1])
        result[filled] = np.minimum.reduceat(columns, chances.indptr[filled])
    return result
