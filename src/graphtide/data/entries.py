"""Edges between numbered nodes, as a list and as a table by node.

An entry is an edge seen from one end: the node, its neighbour, and the role that the edge has for
the node. An empty column is absent: all weights are 1, there are no times, each edge was last seen
when it was first seen, or every role is 0. A time that is not known is NaN.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy

from graphtide._core.arrays import Keys, Labels, Mask, Rows, Starts, Times, Weights
from graphtide._core.kernels import readonly, subroutine

ABSENT, NO_ROLES = np.zeros(0), np.zeros(0, np.int32)


class Entries(NamedTuple):
    """Entries as columns. Sorted ones go by node, then by neighbour, then by role."""

    nodes: Rows
    neighbors: Rows
    weights: Weights = ABSENT
    first_times: Times = ABSENT
    last_times: Times = ABSENT
    roles: Labels = NO_ROLES

    @property
    def size(self) -> int:
        return len(self.nodes)

    def take(self, chosen: Rows | Mask | slice) -> "Entries":
        return Entries(*pick(self, chosen))

    def filled(self) -> "Entries":
        """Return the entries with no column absent, and with 64-bit rows."""
        first = self.first_times if len(self.first_times) else np.full(self.size, np.nan)
        return Entries(
            self.nodes.astype(np.int64, copy=False),
            self.neighbors.astype(np.int64, copy=False),
            self.weights if len(self.weights) else np.ones(self.size),
            first,
            self.last_times if len(self.last_times) else first,
            self.roles if len(self.roles) else np.zeros(self.size, np.int32),
        )

    def keys(self) -> Keys:
        """Pack each node and neighbour into one number that sorts as the pair does."""
        keys = self.nodes.astype(np.int64)
        keys <<= 32
        keys |= self.neighbors
        return keys

    def opens(self, *, by_role: bool = True) -> Mask:
        """Mark the sorted entries that do not repeat the one before."""
        opens = np.ones(self.size, bool)
        opens[1:] = (self.nodes[1:] != self.nodes[:-1]) | (
            self.neighbors[1:] != self.neighbors[:-1]
        )
        if by_role and len(self.roles):
            opens[1:] |= self.roles[1:] != self.roles[:-1]
        return opens


class EntryTable(NamedTuple):
    """Sorted entries in CSR form: those of node i lie from ``starts[i]`` to ``starts[i + 1]``.

    Each edge stands at both of its ends.
    """

    starts: Starts
    neighbors: Rows
    weights: Weights = ABSENT
    first_times: Times = ABSENT
    last_times: Times = ABSENT
    roles: Labels = NO_ROLES

    @staticmethod
    def of(entries: Entries, n_nodes: int) -> "EntryTable":
        """Index sorted entries."""
        starts = np.searchsorted(entries.nodes, np.arange(n_nodes + 1, dtype=entries.nodes.dtype))
        return EntryTable(starts, entries.neighbors.astype(np.int32, copy=False), *entries[2:])

    def entries(self, start: int = 0, stop: int | None = None) -> Entries:
        """Return the entries of a range of nodes, by default all."""
        starts = self.starts[start : None if stop is None else stop + 1]
        nodes = np.arange(start, start + len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))
        return Entries(nodes, *pick(self[1:], slice(starts[0], starts[-1])))

    def frozen(self) -> "EntryTable":
        """Return read-only views of the columns."""
        columns: Any = self
        return EntryTable(*map(readonly, columns))

    def trimmed(self) -> "EntryTable":
        """Drop the columns that say no more than their absence would."""
        weights, first, last, roles = self[2:]
        return self._replace(
            weights=ABSENT if (weights == 1).all() else weights,
            first_times=ABSENT if np.isnan(first).all() else first,
            last_times=ABSENT if np.array_equal(first, last, equal_nan=True) else last,
            roles=roles if roles.any() else NO_ROLES,
        )


def pick(columns: Iterable[Any], chosen: Rows | Mask | slice) -> list[Any]:
    """Index columns, of which some may be absent."""
    return [column[chosen] if len(column) else column for column in columns]


def join_entries(*parts: Entries) -> Entries:
    """Return the entries of all parts, one after the other, with every column filled."""
    columns: Any = zip(*(part.filled() for part in parts), strict=True)
    return Entries(*map(np.concatenate, columns))


def sort_entries(entries: Entries) -> Entries:
    """Sort entries. Equal ones come in no particular order."""
    nodes, neighbors, *values = entries
    if not any(map(len, values)):
        keys = entries.keys()
        keys.sort()
        return Entries((keys >> 32).astype(np.int32), keys.astype(np.int32))
    count, size = len(nodes), int(max(nodes.max(), neighbors.max())) + 1
    if count < max(size, 2048):
        entries = entries.take(entries.keys().argsort())
    else:
        # SciPy's transpose is a counting sort: four times as fast, but it visits every node.
        one_each = np.arange(count + 1, dtype=np.int32)
        by_node = scipy.sparse.csr_array((neighbors, nodes, one_each), (count, size)).tocsc()
        order = scipy.sparse.csr_array(
            (by_node.indices, by_node.data, by_node.indptr), (size, size)
        )
        order.sort_indices()
        nodes = np.arange(size, dtype=np.int32).repeat(np.diff(order.indptr))
        entries = Entries(nodes, order.indices, *pick(values, order.data))
    if len(entries.roles) and not (opens := entries.opens(by_role=False)).all():
        entries = entries.take((np.cumsum(opens) << 32 | entries.roles).argsort(kind="stable"))
    return entries


def positions_in(table: Entries, wanted: Entries) -> Rows:
    """Return where each wanted entry is among sorted, distinct ones, or -1. Both are filled."""
    if table.size == 0:
        return np.full(wanted.size, -1)
    pairs, wanted_pairs = table.keys(), wanted.keys()
    at = np.searchsorted(pairs, wanted_pairs)
    if table.roles.any():  # The first position of a pair stands for it, and leaves room for a role.
        at = np.searchsorted(
            np.searchsorted(pairs, pairs) << 32 | table.roles, at << 32 | wanted.roles
        )
    at = np.minimum(at, table.size - 1)
    return np.where((pairs[at] == wanted_pairs) & (table.roles[at] == wanted.roles), at, -1)


Mirror = Callable[[Labels], Labels]  # From the role at one end of an edge to that at the other.


def turned(entries: Entries, mirror: Mirror) -> Entries:
    """Return the same edges, seen from their other ends."""
    nodes, neighbors, roles = entries.neighbors, entries.nodes, mirror(entries.roles)
    return entries._replace(nodes=nodes, neighbors=neighbors, roles=roles)


def from_higher_end(entries: Entries, mirror: Mirror) -> Entries:
    """Return the same edges, each seen from whichever end has the higher number."""
    nodes, neighbors, roles = entries.nodes, entries.neighbors, entries.roles
    return entries._replace(
        nodes=np.maximum(nodes, neighbors),
        neighbors=np.minimum(nodes, neighbors),
        roles=np.where(nodes > neighbors, roles, mirror(roles)) if len(roles) else roles,
    )


def at_both_ends(edges: Entries, n_nodes: int, mirror: Mirror) -> EntryTable:
    """Return the table of sorted edges that are given once, at their higher end."""
    if len(edges.roles):
        columns: Any = zip(edges, turned(edges, mirror), strict=True)
        return EntryTable.of(sort_entries(Entries(*map(np.concatenate, columns))), n_nodes)
    starts, neighbors, *values = EntryTable.of(edges, n_nodes)
    del edges
    # The entries hold their own positions, so that SciPy's transpose says where each one goes.
    positions: Rows = np.arange(len(neighbors), dtype=np.int32)
    parts = positions, neighbors, starts.astype(np.int32)
    transposed = scipy.sparse.csr_array(parts, (n_nodes, n_nodes)).tocsc()
    # A row lists its lower neighbours, then its higher ones.
    lengths = np.column_stack([np.diff(starts), np.diff(transposed.indptr)]).ravel()
    lower = np.tile([True, False], n_nodes).repeat(lengths)
    starts = starts + transposed.indptr
    neighbors = _interleave(lower, neighbors, transposed.indices)
    if any(map(len, values)):
        positions = _interleave(lower, positions, transposed.data)
    del parts, transposed, lower
    return EntryTable(starts, neighbors, *pick(values, positions))


def _interleave(is_first: Mask, first: Rows, second: Rows) -> Rows:
    both = np.empty(len(is_first), np.int32)
    both[is_first], both[~is_first] = first, second
    return both


@subroutine
def first_at_least(ordered: Rows, start: int, stop: int, value: int) -> int:
    """Search a slice, as `np.searchsorted` would, which takes a second to compile."""
    while start < stop:
        middle = (start + stop) >> 1
        if ordered[middle] < value:
            start = middle + 1
        else:
            stop = middle
    return start
