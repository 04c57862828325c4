"""A file of named arrays that never changes: a header, the arrays, and their blocks' checksums.

The file is mapped, and a block is checked when it is first used.
"""

import math
import mmap
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Bytes, Rows
from graphtide._core.errors import DamagedError
from graphtide._core.kernels import readonly
from graphtide._core.parking import put_away
from graphtide.storage.checksums import BLOCK, WORDS, check_rows, checksums
from graphtide.storage.packing import Arrays, Json, Source, parse_dtype, read_header, write_header

_CHUNK_BYTES = 1 << 20
_SYNC_BYTES = 1 << 26  # Syncing as we go keeps Ctrl-C from waiting long.
_FIRST_ROW = np.zeros(1, np.int64)


def write_arrays(file: BinaryIO, values: Json, arrays: Mapping[str, Source]) -> None:
    """Write an empty file, durably."""
    file.write(write_header(values, arrays, BLOCK))
    sums, written, synced = [], 0, 0
    for array in arrays.values():
        for chunk in _chunks(array):
            sums.append(checksums(readonly(chunk.view("<u4").reshape(-1, WORDS)), written // BLOCK))
            written += file.write(chunk.data)
            if written - synced >= _SYNC_BYTES:
                os.fsync(file.fileno())
                synced = written
    file.writelines(part.data for part in sums)
    file.flush()
    os.fsync(file.fileno())


def _chunks(array: Source) -> Iterator[Bytes]:
    """Yield an array's bytes in whole blocks."""
    array = array if array.shape else np.atleast_1d(np.asarray(array))
    row_bytes = array.dtype.itemsize * math.prod(array.shape[1:])
    step = BLOCK * (1 + _CHUNK_BYTES // (BLOCK * max(row_bytes, 1)))
    for start in range(0, array.shape[0] if row_bytes else 0, step):
        chunk = np.ascontiguousarray(array[start : start + step]).reshape(-1).view(np.uint8)
        if len(chunk) % BLOCK or chunk.ctypes.data % 4:
            chunk = np.concatenate([chunk, np.zeros(-len(chunk) % BLOCK, np.uint8)])
        yield chunk
        put_away(array)


class ArrayFile(Arrays):
    """The arrays of a file by name, read-only. Each is checked whole when it is asked for."""

    def __init__(self, path: Path, error: type[DamagedError] = DamagedError) -> None:
        self._path, self._error = path, error
        with path.open("rb") as file:
            self.size = os.fstat(file.fileno()).st_size
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self.size else b""
        self._content = np.frombuffer(mapped, np.uint8)
        if (header := read_header(self._content)) is None:
            raise self.damaged("has a damaged header")
        count = (header.end - header.size) // BLOCK
        if self.size != (size := header.end + 8 * count):
            cut = ", so it was truncated" if self.size < size else ""
            raise self.damaged(f"has {self.size:,} bytes instead of {size:,}{cut}")
        self._header, self.metadata = header, header.values
        self._blocks = (
            self._content[header.size : header.end].view("<u4").reshape(-1, WORDS),
            self._content[header.end :].view("<u8"),
            np.zeros(count, np.bool_),
        )
        self._whole: set[str] = set()

    def damaged(self, how: str) -> DamagedError:
        return self._error(self._path.parents[1], f"{self._path.name} {how}")

    def __getitem__(self, name: str) -> NDArray[Any]:
        array = self.unchecked(name)
        if name not in self._whole:
            self.check(self._header.arrays[name][2], array.nbytes, 1, _FIRST_ROW)
            self._whole.add(name)
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(self._header.arrays)

    def __len__(self) -> int:
        return len(self._header.arrays)

    def unchecked(self, name: str) -> NDArray[Any]:
        """Return an array whose rows must pass its `guard` before they are used."""
        return self._header.array(self._content, name)

    def guard(self, name: str) -> "Guard | None":
        """Return what checks an array's rows, or None if all are known to be sound."""
        kind, shape, offset = self._header.arrays[name]
        if name in self._whole or not all(shape):
            return None
        row_bytes = parse_dtype(kind).itemsize * math.prod(shape[1:])
        return Guard(self, offset, row_bytes, shape[0] if shape else 1)

    def guards(self) -> dict[str, "Guard"]:
        return {name: guard for name in self if (guard := self.guard(name))}

    def check(self, offset: int, size: int, count: int, rows: Rows) -> None:
        if not check_rows(*self._blocks, offset, size, count, rows):
            raise self.damaged("does not match its checksums")

    def check_all(self) -> None:
        self.check(0, self._blocks[0].nbytes, 1, _FIRST_ROW)
        self._whole.update(self)

    def verify(self) -> None:
        """Read the whole file, even the blocks that were sound before."""
        if read_header(self._content) is None:
            raise self.damaged("has a damaged header")
        self._blocks[2][:] = False
        self._whole.clear()
        self.check_all()


class Guard:
    """Checks the rows of one array of a file."""

    def __init__(self, file: ArrayFile, offset: int, row_bytes: int, count: int) -> None:
        self._file, self._offset, self._row_bytes, self._count = file, offset, row_bytes, count

    def check(self, rows: Rows) -> None:
        """Raise if one of these rows is damaged. Those past the end are passed over."""
        self._file.check(self._offset, self._row_bytes, self._count, rows)

    def check_all(self) -> None:
        self._file.check(self._offset, self._row_bytes * self._count, 1, _FIRST_ROW)
