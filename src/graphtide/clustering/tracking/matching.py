"""Carries cluster ids over from an earlier fit."""

import numpy as np

from graphtide._core.arrays import Counts, Labels
from graphtide._core.errors import InputError
from graphtide.clustering.inputs import Items
from graphtide.clustering.tracking.membership import Membership


def shared_labels(earlier: Membership, later: Membership, n_jobs: int) -> tuple[Labels, Labels]:
    """Return the earlier and the later cluster of the items that two fits have in common."""
    old, new, labels = earlier.affinity, later.affinity, later.item_labels
    points, new_points = old.coordinates(), new.coordinates()
    rows = np.full(len(old.node_of), -1)
    if new.ids is not None and old.ids is not None:
        rows = new.ids.find(old.ids)
    elif points is None and new_points is None:
        rows[: len(labels)] = np.arange(min(len(rows), len(labels)))
    if (rows >= 0).any():
        return earlier.item_labels[rows >= 0], labels[rows[rows >= 0]]
    if points is None or new_points is None or points.shape[1] != new_points.shape[1]:
        raise InputError(
            "previous shares neither ids nor coordinates with this input, so its clusters "
            "cannot be matched; fit without it."
        )
    some = slice(None, None, max(1, len(points) // 20_000))
    now, strength = later.assign(new.link(Items(points=points[some]), n_jobs))
    near = strength > 0.2  # Where a cluster has gone, its points now lie in a void.
    return earlier.labels[some][near], now[near]


def inherit_ids(old: Labels, new: Labels, sizes: Counts, next_id: int) -> tuple[Labels, int]:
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
