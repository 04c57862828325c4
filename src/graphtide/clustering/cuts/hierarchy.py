"""Nested partitions over time."""

import numpy as np

from graphtide._core.arrays import Labels, Mask, Matrix, Rows, Values
from graphtide._core.checks import check_integer
from graphtide._core.errors import InputError, counted
from graphtide._core.kernels import kernel, readonly
from graphtide.clustering.cuts.kmeans import roots_of
from graphtide.dynamics.inputs import check_time


class Hierarchy:
    """How the items merge into ever fewer clusters as time passes.

    >>> tree = Hierarchy(np.array([[0, 1], [3, 2]]), np.array([1.0, 8.0]))
    >>> tree.cut(t=5).tolist(), tree.cut(n_clusters=1).tolist()
    ([0, 0, 1], [0, 0, 0])
    >>> tree.to_linkage().tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 8.0, 3.0]]
    """

    def __init__(self, children: Rows, times: Values) -> None:
        # As in SciPy, items are groups 0 to n - 1, and merge i makes group n + i.
        self._children, self._times = children, times

    @property
    def children(self) -> Rows:
        """The two groups that each merge joins."""
        return readonly(self._children)

    @property
    def times(self) -> Values:
        """The time of each of the n - 1 merges, in increasing order."""
        return readonly(self._times)

    def cut(self, *, t: float | None = None, n_clusters: int | None = None) -> Labels:
        """Return the labels at a time, or when so many clusters are left. The largest is 0."""
        n = len(self._times) + 1
        if (t is None) == (n_clusters is None):
            raise InputError("Give cut either t or n_clusters.")
        if t is None:
            merges = n - check_integer("n_clusters", n_clusters, most=n)
        else:
            merges = int(np.searchsorted(self._times, check_time(t, forever=True), side="right"))
        parents = np.arange(n + merges)
        parents[self._children[:merges]] = np.arange(n, n + merges)[:, None]
        return by_size(roots_of(parents)[:n])

    def to_linkage(self) -> Matrix:
        """Return the matrix that `scipy.cluster.hierarchy` takes, with times as distances."""
        n = len(self._times) + 1
        sizes = [1] * n
        for first, second in self._children.tolist():
            sizes.append(sizes[first] + sizes[second])
        return np.column_stack([np.sort(self._children, axis=1), self._times, sizes[n:]])

    def __repr__(self) -> str:
        return f"<Hierarchy: {counted(len(self._times) + 1, 'item')}>"


def by_size(labels: Labels) -> Labels:
    """Number clusters from the largest down. Equal ones keep their order."""
    sizes = np.bincount(labels)
    return np.asarray(np.argsort(np.argsort(-sizes, kind="stable"))[labels])


def from_links(n_items: int, ends: Rows, times: Values) -> Hierarchy:
    """Return the hierarchy in which each link joins its two ends' groups at its time.

    Ends from ``n_items`` up are junctions, which hold no item themselves.
    """
    order = np.argsort(times, kind="stable")
    total = max(n_items, int(ends.max(initial=0)) + 1)
    groups = np.r_[np.arange(n_items), np.full(total - n_items, -1)]
    children, used = np.empty((n_items - 1, 2), np.int64), np.zeros(len(order), bool)
    _union(ends[order].astype(np.int64), np.arange(total), groups, children, used)
    return Hierarchy(children, times[order[used]])


@kernel
def _union(ends: Rows, parents: Rows, groups: Rows, children: Rows, used: Mask) -> None:
    merges = 0
    for link in range(len(ends)):
        a, b = ends[link, 0], ends[link, 1]
        while parents[a] != a:
            parents[a] = parents[parents[a]]
            a = parents[a]
        while parents[b] != b:
            parents[b] = parents[parents[b]]
            b = parents[b]
        parents[a] = b
        if a != b and groups[a] >= 0 and groups[b] >= 0:
            children[merges, 0], children[merges, 1] = groups[a], groups[b]
            groups[b], used[link] = len(children) + 1 + merges, True
            merges += 1
        else:
            groups[b] = max(groups[a], groups[b])
