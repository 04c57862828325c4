"""A few edges, read in plain Python: for so few, Arrow's calls would take nearly all the time.

This only recognises input that the general readers would take without an error or a warning. It
declines all else, and so raises nothing and decides nothing of its own.
"""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Weights
from graphtide._core.errors import wants_notes
from graphtide.data.inputs.frames import as_adjacency_table, is_instance
from graphtide.data.reading import Prefixes, Reading
from graphtide.io.cells.ids import DOUBTFUL, as_id
from graphtide.io.columns.edge_columns import EdgeColumns, choose_columns, with_remembered
from graphtide.io.columns.edge_doubts import kinds_of_node, warn_of_names
from graphtide.io.options import ROLES, Choice
from graphtide.io.records import Column, EdgeList
from graphtide.io.table import Table

_MOST_EDGES = 1024
_BLANKS = np.full(_MOST_EDGES, np.nan)
_NO_DATE, _NO_YEAR = 1e7, 1900  # Weights below these cannot be taken for such.
_ROWS = frozenset({tuple, list, np.ndarray})
_INTEGERS = {int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
_NUMBERS = {*_INTEGERS, float, np.float32, np.float64}
_PYTHON_NUMBERS = frozenset({int, float})
_SPELLED_BY_STR = {*_INTEGERS, str, np.str_}
_CLOCK = r"[T ][0-2]\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[+-][01]\d:[0-5]\d)?"
_ISO_DATES = re.compile(rf"(?:(?:19|20)\d\d-\d\d-\d\d(?:{_CLOCK})?,)+", re.ASCII)

Cells = Sequence[Any]
# The sources and then the targets, as UTF-8 with NUL between, and weights with NaN for a blank.
Few = tuple[bytes, Weights]


class _DeclinedError(ValueError):
    """The general readers must look at this input."""


def read_few(edges: Any, reading: Reading) -> Few | None:
    """Return edges without roles under their final ids, or None to decline.

    Times are checked and dropped. Ids may yet be empty or hold a NUL, and weights may be 0 or less.
    """
    if reading.directed or reading.relations:
        return None
    try:
        if type(edges) is list or type(edges) is tuple:
            return _from_rows(edges, reading) if 0 < len(edges) <= _MOST_EDGES else None
        if type(edges) is EdgeList:
            return _from_edge_list(edges, reading)
        return _from_frame(edges, reading)
    except (ValueError, TypeError, LookupError, OverflowError, AttributeError):
        return None


def _require(condition: object) -> None:
    if not condition:
        raise _DeclinedError


def _from_edge_list(edges: EdgeList, reading: Reading) -> Few:
    _require(0 < len(edges) <= _MOST_EDGES and edges.nodes is None)
    _require(edges.time is None or reading.time_kind in (None, edges.time_kind))
    text = _text(edges.source.to_pylist(), edges.target.to_pylist(), None)
    given = edges.weight
    return text.encode(), _blanks(len(edges)) if given is None else np.array(given, float)


def _from_rows(rows: Cells, reading: Reading) -> Few:
    kinds = {*map(type, rows)}
    if not kinds <= _ROWS:
        if kinds == {dict}:
            names = tuple(rows[0])
            _require(sum(map(len, rows)) == len(rows) * len(names))
            return _from_table(names, [[row[name] for row in rows] for name in names], reading)
        _require(all(issubclass(kind, tuple | list) for kind in kinds))
    columns: list[Cells] = [*zip_longest(*rows)]
    _require(len(columns) <= 4 and reading.columns.get("weight") is not False)
    if reading.from_tuples and reading.columns:
        return _from_table(None, columns, reading)
    text, weights, times = _text(columns[0], columns[1], reading.prefixes), None, None
    if len(columns) == 4:
        weights, times = columns[2:]
    elif len(columns) == 3:
        third = columns[2]
        if type(third[0]) in _NUMBERS or third[0] is None:
            weights = third
        elif type(third[0]) is dict:  # As NetworkX lists edges with their data.
            _require({*map(type, third)} == {dict} and np.ndarray not in kinds)
            keys = {name for data in third for name in data}
            _require(keys <= {"weight", "time"})
            weights = [data["weight"] for data in third] if "weight" in keys else None
            times = [data["time"] for data in third] if "time" in keys else None
            _require(weights is None or None not in weights)
        else:
            times = third
    if times:
        _check_times(times, reading)
    return text.encode(), _weights(weights, _NO_DATE) if weights else _blanks(len(rows))


def _from_frame(frame: Any, reading: Reading) -> Few:
    if is_instance(frame, "pandas", "DataFrame"):
        height, width = frame.shape
        _require(0 < height <= _MOST_EDGES and width <= 16 and frame.index.names == [None])
        _require(height != width or as_adjacency_table(frame) is None)
        names = tuple(frame.columns)
        # Each public way to the cells takes several times as long as placing the newcomer.
        columns = [*map(_cells, frame._iter_column_arrays())]  # noqa: SLF001
        return _from_table(None if names == tuple(range(width)) else names, columns, reading)
    _require(isinstance(frame, pa.Table) or is_instance(frame, "polars", "DataFrame"))
    _require(0 < len(frame) <= _MOST_EDGES and frame.shape[1] <= 16)
    named = frame.to_pydict() if isinstance(frame, pa.Table) else frame.to_dict(as_series=False)
    _require(len(named) == frame.shape[1])
    return _from_table(tuple(named), [*named.values()], reading)


def _cells(column: Any) -> Cells:
    if column.dtype.kind != "M":
        return np.asarray(column, object).tolist()  # type: ignore[no-any-return]
    return [None if column.isna().any() else date.min] * len(column)  # Only their kind matters.


def _from_table(names: tuple[Any, ...] | None, columns: list[Cells], reading: Reading) -> Few:
    """Read columns as `edges_from_table` does."""
    layout = _layout(names, len(columns), tuple(reading.columns.items()))
    if layout is None or (layout.ignores and wants_notes()):
        raise _DeclinedError
    source, target, weight, time, _ = layout.columns
    sources, targets = columns[source], columns[target]
    _require({*map(type, sources), *map(type, targets)} <= _SPELLED_BY_STR)
    if layout.two_kinds and reading.prefixes is None:
        _require({*map(str, sources)}.isdisjoint(map(str, targets)))
    text = _text(sources, targets, reading.prefixes)
    _require(text.isascii() or not re.search(DOUBTFUL, text.replace("\0", "\n"), re.MULTILINE))
    if time is not None:
        _check_times(columns[time], reading)
    if weight is None:
        return text.encode(), _blanks(len(sources))
    _require(None not in columns[weight])
    return text.encode(), _weights(columns[weight], _NO_DATE if names else _NO_YEAR)


class _Layout(NamedTuple):
    columns: EdgeColumns
    ignores: bool = False  # Whether some columns go unused.
    two_kinds: bool = False  # Whether the ends are named like two kinds of node.


@lru_cache(maxsize=256)
def _layout(
    labels: tuple[Any, ...] | None, width: int, fitted: tuple[tuple[str, Choice], ...]
) -> _Layout | None:
    """Return what the general reader makes of a header, if that takes no look at the cells."""

    def look(index: int) -> Column:
        # A column of this name is only checked for times of day, which `_check_times` declines.
        _require(table.named(["time"]) == [index] and options.time is None)
        return pa.array([0])

    names = None if labels is None else list(labels)
    if width < 2 or not all(type(name) is str for name in names or ()):
        return None
    table, reading = Table("edges", names, width, 1, look), Reading(dict(fitted))
    try:
        options = with_remembered(table, reading.batch_options({}))
        if not names and width <= 4 and all(getattr(options, role) is None for role in ROLES):
            return _Layout(
                EdgeColumns(0, 1, 2 if width > 2 else None, 3 if width > 3 else None, None)
            )
        columns = choose_columns(table, options)
        warn_of_names(table, options, columns.source, columns.target, None)
    except ValueError:
        return None
    if names and not reading.is_usual_target(names[columns.target]):
        return None  # It may be one of the model's features.
    two_kinds = bool(names and kinds_of_node(names[columns.source], names[columns.target]))
    ignores = sum(index is not None for index in columns) < width
    return _Layout(columns, ignores, two_kinds) if columns.relation is None else None


def _text(sources: Cells, targets: Cells, prefixes: Prefixes | None) -> str:
    ends = _joined(sources), _joined(targets)
    if not prefixes or not any(prefixes):
        return "\0".join(ends)
    given = "\0%s\0%s\0" % ends  # noqa: UP031
    _require("\0\0" not in given and not any(p and f"\0{p}" in given for p in prefixes))
    return "\0".join(p + end.replace("\0", f"\0{p}") for p, end in zip(prefixes, ends, strict=True))


def _joined(ids: Cells) -> str:
    if type(ids[0]) is str:
        try:
            return "\0".join(ids)
        except TypeError:
            pass
    kinds = {*map(type, ids)}
    if kinds <= _INTEGERS:
        return ("\0%d" * len(ids))[1:] % tuple(ids)
    return "\0".join(map(str if kinds <= _SPELLED_BY_STR else as_id, ids))


def _blanks(count: int) -> Weights:
    return _BLANKS[:count].copy()


def _are_numbers(kinds: set[type]) -> bool:
    """Other mixtures are read by way of their text, which rounds a float32 differently."""
    return kinds <= _PYTHON_NUMBERS or (len(kinds) == 1 and kinds <= _NUMBERS)


def _weights(cells: Cells, limit: float) -> Weights:
    given = cells
    if not {*map(type, cells)} <= _PYTHON_NUMBERS:
        given = [cell for cell in cells if cell is not None] or [0]
        _require(_are_numbers({*map(type, given)}))
    # Only the sum is sure to show a NaN.
    if math.fsum(given) < math.inf and max(given) < limit:
        return np.array(cells, float)
    raise _DeclinedError


def _check_times(cells: Cells, reading: Reading) -> None:
    kinds = {*map(type, cells)}
    if _are_numbers(kinds):
        _require(math.isfinite(math.fsum(cells)) and reading.time_kind != "dates")
        return
    (kind,) = kinds
    _require(reading.time_kind != "numbers")
    if kind in (str, np.datetime64):
        cells = cells if kind is str else [*map(str, cells)]
        _require(_ISO_DATES.fullmatch(",".join(cells) + ","))
        _require(all(map(datetime.fromisoformat, cells)))
    else:
        _require(kind in (datetime, date) or is_instance(cells[0], "pandas", "Timestamp"))
