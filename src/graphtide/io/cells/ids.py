"""The rules for ids: text stays as spelled, whole numbers become digits, and none is missing."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Mask, Rows
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io import limits
from graphtide.io.options import option
from graphtide.io.records import Column, as_text
from graphtide.io.source import is_ascii
from graphtide.io.table import Locate, Table
from graphtide.io.text import WINDOWS

TEXT = pa.large_string()
_UNSEEN = "[\u00a0\u2007\u202f\u200b\u2060\ufeff]"
# UTF-8 as Windows-1252 spells it. The signs in `_SIGN` do not follow an accent in real words.
_SIGN, _BYTE = "[¡-\u00ad¯-º¼-¿€†-•‰\u02dc\u02c6ƒ„]", "[\u00a0-¿\u0152-\u02dc\u2013-™]"
_GARBLED = f"[a-z](Ã$|[Â-Å]{_BYTE})|[Â-ÅÎ-Ñ\u00d7-Ù]{_SIGN}|[à-ð]({_SIGN}{_BYTE}|{_BYTE}{_SIGN})"
DOUBTFUL = f"{_GARBLED}|{_UNSEEN}"
_MISSING = "is missing; fill it in or remove the row"
_CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)


def is_text(kind: pa.DataType) -> bool:
    return kind in (TEXT, pa.string())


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
    if isinstance(value, float | np.floating | Decimal):
        if not math.isfinite(value):
            raise ValueError(_MISSING)
        if not isinstance(value, Decimal) and abs(float(value)) >= _exact_below(type(value)):
            raise ValueError(
                f"{value} is a float too large to hold all its digits; keep ids as text or integers"
            )
        return str(int(value)) if value == int(value) else str(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(int(value))
    if isinstance(value, list | dict | set | np.ndarray):
        raise ValueError(f"is a {type(value).__name__}, {shown(value)}; give text or an integer")
    return str(value)


def _exact_below(kind: Any) -> float:
    return float(2 ** (np.finfo(kind).nmant + 1))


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
    if column.null_count:
        raise _missing(column.is_null(), at, role)
    if is_text(column.type):
        if len(column) and pc.min(lengths := pc.binary_length(column)).as_py() == 0:
            raise _missing(pc.equal(lengths, 0), at, role)
        return column
    if pa.types.is_integer(column.type):
        return column
    if pa.types.is_floating(column.type):
        numbers = np.asarray(column)
        exact = np.abs(numbers) < _exact_below(numbers.dtype)
        if exact.all() and (numbers == np.floor(numbers)).all():
            return pa.array(numbers.astype(np.int64))
        return ids_from_values(list(numbers), at, role)
    return ids_from_values(column.to_pylist(), at, role)


def _missing(blank: Column, at: Locate, role: str) -> InputError:
    if (count := pc.sum(blank).as_py()) > max(2, len(blank) / 2):
        return InputError(
            f"{at(first(blank))}: the {role} is missing in {count:,} of {len(blank):,} rows; check "
            "that the right column was taken, and that all rows have the same delimiter."
        )
    return InputError(f"{at(first(blank))}: the {role} {_MISSING}.")


def table_ids(table: Table, index: int, role: str = "id") -> Column:
    """Return a table's column as ids."""
    column = table.column(index)
    if index in table.doubts:
        raise InputError(table.doubts[index])
    ids = ids_from_column(column, table.at, role)
    check_spelling(ids, table.at, table.how, role)
    return ids


def check_spelling(ids: Column, at: Locate, how: Sequence[str], role: str = "id") -> None:
    """Point out ids that differ unseen from those meant. ``how`` says how their file was read."""
    chunks = getattr(ids, "chunks", [ids]) if is_text(ids.type) else []
    if all(is_ascii(chunk.buffers()[2] or b"") for chunk in chunks):
        return
    rows = np.flatnonzero(pc.match_substring_regex(ids, DOUBTFUL))
    garbled = np.asarray(pc.match_substring_regex(ids.take(rows), _GARBLED))
    for found, flaw, remedy in (
        (rows[garbled], f"is UTF-8 garbled as {WINDOWS}", "export the file again as UTF-8"),
        (rows[~garbled], "has a hard or zero-width space", "replace those spaces"),
    ):
        if not len(found):
            continue
        problem = f"{at(int(found[0]))}: the {role} {shown(ids[found[0]].as_py())} {flaw}"
        if WINDOWS in how and WINDOWS in flaw:
            raise InputError(
                f"{problem}, because other bytes in the file are not UTF-8. To find their line, "
                f"pass {option('encoding', 'utf-8')}; if the id is right, pass --encoding cp1252."
            )
        logger.warning(
            "%s (%s in all), so it may differ from the id that is meant; if it does, %s.",
            *(problem, counted(len(found), "row"), remedy),
        )


def repeat_ids(ids: Column, rows: Rows, origin: str) -> Column:
    """Return the ids in ``rows``, unless a long one that recurs would fill memory."""
    if is_text(ids.type):
        size = int(np.asarray(pc.binary_length(ids))[rows].sum())
        limits.check_unpacked(size, ids.nbytes + rows.nbytes, origin)
    return ids.take(rows)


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


def check_distinct(ids: pa.Array, at: Locate, what: str) -> None:
    """Raise if an id repeats, and so would have ``what`` twice."""
    encoded = ids.dictionary_encode()
    if (count := len(encoded.dictionary)) < len(ids):
        codes = np.asarray(encoded.indices)
        row = first(codes != np.arange(len(codes)))
        remedy = "keep one row per id"
        if len(ids) > 3 * count + 3:
            remedy += f"; as only {count:,} differ, check that this column holds the ids"
        raise InputError(
            f"{at(row)}: the id {shown(ids[row].as_py())} already has {what} "
            f"({at(int(codes[row])).rpartition(', ')[2]}); {remedy}."
        )
