"""One change to a model, complete enough to be replayed without the solver."""

from typing import Any, NamedTuple, Self

import numpy as np

from graphtide._core.checks import Array
from graphtide.depthlgp.state.snapshot import RECORD

EDGE = np.dtype([("first", "<i4"), ("second", "<i4"), ("weight", "<f8"), ("time", "<f8")])

# Adds `source` to the sums of `target` with `weight`, in the model's unit, and `count` to its
# degree. Negative values take it out.
SHIFT = np.dtype([("target", "<i4"), ("source", "<i4"), ("weight", "<f8"), ("count", "<f4")])


def rows_of(dtype: np.dtype[Any], *columns: Any) -> Array:
    """Return a structured array from its columns, of which the first is no scalar."""
    array = np.empty(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        array[name] = column
    return array


_ROWS, _FLOATS = np.zeros(0, "<i8"), np.zeros(0, "<f4")


class Change(NamedTuple):
    """The parts, in the order in which they are applied. Nodes are given as rows."""

    id_text: Array = np.zeros(0, "u1")  # New ids, which take the next rows.
    id_offsets: Array = _ROWS
    edges: Array = np.zeros(0, EDGE)
    cleared: Array = _ROWS  # Rows whose sums restart from zero.
    withdrawn: Array = np.zeros(0, SHIFT)
    removed: Array = _ROWS
    placed: Array = _ROWS  # Rows that get the next three parts, and sums of zero.
    vectors: Array = _FLOATS
    latent: Array = _FLOATS  # Empty if latent states are the standardised vectors.
    node_weights: Array = _FLOATS
    joined: Array = np.zeros(0, SHIFT)  # Applied in both directions.
    recorded: Array = _ROWS  # Rows that get `records`. Of a repeated row, the last counts.
    records: Array = np.zeros(0, RECORD)

    def __bool__(self) -> bool:
        return bool(len(self.id_offsets) > 1 or len(self.edges) or len(self.recorded))

    def to_bytes(self) -> bytes:
        """Return the length of each part as a 64-bit integer, then their contents."""
        parts = list(map(np.ascontiguousarray, self, _DTYPES))
        sizes = np.array([part.size for part in parts], "<i8")
        return b"".join([sizes.data, *(part.data for part in parts if part.size)])

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        sizes = np.frombuffer(content, "<i8", len(_DTYPES)).tolist()
        parts, offset = [], 8 * len(_DTYPES)
        for size, dtype in zip(sizes, _DTYPES, strict=True):
            parts.append(np.frombuffer(content, dtype, size, offset).copy())
            offset += size * dtype.itemsize
        return cls(*parts)


_DTYPES = [empty.dtype for empty in Change()]
