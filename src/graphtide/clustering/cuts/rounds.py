"""Recognises round clusters that overlap too much to hold their mass for long."""

import numpy as np

from graphtide._core.arrays import Counts, Labels, Values, Vectors
from graphtide.clustering.cuts.borders import cut_share, smoothed, straightened
from graphtide.clustering.cuts.metastable import Choice, least_cut
from graphtide.clustering.flow.lumping import Ladder
from graphtide.clustering.flow.merging import Tree
from graphtide.clustering.flow.scan import Scan

_MOST_DIMENSIONS = 10
_PEAK = 1.5  # How far the index must fall at twice the count. On uniform points it stays level.
_MOST_CUT = 0.05


def round_clusters(
    ladder: Ladder, scan: Scan, tree: Tree, points: Vectors, fewest: int
) -> tuple[Labels, Choice] | None:
    """Return more than ``fewest`` clusters, if their compactness has a sharp peak there.

    Compactness is the index of Calinski and Harabasz, along the merge tree. The clusters must
    also take flat borders, and leak little.
    """
    if points.shape[1] > _MOST_DIMENSIONS:
        return None
    fine, coarse = ladder.chains[0], ladder.chains[-1]
    n, x = len(coarse), points - points.mean(axis=0, dtype=np.float64)
    total = float(np.einsum("ij,ij->", x, x))

    def sums_and_sizes(labels: Labels) -> tuple[Vectors, Counts]:
        return np.transpose([np.bincount(labels, column) for column in x.T]), np.bincount(labels)

    def index(between: Values, k: Counts) -> Values:
        within = np.maximum(total - between, 1e-12 * total)
        return np.asarray(between / within * (len(x) - k) / np.maximum(k - 1, 1))

    sums, sizes = (np.concatenate([a, 0 * a[1:]]) for a in sums_and_sizes(ladder.state_of))
    for merge, (a, b) in enumerate(tree.children.tolist()):
        sums[n + merge], sizes[n + merge] = sums[a] + sums[b], sizes[a] + sizes[b]
    spread = (sums**2).sum(axis=1) / sizes
    between = spread[:n].sum() + np.r_[0, (spread[n:] - spread[tree.children].sum(axis=1)).cumsum()]
    by_count, most = index(between[::-1], np.arange(1, n + 1)), min(n // 3, len(x) // 15)
    if most <= fewest or not fewest < (k := int(by_count[:most].argmax()) + 1) < 0.9 * most:
        return None
    choice = least_cut(coarse, scan, k)
    curved = smoothed(ladder, choice.labels)
    flat = straightened(fine, points, curved)
    sums, sizes = sums_and_sizes(flat)
    peak = index(((sums**2).sum(axis=1) / sizes).sum(), np.array(k)) / by_count[2 * k]
    accepted = flat is not curved and peak > _PEAK and cut_share(fine, flat) < _MOST_CUT
    return (flat, choice) if accepted else None
