"""Arrays that change without writing to, or copying, their memory-mapped base."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import AnyArray, Bytes, Mask, Rows
from graphtide._core.kernels import kernel, readonly, run_blocks
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.solver.table import Tables
from graphtide.depthlgp.state.log import Log
from graphtide.storage.arrays import ArrayFile, Guard

_BLOCK = 1 << 16
_NO_ROWS = np.zeros(0, np.int64)


def with_room(array: AnyArray, rows: int, used: int | None = None) -> AnyArray:
    """Return ``array`` if it has that many rows, or else a longer copy that ends in zeros."""
    if rows <= len(array):
        return array
    used = len(array) if used is None else used
    # Untouched pages cost nothing, but the system will not promise more than it has.
    spare = 3 * rows if rows * array[:1].nbytes < 1 << 28 else rows // 2
    longer = np.zeros((rows + (spare if len(array) else 0), *array.shape[1:]), array.dtype)
    longer[:used] = array[:used]
    return longer  # type: ignore[return-value]


class Run:
    """The rows of one array that a layer on disk holds."""

    def __init__(self, file: ArrayFile, name: str) -> None:
        self._file, self._name = file, f"{name}/rows"
        self.values, self._guard = file.unchecked(f"{name}/values"), file.guard(f"{name}/values")

    @cached_property
    def rows(self) -> Rows:
        return self._file[self._name]

    def take(self, positions: Rows) -> NDArray[Any]:
        if self._guard:
            self._guard.check(positions)
        return self.values.take(positions, axis=0)


class Layered:
    """A read-only array with changed rows lying over it. Rows past its end start as zeros.

    Changed rows are in a patch in memory. Row r is ``patch[slots[r]]`` if it has a slot above 0,
    or else ``base[r]`` if there is one, or else ``patch[0]``, which stays zero.

    What is on disk is read on first use: a row of a run is copied into the patch, and a row of the
    base is checked. The patch has room for all runs, so reading never moves it.
    """

    def __init__(self, base: NDArray[Any], guard: Guard | None = None) -> None:
        self.n_base, self.dtype, self.row_shape = len(base), base.dtype, base.shape[1:]
        self._base, self._guard = readonly(np.ascontiguousarray(base)), guard
        self._patch = np.zeros((1, *self.row_shape), self.dtype)
        self._slots = np.zeros(0, np.int32)
        self._used = 1
        self._runs: Log[Run] = Log()
        self._unread = 0  # At most this many rows of runs have yet to be copied.
        self._n_stored = len(base) if guard else 0  # Later rows need nothing from disk.
        self._seen = np.zeros(0, np.bool_)
        self._complete = False
        self._reading = threading.Lock()
        self._written: Log[Rows] = Log()
        self._publish()

    def _publish(self) -> None:
        self._layers = self._base, readonly(self._patch), readonly(self._slots)

    def lay(self, version: int, run: Run, n_rows: int) -> None:
        """Put a run over the others. All must come before anything is read or written."""
        self._runs.add(version, run)
        self._unread = min(self._unread + len(run.values), n_rows)
        self._n_stored = max(self._n_stored, n_rows)

    def _read(self, rows: Rows) -> None:
        if not self._n_stored:
            return
        if len(self._seen) < self._n_stored:
            with self._reading:
                if self._unread:
                    self._reserve(0, 0)
                self._seen = np.zeros(self._n_stored, np.bool_)
        unseen = np.empty(len(rows), np.int64)
        if not (count := _find_unseen(self._seen, np.ascontiguousarray(rows, np.int64), unseen)):
            return
        with self._reading:
            rest = rows = unseen[:count]
            for run in reversed(self._runs.after() if self._unread else []):
                found, positions, rest = _match(run.rows, rest, self._slots)
                if len(found):
                    values = run.take(positions)
                    slots, fresh = self._assign(found)
                    self._patch[slots] = values
                    self._unread -= len(fresh)
            if self._guard:
                self._guard.check(rest)
            self._seen[rows] = True

    def _reserve(self, n_rows: int, more: int) -> None:
        """Make room for the slots of so many rows, and for ``more`` rows in the patch."""
        n_slots = max(n_rows, self.n_base, self._n_stored) + 1
        n_patched = self._used + self._unread + more
        if n_slots > len(self._slots) or n_patched > len(self._patch):
            self._slots = with_room(self._slots, n_slots)
            self._patch = with_room(self._patch, n_patched, self._used)
            self._publish()

    @property
    def base(self) -> NDArray[Any]:
        """The array without its changes. The first use checks all of it."""
        if self._guard:
            self._guard.check_all()
            self._guard = None
        return self._base

    def layers(self, rows: Rows | None = None) -> tuple[NDArray[Any], NDArray[Any], Rows]:
        """Return the base, the patch and the slots for a kernel, which may read only ``rows``."""
        if rows is not None:
            self._read(rows)
        elif self._n_stored and not self._complete:
            for start in range(0, self._n_stored, _BLOCK):
                self._read(np.arange(start, start + _BLOCK))
            self._complete = True
        return self._layers

    def locate(self, rows: Rows) -> tuple[Tables, Rows]:
        """Return the base and the patch, and where the rows are: r in the one, ~r in the other."""
        base, patch, slots = self.layers(rows)
        if not len(slots):
            return (base, patch), np.where(rows < len(base), rows, -1)
        found = slots.take(rows, mode="clip")  # The last slot is always 0.
        return (base, patch), np.where((found == 0) & (rows < len(base)), rows, ~found)

    def take(self, rows: Rows) -> NDArray[Any]:
        base, patch, slots = self.layers(rows)
        taken = np.empty((len(rows), *self.row_shape), self.dtype)
        rows = np.ascontiguousarray(rows, np.int64)
        _take(_as_bytes(base), _as_bytes(patch), slots, readonly(rows), _as_bytes(taken))
        return taken

    def between(self, start: int, stop: int) -> NDArray[Any]:
        if self.n_changed == 0 and stop <= self.n_base:
            return self.base[start:stop]
        return self.take(np.arange(start, stop))

    @property
    def n_changed(self) -> int:
        """At most this many rows differ from the base."""
        return self._used - 1 + self._unread

    def changed(self, after: int = -1) -> Rows:
        """Return, sorted, the rows written after a version. Some earlier ones may be among them."""
        runs = (run.rows for run in self._runs.after(after))
        return distinct(_NO_ROWS, *runs, *self._written.after(after))

    def own(self, rows: Rows, version: int, n_jobs: int = 1) -> tuple[NDArray[Any], Rows]:
        """Copy rows into the patch, to be changed there. Return the patch and their slots."""
        self._read(rows)
        slots, fresh = self._make_room(rows, version)
        copies = self._patch[self._used - len(fresh) : self._used]

        def copy(start: int, stop: int) -> None:
            self._base.take(fresh[start:stop], axis=0, out=copies[start:stop], mode="clip")

        if self.n_base:
            run_blocks(copy, len(fresh), n_jobs=n_jobs)
        copies[fresh >= self.n_base] = self._patch[0]
        return self._patch, slots

    def put(self, rows: Rows, values: Any, version: int) -> None:
        if len(rows):
            slots, _ = self._make_room(rows, version)
            self._patch[slots] = values

    def _make_room(self, rows: Rows, version: int) -> tuple[Rows, Rows]:
        """Return the slots of rows, and the rows that are new to the patch, which now end it."""
        if len(rows) == 0:
            return rows, rows
        n_rows = int(rows[rows.argmax()]) + 1  # For a few rows, `max` takes longer.
        self._reserve(n_rows, min(len(rows), n_rows))
        self._written.add(version, rows.astype(np.int32))
        return self._assign(rows)

    def _assign(self, rows: Rows) -> tuple[Rows, Rows]:
        slots, fresh = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        count = _assign_slots(self._slots, rows, self._used, slots, fresh)
        self._used += count
        return slots, fresh[:count]


def _as_bytes(array: NDArray[Any]) -> Bytes:
    """View each row as bytes, so that one kernel serves arrays of all types."""
    return np.ndarray((len(array), array[:1].nbytes), np.uint8, array)


@kernel
def _take(base: Bytes, patch: Bytes, slots: Rows, rows: Rows, out: Bytes) -> None:
    for i, row in enumerate(rows):
        slot = slots[row] if 0 <= row < len(slots) else 0
        source = base[row] if slot == 0 and 0 <= row < len(base) else patch[slot]
        for k in range(out.shape[1]):
            out[i, k] = source[k]


@kernel
def _find_unseen(seen: Mask, rows: Rows, unseen: Rows) -> int:
    count = 0
    for row in rows:
        if 0 <= row < len(seen) and not seen[row]:
            unseen[count] = row
            count += 1
    return count


@kernel
def _match(held: Rows, rows: Rows, slots: Rows) -> tuple[Rows, Rows, Rows]:
    """Of the rows without a slot, return those in sorted ``held``, where they are, and the rest."""
    found, positions, rest = np.empty_like(rows), np.empty_like(rows), np.empty_like(rows)
    n_found = n_rest = 0
    for row in rows:
        if slots[row] == 0:
            at = np.searchsorted(held, row)
            if at < len(held) and held[at] == row:
                found[n_found], positions[n_found] = row, at
                n_found += 1
            else:
                rest[n_rest] = row
                n_rest += 1
    return found[:n_found], positions[:n_found], rest[:n_rest]


@kernel
def _assign_slots(slots: Rows, rows: Rows, first: int, found: Rows, fresh: Rows) -> int:
    count = 0
    for i, row in enumerate(rows):
        if slots[row] == 0:
            slots[row], fresh[count] = first + count, row
            count += 1
        found[i] = slots[row]
    return count
