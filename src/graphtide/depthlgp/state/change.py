"""One change to a model, complete enough to be replayed without the solver."""

from typing import Any, NamedTuple, Self

import numpy as np

from graphtide._core.arrays import Bytes, Records, Rows, Starts, Vectors, Weights
from graphtide.depthlgp.state.snapshot import RECORD

EDGE = np.dtype([("first", "<i4"), ("second", "<i4"), ("weight", "<f8"), ("time", "<f8")])

# Adds `source` to the sums of `target` with `weight`, in the model's unit, and `count` to its
# degree. Negative values take it out.
SHIFT = np.dtype([("target", "<i4"), ("source", "<i4"), ("weight", "<f8"), ("count", "<f4")])


def rows_of(dtype: np.dtype[Any], *columns: Any) -> Records:
    """Return a structured array from its columns, of which the first is no scalar."""
    array = np.empty(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        array[name] = column
    return array


_ROWS, _FLOATS = np.zeros(0, "<i8"), np.zeros(0, "<f4")


class Change(NamedTuple):
    """The parts, in the order in which they are applied. Nodes are given as rows."""

    id_text: Bytes = np.zeros(0, "u1")  # New ids, which take the next rows.
    id_offsets: Starts = _ROWS
    edges: Records = np.zeros(0, EDGE)
    cleared: Rows = _ROWS  # Rows whose sums restart from zero.
    withdrawn: Records = np.zeros(0, SHIFT)
    removed: Rows = _ROWS
    placed: Rows = _ROWS  # Rows that get the next three parts, and sums of zero.
    vectors: Vectors = _FLOATS
    latent: Vectors = _FLOATS  # Empty if latent states are the standardised vectors.
    node_weights: Weights = _FLOATS
    joined: Records = np.zeros(0, SHIFT)  # Applied in both directions.
    recorded: Rows = _ROWS  # Rows that get `records`. Of a repeated row, the last counts.
    records: Records = np.zeros(0, RECORD)

    def __bool__(self) -> bool:
        return bool(len(self.id_offsets) > 1 or len(self.edges) or len(self.recorded))

    def to_bytes(self) -> bytes:
        """Return the length of each part as a 64-bit integer, then their contents."""
        parts = [
            np.ascontiguousarray(getattr(self, name), dtype) for name, dtype in _STORED.items()
        ]
        sizes = np.array([part.size for part in parts], "<i8")
        return b"".join([sizes.data, *(part.data for part in parts if part.size)])

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        sizes = np.frombuffer(content, "<i8", len(_STORED)).tolist()
        parts, offset = {}, 8 * len(_STORED)
        for size, (name, dtype) in zip(sizes, _STORED.items(), strict=True):
            parts[name] = np.frombuffer(content, dtype, size, offset).copy()
            offset += parts[name].nbytes
        return cls(**parts)


# The parts as the journal holds them, in this order.
_STORED: dict[str, Any] = {
    "id_text": "u1",
    "id_offsets": "<i8",
    "edges": EDGE,
    "cleared": "<i8",
    "withdrawn": SHIFT,
    "removed": "<i8",
    "placed": "<i8",
    "vectors": "<f4",
    "latent": "<f4",
    "node_weights": "<f4",
    "joined": SHIFT,
    "recorded": "<i8",
    "records": RECORD,
}
