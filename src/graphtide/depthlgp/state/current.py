"""A model's present edges as kernels read them: each node's entries are one slice of a table."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Rows
from graphtide._core.kernels import inner_kernel, readonly
from graphtide.data.entries import Entries, EntryTable
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.layered import with_room


class Current(NamedTuple):
    """A node with a slot above 0 has that row of ``patch``. Any other has its row of ``base``.

    Columns may be absent from ``base``, but not from a ``patch`` that has entries.
    """

    base: EntryTable
    patch: EntryTable
    slots: Rows

    @staticmethod
    def of(table: EntryTable) -> "Current":
        """Wrap a table to which nothing has happened."""
        return RowCopies(table).renewed(lambda _: table.entries(0, 0))


@inner_kernel
def row_of(current: Current, node: int) -> tuple[EntryTable, int, int]:
    """Return the table that holds a node's entries, and where they start and stop in it."""
    slot = current.slots[node] if node < len(current.slots) else 0
    if slot or node >= len(current.base.starts) - 1:
        return current.patch, current.patch.starts[slot], current.patch.starts[slot + 1]
    return current.base, current.base.starts[node], current.base.starts[node + 1]


class RowCopies:
    """Whole copies of the rows that have changed. A row that changes again is appended again."""

    def __init__(self, base: EntryTable) -> None:
        self._base = base.frozen()
        self._patch = EntryTable(np.zeros(2, np.int64), np.zeros(0, np.int32))  # Row 0 is empty.
        self._slots = np.zeros(0, np.int32)
        self._n_rows, self._n_dead = 1, 0
        self._outdated: list[Rows] = []
        self._current = self._view()

    @property
    def wasteful(self) -> bool:
        """Whether old copies take so much more room than present ones that starting over pays."""
        return bool(self._n_dead > 0.75 * self._patch.starts[self._n_rows] + 65_536)

    def outdate(self, rows: Rows) -> None:
        self._outdated.append(distinct(rows))

    def renewed(self, entries_of: Callable[[Rows], Entries]) -> Current:
        """Copy the rows that were outdated since the last call, and return all."""
        if not self._outdated:
            return self._current
        rows = distinct(*self._outdated)
        entries, first, used = entries_of(rows), self._n_rows, self._patch.starts[self._n_rows]
        starts = with_room(self._patch.starts, first + len(rows) + 1)
        starts[first + 1 :][: len(rows)] = used + np.searchsorted(entries.nodes, rows, side="right")
        columns: list[Any] = [
            with_room(column, used + entries.size, used) for column in self._patch[1:]
        ]
        for column, values in zip(columns, entries[1:], strict=True):
            column[used : used + entries.size] = values
        self._slots = with_room(self._slots, rows[-1] + 1)
        self._n_dead += int(np.sum(starts[self._slots[rows] + 1] - starts[self._slots[rows]]))
        self._slots[rows] = np.arange(first, first + len(rows))
        self._patch, self._n_rows = EntryTable(starts, *columns), first + len(rows)
        self._current, self._outdated = self._view(), []
        return self._current

    def _view(self) -> Current:
        return Current(self._base, self._patch.frozen(), readonly(self._slots))
