"""Edges between numbered nodes, as a list and as a table by node."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from graphtide._core.arrays import AnyArray, Keys, Mask, Rows, Starts, Times, Weights

ABSENT = np.zeros(0)


class Entries(NamedTuple):
    """Edges as columns. ``weights`` and ``times`` are empty if there are none."""

    nodes: Rows
    neighbors: Rows
    weights: Weights = ABSENT
    times: Times = ABSENT

    def take(self, chosen: Rows | Mask | slice) -> Self:
        return type(self)(*(pick(column, chosen) for column in self))  # type: ignore[arg-type]


class EntryTable(NamedTuple):
    """`Entries` in CSR form: those of node i lie from ``starts[i]`` to ``starts[i + 1]``."""

    starts: Starts
    neighbors: Rows
    weights: Weights = ABSENT
    times: Times = ABSENT


def pick(column: AnyArray, chosen: Rows | Mask | slice) -> AnyArray:
    """Index a column that may be absent."""
    return column[chosen] if len(column) else column  # type: ignore[return-value]


def pair_keys(nodes: Rows, neighbors: Rows) -> Keys:
    """Pack pairs of rows into numbers that sort as the pairs do."""
    keys = nodes.astype(np.int64)
    keys <<= 32
    keys |= neighbors
    return keys


def sort_entries(edges: Entries) -> Entries:
    """Sort by node, then by neighbour."""
    nodes, neighbors, *values = edges
    count, size = len(nodes), int(max(nodes.max(initial=0), neighbors.max(initial=0))) + 1
    if not any(map(len, values)):
        keys = pair_keys(nodes, neighbors)
        keys.sort()
        return Entries((keys >> 32).astype(np.int32), keys.astype(np.int32), *values)
    if count < size:
        return edges.take(pair_keys(nodes, neighbors).argsort())
    # SciPy's transpose is a counting sort: four times as fast, but it visits every node.
    one_each = np.arange(count + 1, dtype=np.int32)
    by_node = sparse.csr_array((neighbors, nodes, one_each), (count, size)).tocsc()
    order = sparse.csr_array((by_node.indices, by_node.data, by_node.indptr), (size, size))
    order.sort_indices()
    nodes = np.arange(size, dtype=np.int32).repeat(np.diff(order.indptr))
    return Entries(nodes, order.indices, *(pick(column, order.data) for column in values))


def at_both_ends(edges: Entries, size: int) -> EntryTable:
    """Return the table of ``size`` nodes from sorted edges that are given at their higher end."""
    nodes, neighbors, *values = edges
    starts = np.searchsorted(nodes, np.arange(size + 1, dtype=np.int32)).astype(np.int32)
    del edges, nodes
    # The entries hold their own positions, so that SciPy's transpose says where each one goes.
    positions = np.arange(len(neighbors), dtype=np.int32)
    turned = sparse.csr_array((positions, neighbors, starts), (size, size)).tocsc()
    # A row lists its lower neighbours, then its higher ones.
    lengths = np.column_stack([np.diff(starts), np.diff(turned.indptr)]).ravel()
    lower = np.tile([True, False], size).repeat(lengths)
    starts = starts.astype(np.int64) + turned.indptr
    neighbors = _interleave(lower, neighbors, turned.indices)
    if any(map(len, values)):
        positions = _interleave(lower, positions, turned.data)
    del turned, lower
    return EntryTable(starts, neighbors, *(pick(column, positions) for column in values))


def _interleave(is_first: Mask, first: Rows, second: Rows) -> Rows:
    both = np.empty(len(is_first), np.int32)
    both[is_first], both[~is_first] = first, second
    return both
