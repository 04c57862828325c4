"""Which newcomers must be solved together, and what couples them."""

from typing import NamedTuple

import numpy as np
import scipy

from graphtide._core.arrays import Counts, Labels, Rows, Starts, Values, Weights
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.depthlgp.solver.batch import Batch, row_starts, spans

AHEAD = 32  # Rows that are asked for before they are needed.
_WINDOW, _SIZES = 1024, 16  # Stars are sorted in windows, and from that size on count as alike.


class Groups(NamedTuple):
    """The newcomers that must be solved together, and the stars that couple them.

    Group g is ``members[starts[g]:starts[g + 1]]``; a newcomer in no group is *lone*. A *star* is
    a node with its links to members, which are given by their place in their group. Star p is
    around ``members[p]``, and star ``len(members) + k`` around the known node ``anchors[k]``,
    which two or more members of one group share. A known node that only one member touches couples
    nothing, and has no star. ``link_members`` ends in zeros, for looking ahead.

    For each member, ``totals`` is the weight of its own star, and ``longest`` counts the stars
    that it is linked to and the links of the largest. For each edge to a known node, ``company``
    counts the members of the group that touch that node.
    """

    starts: Starts
    members: Rows
    anchor_starts: Starts
    anchors: Rows
    link_starts: Starts
    link_members: Rows
    link_weights: Weights
    totals: Weights
    longest: Counts
    company: Values

    def stars(self, group: int) -> "scipy.sparse.csr_array":
        """Return a group's links, with a row for each star and a column for each member."""
        own = np.arange(*self.starts[group : group + 2])
        stars = np.r_[own, len(self.members) + np.arange(*self.anchor_starts[group : group + 2])]
        links, rows = spans(*(self.link_starts[at].astype(int) for at in (stars, stars + 1)))
        entries = self.link_weights[links], (rows, self.link_members[links])
        return scipy.sparse.csr_array(entries, (len(stars), len(own)))

    def shared(self) -> "scipy.sparse.csr_array":
        """Return all anchors' links, with a row for each anchor and a column for each member."""
        starts = self.link_starts[len(self.members) :].astype(int)
        links = slice(starts[0], starts[-1])
        firsts = self.starts[:-1].repeat(np.diff(starts[self.anchor_starts]))
        parts = self.link_weights[links], firsts + self.link_members[links], starts - starts[0]
        return scipy.sparse.csr_array(parts, (len(self.anchors), len(self.members)))


