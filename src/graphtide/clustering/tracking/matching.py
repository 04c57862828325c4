"""Finds an earlier fit's nodes in a later graph, and carries its cluster ids over."""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Labels, Rows, Values
from graphtide._core.errors import InputError
from graphtide.clustering.graphs.affinity import Affinity
from graphtide.clustering.inputs import Items
from graphtide.clustering.tracking.membership import Membership
from graphtide.dynamics.entries import sums_by

_FAINT = 1e-6  # The say in a cluster's id of a node that the earlier fit did not have.
_IN_A_VOID = 0.2  # The strength below which a point lies where no cluster was.


class Past(NamedTuple):
    """For each node, its number in the earlier fit and the id that it was given, or -1."""

    nodes: Rows
    labels: Labels

    @property
    def say(self) -> Values:
        return np.where(self.nodes >= 0, 1, _FAINT)


def recall(earlier: Membership, affinity: Affinity, n_jobs: int) -> Past:
    """Match nodes by id, or else by coordinates or position."""
    old, n = earlier.affinity, len(affinity.sparsity)
    nodes, labels = np.full(n, -1), np.full(n, -1)
    if affinity.ids is not None and earlier.since is not None:
        rows = affinity.ids.find(earlier.since[0])
        labels[affinity.node_of[rows[rows >= 0]]] = earlier.since[1][rows >= 0]
    if affinity.ids is not None and old.ids is not None:
        rows = affinity.ids.find(old.ids)
        nodes[affinity.node_of[rows[rows >= 0]]] = old.node_of[rows >= 0]
    if (nodes < 0).all() and (labels < 0).all():
        if (found := affinity.find(old)) is None:
            raise InputError(
                "previous shares neither ids nor coordinates with this input, so its clusters "
                "cannot be matched; fit without it."
            )
        nodes, points = found, affinity.coordinates()
        if points is not None and np.mean(nodes >= 0) < 0.5:  # Another sample from the same space.
            new = np.flatnonzero(nodes < 0)
            given, strength = earlier.assign(old.link(Items(points=points[new]), n_jobs))
            labels[new] = np.where(strength > _IN_A_VOID, given, -1)
    return Past(nodes, np.where(nodes >= 0, earlier.labels[nodes], labels))


def inherit_ids(old: Labels, new: Labels, say: Values, next_id: int) -> tuple[Labels, int]:
    """Return an id for each new cluster, and the next unused id.

    ``old`` is each node's earlier id or -1, and ``new`` its cluster now, numbered from 0. The
    largest overlaps are paired first. One counts if it is a quarter of the old cluster or half of
    the new, so that a few strays hand no id on. The rest get ids never used before.

    >>> old, new = np.array([4, 4, 2, -1]), np.array([1, 1, 2, 0])
    >>> ids, next_id = inherit_ids(old, new, np.ones(4), 5)
    >>> ids.tolist(), next_id
    ([5, 4, 2], 6)
    """
    count, known = int(new.max()) + 1, old >= 0
    pairs, pair_of = np.unique_inverse(old[known].astype(np.int64) * count + new[known])
    shared, (before, now) = sums_by(pair_of, say[known]), np.divmod(pairs, count)
    enough = shared >= np.minimum(sums_by(before, shared)[before] / 4, sums_by(new, say)[now] / 2)
    order = np.flatnonzero(enough)[np.argsort(-shared[enough], kind="stable")]
    heirs: dict[int, int] = {}
    taken = set()
    for cluster, name in zip(now[order].tolist(), before[order].tolist(), strict=True):
        if cluster not in heirs and name not in taken:
            heirs[cluster] = name
            taken.add(name)
    ids = np.full(count, -1)
    ids[list(heirs)] = list(heirs.values())
    fresh = np.flatnonzero(ids < 0)
    ids[fresh] = next_id + np.arange(len(fresh))
    return ids, next_id + len(fresh)
