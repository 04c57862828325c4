"""A model's ids: those of its base, those of its layers on disk, and those added since."""

import numpy as np

from graphtide._core.arrays import Bytes, Rows, Starts
from graphtide._core.kernels import inner_kernel
from graphtide.data.ids import Ids, fill_slots, find_id, hash_id
from graphtide.depthlgp.state.layered import with_room


class LayeredIds:
    """Tables of ids, whose rows follow on from each other. Only the last one grows."""

    def __init__(self, base: Ids) -> None:
        self.base = base
        self._text, self._offsets = np.zeros(0, np.uint8), np.zeros(1, np.int64)
        self._slots = np.full(1, -1, np.int32)
        self._tables = [base, Ids(self._text, self._offsets, self._slots)]
        self._starts = [0, len(base)]

    def __len__(self) -> int:
        return self._starts[-1] + len(self._tables[-1])

    def lay(self, ids: Ids) -> None:
        """Add a table that has its own slots. All must come before the first `extend`."""
        if len(ids):
            self._tables.insert(-1, ids)
            self._starts.append(self._starts[-1] + len(ids))

    def extend(self, ids: Ids) -> None:
        first = len(self._tables[-1])
        count = first + len(ids)
        text = ids.text[ids.offsets[0] : ids.offsets[-1]]
        used = self._offsets[first]
        self._text = with_room(self._text, used + len(text))
        self._text[used : used + len(text)] = text
        self._offsets = with_room(self._offsets, count + 1)
        self._offsets[first : count + 1] = ids.offsets + (used - ids.offsets[0])
        if 2 * count >= len(self._slots):
            self._slots, first = np.full(4 << count.bit_length(), -1, np.int32), 0
        added = self._tables[-1] = Ids(self._text, self._offsets[: count + 1], self._slots)
        fill_slots(added.text, added.offsets, self._slots, first)

    def find(self, wanted: Ids, n_jobs: int = 1) -> Rows:
        rows = self.base.find(wanted, n_jobs=n_jobs)
        if len(self) > len(self.base) and len(missing := np.flatnonzero(rows < 0)):
            rest = wanted.take(missing)
            for ids, start in zip(self._tables[1:], self._starts[1:], strict=True):
                later = ids.find(rest, n_jobs=n_jobs)
                rows[missing[later >= 0]] = later[later >= 0] + start
        return rows

    def find_few(self, names: Bytes, count: int) -> Rows:
        """As `find`, with less overhead, for ``count`` ids that have a NUL between them."""
        rows = np.empty(count, np.int64)
        for k, ids in enumerate(self._tables):
            if len(ids.offsets) > 1:
                _find_few(ids.text, ids.offsets, ids.slots, self._starts[k], names, rows)
        return rows

    def take(self, rows: Rows, coming: Ids | None = None) -> Ids:
        """Return the ids of rows. Rows past the end refer to ``coming``."""
        if len(rows) and self._starts[-1] <= rows.min() and rows.max() < len(self):
            return self._tables[-1].take(rows - self._starts[-1])  # The latest are most in demand.
        tables, starts = [*self._tables, coming or self.base], [*self._starts, len(self)]
        table = np.searchsorted(starts, rows, side="right") - 1
        used = np.flatnonzero(np.bincount(table)).tolist()
        pieces = [tables[k].take(rows[table == k] - starts[k]) for k in used]
        if len(pieces) == 1:
            return pieces[0]
        order = np.empty(len(rows), np.int64)
        order[np.argsort(table, kind="stable")] = np.arange(len(rows))
        return Ids.join(pieces).take(order)


@inner_kernel
def _find_few(
    text: Bytes, offsets: Starts, slots: Rows, first_row: int, names: Bytes, rows: Rows
) -> None:
    """Look up the names that no earlier table had. The first table sets every row."""
    start = 0
    for i in range(len(rows)):
        stop = start
        while stop < len(names) and names[stop]:
            stop += 1
        if first_row == 0 or rows[i] < 0:
            row = find_id(text, offsets, slots, names, start, stop, hash_id(names, start, stop))
            rows[i] = row + first_row if row >= 0 else -1
        start = stop + 1
