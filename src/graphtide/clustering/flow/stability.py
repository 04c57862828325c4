r"""Raises the Markov stability of a partition, by moving nodes and ever larger groups of them.

At a short time t, the mass that is still in its cluster exceeds what chance would leave there by

.. math:: r(t) = 1 - t \, \mathrm{cut} / V - \sum_c (V_c / V)^2,

where V is the sum of the degrees. At t = 1 that is modularity. Only the `price` 1 / (t V) enters
the search, which has the steps of the Leiden algorithm: move, gather within clusters, contract.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Labels, Rows, Starts, Values, Weights
from graphtide._core.kernels import kernel
from graphtide.dynamics.entries import Sparse, sums_by


class Network(NamedTuple):
    """A symmetric graph in CSR form. ``volumes`` also count weight that the links leave out."""

    starts: Starts
    ends: Rows
    weights: Weights
    volumes: Values

    @classmethod
    def of(cls, weights: Sparse) -> Self:
        layout = weights.indptr.astype(np.int64), weights.indices.astype(np.int32)
        return cls(*layout, weights.data.astype(np.float64), weights @ np.ones(weights.shape[0]))

    @property
    def size(self) -> int:
        return len(self.volumes)

    @property
    def rows(self) -> Rows:
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.starts))

    def matrix(self) -> Sparse:
        return sparse.csr_array((self.weights, self.ends, self.starts), (self.size, self.size))

    def price(self, t: float = 1.0) -> float:
        return 1 / (t * float(self.volumes.sum()))

    def contracted(self, groups: Labels) -> "Network":
        """Return the links between groups. Nodes in the group -1 are left out."""
        groups, count = groups.astype(np.int32), int(groups.max()) + 1
        starts, volumes = np.zeros(count + 1, np.int64), np.zeros(count)
        lumped = Network(starts, np.empty_like(self.ends), np.empty_like(self.weights), volumes)
        _contract(self, groups, lumped)
        return lumped._replace(ends=lumped.ends[: starts[-1]], weights=lumped.weights[: starts[-1]])

    def among(self, nodes: Rows) -> "Network":
        """Return the links between some nodes, which keep their volumes."""
        numbers = np.full(self.size, -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        return self.contracted(numbers)

    def within(self, labels: Labels) -> "Network":
        """Return each cluster as a graph of its own. Those labelled -1 lose all links."""
        starts, volumes = np.zeros_like(self.starts), np.zeros(self.size)
        inner = Network(starts, np.empty_like(self.ends), np.empty_like(self.weights), volumes)
        _keep_inside(self, labels.astype(np.int32), inner)
        return inner._replace(ends=inner.ends[: starts[-1]], weights=inner.weights[: starts[-1]])

    def leaks(self, labels: Labels) -> Values:
        """Return the weight that leads from each node out of its cluster."""
        leaks = np.zeros(self.size)
        _add_leaks(self, labels.astype(np.int32), leaks)
        return leaks

    def stability(self, labels: Labels, t: float = 1.0) -> float:
        total = self.volumes.sum()
        shares = sums_by(labels, self.volumes) / total
        return float(1 - t * self.leaks(labels).sum() / total - shares @ shares)


def renumbered(labels: Labels) -> Labels:
    """Number the labels from 0 without gaps, in their order."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - np.int32(1))[labels]


def improved(
    network: Network,
    prices: Values | float,
    random: np.random.Generator,
    start: Labels | None = None,
) -> Labels:
    """Return the labels after one pass of the search, from ``start`` or from single nodes.

    ``prices`` may differ from one component to the next.
    """
    labels = np.arange(network.size, dtype=np.int32) if start is None else renumbered(start)
    prices, group_of = np.full(network.size, prices), np.arange(network.size, dtype=np.int32)
    while True:
        order = _shuffled(network.size, random)
        _move(network, prices, np.zeros(network.size), order, labels, True, True)
        groups = np.arange(network.size, dtype=np.int32)
        _gather(network, prices, order, labels, groups)
        groups = renumbered(groups)
        if (count := int(groups.max()) + 1) == network.size:
            return groups[group_of]
        member = np.empty(count, np.int32)
        member[groups] = np.arange(network.size)
        network, group_of = network.contracted(groups), groups[group_of]
        labels, prices = renumbered(labels[member]), prices[member]


def settled(
    network: Network,
    price: float,
    labels: Labels,
    nodes: Rows | None = None,
    *,
    margin: Values | float = 0.0,
    keep_all: bool = True,
) -> Labels:
    """Move nodes between the clusters that exist, starting with ``nodes``.

    A move must gain ``margin`` times the node's volume. Unless ``keep_all``, clusters may empty.
    """
    n, labels = network.size, labels.astype(np.int32)
    order = (np.arange(n) if nodes is None else nodes).astype(np.int32)
    _move(network, np.full(n, price), np.full(n, margin), order, labels, False, not keep_all)
    return labels


def common_parts(first: Labels, second: Labels) -> Labels:
    """Label the groups of nodes that both partitions keep together."""
    return np.unique_inverse(first.astype(np.int64) * (second.max() + 1) + second).inverse_indices


def of_groups(groups: Labels, labels: Labels) -> Labels:
    """Return the label of each group, whose members all have the same."""
    result = np.zeros(groups.max() + 1, labels.dtype)
    result[groups] = labels
    return result


