"""Picks the rule that chooses the clusters: bottlenecks for points, communities for networks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphtide._core.arrays import Labels
from graphtide.clustering.cuts.borders import smoothed, straightened
from graphtide.clustering.cuts.communities import best_communities, inside_shares
from graphtide.clustering.cuts.hierarchy import from_links
from graphtide.clustering.cuts.metastable import Choice, least_cut, longest_lived
from graphtide.clustering.cuts.nesting import free_links
from graphtide.clustering.cuts.rounds import MOST_DIMENSIONS, round_clusters
from graphtide.clustering.flow.lumping import Ladder
from graphtide.clustering.flow.merging import merge_tree
from graphtide.clustering.flow.scan import Scan
from graphtide.clustering.graphs.affinity import Geometry

# Wide points are cut as a network if one cluster would hold this share, while communities keep
# this much of the weight inside and gain this much modularity.
_GIANT = 0.6
_COHESIVE = 0.85
_CLEAR_GAIN = 0.35
_CLEAR_CUT = 0.02  # A mesh is cut as points are, if no cluster then leaks more of its weight.


@dataclass(frozen=True)
class Request:
    """What is wanted. ``labels`` of a connected graph were found already, and need a hierarchy."""

    k: int | None
    t: float | None
    seed: int
    geometry: Geometry
    labels: Labels | None = None
    advance: Callable[[float], None] = lambda _: None

    @property
    def kind(self) -> str:
        return "network" if self.geometry.dimension is None else "points"


def choose(ladder: Ladder, scan: Scan, request: Request) -> tuple[Labels, float, float]:
    """Return the nodes' labels, and the range of times that they can stand for."""
    k, t, coarse = request.k, request.t, ladder.chains[-1]
    if t is not None:
        if request.labels is not None:
            return request.labels, t, t
        if k is None:
            return from_links(len(ladder.chains[0]), *free_links(ladder, scan)).cut(t=t), t, t
        at = scan.nearest(t)
        scan = Scan(scan.times[at : at + 1], scan.overlaps[at : at + 1])
    if k == 1 or len(coarse) == 1:
        return np.zeros(len(ladder.chains[0]), np.int64), t or 0, t or np.inf
    if request.geometry.dimension is None and not request.geometry.mesh:
        labels, choice = best_communities(ladder, scan, k)
    else:
        labels, choice = _by_bottlenecks(ladder, scan, request)
    return labels, t or choice.earliest, t or choice.latest


def _by_bottlenecks(ladder: Ladder, scan: Scan, request: Request) -> tuple[Labels, Choice]:
    """Cut as points are cut, unless the graph turns out to behave like a network."""
    k, points, fine, coarse = (
        request.k,
        request.geometry.points,
        ladder.chains[0],
        ladder.chains[-1],
    )
    if k:
        choice = least_cut(coarse, scan, k)
    else:
        tree = merge_tree(scan, coarse.sizes)
        choice = longest_lived(coarse, scan, tree, request.geometry.dimension or 2)
        if points is not None and points.shape[1] <= MOST_DIMENSIONS and choice.labels.any():
            finer = round_clusters(ladder, scan, tree, points, choice.labels.max() + 1)
            if finer:
                return finer
    if request.geometry.mesh and (
        not choice.labels.any() or np.divide(*coarse.leaks(choice.labels)).max() > _CLEAR_CUT
    ):
        return best_communities(ladder, scan, k)
    largest = np.bincount(choice.labels, coarse.sizes).max() / coarse.sizes.sum()
    if request.geometry.wide and largest > _GIANT:
        # Embeddings have tight crumbs around a core of communities, as their graphs do.
        labels, other = best_communities(ladder, scan, k, by_modularity=True)
        inside, by_chance = inside_shares(fine, labels)
        gain = inside - by_chance - np.subtract(*inside_shares(coarse, choice.labels))
        if inside > _COHESIVE and gain > _CLEAR_GAIN:
            return labels, other
    labels = smoothed(ladder, choice.labels)
    return labels if points is None else straightened(fine, points, labels), choice
