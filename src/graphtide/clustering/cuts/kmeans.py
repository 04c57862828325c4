"""Weighted k-means on rows known by their inner products, started from Ward's tree.

Libraries offer Ward's method only without weights, and k-means only on coordinates.
"""

import numpy as np

from graphtide._core.arrays import Counts, Labels, Matrix, Rows, Values
from graphtide._core.kernels import kernel
from graphtide.dynamics.entries import sums_by

_SWEEPS = 30


class KernelRows:
    """Rows of length 1 with weights, ready to be split into any number of clusters."""

    def __init__(self, overlaps: Matrix, sizes: Values) -> None:
        self.overlaps, self.sizes, n = overlaps, sizes, len(sizes)
        pairs, costs = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
        _ward(overlaps, sizes.copy(), np.empty((n, n)), np.empty(n + 1, np.int64), pairs, costs)
        order = np.argsort(costs, kind="stable")
        self.pairs, self.costs = pairs[order], costs[order]

    def has(self, k: int) -> bool:
        """Whether k groups of rows still differ by more than rounding."""
        return k == 1 or bool(self.costs[1 - k] > 1e-5 * self.sizes.mean())

    def split(self, k: int, *starts: Labels) -> Labels:
        """Return the tightest result of k-means from Ward's clusters and from ``starts``."""
        results = [self.improve(start) for start in (after_merges(self.pairs, k), *starts)]
        return max(results, key=lambda result: result[1])[0]

    def improve(self, start: Labels) -> tuple[Labels, float]:
        """Return the local optimum from ``start``, and how much of the rows it explains."""
        labels, k = start.copy(), int(start.max()) + 1
        sums, totals = np.zeros((k, len(labels))), sums_by(labels, self.sizes)
        state = labels, sums, totals, np.zeros(k), np.bincount(labels)
        return labels, _move_rows(self.overlaps, self.sizes, *state)


def after_merges(pairs: Rows, k: int) -> Labels:
    """Return the labels when k groups are left. In each pair, the first absorbs the second."""
    n = len(pairs) + 1
    parents = np.arange(n)
    parents[pairs[: n - k, 1]] = pairs[: n - k, 0]
    roots = roots_of(parents)
    return np.asarray((np.cumsum(roots == np.arange(n)) - 1)[roots])


def roots_of(parents: Rows) -> Rows:
    """Follow pointers to their ends, where they point to themselves."""
    while ((jumped := parents[parents]) != parents).any():
        parents = jumped
    return parents


@kernel
def _ward(
    overlaps: Matrix, sizes: Values, cost: Matrix, chain: Rows, pairs: Rows, costs: Values
) -> None:
    # The nearest-neighbour chain algorithm. The lower row absorbs the higher, so row 0 stays.
    n, length = len(sizes), 0
    for a in range(n):
        for b in range(a):
            gap = max(2.0 - 2.0 * overlaps[a, b], 0.0)
            cost[a, b] = cost[b, a] = gap * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        cost[a, a] = np.inf
    for merge in range(n - 1):
        if length == 0:
            chain[0], length = 0, 1
        while True:
            a = chain[length - 1]
            b = last = chain[length - 2] if length > 1 else a
            least = cost[a, b]
            for c in range(n):
                if cost[a, c] < least:
                    b, least = c, cost[a, c]
            if b == last:
                break
            chain[length] = b
            length += 1
        length -= 2
        a, b = min(a, b), max(a, b)
        pairs[merge, 0], pairs[merge, 1], costs[merge] = a, b, least
        first, second = sizes[a], sizes[b]
        sizes[a], sizes[b], cost[a, b] = first + second, 0.0, np.inf
        for c in range(n):
            if sizes[c] > 0 and c != a:
                mixed = (first + sizes[c]) * cost[a, c] + (second + sizes[c]) * cost[b, c]
                mixed = (mixed - sizes[c] * least) / (sizes[a] + sizes[c])
                cost[a, c] = cost[c, a] = max(mixed, least)
                cost[c, b] = np.inf


@kernel
def _move_rows(
    overlaps: Matrix,
    sizes: Values,
    labels: Labels,
    sums: Matrix,
    totals: Values,
    squares: Values,
    counts: Counts,
) -> float:
    # Hartigan's method. sums[c, i] is the product of row i with cluster c's weighted sum, and
    # squares[c] that sum's squared length. No cluster loses its last row.
    n = len(sizes)
    for i in range(n):
        for j in range(n):
            sums[labels[i], j] += sizes[i] * overlaps[i, j]
    for i in range(n):
        squares[labels[i]] += sizes[i] * sums[labels[i], i]
    for _ in range(_SWEEPS):
        moved = False
        for i in range(n):
            a, w = labels[i], sizes[i]
            if counts[a] == 1:
                continue
            own = w * w * overlaps[i, i]
            without = squares[a] - 2 * w * sums[a, i] + own
            b, best = a, squares[a] / totals[a] - without / (totals[a] - w) + 1e-7 * w
            for c in range(len(totals)):
                gain = (squares[c] + 2 * w * sums[c, i] + own) / (totals[c] + w)
                if c != a and gain - squares[c] / totals[c] > best:
                    b, best = c, gain - squares[c] / totals[c]
            if b != a:
                squares[a], squares[b] = without, squares[b] + 2 * w * sums[b, i] + own
                totals[a], totals[b] = totals[a] - w, totals[b] + w
                counts[a], counts[b] = counts[a] - 1, counts[b] + 1
                labels[i], moved = b, True
                for j in range(n):
                    sums[a, j] -= w * overlaps[i, j]
                    sums[b, j] += w * overlaps[i, j]
        if not moved:
            break
    explained = 0.0
    for c in range(len(totals)):
        explained += squares[c] / totals[c]
    return explained
