"""Times from numbers and dates. Dates become seconds since 1970, in UTC if they name no zone."""

import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Times, Values
from graphtide._core.errors import InputError, shown
from graphtide.io.cells.ids import first, is_text
from graphtide.io.cells.numbers import blanks_to_null, holds_numbers, sample, table_numbers
from graphtide.io.options import option
from graphtide.io.records import Column
from graphtide.io.table import Table

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?i)([a-z]{3,9},? )?("
    r"\d{4}[-/.]\d\d?[-/.]\d|\d{4}-\d\d$|\d{8}T\d|\d\d?[-/.] ?\d\d?[-/.] ?\d\d"
    rf"|\d\d?(st|nd|rd|th|\.)?[ /-]?{_MONTH},?[ /-]?\d\d|{_MONTH}[ /-] ?\d)"
)
_DAY_AND_MONTH = r"^(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)[-/.] ?\d\d"
# In GMT+0100 (CET) the offset is enough, and pandas would reverse it after GMT.
_BESIDE_OFFSET = r"(?:GMT|UTC)(?=[+-]\d)|(?:(?<=[+-]\d{4})|(?<=[+-]\d\d:\d\d)) ?[(\[A-Z][^\d]*$"
_ZONE_NAME = r":\d\d(?:\.\d+)?(?: ?[AP]M)? ?[(\[]?(?!(?:[AP]M|UTC|GMT|Z)\b)[A-Z]"
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def looks_like_date(cell: str) -> bool:
    return _DATE.match(cell) is not None


def holds_dates(column: Column) -> bool:
    if not is_text(column.type):
        return bool(pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))
    cells = sample(column)
    return bool(cells) and 2 * sum(map(looks_like_date, cells)) > len(cells)


def holds_measures(column: Column) -> bool:
    return holds_numbers(column) or holds_dates(column)


def resemble_times(values: Values) -> bool:
    """Return whether numbers are mostly Unix times of 1973 to 2103, or dates like 20240131.

    >>> resemble_times(np.array([1.7e9, 1.6e9])), resemble_times(np.array([3.0, 1.6e9]))
    (True, False)
    """
    values = values[:: len(values) // 10_000 + 1]
    values = values[np.isfinite(values)]
    if not len(values):
        return False
    month, day = values // 100 % 100, values % 100
    dates = (values > 19e6) & (values < 21e6) & (values % 1 == 0)
    dates &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(dates.all()) or any(
        np.mean((values >= 1e8 * unit) & (values < 4.2e9 * unit)) > 0.75
        for unit in _PER_SECOND.values()
    )


def table_times(table: Table, index: int, date_order: str | None) -> Times:
    """Return a column of times as new float64 values, with NaN for blank cells."""
    column = table.column(index)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _seconds(column)
    if is_text(column.type) and (holds_dates(column) or not holds_numbers(column)):
        return _parse_dates(blanks_to_null(column), table, date_order)
    times = np.array(table_numbers(table, index, "time")[0], np.float64)
    if np.isinf(times).any():
        raise InputError(f"{table.at(first(np.isinf(times)))}: the time must be finite.")
    return times


def _seconds(column: Column) -> Times:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"), safe=False)
    ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
    return np.asarray(ticks, np.float64) / _PER_SECOND[column.type.unit]


def _parse_dates(text: Column, table: Table, date_order: str | None) -> Times:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            return _seconds(text.cast(kind))
        except pa.ArrowInvalid:
            pass
    import pandas as pd

    spellings = pc.unique(text.drop_null())
    cells = pd.Series(spellings.to_pylist(), dtype=object)
    cells = cells.str.replace(_BESIDE_OFFSET, "", regex=True)
    if (zoned := cells.str.contains(_ZONE_NAME)).any():  # Some versions of pandas would drop it.
        raise InputError(
            f"{table.origin}: the time {shown(cells[zoned].iloc[0])} names a zone, and such names "
            "are ambiguous; write its offset instead, as in 2024-01-31 09:00-05:00, or use UTC."
        )
    day_first = _day_comes_first(text, table, date_order)
    # Year-first dates are never year, day, month, which is how pandas takes them under dayfirst.
    year_first = cells.str.match(r"\d{4}").to_numpy(bool)
    seconds = np.full(len(cells), np.nan)
    pending = cells.map(looks_like_date).to_numpy(bool)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for layout in (None, "mixed"):  # One layout for all is fast; "mixed" takes each alone.
            for group, flip in ((year_first, False), (~year_first, day_first)):
                rows = np.flatnonzero(pending & group & np.isnan(seconds))
                if len(rows):
                    dates = pd.to_datetime(
                        cells[rows], format=layout, dayfirst=flip, utc=True, errors="coerce"
                    )
                    seconds[rows] = _seconds(pa.array(dates.dt.tz_localize(None).to_numpy()))
    times = np.asarray(pa.array(seconds).take(pc.index_in(text, spellings)), np.float64).copy()
    bad = np.isnan(times) & np.asarray(text.is_valid())
    if bad.any():
        raise InputError(
            f"{table.at(first(bad))}: the time is {shown(text[first(bad)].as_py())}, which is "
            f"neither a number nor a date; write it like 2024-01-31, or pass "
            f"{option('time', 'none')} to do without times."
        )
    return times


def _day_comes_first(text: Column, table: Table, date_order: str | None) -> bool:
    parts = pc.extract_regex(text, _DAY_AND_MONTH)
    if parts.null_count == len(parts):
        return False
    a, b = (np.asarray(pc.struct_field(parts, name).cast(pa.float64())) for name in "ab")
    if date_order is None:
        dotted = pc.all(pc.equal(pc.struct_field(parts, "mark"), ".")).as_py()
        if (a > 12).any() or (b > 12).any() or dotted:
            date_order = "mdy" if (b > 12).any() and not (a > 12).any() else "dmy"
        elif (unlike := np.abs(a - b) > 0).any():
            raise InputError(
                f"{table.at(first(unlike))}: {shown(text[first(unlike)].as_py())} could start with "
                f"the day or the month; pass {option('date_order', 'dmy')} or --date-order mdy."
            )
    table.date_order = date_order
    wrong = (b if date_order == "dmy" else a) > 12
    if wrong.any():
        raise InputError(
            f"{table.at(first(wrong))}: {shown(text[first(wrong)].as_py())} is no date in the "
            f"order {date_order}, in which the column is read; write dates like 2024-01-31."
        )
    return date_order == "dmy"
