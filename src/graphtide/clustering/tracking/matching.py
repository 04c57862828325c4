"""Carries cluster ids over from an earlier fit."""

import numpy as np

from graphtide._core.checks import Array


def inherit_ids(old: Array, new: Array, sizes: Array, next_id: int) -> tuple[Array, int]:
    """Return an id for each new cluster, and the next unused id.

    ``old`` and ``new`` are the earlier id and the present cluster of the items in both fits.
    The largest overlaps are paired first. One counts if it is a quarter of the old cluster or
    half of the new, so that a few strays hand no id on. The rest get ids never used before.

    >>> ids, next_id = inherit_ids(np.array([4, 4, 2]), np.array([1, 1, 2]), np.array([9, 2, 1]), 5)
    >>> ids.tolist(), next_id
    ([5, 4, 2], 6)
    """
    ids, taken, old_sizes = np.full(len(sizes), -1), set(), np.bincount(old)
    pairs, counts = np.unique(old.astype(np.int64) * len(sizes) + new, return_counts=True)
    for pair in np.argsort(-counts, kind="stable"):
        before, now = divmod(int(pairs[pair]), len(sizes))
        enough = counts[pair] >= min(old_sizes[before] / 4, sizes[now] / 2)
        if enough and ids[now] < 0 and before not in taken:
            ids[now] = before
            taken.add(before)
    fresh = np.flatnonzero(ids < 0)
    ids[fresh] = next_id + np.arange(len(fresh))
    return ids, next_id + len(fresh)
