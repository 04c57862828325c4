"""Chooses the time and the number of clusters where bottlenecks separate them, as among points."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from graphtide._core.arrays import Labels, Mask, Values
from graphtide.clustering.cuts.kmeans import KernelRows, after_merges
from graphtide.clustering.flow.chain import Chain
from graphtide.clustering.flow.merging import Tree
from graphtide.clustering.flow.scan import Scan

_BALANCE = 4.0  # The power of the effective number of clusters in the cost of a cut.
_MIXED = 0.9  # A group has mixed when the mean overlap within it reaches this.
_SETTLING = 1.5  # Doublings of time after the lumping, before which no group counts as mixed.
_FULL_LIFE = 6.0  # Doublings, times the dimension, beyond which a longer life proves little more.
_DETAIL = 0.3  # The reward for entropy, which decides between levels that are all long-lived.
_LEAK_COST = 10.0
_LEAST_SIZE = 8
_CLEAR = 1.0  # Like _FULL_LIFE, in doublings times the dimension.
_NEARLY = 0.75  # Another level is worth a note if it has this share of the best one's score.


@dataclass(frozen=True)
class Choice:
    """Labels of the last chain's states, and the first and last time that gave them."""

    labels: Labels
    earliest: float
    latest: float
    score: float = 0.0
    alternative: int | None = None  # The number of clusters at a level that is nearly as good.


def least_cut(chain: Chain, scan: Scan, k: int) -> Choice:
    """Run k-means at every time, and keep the labels that are best set apart."""
    found: list[Labels] = []
    costs: list[float] = []
    for overlaps in scan.overlaps:
        rows = KernelRows(overlaps, chain.sizes)
        if found and not rows.has(k):
            break
        labels = rows.split(k, *found[-1:])
        unchanged = bool(found) and np.array_equal(labels, found[-1])
        costs.append(costs[-1] if unchanged else _cut_cost(chain, labels))
        found.append(labels)
    best = np.flatnonzero(min(costs) / np.array(costs) > 1 - 1e-9)
    return Choice(found[best[0]], scan.times[best[0]], scan.times[best[-1]])


def _cut_cost(chain: Chain, labels: Labels) -> float:
    """The sum of the rates at which mass leaves the clusters: the dynamics' normalised cut.

    It is divided by a power of the effective number of clusters, which counts against crumbs.
    """
    here = labels[chain.rows]
    flows = chain.mass[chain.rows] * chain.rates * (here != labels[chain.weights.indices])
    escapes = (flows / np.bincount(labels, chain.mass)[here]).sum()
    entropy = special.entr(np.bincount(labels, chain.sizes) / chain.sizes.sum()).sum()
    return float((escapes + 1e-15) * np.exp(-_BALANCE * entropy))


def longest_lived(chain: Chain, scan: Scan, tree: Tree, dimension: float) -> Choice:
    """Take the level of the merge tree whose groups last best, then split the clear composites."""
    n = len(chain)
    deaths = np.zeros(len(tree.sizes))
    deaths[tree.children] = tree.positions[:, None]
    # Groups dwindle as time to the power d / 2, so lives are shorter in many dimensions.
    lives, pace = deaths - _births(tree, scan, chain.time), min(dimension, 10)
    shares = tree.sizes / tree.sizes[-1]
    sizeable = tree.sizes >= np.clip(tree.sizes[-1] / 4, 4, _LEAST_SIZE)
    proof = lives * pace / _FULL_LIFE
    # A group that holds nearly everything has only outlived crumbs, hence 1 - share.
    worth = np.tanh(proof) * (1 - shares) * (1 - _DETAIL * np.log(shares)) * sizeable
    scores = shares * (
        np.where(proof > 0, worth, proof) - _LEAK_COST * scan.time_at(deaths) ** -0.75
    )
    gains = scores[n:] - scores[tree.children].sum(axis=1)
    levels = scores[:n].sum() + np.r_[0, gains[:-1].cumsum()]
    merges = int(levels.argmax())
    # Chance alone gives small groups longer lives.
    clear = sizeable & ((lives - 4 / np.sqrt(tree.sizes)) * pace > _CLEAR)
    done = _without_composites(tree, merges, clear)
    start = after_merges(tree.pairs[np.argsort(~done, kind="stable")], n - int(done.sum()))
    # Just before the first of them merges, the clusters have mixed as far as they can.
    position = int(np.clip(tree.positions[~done].min() - 0.5, 0, len(scan.times) - 1))
    if done.sum() == merges:
        start = KernelRows(scan.overlaps[position], chain.sizes).improve(start)[0]
    return Choice(start, 0, np.inf, levels.max(), _runner_up(levels, tree, start.max() + 1))


def _runner_up(scores: Values, tree: Tree, k: int) -> int | None:
    """Return the count at the longest-lived level that is far from k and scores nearly as well."""
    counts = len(scores) + 1 - np.arange(len(scores))
    lives = np.diff(np.maximum.accumulate(tree.positions), prepend=np.inf)
    counts_too = (lives > 1) & (scores > _NEARLY * scores.max())
    counts_too &= (2 * counts >= 3 * k) | (3 * counts <= 2 * k)
    return int(counts[counts_too][lives[counts_too].argmax()]) if counts_too.any() else None


def _births(tree: Tree, scan: Scan, formed: float) -> Values:
    """Return the position in the scan at which each group has mixed."""
    groups, mixed = np.arange(len(tree.sizes)), tree.tightness >= _MIXED
    first = mixed.argmax(axis=1)
    after = tree.tightness[groups, first]
    before = np.where(first > 0, tree.tightness[groups, first - 1], 0)
    births = first - (after - _MIXED) / np.maximum(after - before, 1e-9)
    births = np.where(mixed.any(axis=1), births, len(scan.times))
    # A lump looks mixed from the start, so no birth counts as earlier than the lumping.
    return np.asarray(np.maximum(births, scan.position_of(max(formed, 1)) + _SETTLING))


def _without_composites(tree: Tree, merges: int, clear: Mask) -> Mask:
    """Return which of the first merges stand, once groups made of clear parts are split.

    One time cannot suit all: two blobs may merge before a long thin cluster has mixed.
    """
    n, children = len(tree.children) + 1, tree.children.tolist()
    covered, parts = np.where(clear, tree.sizes, 0).tolist(), (clear * 1).tolist()
    composite = np.zeros(n - 1, bool)
    for merge, (a, b) in enumerate(children):
        cover, count = covered[a] + covered[b], parts[a] + parts[b]
        if count >= 2 and cover >= 0.99 * tree.sizes[n + merge]:
            composite[merge], covered[n + merge], parts[n + merge] = True, cover, count
    undone = np.r_[np.zeros(n, bool), np.arange(n - 1) >= merges]
    for merge in reversed(range(n - 1)):
        if undone[n + merge]:
            for child in children[merge]:
                undone[child] |= child >= n and composite[child - n]
    return np.asarray(~undone[n:])
