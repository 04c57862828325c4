"""What readers return and writers take: plain arrays, already validated."""

from dataclasses import dataclass, field
from typing import TypeAlias

import pyarrow as pa

from graphtide._core.arrays import Labels, Mask, Times, Values, Vectors, Weights

Column: TypeAlias = pa.Array | pa.ChunkedArray


def as_text(column: Column) -> pa.Array:
    """Return one contiguous ``large_string`` array, without a copy if it is one already."""
    if isinstance(column, pa.ChunkedArray) and column.num_chunks == 1:
        column = column.chunk(0)
    if not isinstance(column, pa.LargeStringArray):
        column = column.cast(pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


@dataclass(frozen=True)
class EdgeList:
    """Edges as they were given: zero weights, self loops and repeats included.

    ``source`` and ``target`` are Arrow strings or integers without nulls; `ends` gives them as
    text. ``weight`` is finite and non-negative, and ``time`` is finite; either is NaN on a row
    that gave none. ``nodes`` holds ids that were declared apart from the edges, and may repeat
    those. ``directed`` says that the input calls itself so, and ``mirrored`` that the format lists
    each edge in both directions as a matter of course. ``target_nodes`` are declared ids of the
    second kind, until they have their prefix.
    """

    source: Column
    target: Column
    weight: Weights | None = None
    time: Times | None = None
    nodes: pa.Array | None = None
    directed: bool = False
    mirrored: bool = False
    target_nodes: pa.Array | None = None
    relation: Column | None = None  # As the ends are.
    last_time: Times | None = None  # For merged edges, whose `time` is when they were first seen.
    time_kind: str | None = None  # "dates", which are seconds since 1970, or "numbers".
    chosen: dict[str, str | int] = field(default_factory=dict)  # The name of each column used.
    matrix_rows: int = 0  # How many of `nodes` are the numbered rows of a matrix.

    def __len__(self) -> int:
        return len(self.source)

    def ends(self) -> tuple[pa.Array, pa.Array]:
        """Return the sources and the targets as ``large_string`` arrays."""
        return as_text(self.source), as_text(self.target)

    def columns(self) -> dict[str, Column]:
        """Return the edges as named columns, with null for a weight that was not given."""
        columns = dict(zip(("source", "target"), self.ends(), strict=True))
        if self.relation is not None:
            columns["relation"] = as_text(self.relation)
        for name, values in (("weight", self.weight), ("time", self.time)):
            if values is not None:
                columns[name] = pa.array(values, from_pandas=True)
        return columns


@dataclass(frozen=True)
class VectorList:
    """Ids as ``large_string``, their float32 vectors as rows, and what is known about each."""

    ids: pa.Array
    vectors: Vectors
    confidence: Values | None = None
    inferred: Mask | None = None
    clusters: Labels | None = None

    def extras(self) -> dict[str, Values | Mask | Labels]:
        """Return the columns that are present besides ids and vectors, by their names in files."""
        named = {"confidence": self.confidence, "inferred": self.inferred, "cluster": self.clusters}
        return {name: values for name, values in named.items() if values is not None}

    def columns(self) -> dict[str, Column]:
        """Return the id, one column per dimension, and the extras."""
        dimensions = {f"x{i}": values for i, values in enumerate(self.vectors.T.copy())}
        rest = {name: pa.array(values) for name, values in (dimensions | self.extras()).items()}
        return {"id": self.ids, **rest}
