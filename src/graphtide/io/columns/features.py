"""Features of nodes from a table: a column of ids, and the others typed, with null for a blank."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.errors import InputError, counted, shown
from graphtide.io.cells.ids import TEXT, check_distinct, first, is_text, table_ids
from graphtide.io.cells.numbers import NUMERIC, blanks_to_null, table_numbers
from graphtide.io.cells.times import holds_dates, table_times
from graphtide.io.columns.dimensions import is_list, split_lists
from graphtide.io.columns.edge_doubts import check_serial_dates
from graphtide.io.columns.id_column import is_wordy
from graphtide.io.columns.node_names import ID_NAMES, INDEX_NAMES, named_id_column
from graphtide.io.columns.vectors import refuse_total, row_numbers
from graphtide.io.options import ReadOptions
from graphtide.io.records import Column, as_text
from graphtide.io.table import Table, words


def features_from_table(
    table: Table, options: ReadOptions, text: Collection[str] = (), *, typed: bool = True
) -> tuple[pa.Array, pa.Table]:
    """Return the ids, and the other columns. Dates become seconds since 1970.

    Unless the table is ``typed``, a column whose cells are all numbers, dates, vectors or truth
    values becomes that, but for those named in ``text``.
    """
    if not table.height and table.width < 2:
        return row_numbers(0), pa.table({})
    key = table.choose("ids", options.id_column) if options.id_column is not None else _key(table)
    ids = row_numbers(table.height) if key is None else as_text(table_ids(table, key))
    check_distinct(ids, table.at, "features")
    taken = [i for i in range(table.width) if i != key and i not in table.named(INDEX_NAMES)]
    names = [table.names[i] if table.names else f"column {i + 1}" for i in taken]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{table.origin}: two columns are called {shown(twice)}; rename one.")
    columns = {
        name: _column(table, i, options, parse=not typed and name not in text)
        for name, i in zip(names, taken, strict=True)
    }
    if numbers := [c.fill_null(0) for c in columns.values() if c.type == pa.float64()]:
        refuse_total(table, ids, np.asarray(numbers[0]))
    found = "rows numbered from 0" if key is None else f"ids in {table.title(key)}"
    table.report([found, f"{counted(len(taken), 'feature')} in {table.titles(taken)}"], [])
    return ids, pa.table(columns)


def _key(table: Table) -> int:
    """Return the column of ids. A name like ``team_id`` is not enough: its cells must differ."""
    named, index = named_id_column(table), table.named(INDEX_NAMES)
    if named is not None and named in (table.key, *table.named(ID_NAMES[:3])):
        return named
    leading = [i for i in range(table.width) if i not in index][:1]
    keyed = [i for i, name in enumerate(table.names or ()) if words(name)[-1:] == ["id"]]
    # An index that only counts the rows is the last resort.
    own = [i for i in index if _cells(table, i) != row_numbers(table.height)]
    wordy = [i for i in own if is_wordy(table.column(i))]
    if not wordy and leading and leading[0] in keyed:
        return leading[0]
    for i in (*wordy, *keyed, *own, *leading, *table.named(ID_NAMES), *index):
        if (cells := _cells(table, i)) is not None and len(cells.unique()) == table.height:
            return i
    raise InputError(
        f"{table.origin}: cannot tell which of the columns ({table.titles()}) holds the ids; "
        "call it 'id', and give each node one row."
    )


def _cells(table: Table, index: int) -> pa.Array | None:
    """Return a column as text if it could hold ids: it has no blank, no fraction and no list."""
    column = table.column(index)
    if is_text(column.type) or pa.types.is_integer(column.type) or is_wordy(column):
        cells = as_text(column).fill_null("")
        return None if _share(cells, r"^(-?\d*[.,]\d+|\[.*)?$") else cells
    return None


def _column(table: Table, index: int, options: ReadOptions, *, parse: bool) -> Column:
    column = table.column(index)
    if not is_text(column.type):
        return _seconds(table, index, options) if holds_dates(column) else column
    column = pc.replace_substring(column.cast(TEXT), "\u00a0", " ")
    cells = blanks_to_null(column)
    if parse and cells.null_count < len(cells):
        if is_list(column):
            with suppress(pa.ArrowInvalid):
                return split_lists(cells).cast(pa.large_list(pa.float64()))
        if _share(cells, "(?i)^(true|false)$") == 1:
            return cells.cast(pa.bool_())
        if holds_dates(column) and _share(cells, r"^.{6,40}$") == 1:
            return _seconds(table, index, options)
        numbers = 0 if _share(cells, r"^0\d") else _share(cells, NUMERIC)  # 007 is a code.
        if numbers == 1:
            values = table_numbers(table, index, "value")[0]
            if "date" in words(table.title(index)):
                check_serial_dates(table, index, values, "rename it")
            return pa.array(values, from_pandas=True)
        if numbers > 0.6:
            row = first(pc.invert(pc.match_substring_regex(cells, NUMERIC)).fill_null(False))
            table.warn(
                f"{shown(cells[row].as_py())} is not a number, so all of {table.title(index)} was "
                "read as text; if it is a mistake, correct it or leave the cell empty.",
                row,
            )
    return blanks_to_null(column, [""])


def _share(cells: Column, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0)


def _seconds(table: Table, index: int, options: ReadOptions) -> Column:
    return pa.array(table_times(table, index, options.date_order), from_pandas=True)
