"""Chooses the time and the number of clusters where bottlenecks separate them, as among points."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from graphtide._checks import Array
from graphtide.clustering.kmeans import Rows, after_merges
from graphtide.clustering.lumping import Chain
from graphtide.clustering.merging import Tree, merge_tree
from graphtide.clustering.scan import Scan

_BALANCE = 2.0
_MIXED = 0.9  # A group has mixed when the mean overlap within it reaches this.
_SETTLING = 1.5  # Doublings of time after the lumping, before which no group counts as mixed.
_HEAD_START = 0.3
_FULL_LIFE = 2.0  # Doublings, over the dimension, beyond which a longer life proves little more.
_DETAIL = 0.4  # The reward for entropy, which decides between levels that are all long-lived.
_LEAK_COST = 20.0
_LEAST_SIZE = 8


@dataclass(frozen=True)
class Choice:
    """Labels of the last chain's states, and the first and last time that gave them."""

    labels: Array
    earliest: float
    latest: float


def least_cut(chain: Chain, scan: Scan, k: int) -> Choice:
    """Run k-means at every time, and keep the labels whose clusters are best set apart."""
    best, best_cost, cost = None, np.inf, np.inf
    earlier: list[Array] = []
    for t, overlaps in zip(scan.times, scan.overlaps, strict=True):
        rows = Rows(overlaps, chain.sizes)
        if best is not None and not rows.has(k):
            break
        labels = rows.split(k, *earlier)
        if not earlier or (labels != earlier[0]).any():
            cost = _cut_cost(chain, labels)
        earlier = [labels]
        if best is None or cost < best_cost * (1 - 1e-9):
            best, best_cost = Choice(earlier[0], t, t), cost
        elif cost <= best_cost * (1 + 1e-9):
            best = Choice(best.labels, best.earliest, t)
    assert best is not None
    return best


def _cut_cost(chain: Chain, labels: Array) -> float:
    """The sum of the rates at which mass leaves the clusters: the dynamics' normalised cut.

    It is divided by the squared effective number of clusters, which counts against crumbs.
    """
    here = labels[chain.rows]
    flows = chain.mass[chain.rows] * chain.rates * (here != labels[chain.weights.indices])
    escapes = (flows / np.bincount(labels, chain.mass)[here]).sum()
    entropy = special.entr(np.bincount(labels, chain.sizes) / chain.sizes.sum()).sum()
    return float((escapes + 1e-15) * np.exp(-_BALANCE * entropy))


def longest_lived(chain: Chain, scan: Scan, dimension: float) -> Choice:
    """Return the level of the merge tree whose groups last best."""
    tree, n = merge_tree(scan, chain.sizes), len(chain)
    scores = _lifetime_scores(tree, scan, chain.time, dimension)
    gains = scores[n:] - scores[tree.children].sum(axis=1)
    levels = scores[:n].sum() + np.r_[0, gains[:-1].cumsum()]
    merges = int(levels.argmax())
    # Just before its first merge, a level's clusters have mixed as far as they can.
    position = int(np.clip(tree.positions[merges] - 0.5, 0, len(scan.times) - 1))
    start = after_merges(tree.pairs, n - merges)
    labels = Rows(scan.overlaps[position], chain.sizes).improve(start)[0]
    return Choice(labels, 0, np.inf)


def _lifetime_scores(tree: Tree, scan: Scan, formed: float, dimension: float) -> Array:
    """Score each group by the doublings of time from having mixed to merging with another."""
    groups, mixed = np.arange(len(tree.sizes)), tree.tightness >= _MIXED
    first = mixed.argmax(axis=1)
    after = tree.tightness[groups, first]
    before = np.where(first > 0, tree.tightness[groups, first - 1], 0)
    birth = first - (after - _MIXED) / np.maximum(after - before, 1e-9)
    birth = np.where(mixed.any(axis=1), birth, len(scan.times))
    # A lump looks mixed from the start, so no birth counts as earlier than the lumping.
    birth = np.maximum(birth, scan.position_of(max(formed, 1)) + _SETTLING)
    death = np.zeros(len(groups))
    death[tree.children] = tree.positions[:, None]
    life = death - birth + _HEAD_START
    life *= min(dimension, 10) / _FULL_LIFE
    shares = tree.sizes / tree.sizes[-1]
    worth = np.tanh(life) * (1 - _DETAIL * np.log(shares)) * (tree.sizes >= _LEAST_SIZE)
    return np.asarray(shares * (np.where(life > 0, worth, life) - _LEAK_COST / scan.time_at(death)))
