"""Node ids as packed UTF-8, with a hash table from id to row.

Three plain arrays hold it all, so a saved table is searched through a memory map without
being loaded.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from os.path import commonprefix
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Bytes, Keys, Rows, Starts, Strings
from graphtide._core.kernels import inner_kernel, kernel, readonly, run_blocks
from graphtide.io.records import as_text

_LOOKAHEAD, _MANY = 256, 1000
_NO_TEXT = pa.array([], pa.large_string())


class Ids:
    """A sequence of ids. Id i is ``text[offsets[i]:offsets[i + 1]]``.

    >>> ids = Ids.from_strings(["a", "b", "007"])
    >>> ids.find(Ids.from_strings(["007", "7"])).tolist()
    [2, -1]
    """

    def __init__(self, text: Bytes, offsets: Starts, slots: Rows | None = None) -> None:
        self.text, self.offsets = readonly(text), readonly(offsets)
        if slots is not None:
            self.slots = readonly(slots)

    @classmethod
    def from_arrow(cls, strings: pa.Array | pa.ChunkedArray) -> Self:
        """Wrap Arrow strings that have no nulls."""
        strings = as_text(strings)
        if len(strings) == 0:
            return cls(np.zeros(0, np.uint8), np.zeros(1, np.int64))
        _, offsets, text = strings.buffers()
        return cls(
            np.frombuffer(text or b"", np.uint8),
            np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset),
        )

    @classmethod
    def from_strings(cls, strings: Sequence[str] | Strings) -> Self:
        return cls.from_arrow(pa.array(strings, pa.large_string()))

    @classmethod
    def join(cls, parts: Iterable["Ids"]) -> Self:
        return cls.from_arrow(pa.chunked_array([p.to_arrow() for p in parts], pa.large_string()))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> str:
        return self.text[self.offsets[row] : self.offsets[row + 1]].tobytes().decode()

    def __reduce__(self) -> tuple[type[Self], tuple[Bytes, Starts]]:
        return type(self), (self.text, self.offsets)

    def to_arrow(self) -> pa.Array:
        buffers = pa.py_buffer(self.offsets), pa.py_buffer(self.text)
        return pa.LargeStringArray.from_buffers(len(self), *buffers)

    @cached_property
    def strings(self) -> Strings:
        """The ids as a read-only array of `str` objects."""
        return readonly(np.asarray(self.to_arrow(), object))

    def take(self, rows: Rows) -> "Ids":
        return Ids.from_arrow(self.to_arrow().take(rows) if len(rows) else _NO_TEXT)

    def first(self, count: int) -> "Ids":
        return Ids(self.text, self.offsets[: count + 1], self.slots)

    def order(self) -> Rows:
        """Return the rows in the order of their ids' code points."""
        if len(self) >= _MANY:  # Numbers sort several times as fast, and mostly they all differ.
            keys = self._leading_bytes()
            order = keys.argsort()
            if np.diff(keys[order]).all():
                return order
        return np.asarray(pc.sort_indices(self.to_arrow()), np.int64)

    def _leading_bytes(self) -> Keys:
        """Return as a number each id's first eight bytes after those with which all begin."""
        ends = [end.as_py().encode() for end in pc.min_max(self.to_arrow()).values()]
        starts = self.offsets[:-1] + len(commonprefix(ends))  # noqa: RUF071
        text = np.concatenate([self.text[: self.offsets[-1]], np.zeros(8, np.uint8)])
        words = np.ndarray(len(text) - 7, ">u8", text, strides=1)[starts]
        beyond = (8 * np.maximum(starts + 8 - self.offsets[1:], 0)).astype(np.uint64)
        return words >> beyond << beyond  # type: ignore[no-any-return]

    @cached_property
    def slots(self) -> Rows:
        """The hash table: rows, or -1, under linear probing and at most half full."""
        slots = np.full(1 << (2 * len(self)).bit_length(), -1, np.int32)
        fill_slots(self.text, self.offsets, slots, 0)
        return readonly(slots)

    def find(self, wanted: "Ids", *, n_jobs: int = 1) -> Rows:
        """Return the row of each wanted id, or -1. Of repeated ids, the first is found."""
        rows = np.empty(len(wanted), np.int64)
        arrays = self.text, self.offsets, self.slots, wanted.text, wanted.offsets, rows
        run_blocks(_find_rows, len(wanted), *arrays, n_jobs=n_jobs, block=65_536)
        return rows

    def row(self, node: str) -> int:
        """Return the row of one id, or -1."""
        key = np.frombuffer(node.encode(errors="surrogatepass"), np.uint8)
        return int(self.find(Ids(key, np.array([0, len(key)])))[0])


@kernel
def hash_id(text: Bytes, start: int, stop: int) -> int:
    """FNV-1a with its high bits folded in. Saved models depend on this exact function."""
    state = np.uint64(0xCBF29CE484222325)
    for position in range(start, stop):
        state = (state ^ np.uint64(text[position])) * np.uint64(0x100000001B3)
    state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(state >> np.uint64(32))  # type: ignore[return-value]


@inner_kernel
def find_id(
    text: Bytes, offsets: Starts, slots: Rows, key: Bytes, start: int, stop: int, hashed: int
) -> int:
    """Return the row of the id ``key[start:stop]``, or -1. A damaged table is never overrun."""
    mask = len(slots) - 1
    for probe in range(len(slots)):
        row: int = slots[(hashed + probe) & mask]
        if row < 0 or row >= len(offsets) - 1:
            break
        first, last = offsets[row], offsets[row + 1]
        if last - first == stop - start and first >= 0 and last <= len(text):
            same = 0
            while same < stop - start and text[first + same] == key[start + same]:
                same += 1
            if same == stop - start:
                return row
    return -1


@kernel
def fill_slots(text: Bytes, offsets: Starts, slots: Rows, first: int) -> None:
    """Enter the rows from ``first`` on. As they go in order, a table serves any prefix of them."""
    mask = len(slots) - 1
    for row in range(first, len(offsets) - 1):
        slot = hash_id(text, offsets[row], offsets[row + 1]) & mask
        while slots[slot] >= 0:
            slot = (slot + 1) & mask
        slots[slot] = row


@kernel
def _find_rows(
    start: int,
    stop: int,
    text: Bytes,
    offsets: Starts,
    slots: Rows,
    keys: Bytes,
    key_offsets: Starts,
    rows: Rows,
) -> None:
    # A search misses the cache three times in a row. Doing each of its steps for many keys in a
    # short loop lets those misses overlap, and the full search then finds everything cached.
    guesses = np.empty(_LOOKAHEAD, np.int64)
    for first in range(start, stop, _LOOKAHEAD):
        count = min(_LOOKAHEAD, stop - first)
        for i in range(first, first + count):
            rows[i] = hash_id(keys, key_offsets[i], key_offsets[i + 1])
        for k in range(count):
            guesses[k] = slots[rows[first + k] & (len(slots) - 1)]
        for k in range(count):
            guesses[k] = offsets[min(max(guesses[k], 0), len(offsets) - 1)]
        for k in range(count if len(text) else 0):
            guesses[k] = text[min(max(guesses[k], 0), len(text) - 1)]
        for i in range(first, first + count):
            key_start, key_stop = key_offsets[i], key_offsets[i + 1]
            rows[i] = find_id(text, offsets, slots, keys, key_start, key_stop, rows[i])
