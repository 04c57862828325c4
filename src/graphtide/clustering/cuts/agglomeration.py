"""Merges the groups of a network with those to which they are tied most closely."""

import numpy as np

from graphtide._core.arrays import Labels, Rows, Values
from graphtide._core.kernels import kernel
from graphtide.clustering.cuts.hierarchy import by_size
from graphtide.clustering.cuts.nesting import Nesting
from graphtide.clustering.flow.lumping import joined
from graphtide.clustering.flow.stability import Network, of_groups, renumbered

_SAME_ROUND = 1.3  # A group joins a partner whose own first merge is at most so much earlier.


def agglomerate(network: Network, labels: Labels, t: float) -> Nesting:
    """Return a hierarchy that holds ``labels`` at the time ``t``.

    Two groups merge at the time from which their union is more stable than they are apart.
    """
    nodes, price = np.arange(network.size), network.price()
    inner = network.within(labels)._replace(volumes=network.volumes)
    ends, times, tops = _merges(inner, price)
    heads = of_groups(labels, nodes)
    heads[labels[tops]] = tops
    outer_ends, later, last = _merges(network.contracted(labels), price)
    later *= max(1, 1.2 * t / later.min(initial=np.inf))
    links = [ends, np.c_[tops, heads[labels[tops]]], heads[outer_ends]]
    links.append(heads[np.c_[last, np.full(len(last), last[0])]])  # The components join last.
    end = np.full(len(last), 2 * later.max(initial=t))
    return Nesting(np.vstack(links), np.r_[np.minimum(times, t), [t] * len(tops), later, end], t)


def merged_down(network: Network, k: int) -> Labels:
    """Return k groups. As in Ward's method, small groups merge before large ones."""
    groups = np.arange(network.size)
    while network.size > k:
        partner, cost = _partners(network, 0.5)
        willing = np.argsort(cost, kind="stable")[: np.count_nonzero(partner >= 0)]
        if not len(willing):  # Only components are left, and the smallest share a cluster.
            return np.minimum(by_size(groups), k - 1)
        step = renumbered(joined(willing, partner, max(1, (network.size - k) // 8)))
        network, groups = network.contracted(step), step[groups]
    return groups


def _merges(network: Network, price: float) -> tuple[Rows, Values, Rows]:
    """Return the ends and times of the merges, and a node of each component."""
    heads, formed = np.arange(network.size), np.zeros(network.size)
    ends, times = [np.zeros((0, 2), np.int64)], [np.zeros(0)]
    while True:
        partner, cost = _partners(network, 0.0)
        willing = np.flatnonzero((partner >= 0) & (cost <= _SAME_ROUND * cost[partner]))
        if not len(willing):
            return np.vstack(ends), np.concatenate(times), heads
        roots = joined(willing[np.argsort(cost[willing], kind="stable")], partner, network.size)
        stays = roots == np.arange(network.size)
        moved, hosts = np.flatnonzero(~stays), roots[~stays]
        ends.append(np.c_[heads[moved], heads[hosts]])
        times.append(np.maximum.reduce([price * cost[moved], formed[moved], formed[hosts]]))
        np.maximum.at(formed, hosts, times[-1])
        network, heads, formed = network.contracted(renumbered(roots)), heads[stays], formed[stays]


def _partners(network: Network, power: float) -> tuple[Rows, Values]:
    partner, cost = np.full(network.size, -1), np.full(network.size, np.inf)
    _find_partners(network, power, partner, cost)
    return partner, cost


@kernel
def _find_partners(network: Network, power: float, partner: Rows, cost: Values) -> None:
    for i, own in enumerate(network.volumes):
        for link in range(network.starts[i], network.starts[i + 1]):
            j = network.ends[link]
            other = network.volumes[j]
            this = own / network.weights[link] * other
            if power:
                this *= (own * other / (own + other)) ** power
            if j != i and this < cost[i]:
                partner[i], cost[i] = j, this
