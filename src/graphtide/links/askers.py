"""Nodes that want lists, each with the edges that its walk starts from."""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Rows, Weights
from graphtide._core.kernels import readonly
from graphtide.data.entries import Entries, EntryTable, join_entries, sort_entries
from graphtide.depthlgp.state.current import Current

NO_ENTRIES = Entries(np.zeros(0, np.int64), np.zeros(0, np.int64))
_NO_EDGES = Current.of(EntryTable.of(NO_ENTRIES, 0))


class Askers(NamedTuple):
    """Nodes that want lists. The edges of ``owners[i]`` are in row ``rows[i]`` of ``baskets``.

    Nodes that the model does not know are numbered after those that it does.
    """

    baskets: Current
    rows: Rows
    owners: Rows

    def basket(self, position: int) -> Entries:
        """Return one node's entries."""
        row, slots = int(self.rows[position]), self.baskets.slots
        if row < len(slots) and slots[row]:
            return self.baskets.patch.entries(slots[row], slots[row] + 1)
        stored = row < len(self.baskets.base.starts) - 1
        return self.baskets.base.entries(row, row + 1) if stored else NO_ENTRIES

    def take(self, positions: Rows | slice) -> "Askers":
        return Askers(self.baskets, self.rows[positions], self.owners[positions])


def one_asker(owner: int, neighbors: Rows, weights: Weights) -> Askers:
    """Return one node that has plain edges to sorted neighbours."""
    starts = np.array([0, len(weights)])
    columns = readonly(starts), readonly(neighbors.astype(np.int32)), readonly(weights)
    table = EntryTable(*columns, *_NO_EDGES.base[3:])
    return Askers(Current(table, *_NO_EDGES[1:]), starts[:1], starts[:1] + owner)


class Newcomers(NamedTuple):
    """Nodes that are numbered from ``first`` on, after the model's, and their sorted entries."""

    first: int
    size: int = 0
    entries: Entries = NO_ENTRIES

    def askers(self, owners: Rows, entries: Entries) -> Askers:
        """Give ``owners[i]`` the sorted entries of node i. The newcomers' rows come before."""
        theirs = self.entries._replace(nodes=self.entries.nodes - self.first)
        both = join_entries(theirs, entries._replace(nodes=entries.nodes + self.size))
        table = EntryTable.of(both, self.size + len(owners))
        return Askers(Current.of(table), self.size + np.arange(len(owners)), owners)

    def lending(
        self, positions: Rows, alike: Rows, entries: Entries
    ) -> tuple["Newcomers", Entries]:
        """Link each of some askers to a row of nodes ``alike``, through a made-up neighbour.

        Its walk then finds them as its peers. Return the newcomers with the made-up ones, and the
        askers' ``entries`` with the links.
        """
        made_up = self.first + self.size + np.arange(len(positions))
        rows, columns = np.nonzero(alike >= 0)
        links = Entries(made_up[rows], alike[rows, columns])
        theirs = join_entries(self.entries, sort_entries(links))
        mine = sort_entries(join_entries(entries, Entries(positions, made_up)))
        return Newcomers(self.first, self.size + len(positions), theirs), mine
