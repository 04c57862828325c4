"""Reads single rows and entries of the graph, inside kernels."""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Counts
from graphtide._core.kernels import subroutine
from graphtide.data.entries import EntryTable, first_at_least
from graphtide.depthlgp.state.current import Current, row_of

wide: Any = np.int64  # Narrow and literal integers would each compile their callee again.
unsigned: Any = np.uint64  # A signed index is checked for counting from the end.


class Walkable(NamedTuple):
    """The graph as the walk reads it.

    ``unit`` is the weight that counts as 1, and ``pace`` the time that counts as recent, or 0.
    """

    edges: Current
    degrees: Counts
    unit: float
    pace: float
    two_sided: bool


@subroutine
def degree_without(graph: Walkable, node: int, own: int) -> int:
    """Return a known node's degree, leaving out its edges with ``own``."""
    _, start, stop = row_of(graph.edges, node)
    degree = stop - start
    if own < len(graph.degrees):
        table, start, stop = row_of(graph.edges, own)
        entry = first_at_least(table.neighbors, start, stop, node)
        while entry < stop and table.neighbors[entry] == node:
            degree, entry = degree - 1, entry + 1
    return degree


@subroutine
def role_at(table: EntryTable, entry: int) -> int:
    return table.roles[entry] if len(table.roles) else 0


@subroutine
def heaviness(table: EntryTable, entry: int, unit: float) -> float:
    """Return 1 for an edge of the usual weight. Heavier ones grow as their logarithm."""
    return np.log2(1 + (table.weights[entry] if len(table.weights) else 1) / unit)  # type: ignore[no-any-return]


@subroutine
def time_at(table: EntryTable, entry: int) -> float:
    """Return when an entry was last seen, or NaN."""
    if len(table.last_times):
        return table.last_times[entry]  # type: ignore[no-any-return]
    return table.first_times[entry] if len(table.first_times) else np.nan


@subroutine
def latest_time(table: EntryTable, start: int, stop: int) -> float:
    latest = np.nan
    for entry in range(start, stop if len(table.first_times) else start):
        if time_at(table, entry) > latest or np.isnan(latest):
            latest = time_at(table, entry)
    return latest
