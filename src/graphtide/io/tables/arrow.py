"""Arrow's tables, in memory or from Parquet, with the index that pandas keeps in their metadata."""

from functools import cache
from typing import Any

import pyarrow as pa

from graphtide.io.cells.nested import unwrapped
from graphtide.io.table import Table

_UNNAMED = "__index_level_0__"


def from_arrow(parts: list[pa.Table], origin: str) -> Table:
    """Return the rows of all the parts. An index that only counts each part's rows is left out."""
    indexes = [(part.schema.pandas_metadata or {}).get("index_columns", []) for part in parts]
    ranges = [_range(index, len(part)) for index, part in zip(indexes, parts, strict=True)]
    if any(
        found and (found[0] != _UNNAMED or found[1] != range(len(found[1]))) for found in ranges
    ):
        parts = [
            part.append_column(found[0], pa.array(found[1], pa.int64()))
            if found and found[0] not in part.column_names
            else part
            for found, part in zip(ranges, parts, strict=True)
        ]
    whole = pa.concat_tables(parts, promote_options="permissive") if parts[1:] else parts[0]
    names, column = whole.column_names, cache(lambda i: unwrapped(whole.column(i), origin))
    table = Table(origin, names, len(names), len(whole), column)
    levels = [level if isinstance(level, str) else level.get("name") for level in indexes[0]]
    if len(levels) == 1 and levels[0] in names and levels[0] != _UNNAMED:
        table.key = names.index(levels[0])
    return table


def _range(index: list[Any], height: int) -> tuple[str, range] | None:
    """Return the name and the values of a RangeIndex, unless rows were cut since it was noted."""
    if len(index) != 1 or isinstance(index[0], str):
        return None
    values = range(*(index[0][bound] for bound in ("start", "stop", "step")))
    return (str(index[0]["name"] or _UNNAMED), values) if len(values) == height else None
