"""Arrays and ids that change without writing to, or copying, their memory-mapped base."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import AnyArray, Rows
from graphtide._core.kernels import kernel, readonly, run_blocks
from graphtide.data.ids import Ids, fill_slots
from graphtide.depthlgp.solver.table import Tables, fetch


def with_room(array: AnyArray, rows: int, used: int | None = None) -> AnyArray:
    """Return ``array`` if it has that many rows, or else a longer copy that ends in zeros."""
    if rows <= len(array):
        return array
    used = len(array) if used is None else used
    longer = np.zeros((4 * rows, *array.shape[1:]), array.dtype)  # Untouched pages cost nothing.
    longer[:used] = array[:used]
    return longer  # type: ignore[return-value]


class Layered:
    """A read-only array with changed rows lying over it. Rows past its end start as zeros."""

    def __init__(self, base: NDArray[Any]) -> None:
        self.base = readonly(base)
        # Row 0 of the patch stays zero, and a slot of 0 means that a row is not in the patch.
        self.patch = np.zeros((1, *base.shape[1:]), base.dtype)
        self.slots = np.zeros(0, np.int32)
        self._used = 1

    @property
    def tables(self) -> Tables:
        return self.base, readonly(self.patch)

    @property
    def n_changed(self) -> int:
        return self._used - 1

    def references(self, rows: Rows) -> Rows:
        """Return where the rows are now: r for ``base[r]`` and ~r for ``patch[r]``."""
        if self._used == 1:
            return np.where(rows < len(self.base), rows, -1)
        slots = self.slots.take(rows, mode="clip")  # The last slot is always 0.
        return np.where((slots == 0) & (rows < len(self.base)), rows, ~slots)

    def take(self, rows: Rows) -> NDArray[Any]:
        return fetch((self.base, self.patch), self.references(rows))

    def between(self, start: int, stop: int) -> NDArray[Any]:
        if self._used == 1 and stop <= len(self.base):
            return self.base[start:stop]
        return self.take(np.arange(start, stop))

    def changed(self) -> Rows:
        """Return the rows that are in the patch."""
        return np.flatnonzero(self.slots)

    def own(self, rows: Rows, n_jobs: int = 1) -> Rows:
        """Copy rows into the patch, where they can be changed, and return their slots there."""
        slots, fresh = self._make_room(rows)
        copies = self.patch[self._used - len(fresh) : self._used]

        def copy(start: int, stop: int) -> None:
            self.base.take(fresh[start:stop], axis=0, out=copies[start:stop], mode="clip")

        run_blocks(copy, len(fresh), n_jobs=n_jobs)
        copies[fresh >= len(self.base)] = self.patch[0]
        return slots

    def put(self, rows: Rows, values: Any) -> None:
        slots, _ = self._make_room(rows)
        self.patch[slots] = values

    def _make_room(self, rows: Rows) -> tuple[Rows, Rows]:
        """Return the slots of rows, and the rows that are new to the patch, which now end it."""
        if len(rows) == 0:
            return rows, rows
        self.slots = with_room(self.slots, max(int(rows.max()), len(self.base)) + 2)
        slots, fresh = _assign_slots(self.slots, rows, self._used)
        self.patch = with_room(self.patch, self._used + len(fresh), self._used)
        self._used += len(fresh)
        return slots, fresh


@kernel
def _assign_slots(slots: Rows, rows: Rows, first: int) -> tuple[Rows, Rows]:
    found, fresh, count = np.empty_like(rows), np.empty_like(rows), 0
    for i, row in enumerate(rows):
        if slots[row] == 0:
            slots[row], fresh[count] = first + count, row
            count += 1
        found[i] = slots[row]
    return found, fresh[:count]


class LayeredIds:
    """Ids, followed by those added since."""

    def __init__(self, base: Ids) -> None:
        self.base = base
        self._text, self._offsets = np.zeros(0, np.uint8), np.zeros(1, np.int64)
        self._slots = np.full(1, -1, np.int32)
        self.added = Ids(self._text, self._offsets, self._slots)

    def __len__(self) -> int:
        return len(self.base) + len(self.added)

    def extend(self, ids: Ids) -> None:
        first, count = len(self.added), len(self.added) + len(ids)
        text = ids.text[ids.offsets[0] : ids.offsets[-1]]
        used = self._offsets[first]
        self._text = with_room(self._text, used + len(text))
        self._text[used : used + len(text)] = text
        self._offsets = with_room(self._offsets, count + 1)
        self._offsets[first : count + 1] = ids.offsets + (used - ids.offsets[0])
        if 2 * count >= len(self._slots):
            self._slots, first = np.full(4 << count.bit_length(), -1, np.int32), 0
        self.added = Ids(self._text, self._offsets[: count + 1], self._slots)
        fill_slots(self.added.text, self.added.offsets, self._slots, first)

    def find(self, wanted: Ids, n_jobs: int = 1) -> Rows:
        rows = self.base.find(wanted, n_jobs=n_jobs)
        if len(self.added) and len(missing := np.flatnonzero(rows < 0)):
            later = self.added.find(wanted.take(missing), n_jobs=n_jobs)
            rows[missing] = np.where(later < 0, -1, later + len(self.base))
        return rows

    def take(self, rows: Rows, coming: Ids | None = None) -> Ids:
        """Return the ids of rows. Rows past the end refer to ``coming``."""
        parts, starts = [self.base, self.added, coming], [0, len(self.base), len(self)]
        part = np.searchsorted(starts, rows, side="right") - 1
        pieces = [ids.take(rows[part == k] - starts[k]) for k, ids in enumerate(parts) if ids]
        order = np.empty(len(rows), np.int64)
        order[np.argsort(part, kind="stable")] = np.arange(len(rows))
        return Ids.join(pieces).take(order)