def _shuffled(n: int, random: np.random.Generator) -> Rows:
    """Return a random order in which runs of nodes stay together, and so in the cache."""
    run = 1 + min(n // 4096, 31)
    order = (random.permutation(-(-n // run))[:, None] * run + np.arange(run)).ravel()
    return np.asarray(order[order < n], np.int32)


@kernel
def _tie(network: Network, i: int, labels: Labels, ties: Values, found: Labels) -> int:
    """Add a node's weights to ``ties`` by cluster, list those in ``found``, and count them."""
    count = 0
    for link in range(network.starts[i], network.starts[i + 1]):
        j = network.ends[link]
        if j != i and network.weights[link] > 0:
            found[count] = c = labels[j]
            count += ties[c] == 0
            ties[c] += network.weights[link]
    return count


@kernel
def _move(
    network: Network,
    prices: Values,
    margins: Values,
    order: Rows,
    labels: Labels,
    may_open: bool,
    may_close: bool,
) -> None:
    # Nodes wait in a ring, and one that moves calls its neighbours back.
    n, volumes = len(labels), network.volumes
    totals, ties, sizes = np.zeros(n), np.zeros(n), np.zeros(n, np.int32)
    found, unused = np.zeros(n + 1, np.int32), np.zeros(n, np.int32)
    queue, waiting, n_unused = np.zeros(n, np.int32), np.zeros(n, np.bool_), 0
    for i in range(n):
        totals[labels[i]] += volumes[i]
        sizes[labels[i]] += 1
    for slot, i in enumerate(order):
        queue[slot], waiting[i] = i, True
    for c in range(n):
        unused[n_unused] = c
        n_unused += sizes[c] == 0
    head, length = 0, len(order)
    while length:
        i = queue[head]
        head, length, waiting[i] = head + 1 if head + 1 < n else 0, length - 1, False
        home = best = labels[i]
        if sizes[home] == 1 and not may_close:
            continue
        count, cost = _tie(network, i, labels, ties, found), prices[i] * volumes[i]
        most = ties[home] - cost * (totals[home] - volumes[i]) + (margins[i] + 1e-9) * volumes[i]
        if most < 0 and may_open and sizes[home] > 1:
            best, most = unused[n_unused - 1], 0.0
        for slot in range(count):
            c = found[slot]
            if c != home and ties[c] - cost * totals[c] > most:
                best, most = c, ties[c] - cost * totals[c]
            ties[c] = 0
        if best == home:
            continue
        n_unused -= sizes[best] == 0
        labels[i], sizes[best], sizes[home] = best, sizes[best] + 1, sizes[home] - 1
        totals[best], totals[home] = totals[best] + volumes[i], totals[home] - volumes[i]
        unused[n_unused] = home
        n_unused += sizes[home] == 0
        for link in range(network.starts[i], network.starts[i + 1]):
            j = network.ends[link]
            if not waiting[j] and labels[j] != best:
                queue[(head + length) % n], waiting[j] = j, True
                length += 1


@kernel
def _gather(network: Network, prices: Values, order: Rows, labels: Labels, groups: Labels) -> None:
    # Each node that is still alone joins the best group of its own cluster.
    n, totals = len(labels), network.volumes.copy()
    ties, found, joined = np.zeros(n), np.zeros(n + 1, np.int32), np.zeros(n, np.bool_)
    for i in order:
        if joined[i]:
            continue
        best, most, cost = i, 0.0, prices[i] * network.volumes[i]
        for slot in range(_tie(network, i, groups, ties, found)):
            c = found[slot]
            if labels[c] == labels[i] and ties[c] - cost * totals[c] > most:
                best, most = c, ties[c] - cost * totals[c]
            ties[c] = 0
        if best != i:
            groups[i], joined[best] = best, True
            totals[best] += network.volumes[i]


@kernel
def _contract(network: Network, groups: Labels, lumped: Network) -> None:
    count = len(lumped.volumes)
    first, following = np.zeros(count, np.int32), np.zeros(len(groups), np.int32)
    for i in range(len(groups) - 1, -1, -1):  # Lists of each group's members, counted from 1.
        if groups[i] >= 0:
            following[i], first[groups[i]] = first[groups[i]], i + 1
    slots, used = np.zeros(count, np.int64), 0
    for here in range(count):
        i = first[here] - 1
        while i >= 0:
            lumped.volumes[here] += network.volumes[i]
            for link in range(network.starts[i], network.starts[i + 1]):
                there = groups[network.ends[link]]
                if there < 0 or there == here:
                    continue
                if slots[there] <= lumped.starts[here]:  # It is left from an earlier group.
                    lumped.ends[used], lumped.weights[used] = there, 0
                    used += 1
                    slots[there] = used
                lumped.weights[slots[there] - 1] += network.weights[link]
            i = following[i] - 1
        lumped.starts[here + 1] = used


@kernel
def _keep_inside(network: Network, labels: Labels, inner: Network) -> None:
    used = 0
    for i in range(len(labels)):
        for link in range(network.starts[i], network.starts[i + 1]):
            if labels[i] >= 0 and labels[network.ends[link]] == labels[i]:
                inner.ends[used], inner.weights[used] = network.ends[link], network.weights[link]
                inner.volumes[i] += network.weights[link]
                used += 1
        inner.starts[i + 1] = used


@kernel
def _add_leaks(network: Network, labels: Labels, leaks: Values) -> None:
    for i in range(len(labels)):
        for link in range(network.starts[i], network.starts[i + 1]):
            leaks[i] += network.weights[link] * (labels[network.ends[link]] != labels[i])
