"""Data frames of pandas, Polars and Arrow as tables. None of them is imported to find out."""

import re
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.errors import InputError
from graphtide.io.cells.ids import column_from_values
from graphtide.io.cells.nested import unwrapped
from graphtide.io.columns.features import features_from_table
from graphtide.io.options import DEFAULTS
from graphtide.io.records import Column
from graphtide.io.table import Table
from graphtide.io.tables.arrow import from_arrow


def is_instance(value: object, module: str, name: str) -> bool:
    """Return whether ``value`` is a ``module.name``, which needs the module to be loaded."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def as_table(frame: Any, origin: str, *, with_index: bool = False) -> Table | None:
    """Return a data frame as a table, or None if it is something else.

    A pandas index counts as columns if it has names, or under ``with_index`` if it is not the
    default one.
    """
    if is_instance(frame, "pandas", "DataFrame"):
        return _from_pandas(frame, origin, with_index)
    if is_instance(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    if is_instance(frame, "polars", "DataFrame"):
        series = frame.get_columns()
        return Table(
            origin, frame.columns, frame.width, frame.height, cache(lambda i: _arrow(series[i]))
        )
    if isinstance(frame, np.ndarray) and frame.dtype.names and frame.ndim == 1:
        return from_columns({name: frame[name] for name in frame.dtype.names}, origin)
    if hasattr(frame, "__arrow_c_stream__"):
        try:
            table = frame if isinstance(frame, pa.Table) else pa.table(frame)
        except (pa.ArrowException, TypeError):  # A single column offers a stream too.
            return None
        return from_arrow([table], origin)
    return None


def from_columns(columns: Mapping[str, Any], origin: str) -> Table:
    """Return named sequences of one length as a table."""
    values = list(columns.values())
    lengths = {len(column) for column in values}
    if len(lengths) > 1:
        raise InputError(f"{origin}: the columns have {sorted(lengths)} rows; make them equal.")
    height = max(lengths, default=0)
    return Table(origin, list(columns), len(values), height, cache(lambda i: _arrow(values[i])))


def _from_pandas(frame: Any, origin: str, with_index: bool) -> Table:
    labels, index = frame.columns.tolist(), frame.index
    levels = [level for level, name in enumerate(index.names) if name is not None]
    if with_index and not levels:
        index = index.map(str) if index.nlevels > 1 else index  # As NetworkX's tuples are spelled.
        default = is_instance(index, "pandas", "RangeIndex") and (index.start, index.step) == (0, 1)
        levels = [] if default else [0]
    levels = [level for level in levels if index.names[level] not in labels]
    names = [str(index.names[level] or "") for level in levels] + list(map(str, labels))
    key = 0 if len(levels) == 1 and names[0] else None
    if levels and not names[0]:
        names[0] = "index" if "index" not in names else ""
    unnamed = labels == list(range(len(labels))) and not with_index
    if unnamed:
        levels = []

    @cache
    def column(i: int) -> Column:
        if i < len(levels):
            return _arrow(index.get_level_values(levels[i]))
        return _arrow(frame.iloc[:, i - len(levels)])

    return Table(
        origin, None if unnamed else names, len(levels) + len(labels), len(frame), column, key=key
    )


def _arrow(values: Any) -> Column:
    if is_instance(values, "polars", "Series"):
        if re.search("^Object$|Int128", str(values.dtype)):  # Arrow has no such types.
            return column_from_values(values.to_list())
        values = values.to_arrow()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return unwrapped(values, "A column")
    if hasattr(values, "dtype"):
        try:
            column = pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError, ValueError, OverflowError):
            pass
        else:
            # Among other Python objects, Arrow would round large integers or make dates of them.
            mixes = pa.types.is_floating(column.type) or pa.types.is_temporal(column.type)
            if values.dtype != object or not mixes:
                return unwrapped(column, "A column")
    return column_from_values(list(values))


def as_feature_columns(frame: Any) -> tuple[pa.Array, pa.Table] | None:
    """Return a data frame's ids and its other columns, or None if it is something else."""
    table = as_table(frame, "features", with_index=True)
    return None if table is None else features_from_table(table, DEFAULTS)


def as_adjacency_table(frame: Any) -> Table | None:
    """Return a pandas frame whose rows and columns are the same nodes, with their ids first."""
    if not is_instance(frame, "pandas", "DataFrame") or len(frame) < 2:
        return None
    if not frame.index.equals(frame.columns) or any(
        kind.kind not in "biuf" for kind in frame.dtypes
    ):
        return None
    # A few edges with numbered rows and columns look the same, but have no zeros down the diagonal.
    numbered = frame.columns.tolist() == list(range(len(frame)))
    if numbered and len(frame) < 5:
        diagonal = frame.to_numpy(float, na_value=np.nan).diagonal()
        if len(frame) < 3 or diagonal.any():
            return None
    columns = {str(i): frame.iloc[:, i] for i in range(len(frame))}
    return from_columns({"id": frame.index, **columns}, "edges")
