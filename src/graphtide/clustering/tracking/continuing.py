"""Continues from earlier clusters, and changes them only on evidence.

Real graphs have many partitions that are nearly as good, so a fresh search lands on another each
time. Here nodes whose links have changed move if they gain clearly. Where much has changed, a fresh
search proposes births, splits and merges, and a second one must agree.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from graphtide._core.arrays import Labels, Mask, Rows, Values
from graphtide.clustering.cuts.bottlenecks import valley_depths
from graphtide.clustering.cuts.partition import Partition, Request, partition
from graphtide.clustering.flow.field import Field
from graphtide.clustering.flow.stability import (
    Network,
    common_parts,
    improved,
    of_groups,
    renumbered,
    settled,
)
from graphtide.clustering.graphs.affinity import components
from graphtide.clustering.tracking.assignment import Ties, vote
from graphtide.clustering.tracking.matching import Past, inherit_ids
from graphtide.clustering.tracking.trail import NEW
from graphtide.dynamics.entries import sums_by

_KNOWN = 0.25  # Clusters that had a smaller share of the nodes only hand on their ids.
_NODE_MARGIN = 0.05  # The share of its weight that a node must gain to change its cluster.
_GROUP_MARGIN = 0.03  # The same for a group of nodes.
_RESTLESS = 0.1  # A cluster is searched again when this share of its links has changed.
_FEWEST = 5  # Fewer changed nodes than this start no search of the whole graph.
_AGREEMENT = 0.7  # The share of a group on which two searches must agree.
_LARGE_PART = 0.25  # Of a cluster of points. Smaller parts cross a border one node at a time.
_VALLEY = 0.5  # Clusters of points do not merge across a valley of this depth.
_THIN_BORDER = 0.75  # A new community keeps at most this share of the ties that chance would give.


def continued(
    field: Field, request: Request, past: Past, horizon: float | None, unrest: Values, changed: Mask
) -> tuple[Partition, Values]:
    """Return the clusters, numbered from 0, and the unrest that is left."""
    if np.mean(past.nodes >= 0) < _KNOWN:
        return partition(field, request), 0 * unrest
    k, communities = request.k, horizon is not None
    network = field.network if communities else Network.of(field.links.weights)
    labels, aside = _with_newcomers(network, past.labels, k)
    margins = np.where(past.nodes >= 0, _NODE_MARGIN, 0)
    price = 0.0 if horizon is None else network.price(horizon)
    labels = settled(
        network, price, labels, np.flatnonzero(changed), margin=margins, keep_all=bool(k)
    )
    now = Partition(renumbered(labels), horizon, aside=aside)
    if k and now.labels.max() + 1 != k:
        return partition(field, request), 0 * unrest
    sizes, amounts = np.bincount(now.labels), sums_by(now.labels, np.minimum(unrest, 1))
    restless, new = amounts >= _RESTLESS * sizes, unrest >= NEW
    clinging = _clinging(network, new)
    if communities and not k and 2 * sizes[restless].sum() < len(labels):
        # Stability sets one price for the whole network, so a part can be searched alone.
        region = restless[now.labels] | clinging
        labels = _in_region(network, price, now.labels, past, np.flatnonzero(region), request.seed)
        return replace(now, labels=labels), np.where(restless[now.labels], 0, unrest)
    # A search of the whole graph is dear, so a few changes in a tiny cluster start none.
    sizeable = restless & (amounts >= max(_FEWEST, len(labels) / 50))
    widespread = amounts.sum() >= _RESTLESS * len(labels) or field.potential is not None
    if widespread or sizeable.any() or (clinging.sum() >= _FEWEST and not communities):
        return _reviewed(field, request, now, past), 0 * unrest
    return now, unrest


def _with_newcomers(network: Network, labels: Labels, k: int | None) -> tuple[Labels, Mask | None]:
    """Let newcomers vote. Components out of reach are clusters, or given k join the smallest."""
    labels, new = labels.copy(), np.flatnonzero(labels < 0)
    if len(new):
        links = network.matrix()[new]
        among = Ties(*network.among(new)[:3])
        labels[new] = vote(Ties(links.indptr, labels[links.indices], links.data), among)[0]
    if not (lost := labels < 0).any():
        return renumbered(labels), None
    if k and not lost.all():
        ids, sizes = np.unique_counts(labels[~lost])
        labels[lost] = ids[sizes.argmin()]
    else:
        labels[lost] = labels.max() + 1 + components(network.among(np.flatnonzero(lost)).matrix())
    return renumbered(labels), lost if k else None


def _clinging(network: Network, new: Mask) -> Mask:
    """Mark the newcomers that are tied mostly to each other."""
    return new & (2 * network.leaks(new.astype(np.int32)) < network.volumes)


def _in_region(
    network: Network, price: float, labels: Labels, past: Past, nodes: Rows, seed: int
) -> Labels:
    if not len(nodes):
        return labels
    part, random = network.among(nodes), np.random.default_rng(seed)

    def search() -> Labels:
        found = labels.copy()
        found[nodes] = (
            labels.max() + 1 + improved(part, price, random, improved(part, price, random))
        )
        return renumbered(found)

    return _regrouped(network, price, labels, past, search(), search)


def _reviewed(field: Field, request: Request, now: Partition, past: Past) -> Partition:
    """Return the clusters after a search of the whole graph."""
    k, request = request.k, replace(request, had_communities=now.are_communities)
    first = partition(field, request)
    again = replace(request, seed=request.seed + 1, advance=lambda _: None)
    second = cache(lambda: partition(field, again))
    changes_kind = first.are_communities != now.are_communities
    if changes_kind and second().are_communities == now.are_communities:
        return now
    if first.horizon is None:
        if changes_kind:
            return first
        labels = _reshaped(field, now.labels, past, first.labels, lambda: second().labels, k)
        return now if k and labels.max() + 1 != k else Partition(labels, aside=now.aside)
    network, t = field.network, first.horizon
    if not k:
        found = first.labels, lambda: second().labels
        return Partition(_regrouped(network, network.price(t), now.labels, past, *found), t)
    # With k fixed, a birth needs a merge elsewhere, so it is all or nothing.
    moved = np.average(_renamed(first.labels, now.labels, past) != now.labels, 0, network.volumes)
    gain = (network.stability(first.labels, t) - network.stability(now.labels, t)) / t
    return first if gain > _GROUP_MARGIN * moved else replace(now, horizon=t)


def _reshaped(
    field: Field,
    labels: Labels,
    past: Past,
    first: Labels,
    second: Callable[[], Labels],
    k: int | None,
) -> Labels:
    """Take from a search among points the births, splits and merges that a second one confirms."""
    proposed = _renamed(first, labels, past)
    pieces = common_parts(labels, proposed)
    source, target = of_groups(pieces, labels), of_groups(pieces, proposed)
    is_large = np.bincount(pieces) >= _LARGE_PART * np.bincount(labels)[source]
    is_new = target > labels.max()
    moves = (source != target) & (is_large | is_new | ~np.isin(source, target))
    if moves.any() and not k and (heights := field.geometry.heights) is not None:
        moves &= is_new | (valley_depths(field.chain, heights, labels, proposed)[target] < _VALLEY)
    if moves.any():
        moves &= _confirmed(proposed, second(), pieces)
    return renumbered(np.where(moves[pieces], proposed, labels))


def _regrouped(
    network: Network,
    price: float,
    labels: Labels,
    past: Past,
    first: Labels,
    second: Callable[[], Labels],
) -> Labels:
    """Open the proposed communities that have thin borders, and move groups for a clear gain."""
    proposed = _renamed(first, labels, past)
    pieces = common_parts(labels, proposed)
    small, source, target = (
        network.contracted(pieces),
        *(of_groups(pieces, x) for x in (labels, proposed)),
    )
    is_new = target > labels.max()
    # What each piece has in common with the rest of its cluster, and what chance would give.
    ties = small.within(source).volumes
    chance = price * small.volumes * (sums_by(source, small.volumes)[source] - small.volumes)
    opens = is_new & (sums_by(target, ties) < _THIN_BORDER * sums_by(target, chance))[target]
    if opens.any():
        opens &= _confirmed(proposed, second(), proposed)[target]
    start = renumbered(np.where(opens, target, source))
    moved = settled(small, price, start, margin=_GROUP_MARGIN, keep_all=False)
    return renumbered(moved[pieces])


def _renamed(found: Labels, labels: Labels, past: Past) -> Labels:
    """Return ``found`` with each cluster named after the one of ``labels`` that it continues."""
    return inherit_ids(labels, found, past.say, int(labels.max()) + 1)[0][found]


def _confirmed(proposed: Labels, second: Labels, groups: Labels) -> Mask:
    """Mark the ``groups`` that a second search puts in the same cluster as the first."""
    ids = inherit_ids(proposed, second, np.ones(len(second)), int(proposed.max()) + 1)[0]
    agreeing = sums_by(groups, (ids[second] == proposed) * 1.0)
    return np.asarray(agreeing >= _AGREEMENT * np.bincount(groups))
