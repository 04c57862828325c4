"""One change to a model, complete enough to be replayed without the solver."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from graphtide._checks import Array
from graphtide.depthlgp.snapshot import RECORD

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


def _part(dtype: Any) -> Any:
    empty = np.zeros(0, dtype)
    return field(default_factory=lambda: empty, metadata={"dtype": empty.dtype})


@dataclass
class Change:
    """The parts, in the order in which they are applied. Nodes are given as rows."""

    id_text: Array = _part("u1")  # New ids, which take the next rows.
    id_offsets: Array = _part("<i8")
    edges: Array = _part(EDGE)
    cleared: Array = _part("<i8")  # Rows whose sums restart from zero.
    withdrawn: Array = _part(SHIFT)
    removed: Array = _part("<i8")
    placed: Array = _part("<i8")  # Rows that get the following, and sums of zero.
    vectors: Array = _part("<f4")
    latent: Array = _part("<f4")  # Empty if latent states are the standardised vectors.
    node_weights: Array = _part("<f4")
    joined: Array = _part(SHIFT)  # Applied in both directions.
    recorded: Array = _part("<i8")
    records: Array = _part(RECORD)

    def __bool__(self) -> bool:
        return bool(len(self.id_offsets) > 1 or len(self.edges) or len(self.recorded))

    def to_bytes(self) -> bytes:
        """Return the length of each part as a 64-bit integer, then their contents."""
        parts = [np.ascontiguousarray(getattr(self, name), dtype) for name, dtype in _PARTS]
        sizes = np.array([part.size for part in parts], "<i8")
        return b"".join([sizes.data, *(part.data for part in parts if part.size)])

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        sizes = np.frombuffer(content, "<i8", len(_PARTS)).tolist()
        parts, offset = [], 8 * len(_PARTS)
        for size, (_, dtype) in zip(sizes, _PARTS, strict=True):
            parts.append(np.frombuffer(content, dtype, size, offset).copy())
            offset += size * dtype.itemsize
        return cls(*parts)


_PARTS = [(part.name, part.metadata["dtype"]) for part in fields(Change)]
