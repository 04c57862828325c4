"""Chooses the time and the clusters in networks.

There the least cut only trims small groups that hang on by an edge or two. Clusters are instead
those that keep most mass beyond what chance would leave in them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse, special

from graphtide._core.arrays import Labels, Mask, Values
from graphtide.clustering.cuts.agglomeration import merged_down
from graphtide.clustering.flow.stability import (
    Network,
    common_parts,
    improved,
    of_groups,
    renumbered,
    settled,
)
from graphtide.clustering.graphs.affinity import components
from graphtide.dynamics.entries import sums_by

_WORK = 2_000_000  # Independent searches share about so many stored weights.
_MOST_SEARCHES = 10
_LEAKY = 0.25  # Clusters that lose more of their mass in one step are judged at a shorter time.
_SOLID = 1 / 3  # A group whose best parts mix at least at this rate has no parts.
_GAP = 5.0  # Solid groups count if mass mixes so many times faster in them than between them.
_PROBED = 200_000  # Stored weights that are enough to tell whether there is such a gap.
_SIZEABLE = 0.1  # Of the mean volume of k clusters.
_NEARLY = 0.97
_FEWEST_JUDGED = 200  # With fewer edges, true communities can hardly be told from chance ones.


class Communities(NamedTuple):
    labels: Labels
    t: float
    alternative: int | None = None  # The number of clusters at a level that is nearly as good.
    are_components: bool = False  # Because nothing in them stands out from chance.


def at_time(network: Network, t: float, random: Generator) -> Labels:
    """Return the most stable partition found.

    Several searches are combined, by keeping together what all of them keep together.
    """
    price, searches = network.price(t), min(_WORK // (len(network.ends) + 1), _MOST_SEARCHES)
    labels = cores = improved(network, price, random)
    if searches > 1:
        for _ in range(searches - 1):
            cores = common_parts(cores, improved(network, price, random))
        small, labels = network.contracted(cores), of_groups(cores, labels)
        for _ in range(3):
            labels = improved(small, price, random, labels)
        labels = labels[cores]
    return improved(network, price, random, labels)


def free_communities(
    network: Network, random: Generator, *, of_vectors: bool = False
) -> Communities:
    """Choose the time too. It is one step, unless the graph plainly shows finer clusters.

    The links ``of_vectors`` are not independent, so a planted partition is no model for them.
    """
    labels, t = at_time(network, 1.0, random), 1.0
    leaky = network.leaks(labels).sum() > _LEAKY * network.volumes.sum()
    if leaky and not of_vectors:
        if _pays(network, labels):
            for _ in range(3):
                labels = at_time(network, t := planted_time(network, labels), random)
        elif _is_chance(network, labels, random.spawn(1)[0]):
            return Communities(components(network.matrix()), t, are_components=True)
    if (solid := _solid_parts(network, labels, random)) is None:
        return Communities(labels, t, _fewer(network, labels))
    t = planted_time(network, solid)
    # The groups of solid parts are a level too, if they in turn are solid and set apart by a gap.
    groups = of_groups(solid, labels)
    rates = _own_parts(network.contracted(solid).within(groups), groups, random)[1]
    between, all_parts = (network.leaks(level).sum() for level in (labels, solid))
    is_level = _GAP * between < all_parts and np.median(rates) > 2 * _SOLID
    return Communities(solid, t, int(labels.max()) + 1 if is_level else None)


def counted_communities(
    network: Network, k: int, t: float | None, random: Generator
) -> Communities:
    """Shorten the time until there are k sizeable clusters, and merge any more."""
    now, least = t or 1.0, _SIZEABLE * network.volumes.sum() / k
    while True:
        parts = at_time(network, now, random)
        count = int((sums_by(parts, network.volumes) > least).sum())
        if count >= k or parts.max() + 1 >= min(10 * k + network.size // 10, network.size):
            break
        now /= max(1.3, k / max(count, 1))
    small = network.contracted(parts)
    groups = merged_down(small, k)
    price = network.price(t := t or planted_time(network, groups[parts]))
    return Communities(settled(network, price, settled(small, price, groups)[parts]), t)


def islands(network: Network, k: int) -> Mask:
    """Mark the components that are too small to be one of k clusters, unless k needs them."""
    part = components(network.matrix())
    volumes, sizes = sums_by(part, network.volumes), np.bincount(part)
    order, is_main = np.argsort(-volumes, kind="stable"), volumes > _SIZEABLE * volumes.sum() / k
    needed = np.searchsorted(sizes[order].cumsum(), k) + 1
    is_main[order[: needed if 2 * volumes[is_main].sum() > volumes.sum() else k]] = True
    return np.asarray(~is_main[part])


def planted_time(network: Network, labels: Labels) -> float:
    """Return the time at which stability is the likelihood of a planted partition like this."""
    inside, by_chance = _inside_shares(network, labels)
    within, across = inside / by_chance, max(1 - inside, 1e-3) / max(1 - by_chance, 1e-9)
    return math.log(within / across) / (within - across) if within > 1.001 * across else 1.0


def _inside_shares(network: Network, labels: Labels) -> tuple[float, float]:
    """Return the share of the weight within clusters, and the share that chance would give."""
    total = network.volumes.sum()
    shares = sums_by(labels, network.volumes) / total
    return 1 - float(network.leaks(labels).sum() / total), float(shares @ shares)


def _pays(network: Network, labels: Labels) -> bool:
    """Whether the labels save more in describing the edges than they cost. Chance ones do not."""
    (inside, by_chance), weights = _inside_shares(network, labels), network.weights
    n_edges = weights.sum() ** 2 / (weights @ weights) / 2  # Uneven weights count as fewer edges.
    per_edge = special.rel_entr([inside, 1 - inside], [by_chance, 1 - by_chance]).sum()
    per_node = special.entr(np.bincount(labels) / len(labels)).sum()
    return bool(n_edges * per_edge > len(labels) * per_node)


def _is_chance(network: Network, labels: Labels, random: Generator) -> bool:
    """Whether shuffling loses nothing, both with the weights and without.

    Shuffled, a few heavy edges make stable pairs, and those can outdo any true communities.
    """
    if not _survives_shuffling(network, labels, random):
        return False
    if np.ptp(network.weights) == 0:
        return True
    plain = Network.of(network.matrix().sign())
    return _survives_shuffling(plain, at_time(plain, 1.0, random), random)


def _survives_shuffling(network: Network, labels: Labels, random: Generator) -> bool:
    """Whether the same edges, with their ends shuffled, have communities nearly as stable."""
    edges = sparse.triu(network.matrix(), 1)
    if edges.nnz < _FEWEST_JUDGED:
        return False
    ends = random.permutation(np.r_[edges.row, edges.col]).reshape(2, -1)
    half = sparse.csr_array((edges.data, tuple(ends)), edges.shape)
    shuffled = Network.of(half + half.T)
    # Shuffling may link a pair twice, which makes more of chance in a dense graph.
    density = 2 * edges.nnz / network.size**2
    by_chance = shuffled.stability(at_time(shuffled, 1.0, random)) * math.sqrt(1 - density)
    return network.stability(labels) < by_chance * (1.02 + 1.5 / math.sqrt(edges.nnz))


def _solid_parts(network: Network, labels: Labels, random: Generator) -> Labels | None:
    """Cut each cluster on its own, again and again, and return the parts if they stand out.

    Modularity merges small groups in a large graph, however plain they are. In most real networks
    parts have parts in turn, at rates that rise gradually, and the result is None.
    """
    if len(network.ends) > 2 * _PROBED:
        drawn = random.random(labels.max() + 1) < _PROBED / len(network.ends)
        some = np.flatnonzero(drawn[labels])
        probe = network.among(some) if len(some) else network
        few = len(probe.ends) < len(network.ends) / 2
        if few and _solid_parts(probe, renumbered(labels[some]), random) is None:
            return None
    own, between = np.ones(network.size), np.full(network.size, -1.0)
    is_open = np.ones(network.size, bool)
    while is_open.any():
        parts, rates = _own_parts(network.within(np.where(is_open, labels, -1)), labels, random)
        own[is_open] = rates[labels[is_open]]
        is_open &= own < _SOLID
        between[is_open] = own[is_open]
        labels = renumbered(np.where(is_open, labels.max() + 1 + parts, labels))
    cut = network.volumes * (between >= 0)
    return labels if cut @ own >= _GAP * (cut @ between) else None


def _own_parts(inner: Network, labels: Labels, random: Generator) -> tuple[Labels, Values]:
    """Return the clusters' parts, and how fast those mix in each, where 1 is as if by chance."""
    totals = np.maximum(sums_by(labels, inner.volumes), 1e-300)
    parts = improved(inner, 1 / totals[labels], random)
    owners = of_groups(parts, labels)
    across = 1 - sums_by(owners, (sums_by(parts, inner.volumes) / totals[owners]) ** 2)
    leaks = sums_by(labels, inner.leaks(parts)) / totals
    return parts, np.where(leaks > 0, leaks / np.maximum(across, 1e-12), 1)


def _fewer(network: Network, labels: Labels) -> int | None:
    """Return the count of a much coarser level whose modularity is nearly as high."""
    small, least = network.contracted(labels), _NEARLY * network.stability(labels)
    linked = int(np.count_nonzero(np.diff(small.starts)))
    apart, found = small.size - linked, None
    for count in np.unique(np.geomspace(2, max(2, 2 * linked // 3), 8).astype(int))[::-1]:
        if 3 * count > 2 * linked or small.stability(merged_down(small, apart + count)) < least:
            break
        found = int(apart + count)
    return found
