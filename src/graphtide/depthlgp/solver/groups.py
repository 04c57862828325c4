"""Which newcomers must be solved together, and what couples them."""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import (
    Labels,
    Rows,
    Starts,
    Values,
    Weights,
)
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.depthlgp.solver.batch import Batch, row_starts

_GROUP, _NODE, _USES, _ANCHOR = range(4)


class Groups(NamedTuple):
    """The newcomers that must be solved together, and the links that couple them.

    Group g is ``members[starts[g]:starts[g + 1]]``; a newcomer in no group is *lone*. A member
    links to *slots*: slot p is ``members[p]``, and slot ``len(members) + k`` is the known node
    ``anchors[k]``, which two or more members of one group share. A known node that only one
    member touches couples nothing, and has no slot. For each edge to a known node, ``company``
    counts the members of the group that touch that node.
    """

    starts: Starts
    members: Rows
    link_starts: Starts
    link_slots: Rows
    link_weights: Weights
    anchor_starts: Starts
    anchors: Rows
    company: Values


def make_groups(batch: Batch, labels: Labels) -> Groups:
    """Group newcomers by label. No edge may join two labels."""
    sizes = np.bincount(labels)
    members = np.flatnonzero(sizes[labels] > 1)
    company = np.ones(len(batch.old_nodes), np.float32)
    if len(members) == 0:
        start = np.zeros(1, np.int64)
        return Groups(start, members, start, members, np.zeros(0), start, members, company)
    group = (np.cumsum(sizes > 1) - 1)[labels[members]]
    order = np.argsort(group, kind="stable")
    members, group = members[order], group[order]
    members, position = _depth_first(batch.new_starts, batch.new_nodes, members)
    starts = row_starts(group, int(group[-1]) + 1)
    most = len(batch.old_nodes) + len(batch.new_nodes)
    groups = Groups(
        starts=starts,
        members=members,
        link_starts=np.zeros(len(members) + 1, np.int64),
        link_slots=np.empty(most, np.int64),
        link_weights=np.empty(most),
        anchor_starts=np.zeros_like(starts),
        anchors=np.empty(len(batch.old_nodes) // 2, np.int64),
        company=company,
    )
    edges = int(np.add.reduceat(np.diff(batch.old_starts)[members], starts[:-1]).max())
    seen = np.full((2 << edges.bit_length(), 4), -1, np.int32)
    _link_members(batch, position, seen, groups)
    n_links, n_anchors = groups.link_starts[-1], groups.anchor_starts[-1]
    return groups._replace(
        link_slots=groups.link_slots[:n_links],
        link_weights=groups.link_weights[:n_links],
        anchors=groups.anchors[:n_anchors],
    )


@kernel
def _depth_first(starts: Starts, neighbors: Rows, members: Rows) -> tuple[Rows, Rows]:
    """Reorder the members of each group, and return them with each newcomer's position.

    In this order, most members lie near their neighbours in memory.
    """
    order, stack = np.zeros(len(members), np.int64), np.zeros(len(members), np.int64)
    position, seen, count = np.zeros(len(starts), np.int64), np.zeros(len(starts), np.bool_), 0
    for root in members:
        stack[0], height, seen[root] = root, int(not seen[root]), True
        while height:
            height -= 1
            row = stack[height]
            order[count], position[row], count = row, count, count + 1
            for edge in range(starts[row], starts[row + 1]):
                other = neighbors[edge]
                if not seen[other]:
                    stack[height], seen[other], height = other, True, height + 1
    return order, position


@kernel
def _link_members(batch: Batch, position: Rows, seen: Rows, groups: Groups) -> None:
    """Fill in the links, anchors and company. ``seen`` is a hash table of known nodes."""
    n_links = n_anchors = 0
    for group in range(len(groups.starts) - 1):
        members = range(groups.starts[group], groups.starts[group + 1])
        for p in members:
            row = groups.members[p]
            for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
                seen[_entry(seen, group, batch.old_nodes[edge]), _USES] += 1
        for p in members:
            row = groups.members[p]
            for edge in range(batch.new_starts[row], batch.new_starts[row + 1]):
                groups.link_slots[n_links] = position[batch.new_nodes[edge]]
                groups.link_weights[n_links] = batch.new_weights[edge]
                n_links += 1
            for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
                entry = _entry(seen, group, batch.old_nodes[edge])
                groups.company[edge] = seen[entry, _USES]
                if seen[entry, _USES] == 1:
                    continue
                if seen[entry, _ANCHOR] < 0:
                    seen[entry, _ANCHOR], groups.anchors[n_anchors] = n_anchors, seen[entry, _NODE]
                    n_anchors += 1
                groups.link_slots[n_links] = len(groups.members) + seen[entry, _ANCHOR]
                groups.link_weights[n_links] = batch.old_weights[edge]
                n_links += 1
            groups.link_starts[p + 1] = n_links
        groups.anchor_starts[group + 1] = n_anchors


@inner_kernel
def _entry(seen: Rows, group: int, node: int) -> int:
    """Return a node's row of the hash table. The rows of earlier groups count as empty."""
    entry = (node * 0x61C88647 >> 16) & (len(seen) - 1)
    while seen[entry, _GROUP] == group and seen[entry, _NODE] != node:
        entry = (entry + 1) & (len(seen) - 1)
    if seen[entry, _GROUP] != group:
        seen[entry, _GROUP], seen[entry, _NODE] = group, node
        seen[entry, _USES], seen[entry, _ANCHOR] = 0, -1
    return entry
