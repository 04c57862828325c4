"""Chooses the time and the number of clusters in networks.

There the least cut only trims dangling whiskers. Candidates are judged against chance instead.
"""

import math

import numpy as np
from scipy import special

from graphtide._core.arrays import Counts, Labels, Rows, Starts, Values, Weights
from graphtide._core.kernels import kernel
from graphtide.clustering.cuts.kmeans import KernelRows
from graphtide.clustering.cuts.metastable import Choice
from graphtide.clustering.flow.chain import Chain
from graphtide.clustering.flow.lumping import Ladder
from graphtide.clustering.flow.scan import Scan
from graphtide.dynamics.entries import sums_by

_SWEEPS = 4
# Scores are flat near their best, so the fewest clusters within this share of it are taken.
_TOLERANCE = 0.05


def best_communities(
    ladder: Ladder, scan: Scan, k: int | None, *, by_modularity: bool = False
) -> tuple[Labels, Choice]:
    """Return the nodes' labels, and the candidate that they were refined from.

    Modularity picks the time for each number of clusters. Among those numbers, the one that
    describes the graph most briefly wins, or ``by_modularity`` the most modular.
    """
    fine, coarse = ladder.chains[0], ladder.chains[-1]
    counts = [k] if k else _counts_to_try(len(coarse))
    best: dict[int, tuple[float, Choice]] = {}
    for t, overlaps in zip(scan.times, scan.overlaps, strict=True):
        rows = KernelRows(overlaps, coarse.sizes)
        for count in counts:
            if count not in best or rows.has(count):
                labels = rows.split(count)
                inside, by_chance = inside_shares(coarse, labels)
                if count not in best or inside - by_chance > best[count][0]:
                    best[count] = inside - by_chance, Choice(labels, t, t)
    if k:
        return refined(ladder, best[k][1].labels, keep_all=True), best[k][1]
    found = [
        (refined(ladder, choice.labels, keep_all=False), choice) for _, choice in best.values()
    ]
    shares = [inside_shares(fine, labels) for labels, _ in found]
    scores = [
        _description_saved(fine, f[0], *share) for f, share in zip(found, shares, strict=True)
    ]
    # In a tiny or very sparse graph no partition pays for its own description.
    if by_modularity or max(scores) < 1e-9:
        scores = [inside - by_chance for inside, by_chance in shares]
    return found[int(np.argmax(np.array(scores) >= max(scores) * (1 - _TOLERANCE) - 1e-12))]


def _counts_to_try(n_states: int) -> list[int]:
    counts = [1]
    while counts[-1] < max(n_states // 2, min(n_states, 12)):
        counts.append(min(counts[-1] + 1 + counts[-1] // 7, n_states))
    return counts


def inside_shares(chain: Chain, labels: Labels) -> tuple[float, float]:
    """Return the share of the weight within clusters, and the share that chance would give."""
    cuts, volumes = chain.leaks(labels)
    return 1 - float(cuts.sum() / volumes.sum()), float(((volumes / volumes.sum()) ** 2).sum())


def _description_saved(chain: Chain, labels: Labels, inside: float, by_chance: float) -> float:
    """Return what a planted partition saves in describing the edges, less the labels' cost."""
    if inside <= by_chance or by_chance > 1 - 1e-12:
        return 0.0
    weights = chain.weights.data
    n_edges = weights.sum() ** 2 / (weights @ weights) / 2  # Uneven weights count as fewer edges.
    per_edge = special.rel_entr([inside, max(1 - inside, 0)], [by_chance, 1 - by_chance]).sum()
    per_node = special.entr(np.bincount(labels) / len(labels)).sum()
    return float(n_edges * per_edge - len(labels) * per_node)


def refined(ladder: Ladder, labels: Labels, *, keep_all: bool) -> Labels:
    """Undo the lumping round by round, moving states to the cluster that suits them best.

    Moves raise modularity at the resolution that fits a planted partition to the start.
    """
    inside, by_chance = inside_shares(ladder.chains[-1], labels)
    within, across = inside / by_chance, max(1 - inside, 1e-9) / max(1 - by_chance, 1e-9)
    resolution = (within - across) / math.log(within / across) if within > 1.001 * across > 0 else 1
    labels = labels.copy()
    for level in reversed(range(len(ladder.chains))):
        chain = ladder.chains[level]
        labels = labels if level == len(ladder.maps) else labels[ladder.maps[level]]
        totals = sums_by(labels, chain.volumes)
        members = np.bincount(labels) + (not keep_all)
        graph = *chain.edges(), chain.volumes, resolution / totals.sum()
        for _ in range(_SWEEPS):
            if not _move_states(*graph, labels, totals, members, np.zeros(len(totals))):
                break
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


@kernel
def _move_states(
    indptr: Starts,
    indices: Rows,
    weights: Weights,
    volumes: Values,
    price: float,
    labels: Labels,
    totals: Values,
    members: Counts,
    ties: Values,
) -> bool:
    moved = False
    for i in range(len(labels)):
        a = b = labels[i]
        if members[a] == 1:
            continue
        for edge in range(indptr[i], indptr[i + 1]):
            if indices[edge] != i:
                ties[labels[indices[edge]]] += weights[edge]
        totals[a] -= volumes[i]
        best = ties[a] - price * volumes[i] * totals[a] + 1e-9 * volumes[i]
        for edge in range(indptr[i], indptr[i + 1]):
            c = labels[indices[edge]]
            gain = ties[c] - price * volumes[i] * totals[c]
            if gain > best:
                b, best = c, gain
            ties[c] = 0
        totals[b] += volumes[i]
        members[a] -= 1
        members[b] += 1
        labels[i], moved = b, moved or a != b
    return moved
