"""The tree in which groups of states merge as their laws come to overlap."""

from dataclasses import dataclass

import numpy as np

from graphtide._core.arrays import Labels, Matrix, Rows, Values
from graphtide._core.kernels import kernel
from graphtide.clustering.flow.scan import Scan

MERGED = 0.4  # Two groups merge when the cosine between their mean rows reaches this.
_LATER = 1000.0


@dataclass(frozen=True)
class Tree:
    """Groups 0 to n - 1 are the states, and merge i makes group n + i."""

    pairs: Rows  # One state of each side. The first stands for the merged group from then on.
    children: Rows
    positions: Values  # Of each merge in the scan, with fractions. They need not increase.
    sizes: Values
    tightness: Matrix  # The mean overlap within each group, at each time.


def merge_tree(
    scan: Scan, sizes: Values, labels: Labels | None = None, states: Rows | None = None
) -> Tree:
    """Merge by average overlap, earliest first, and within ``labels`` before across them.

    ``states`` picks the scan's rows, if the leaves are not simply all of them.
    """
    n = len(sizes)
    lower = np.tril_indices(n) if states is None else tuple(states[i] for i in np.tril_indices(n))
    flat = lower[0] * len(scan.overlaps[0]) + lower[1]
    packed = np.empty((len(flat), len(scan.times)), np.float32)
    for time, overlaps in enumerate(scan.overlaps):
        packed[:, time] = overlaps.take(flat)
    pairs, children = np.empty((2, n - 1, 2), np.int64)
    tree = Tree(
        pairs,
        children,
        np.empty(n - 1),
        np.r_[sizes, np.zeros(n - 1)],
        np.ones((2 * n - 1, len(scan.times)), np.float32),
    )
    labels = np.zeros(n, np.int64) if labels is None else labels.astype(np.int64)
    scratch = np.full((n, n), np.inf), np.zeros(n, np.int64), np.arange(n)
    _merge(packed, labels, *scratch, pairs, children, tree.positions, tree.sizes, tree.tightness)
    tree.positions[tree.positions > _LATER / 2] -= _LATER
    return tree


@kernel
def _entry(a: int, b: int) -> int:
    return a * (a + 1) // 2 + b if a > b else b * (b + 1) // 2 + a


@kernel
def _crossing(packed: Matrix, labels: Labels, a: int, b: int) -> float:
    """Return the position at which two groups merge, between the scan's times by interpolation."""
    ab, aa, bb = _entry(a, b), _entry(a, a), _entry(b, b)
    delay, before = _LATER if labels[a] != labels[b] else 0.0, 0.0
    for t in range(packed.shape[1]):
        if packed[ab, t] ** 2 >= MERGED**2 * packed[aa, t] * packed[bb, t]:
            if t:
                before = packed[ab, t - 1] / np.sqrt(packed[aa, t - 1] * packed[bb, t - 1])
            now = packed[ab, t] / np.sqrt(packed[aa, t] * packed[bb, t])
            return float(delay + t - min(max(now - MERGED, 0) / max(now - before, 1e-9), 1))
    return float(delay + packed.shape[1] + 1 - packed[ab, packed.shape[1] - 1])


@kernel
def _merge(
    packed: Matrix,
    labels: Labels,
    when: Matrix,
    partner: Rows,
    group: Rows,
    pairs: Rows,
    children: Rows,
    positions: Values,
    sizes: Values,
    tightness: Matrix,
) -> None:
    # packed holds the lower triangle of the groups' mean overlaps, one column per time.
    n = len(labels)
    for a in range(n):
        for b in range(a):
            when[a, b] = when[b, a] = _crossing(packed, labels, a, b)
    a = b = -1
    for merge in range(n - 1):
        first = 0
        for c in range(n):
            if group[c] < 0:
                continue
            if merge == 0 or c == a or partner[c] == a or partner[c] == b:
                for d in range(n):
                    if when[c, d] < when[c, partner[c]]:
                        partner[c] = d
            elif when[c, a] < when[c, partner[c]]:
                partner[c] = a
            if when[c, partner[c]] < when[first, partner[first]]:
                first = c
        a, b = min(first, partner[first]), max(first, partner[first])
        pairs[merge, 0], pairs[merge, 1], positions[merge] = a, b, when[a, b]
        children[merge, 0], children[merge, 1] = group[a], group[b]
        sizes[n + merge] = sizes[group[a]] + sizes[group[b]]
        p = sizes[group[a]] / sizes[n + merge]
        group[a], group[b], when[a, b] = n + merge, -1, np.inf
        aa, ab, bb = _entry(a, a), _entry(a, b), _entry(b, b)
        for t in range(packed.shape[1]):
            within = p * p * packed[aa, t] + (1 - p) ** 2 * packed[bb, t]
            tightness[n + merge, t] = packed[aa, t] = within + 2 * p * (1 - p) * packed[ab, t]
        for c in range(n):
            if group[c] >= 0 and c != a:
                ac, bc = _entry(a, c), _entry(b, c)
                for t in range(packed.shape[1]):
                    packed[ac, t] = p * packed[ac, t] + (1 - p) * packed[bc, t]
                when[a, c] = when[c, a] = _crossing(packed, labels, a, c)
                when[c, b] = np.inf