def make_groups(batch: Batch, labels: Labels) -> Groups:
    """Group newcomers by label. No edge may join two labels."""
    sizes = np.bincount(labels)
    members = np.flatnonzero(sizes[labels] > 1)
    group = (np.cumsum(sizes > 1) - 1)[labels[members]]
    starts = row_starts(group, int(np.sum(sizes > 1)))
    degrees = np.diff(batch.old_starts)[members]
    edges = int(degrees.sum())
    groups = Groups(
        starts=starts,
        members=np.sort(group << 32 | members) & 0xFFFFFFFF,
        anchor_starts=np.zeros_like(starts),
        anchors=np.empty(edges // 2, np.int64),
        link_starts=np.zeros(len(members) + edges // 2 + 1, np.uint32),
        link_members=np.zeros(len(batch.new_nodes) + edges + AHEAD, np.uint32),
        link_weights=np.empty(len(batch.new_nodes) + edges),
        totals=np.zeros(len(members)),
        longest=np.empty(len(members), np.int64),
        company=np.ones(len(batch.old_nodes), np.float32),
    )
    if len(members):
        _link_members(batch, groups)
        _link_anchors(batch, np.bincount(group, degrees).astype(np.int64), groups)
    n_stars = len(members) + groups.anchor_starts[-1]
    n_links = int(groups.link_starts[n_stars])
    return groups._replace(
        anchors=groups.anchors[: groups.anchor_starts[-1]],
        link_starts=groups.link_starts[: n_stars + 1],
        link_members=groups.link_members[: n_links + AHEAD],
        link_weights=groups.link_weights[:n_links],
    )


@kernel
def _link_members(batch: Batch, groups: Groups) -> None:
    """Put each group's members in order, and fill in their stars."""
    starts, neighbors, members = batch.new_starts, batch.new_nodes, groups.members
    order, places = np.zeros(len(members), np.int32), np.zeros(len(starts), np.int64)
    degrees, tally = np.zeros(len(starts), np.int32), np.zeros(_SIZES + 1, np.int64)
    for row in members:
        degrees[row] = starts[row + 1] - starts[row]
    _depth_first(starts, neighbors, members, order)
    link = 0
    for group in range(len(groups.starts) - 1):
        first, last = groups.starts[group], groups.starts[group + 1]
        _sort_by_size(order[first:last], degrees, tally, members[first:last])
        for p in range(first, last):
            places[members[p]] = p - first
        for p in range(first, last):
            largest = 0
            for edge in range(starts[members[p]], starts[members[p] + 1]):
                groups.link_members[link] = places[neighbors[edge]]
                groups.link_weights[link] = batch.new_weights[edge]
                groups.totals[p] += batch.new_weights[edge]
                link, largest = link + 1, max(largest, degrees[neighbors[edge]])
            groups.link_starts[p + 1], groups.longest[p] = link, largest


@kernel
def _depth_first(starts: Starts, neighbors: Rows, members: Rows, order: Rows) -> None:
    """Write the members in an order in which most lie near their neighbours."""
    stack, seen, count = np.zeros(len(members), np.int64), np.zeros(len(starts), np.bool_), 0
    for root in members:
        stack[0], height, seen[root] = root, int(not seen[root]), True
        while height:
            height -= 1
            row = stack[height]
            order[count], count = row, count + 1
            for edge in range(starts[row], starts[row + 1]):
                other = neighbors[edge]
                if not seen[other]:
                    stack[height], seen[other], height = other, True, height + 1


@inner_kernel
def _sort_by_size(items: Rows, sizes: Counts, tally: Counts, out: Rows) -> None:
    """Sort each window of items, so that the processor can predict the lengths of their loops."""
    for top in range(0, len(items), _WINDOW):
        window = items[top : top + _WINDOW]
        for size in range(len(tally)):
            tally[size] = 0
        for item in window:
            tally[min(sizes[item] + 1, _SIZES)] += 1
        for size in range(_SIZES):
            tally[size + 1] += tally[size]
        for item in window:
            size = min(sizes[item], _SIZES - 1)
            out[top + tally[size]] = item
            tally[size] += 1


class _Known(NamedTuple):
    """The known nodes of one group, numbered as they come."""

    nodes: Rows
    uses: Counts
    numbers: Rows  # That of each edge's node.
    shared: Rows  # Those that are used more than once.


@kernel
def _link_anchors(batch: Batch, n_edges: Counts, groups: Groups) -> None:
    """Find each group's anchors, fill in their stars, and count what depends on those."""
    most = 0
    for count in n_edges:
        most = max(most, count)
    slots, tally = np.empty(2 * most, np.int32), np.zeros(_SIZES + 1, np.int64)
    nodes, uses = np.empty(most, np.int32), np.empty(most, np.int32)
    numbers, shared = np.empty(most, np.int32), np.empty(most, np.int32)
    order, cursors = np.empty(most, np.int64), np.empty(most, np.uint32)
    known = _Known(nodes, uses, numbers, shared)
    star = len(groups.members)
    for group in range(len(n_edges)):
        first = groups.starts[group]
        members = groups.members[first : groups.starts[group + 1]]
        n_shared = _count_uses(batch, members, slots[: 2 * n_edges[group]], known)
        _sort_by_size(shared[:n_shared], uses, tally, order)
        for number in order[:n_shared]:
            groups.anchors[star - len(groups.members)] = nodes[number]
            cursors[number] = groups.link_starts[star]
            groups.link_starts[star + 1] = cursors[number] + uses[number]
            star += 1
        groups.anchor_starts[group + 1] = star - len(groups.members)
        at = 0
        for place, row in enumerate(members):
            n_links = batch.new_starts[row + 1] - batch.new_starts[row]
            largest = groups.longest[first + place]
            for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
                number, at = numbers[at], at + 1
                groups.company[edge] = uses[number]
                if uses[number] > 1:
                    groups.link_members[cursors[number]] = place
                    groups.link_weights[cursors[number]] = batch.old_weights[edge]
                    cursors[number] += 1
                    n_links, largest = n_links + 1, max(largest, uses[number])
            groups.longest[first + place] = n_links + largest


@inner_kernel
def _count_uses(batch: Batch, members: Rows, slots: Rows, known: _Known) -> int:
    """Fill in ``known``, with ``slots`` as a hash table. Return how many nodes are shared."""
    nodes, uses, numbers, shared = known
    for slot in range(len(slots)):
        slots[slot] = -1
    at = n_nodes = n_shared = 0
    for row in members:
        for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
            node = batch.old_nodes[edge]
            slot = (node * 0x61C88647 & 0xFFFFFFFF) * len(slots) >> 32
            while slots[slot] >= 0 and nodes[slots[slot]] != node:
                slot = slot + 1 if slot + 1 < len(slots) else 0
            if slots[slot] < 0:
                slots[slot], nodes[n_nodes], uses[n_nodes] = n_nodes, node, 0
                n_nodes += 1
            number = numbers[at] = shared[n_shared] = slots[slot]
            uses[number] += 1
            at, n_shared = at + 1, n_shared + (uses[number] == 2)
    return n_shared
