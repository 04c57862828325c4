"""Cuts a graph on points where its mass crosses slowly: lump, scan the times, choose, refine."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Labels, Values
from graphtide.clustering.cuts.borders import smoothed, straightened
from graphtide.clustering.cuts.hierarchy import from_links
from graphtide.clustering.cuts.metastable import least_cut, longest_lived
from graphtide.clustering.cuts.nesting import free_links
from graphtide.clustering.cuts.rounds import round_clusters
from graphtide.clustering.flow.chain import Chain
from graphtide.clustering.flow.lumping import Ladder, lump
from graphtide.clustering.flow.merging import merge_tree
from graphtide.clustering.flow.scan import Scan, scan_times
from graphtide.clustering.graphs.affinity import Geometry
from graphtide.dynamics.entries import medians_by, sums_by

MAX_CLUSTERS = 2000
MOST_SCANNED = 200  # More clusters than this, if found in another way, are nested without a scan.
_LEAST_STATES, _MOST_STATES = 200, 1000
_STATES_PER_CLUSTER = 5
_LEAST_OVERLAP = 0.6  # Of the members of a lump.
# The score plus the depth of the valleys that shapeless points reach, times the dimension squared.
_BY_CHANCE = 0.7


class Scanned(NamedTuple):
    """A chain followed through time, and the range of times that its clusters can stand for."""

    ladder: Ladder
    scan: Scan
    earliest: float = 0.0
    latest: float = np.inf


def states_for(n: int, k: int | None) -> int:
    """Enough lumps for several to each cluster, and few enough for dense products."""
    usual = 2.5 * n**0.5
    if k:  # No k is to be found, so the cubic work can be held to linear.
        usual = min(usual, 11.6 * n ** (1 / 3))
    wanted = max(_LEAST_STATES, usual, _STATES_PER_CLUSTER * (k or 0))
    return int(max(min(wanted, _MOST_STATES), min(2 * (k or 0), MAX_CLUSTERS)))


def scanned(
    chain: Chain, n_states: int, t: float | None, seed: int, advance: Callable[[float], None]
) -> Scanned:
    ladder = lump(chain, n_states, _LEAST_OVERLAP, seed)
    advance(1)
    scan = scan_times(ladder.chains[-1], t)
    advance(1)
    return Scanned(ladder, scan, t or 0, t or np.inf)


def at_bottlenecks(
    whole: Scanned, geometry: Geometry, k: int | None, t: float | None
) -> tuple[Labels, int | None, Scanned]:
    """Return the nodes' labels, the count at a level that is nearly as good, and their times."""
    ladder, scan, points = whole.ladder, whole.scan, geometry.points
    fine, coarse = ladder.chains[0], ladder.chains[-1]
    if k == 1 or len(coarse) == 1:
        return np.zeros(len(fine), np.int64), None, whole
    if t is not None:
        if k is None:
            return from_links(len(fine), *free_links(ladder, scan)).cut(t=t), None, whole
        at = scan.nearest(t)
        scan = Scan(scan.times[at : at + 1], scan.overlaps[at : at + 1])
    if k:
        choice = least_cut(coarse, scan, k)
        labels = smoothed(ladder, choice.labels)
    else:
        tree, dimension = merge_tree(scan, coarse.sizes), geometry.dimension or 2
        choice = longest_lived(coarse, scan, tree, dimension)
        if (needed := _BY_CHANCE / dimension**2 - choice.score) > 1:  # No valley is so deep.
            return np.zeros(len(fine), np.int64), None, whole
        labels = smoothed(ladder, choice.labels)
        assert geometry.heights is not None
        if valley_depths(fine, geometry.heights, labels, 0 * labels)[0] < needed:
            return np.zeros(len(fine), np.int64), None, whole
        if points is not None and (
            finer := round_clusters(ladder, scan, tree, points, labels.max() + 1)
        ):
            (labels, choice), points = finer, None
    labels = labels if points is None else straightened(fine, points, labels)
    times = whole._replace(earliest=t or choice.earliest, latest=t or choice.latest)
    return labels, choice.alternative, times


def valley_depths(chain: Chain, heights: Values, labels: Labels, groups: Labels) -> Values:
    """Return how much sparser the borders within each group are than its clusters, up to 1."""
    here, there = chain.rows, chain.weights.indices
    crossing = (labels[here] != labels[there]) & (groups[here] == groups[there])
    ties = sums_by(here, chain.weights.data * crossing, len(labels))
    rise, totals = heights - medians_by(labels, heights)[labels], sums_by(groups, ties)
    depths = sums_by(groups, ties * rise) / np.maximum(totals, 1e-300)
    return np.where(totals < 1e-5 * sums_by(groups, chain.volumes), 1, depths.clip(0, 1))
