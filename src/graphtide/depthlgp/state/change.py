"""One change to a model, complete enough to be replayed without the solver."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Bytes, Records, Rows, Starts, Vectors, Weights
from graphtide.depthlgp.state.receipts import Receipt
from graphtide.depthlgp.state.snapshot import RECORD, Part

# An edge as the entry of `first`, with the columns of `Entries`. A weight of zero removes it.
EDGE = np.dtype(
    [
        ("first", "<i4"),
        ("second", "<i4"),
        ("weight", "<f8"),
        ("first_time", "<f8"),
        ("last_time", "<f8"),
        ("role", "<i4"),
    ]
)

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
    node_arrays: Mapping[str, tuple[Rows, NDArray[Any]]] = {}  # Rows, and their new values.
    parts: Mapping[str, Part | None] = {}  # None deletes one.
    settings: Mapping[str, Any] = {}  # New values for fields of `Settings`.
    receipt: Receipt | None = None
    stamp: int | None = None  # The store that commits the change sets it.

    @property
    def edits(self) -> bool:
        """Whether it holds data that a user sent, and not only what can be computed again."""
        given = len(self.id_offsets) > 1 or len(self.edges) or self.node_arrays
        return bool(given or (len(self.recorded) and not self.parts))

    def __bool__(self) -> bool:
        return bool(self.edits or self.parts or self.settings or self.receipt)
