"""Chooses the clusters: at bottlenecks where a graph has a shape, and as communities otherwise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from graphtide._core.arrays import Labels, Mask, Rows
from graphtide.clustering.cuts.bottlenecks import (
    MOST_SCANNED,
    Scanned,
    at_bottlenecks,
    scanned,
    states_for,
)
from graphtide.clustering.cuts.clouds import hides_communities
from graphtide.clustering.cuts.communities import (
    at_time,
    counted_communities,
    free_communities,
    islands,
)
from graphtide.clustering.cuts.gaps import joined_along_curves, without_chance_gaps
from graphtide.clustering.flow.field import Field
from graphtide.clustering.flow.stability import renumbered
from graphtide.clustering.graphs.affinity import components
from graphtide.clustering.graphs.piles import Piles
from graphtide.clustering.graphs.points import FEW_DISTINCT, WIDE, NeighborAffinity, one_sided_share

_CLEAR_CUT = 0.02  # Clusters that leak more of their weight are not parted by bottlenecks.
_LEVEL, _STRICT_LEVEL = 0.1, 0.002  # Of a gap between points, and between groups of piles.
_LEAST_PILE = 3  # Many pairs are duplicates, and no clusters.


@dataclass(frozen=True)
class Request:
    k: int | None
    t: float | None  # In steps.
    seed: int
    advance: Callable[[float], None] = lambda _: None
    had_communities: bool = False  # In the clustering that this one continues.


@dataclass(frozen=True)
class Partition:
    labels: Labels
    horizon: float | None = None  # The time whose stability communities have. Otherwise None.
    alternative: int | None = None  # The number of clusters at a level that is nearly as good.
    are_components: bool = False  # Because nothing in them stands out from chance.
    aside: Mask | None = None  # Nodes that were put in a cluster without any link to it.
    scan: Scanned | None = None  # If the whole graph was scanned.

    @property
    def are_communities(self) -> bool:
        return self.horizon is not None


def partition(field: Field, request: Request) -> Partition:
    """Return the clusters of the nodes, numbered from 0."""
    geometry, n, k = field.geometry, len(field.copies), request.k
    if geometry.heights is None:
        return _communities(field, request)
    if geometry.dimension is None:
        return _of_mesh(field, request)
    if k is None and request.t is None and n <= FEW_DISTINCT and np.median(field.copies) >= 5:
        return Partition(np.arange(n))  # A few piles of copies have no geometry to go by.
    piles = field.affinity.piles(field.links) if request.t is None else None
    if piles is not None and (by_piles := _of_piles(field, request, piles)):
        return by_piles
    # Whether the scan cuts a core without bottlenecks is luck, which must not undo communities.
    is_core = request.had_communities and request.t is None
    if is_core and hides_communities(field, np.zeros(n, np.int64), request.seed):
        return _communities(field, request)
    found = _of_points(field, request)
    if k is None and request.t is None and geometry.points is not None:
        level = min(_LEVEL, 2 / n)  # More points show a true gap more clearly.
        labels = without_chance_gaps(geometry.points, field.copies, found.labels, level)
        labels = joined_along_curves(field.chain, geometry.points, labels, level)
        if labels.max() < found.labels.max():
            found = replace(found, labels=labels, alternative=None)
    if request.t is not None or k == 1 or not geometry.wide:
        return found
    leaks, volumes = field.chain.leaks(found.labels)
    leaky = k is None and bool(leaks.sum() > _CLEAR_CUT * volumes.sum())
    if hides_communities(field, found.labels, request.seed, leaky=leaky):
        scan, found = found.scan, _communities(field, request)
        return replace(found, scan=scan if found.labels.max() < MOST_SCANNED else None)
    return found


def _communities(field: Field, request: Request) -> Partition:
    network, random, k = field.network, np.random.default_rng(request.seed), request.k
    if k is None:
        if request.t is None:
            return Partition(
                *free_communities(network, random, of_vectors=field.affinity.has_density)
            )
        return Partition(at_time(network, request.t, random), request.t)
    aside = islands(network, k)
    main = np.flatnonzero(~aside)
    found = counted_communities(network.among(main), k, request.t, random)
    labels = np.full(network.size, np.bincount(found.labels).argmin())
    labels[main] = found.labels
    return Partition(labels, found.t, aside=aside)


def _of_points(field: Field, request: Request) -> Partition:
    """Without k, components too many and small for the scan to tell apart are clusters."""
    n, chain, geometry = len(field.copies), field.chain, field.geometry
    n_states = states_for(n, request.k)
    part = components(field.links.weights)
    is_small = np.bincount(part) < 4 * n / n_states
    if request.k or request.t or is_small.sum() < n_states / 8:
        scan = scanned(chain, n_states, request.t, request.seed, request.advance)
        labels, alternative, scan = at_bottlenecks(scan, geometry, request.k, request.t)
        return Partition(labels, alternative=alternative, scan=scan)
    labels, main = part.astype(np.int64), np.flatnonzero(~is_small[part])
    if len(main):
        scan = scanned(chain.among(main), n_states, None, request.seed, request.advance)
        labels[main] = len(is_small) + at_bottlenecks(scan, geometry.among(main), None, None)[0]
    return Partition(renumbered(labels))


def _of_mesh(field: Field, request: Request) -> Partition:
    """Cut a matrix that looks like a graph on points as points are cut, if that cuts it cleanly."""
    n_states = states_for(len(field.copies), request.k)
    if components(field.links.weights).max() < n_states / 8:
        found = _of_points(field, request)
        leaks, volumes = field.chain.leaks(found.labels)
        if found.labels.any() and (leaks <= _CLEAR_CUT * volumes).all():
            return found
    return _communities(field, request)


def _of_piles(field: Field, request: Request, piles: Piles) -> Partition | None:
    """Cluster near copies as if they were copies. Piles that form no clusters are clusters."""
    labels = renumbered(piles.heads)
    sizes = np.bincount(labels)
    plain = len(sizes) <= FEW_DISTINCT or np.median(sizes) >= _LEAST_PILE
    stand_alone = plain and request.k in (None, len(sizes)) and piles.hold_most
    # Many piles of wide vectors are versions of the same items, however loose.
    is_wide = (points := field.geometry.points) is not None and points.shape[1] >= WIDE
    versions = is_wide and piles.hold_most and len(sizes) > FEW_DISTINCT
    if (piles.are_copies or (versions and not request.k)) and (request.k or 1) < len(sizes):
        found = _snapped(field, request, piles.heads)
        if stand_alone and points is not None and not request.k:
            heads, pile = np.unique_inverse(piles.heads)
            coarse = points[heads], np.ones(len(heads), np.int64), found.labels[heads]
            found = replace(found, labels=without_chance_gaps(*coarse, _STRICT_LEVEL)[pile])
        if np.bincount(found.labels).max() < 0.9 * len(labels) or not stand_alone:
            finer = stand_alone and found.labels.max() + 1 < len(sizes)
            return replace(found, alternative=len(sizes)) if finer else found
    return Partition(labels) if stand_alone else None


def _snapped(field: Field, request: Request, heads: Rows) -> Partition:
    """Return the clusters that there would be if each node lay on its head."""
    old = field.affinity
    assert isinstance(old, NeighborAffinity)
    points, metric = old.points[heads[old.node_of]], "manhattan" if old.order == 1 else "euclidean"
    new, links = NeighborAffinity.build(
        points, metric, None, one_sided_share(points), request.seed, 1
    )
    node_of, potential = np.empty(len(heads), np.int64), None
    node_of[old.node_of] = new.node_of
    if field.potential is not None:
        potential = np.bincount(node_of, field.potential) / np.bincount(node_of)
    snapped = Field(new, replace(links, distances=None), field.given_beta, potential)
    found = partition(snapped, request)
    return Partition(found.labels[node_of], found.horizon, found.alternative)
