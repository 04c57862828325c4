"""The rules for ids: text stays as spelled, whole numbers become digits, and none is missing."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Mask
from graphtide._core.errors import InputError, shown
from graphtide.io.records import Column, as_text
from graphtide.io.table import Locate, Table

TEXT = pa.large_string()
# What no cell of a workbook can hold.
UNSTORABLE = r"[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]|_x[0-9A-Fa-f]{4}_|x005F_"
_MISSING = "is missing; fill it in or remove the row"
_CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)


def is_text(kind: pa.DataType) -> bool:
    return kind in (TEXT, pa.string(), pa.string_view())


def first(mask: Column | Mask) -> int:
    """Return the first row at which a mask without nulls is true."""
    return int(np.argmax(np.asarray(mask)))


def as_id(value: object) -> str:
    """Return the id that a Python value stands for.

    >>> as_id("007"), as_id(7), as_id(7.0)
    ('007', '7', '7')
    """
    if type(value) is str and value:
        return value
    try:
        return _spell(value)
    except ValueError as error:
        raise InputError(f"The id {error}.") from None


def _spell(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if isinstance(value, str):
        if not value:
            raise ValueError(_MISSING)
        try:
            return value.encode().decode()
        except UnicodeError:
            raise ValueError(f"{shown(value)} is not valid Unicode; decode it first") from None
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        raise ValueError(_MISSING)
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            raise ValueError(_MISSING)
        if abs(float(value)) >= 2.0 ** (np.finfo(type(value)).nmant + 1):
            raise ValueError(
                f"{value} is a float too large to hold all its digits; keep ids as text or integers"
            )
        return str(int(value)) if value == int(value) else str(value)
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(_MISSING)
        return str(int(value)) if value == int(value) else str(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(int(value))
    if isinstance(value, list | dict | set | np.ndarray):
        raise ValueError(f"is a {type(value).__name__}, {shown(value)}; give text or an integer")
    return str(value)


def ids_from_values(values: Sequence[Any] | np.ndarray, at: Locate, role: str = "id") -> pa.Array:
    """Return Python or NumPy values as Arrow text. ``at(row)`` starts a message about a row."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and values.itemsize <= 8:
        native = np.array(values, values.dtype.newbyteorder("="))
        return as_text(ids_from_column(pa.array(native), at, role))
    if isinstance(values, np.ndarray):
        values = values.tolist()
    try:
        text = pa.array(values, TEXT)
        if not text.null_count and all(values):
            return as_text(text)
    except _CONVERSION_ERRORS:
        pass
    spelled = []
    for row, value in enumerate(values):
        try:
            spelled.append(_spell(value))
        except ValueError as error:
            raise InputError(f"{at(row)}: the {role} {error}.") from None
    return pa.array(spelled, TEXT)


def ids_from_column(column: Column, at: Locate, role: str = "id") -> Column:
    """Return a column as Arrow text or integers, copying nothing if it is either."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(column.type.index_type, _flat(column.type.value_type)))
        column = column.cast(column.type.value_type)
    if column.null_count:
        raise InputError(f"{at(first(column.is_null()))}: the {role} {_MISSING}.")
    if column.type == pa.string_view():
        column = column.cast(TEXT)
    if is_text(column.type):
        if len(column) and pc.min(lengths := pc.binary_length(column)).as_py() == 0:
            raise InputError(f"{at(first(pc.equal(lengths, 0)))}: the {role} {_MISSING}.")
        return column
    if pa.types.is_integer(column.type):
        return column
    if pa.types.is_floating(column.type):
        numbers = np.asarray(column)
        exact = np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        if exact.all() and (numbers == np.floor(numbers)).all():
            return pa.array(numbers.astype(np.int64))
        return ids_from_values(list(numbers), at, role)
    return ids_from_values(column.to_pylist(), at, role)


def _flat(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot take rows from string views, which is how Polars hands over categories."""
    return TEXT if kind == pa.string_view() else kind


def table_ids(table: Table, index: int, role: str = "id") -> Column:
    """Return a table's column as ids."""
    column = table.column(index)
    if index in table.doubts:
        raise InputError(table.doubts[index])
    return ids_from_column(column, table.at, role)


def refuse_ids(ids: Column, pattern: str, name: str, holder: str, flaw: str) -> None:
    """Raise if an id matches ``pattern``, and so cannot be written to the file ``name``."""
    bad = ids.filter(pc.match_substring_regex(ids, pattern))
    if len(bad):
        others = f" ({len(bad):,} ids do)" if len(bad) > 1 else ""
        raise InputError(
            f"{name}: {holder} cannot hold the id {shown(bad[0].as_py())}, which has {flaw}"
            f"{others}; write .parquet, which holds any id. Nothing was written."
        )


def column_from_values(values: Sequence[Any] | np.ndarray) -> Column:
    """Return Python values as a column: typed if they share a type, else text by the id rules."""
    kinds = set(map(type, values)) - {type(None)}
    lists = kinds <= {list, tuple, np.ndarray}
    if len(kinds) <= 1 or lists or kinds == {int, float}:
        try:
            return pa.array(values)
        except _CONVERSION_ERRORS:
            pass
    if lists:
        rows = [None if row is None else [_cell(value) for value in row] for row in values]
        return pa.array(rows, pa.list_(TEXT))
    return pa.array([_cell(value) for value in values], TEXT)


def _cell(value: object) -> str | None:
    try:
        return _spell(value)
    except ValueError:
        large = isinstance(value, float | np.floating) and not np.isnan(value)
        return str(value) if large else None
