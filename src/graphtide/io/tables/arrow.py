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
    ranges = {i: found for i, part in enumerate(parts) if (found := _range(indexes[i], part))}
    lost = None
    if any(name != _UNNAMED or values != range(len(values)) for name, values in ranges.values()):
        for i, (name, values) in ranges.items():
            if len(values) != len(parts[i]):
                lost, values = name, range(len(parts[i]))
            parts[i] = parts[i].append_column(name, pa.array(values, pa.int64()))
    whole = pa.concat_tables(parts, promote_options="permissive") if parts[1:] else parts[0]
    names, column = whole.column_names, cache(lambda i: unwrapped(whole.column(i), origin))
    table = Table(origin, names, len(names), len(whole), column)
    if lost:
        table.doubts[names.index(lost)] = (
            f"{origin}: pandas noted the ids only as a range, and the rows were cut or partitioned "
            "since, so which has which is lost; save the frame with index=True."
        )
    levels = [level if isinstance(level, str) else level.get("name") for level in indexes[0]]
    if len(levels) == 1 and levels[0] in names and levels[0] != _UNNAMED:
        table.key = names.index(levels[0])
    return table


def _range(index: list[Any], part: pa.Table) -> tuple[str, range] | None:
    """Return the name and the values of a RangeIndex that is not a column too."""
    if len(index) != 1 or isinstance(index[0], str):
        return None
    values = range(*(index[0][bound] for bound in ("start", "stop", "step")))
    name = str(index[0]["name"] or _UNNAMED)
    return (name, values) if name not in part.column_names else None
