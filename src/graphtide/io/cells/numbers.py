"""Numbers from columns of any type, with decimal commas and thousands separators."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Mask, Values, Weights
from graphtide._core.checks import check_jobs
from graphtide._core.errors import InputError, shown
from graphtide.io.cells.ids import TEXT, first, is_text
from graphtide.io.options import ROLES, option
from graphtide.io.records import Column
from graphtide.io.table import Locate, Table

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "<na>", "nat", "-")

_MINUS, _GAPS = "\u2212", " '\u00a0\u2009\u202f\u2019"
FLOAT = r"(?i)^[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)$"
NUMERIC = rf"(?i)^[+{_MINUS}-]?[.,]?[0-9]+([.,][0-9]+|[{_GAPS}][0-9]{{3}})*\.?(e[+-]?[0-9]+)?$"
_LOOKS_NUMERIC = re.compile(NUMERIC)
# "1,234" and "1.234" are each a number under either convention.
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_SAYS_COMMA = r"^[^,]*,[0-9]+([eE][+-]?[0-9]+)?$|\.[0-9]{3}\."
_SAYS_POINT = r"^[^.]*\.[0-9]+([eE][+-]?[0-9]+)?$|,[0-9]{3},"


def looks_numeric(cell: str) -> bool:
    """Return whether a cell is a number in one of the usual spellings."""
    return len(cell) < 400 and _LOOKS_NUMERIC.fullmatch(cell) is not None


def looks_like_list(cell: str) -> bool:
    """Return whether a cell is a whole vector, such as ``[0.1, 0.2]`` or ``0.1 0.2``."""
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        return not cell[1:-1].strip("0123456789.,eE+- \r\n")
    parts = re.split(r"[\s,]+", cell[:200], maxsplit=4)[:4]
    several = len(parts) > 1 and "." in cell and not looks_numeric(cell)
    return several and all(map(looks_numeric, parts))


def is_number_type(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def sample(column: Column, size: int = 200) -> list[str]:
    """Return the first cells that are not blank, as text, however far down they are."""

    def given(some: Column) -> list[str]:
        cells = (str(cell).strip() for cell in some.slice(0, size).to_pylist())
        return [cell for cell in cells if cell.lower() not in BLANKS]

    cells = given(column)
    if cells or len(column) <= size:
        return cells
    return given(pc.unique(column.cast(TEXT)) if is_text(column.type) else column.drop_null())


def holds_numbers(column: Column) -> bool:
    """Return whether a column is meant to hold numbers, so that a typo in it is an error."""
    if not is_text(column.type):
        return is_number_type(column.type)
    cells = sample(column)
    return bool(cells) and 2 * sum(map(looks_numeric, cells)) >= len(cells)


def holds_fractions(column: Column) -> bool:
    cells = sample(column) if holds_numbers(column) else []
    return 2 * sum(bool(re.search(r"[.,]\d*[1-9]", cell)) for cell in cells) > len(cells)


def blanks_to_null(column: Column, blanks: Sequence[str] = BLANKS) -> Column:
    """Trim text, and turn the usual spellings of "no value" into nulls."""
    text = pc.utf8_trim_whitespace(column.cast(TEXT))
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(blanks, TEXT)), None, text)


def table_numbers(table: Table, index: int, role: str) -> tuple[Values, Mask | None]:
    """Return a column as floats, and a mask of its blank cells (NaN among the floats) or None.

    The floats may share memory with the table.
    """
    column = table.column(index)
    if is_text(column.type):
        column = _parse(column.cast(TEXT) if column.type != pa.string() else column, table, role)
    elif not (is_number_type(column.type) or column.type in (pa.bool_(), pa.null())):
        raise InputError(
            f"{table.origin}: {table.title(index)} holds {column.type}, but the {role} must be "
            "a number; choose another column."
        )
    if column.type != pa.float32():
        column = column.cast(pa.float64(), safe=False)
    return np.asarray(column), np.asarray(column.is_null()) if column.null_count else None


def _parse(column: Column, table: Table, role: str) -> Column:
    if table.decimal is None and table.may_group_by_points:
        _check_points(column, table, role)
    if table.decimal != ",":
        try:
            return _floats(column)
        except pa.ArrowInvalid:
            pass
    blanks = [cell for cell in BLANKS if cell != "nan"]  # NaN is a value, and a wrong one.
    text = pc.replace_substring(blanks_to_null(column, blanks), _MINUS, "-")
    mark = table.decimal or _decimal_mark(text, table, role)
    groups = _GAPS + ("." if mark == "," else ",")
    grouped = rf"^[+-]?[1-9][0-9]{{0,2}}([{groups}][0-9]{{3}})+([{mark}][0-9]*)?$"
    ungrouped = pc.replace_substring_regex(text, f"[{groups}]", "")
    text = pc.if_else(pc.match_substring_regex(text, grouped), ungrouped, text)
    if mark == ",":
        text = pc.replace_substring(text, ",", ".")
    bad = pc.invert(pc.match_substring_regex(text, FLOAT)).fill_null(False)
    if pc.any(bad).as_py():
        row, count, remedy = first(bad), pc.sum(bad).as_py(), "correct it or remove the row"
        if count > max(2, len(bad) / 2):
            remedy = f"nor are {count:,} of the {len(bad):,}, so leave only numbers in the column"
            remedy += f", or choose another or none with {option(role)}" * (role in ROLES)
        raise InputError(
            f"{table.at(row)}: the {role} is {shown(column[row].as_py())}, which is not a "
            f"number; {remedy}."
        )
    return text.cast(pa.float64())


def _floats(text: Column) -> Column:
    """Cast plain numbers. Arrow would take the chunks of a long column one at a time."""
    if len(text) < 1_000_000 or isinstance(text, pa.Array):
        return text.cast(pa.float64())
    with ThreadPoolExecutor(check_jobs(None)) as pool:
        return pa.chunked_array(pool.map(lambda chunk: chunk.cast(pa.float64()), text.chunks))


def _decimal_mark(text: Column, table: Table, role: str) -> str:
    """Work out the decimal mark from cells that read in one way only, here or in other columns."""
    commas = pc.match_substring(text, ",").fill_null(False)
    if not pc.any(commas).as_py():
        return "."
    if mark := _shown_mark(text) or _mark_elsewhere(table):
        return mark
    raise _ambiguous(text, first(commas), table, role)


def _shown_mark(text: Column) -> str | None:
    telling = text.filter(pc.invert(pc.match_substring_regex(text, _EITHER)))
    comma, point = (
        bool(pc.any(pc.match_substring_regex(telling, says)).as_py())
        for says in (_SAYS_COMMA, _SAYS_POINT)
    )
    return None if comma == point else "," if comma else "."


def _mark_elsewhere(table: Table) -> str | None:
    columns = (table.column(i) for i in range(min(table.width, 16)))
    cells = [cell for column in columns if is_text(column.type) for cell in sample(column)]
    return _shown_mark(pa.array(filter(looks_numeric, cells), TEXT))


def _check_points(text: Column, table: Table, role: str) -> None:
    """Refuse 1.500 beside 12 where semicolons suggest a locale that groups digits by points."""
    dotted = pc.match_substring(text, ".")
    if not pc.any(dotted).as_py() or pc.any(pc.match_substring(text, ",")).as_py():
        return
    doubtful = pc.all(pc.match_substring_regex(text.filter(dotted), _EITHER)).as_py()
    if doubtful and not pc.all(dotted).as_py() and _mark_elsewhere(table) != ".":
        raise _ambiguous(text, first(dotted), table, role)


def _ambiguous(text: Column, row: int, table: Table, role: str) -> InputError:
    return InputError(
        f"{table.at(row)}: the {role} is {shown(text[row].as_py())}, and the column does not show "
        "whether that mark stands before decimals or between thousands; name the decimal mark "
        f"with {option('decimal', ',')} or --decimal . (a point)."
    )


def check_weights(weights: Weights, blank: Mask | None, at: Locate) -> Weights | None:
    """Return weights as a float64 copy with NaN where ``blank``, or None if none was given."""
    weights = np.array(weights, np.float64)
    good = (weights >= 0) & (weights < np.inf)
    if blank is not None:
        good |= blank
    if not good.all():
        row = first(~good)
        sign = (
            f" A sign is a relation: put it in a column of its own, name that with "
            f"{option('relation')}, and give the absolute values as weights."
        )
        raise InputError(
            f"{at(row)}: weight is {weights[row]:g}; edge weights must be finite and non-negative."
            + sign * bool(-np.inf < weights[row] < 0)
        )
    return None if not len(weights) or (blank is not None and blank.all()) else weights


def holds_integers(column: Column) -> bool:
    if is_text(column.type):
        whole = pc.match_substring_regex(column.cast(TEXT), "^-?[0-9]{1,18}$").fill_null(False)
        return pc.all(whole).as_py() is not False
    return bool(pa.types.is_integer(column.type)) and not column.null_count
