"""JSON values and named arrays in one run of bytes, as files and journal rows hold them.

A header comes first. It gives each array's type, shape and offset from the header's end.
"""

import json
import math
import struct
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Bytes

Arrays = Mapping[str, NDArray[Any]]
Json = Mapping[str, Any]

_MAGIC = b"GRPHTIDE"
_PREFIX = struct.Struct("<8sQI")  # The magic, and the length and the CRC-32 of the JSON after it.
_ROW_ALIGNMENT = 8


class Source(Protocol):
    """An array, or something that makes its rows slice by slice."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


class Header(NamedTuple):
    """``size`` is the header's own, and ``end`` that of the header and the arrays."""

    values: dict[str, Any]
    arrays: dict[str, tuple[str, list[int], int]]
    size: int
    end: int

    def array(self, content: Bytes, name: str) -> NDArray[Any]:
        kind, shape, offset = self.arrays[name]
        return np.ndarray(shape, parse_dtype(kind), content, self.size + offset)


def write_header(values: Json, arrays: Mapping[str, Source], alignment: int) -> bytes:
    """Return the header for arrays that follow in order, each padded to ``alignment``."""
    listed, offset = {}, 0
    for name, array in arrays.items():
        listed[name] = _dtype_text(array.dtype), array.shape, offset
        offset -= -array.dtype.itemsize * math.prod(array.shape) // alignment * alignment
    text = json.dumps({"values": values, "arrays": listed, "bytes": offset}, separators=(",", ":"))
    padded = text.encode() + b" " * (-(_PREFIX.size + len(text)) % alignment)
    return _PREFIX.pack(_MAGIC, len(padded), zlib.crc32(padded)) + padded


def read_header(content: Bytes) -> Header | None:
    """Return the header at the start of ``content``, or None if it is damaged."""
    if len(content) < _PREFIX.size:
        return None
    magic, length, checksum = _PREFIX.unpack_from(content.data)
    size = _PREFIX.size + length
    if magic != _MAGIC or size > len(content):
        return None
    if zlib.crc32(text := content[_PREFIX.size : size].data) != checksum:
        return None
    header = json.loads(bytes(text))
    return Header(header["values"], header["arrays"], size, size + header["bytes"])


def pack(values: Json, arrays: Arrays) -> bytes:
    """Return the content of a journal row.

    >>> unpack(pack({"k": 2}, {"rows": np.array([3, 5])}))
    ({'k': 2}, {'rows': array([3, 5])})
    """
    pieces: list[Any] = [write_header(values, arrays, _ROW_ALIGNMENT)]
    for array in arrays.values():
        if array.size:
            pieces += np.ascontiguousarray(array).data, bytes(-array.nbytes % _ROW_ALIGNMENT)
    return b"".join(pieces)


def unpack(packed: bytes) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    content = np.frombuffer(packed, np.uint8)
    header = read_header(content)
    assert header is not None, "The journal has checked the row."
    return header.values, {name: header.array(content, name).copy() for name in header.arrays}


@cache
def _dtype_text(dtype: np.dtype[Any]) -> str:
    if dtype.hasobject:
        raise TypeError(f"Arrays of {dtype} cannot be stored without pickle.")
    if dtype.names:
        text = ",".join(f"{name}:{dtype[name].str}" for name in dtype.names)
        if parse_dtype(text) != dtype:
            raise TypeError(f"The fields of {dtype} must be packed scalars to be stored.")
        return text
    return dtype.str


@cache
def parse_dtype(text: str) -> np.dtype[Any]:
    return np.dtype([tuple(field.split(":")) for field in text.split(",")] if ":" in text else text)


def prefixed(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


class Group(Arrays):
    """The arrays that `prefixed` named, under their own names. None is read until asked for."""

    def __init__(self, prefix: str, arrays: Arrays) -> None:
        self._prefix, self._arrays = f"{prefix}/", arrays

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[self._prefix + name]

    def __iter__(self) -> Iterator[str]:
        prefix = self._prefix
        return (name.removeprefix(prefix) for name in self._arrays if name.startswith(prefix))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
