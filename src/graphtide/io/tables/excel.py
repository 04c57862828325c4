"""Tables from and to Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any, BinaryIO

import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell

from graphtide._core.errors import InputError, counted, listed, shown
from graphtide.io import limits
from graphtide.io.cells.ids import TEXT
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import Column
from graphtide.io.source import Source, parsing
from graphtide.io.table import Table
from graphtide.io.tables.headers import Kind, filled, find_start, has_known_names

_ROWS, _COLUMNS = 1_048_576, 16_384


class _Stored(str):
    """A fraction that the sheet holds as a number."""


class _Unworked(str):
    """The place of a formula that no spreadsheet has worked out."""


@dataclass
class _Sheet:
    """The rows that hold anything, as text, and cells that the spreadsheet may have altered."""

    rows: list[list[str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    doubts: list[tuple[int, int, str]] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)


def read_workbook(source: Source, options: ReadOptions, kind: Kind) -> Table:
    """Return the table on the chosen sheet, or on the only one that could be meant."""
    with parsing(source.name, "an Excel workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        book = openpyxl.load_workbook(source.stream(), read_only=True)
        chosen = _choose_sheet(book.worksheets, options.sheet, kind, source)
        if (sheet := _read_sheet(chosen, _ROWS, source)).formulas:
            # Programs leave a result empty, or write 0 and ask that all be computed on loading.
            with zipfile.ZipFile(source.stream()) as archive:
                stale = re.search(rb'fullCalcOnLoad="[1t]', archive.read("xl/workbook.xml"))
            book = openpyxl.load_workbook(source.stream(), read_only=True, data_only=True)
            unworked = dict.fromkeys(sheet.formulas, (None, 0) if stale else (None,))
            sheet = _read_sheet(book[chosen.title], _ROWS, source, unworked)
    start, headed = find_start(sheet.rows[:200], kind, options)
    first = start + headed
    rows, numbers = sheet.rows[first:], sheet.numbers[first:]
    width = max(map(len, sheet.rows[start:]), default=0)
    names = (sheet.rows[start] + [""] * width)[:width] if headed else None

    @cache
    def column(i: int) -> Column:
        cells = [row[i] if i < len(row) else "" for row in rows]
        if place := next((cell for cell in cells if type(cell) is _Unworked), None):
            raise InputError(
                f"{source.name}, cell {place}: the formula has no stored result; open the "
                "workbook in a spreadsheet and save it, or write values in place of formulas."
            )
        if options.decimal or any("," in cell and looks_numeric(cell) for cell in cells):
            # Beside the text "1,5", the stored number 1.125 must not pass for 1125.
            cells = [c + "0" if isinstance(c, _Stored) and c[-4:-3] == "." else c for c in cells]
        return pa.array(cells, TEXT)

    table = Table(source.name, names, width, len(rows), column, lambda row: f"row {numbers[row]}")
    table.how = [*source.how, f"sheet {shown(chosen.title)}", "header" if headed else "no header"]
    if start:
        table.how.append(f"{counted(start, 'title row')} skipped")
    table.decimal = options.decimal
    for row, index, doubt in sheet.doubts:
        if row >= first and index not in table.doubts:
            table.doubts[index] = (
                f"{table.at(row - first)}: the id in {table.title(index)} {doubt}; format the "
                "column as Text and enter the ids again, or give the original CSV file."
            )
    return table.without_margins()


def _choose_sheet(sheets: list[Any], wanted: str | int | None, kind: Kind, source: Source) -> Any:
    origin, titles = source.name, [sheet.title for sheet in sheets]
    if wanted is not None:
        folded = [title.casefold() for title in titles]
        if isinstance(wanted, str) and wanted.casefold() in folded:
            return sheets[folded.index(wanted.casefold())]
        if str(wanted) in map(str, range(1, len(sheets) + 1)):
            return sheets[int(wanted) - 1]
        raise InputError(
            f"{origin}: there is no sheet {shown(wanted)}; it has {listed([*map(shown, titles)])}."
        )
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    if len(visible) == 1:
        return visible[0]
    heads = [(sheet, _read_sheet(sheet, 200, source).rows) for sheet in visible]
    tables = [(sheet, rows) for sheet, rows in heads if any(filled(row) > 1 for row in rows)]
    # A sheet is passed over only if its header shows it to be a table of another kind.
    others: list[Kind] = ["labels", "vectors"] if kind == "edges" else ["edges"]
    meant = [
        sheet
        for sheet, rows in tables
        if any(has_known_names(row, kind) for row in rows[:20])
        or not any(has_known_names(row, other) for row in rows[:20] for other in others)
    ] or [sheet for sheet, _ in tables]
    if len(meant) > 1:
        raise InputError(
            f"{origin}: the sheets {listed([shown(sheet.title) for sheet in meant])} all hold "
            f"tables; choose one with {option('sheet', meant[0].title)}."
        )
    return (meant or [sheet for sheet, rows in heads if rows] or visible)[0]


def _read_sheet(worksheet: Any, most: int, source: Source, unworked: Any = None) -> _Sheet:
    worksheet.reset_dimensions()  # The declared size is often wrong.
    sheet, size = _Sheet(), 0
    for number, cells in enumerate(islice(worksheet.iter_rows(), most), 1):
        size += 8 * len(cells)
        limits.check_unpacked(size, len(source.data), source.name)
        row: list[str] = []
        doubts = []
        for index, cell in enumerate(cells):
            if cell.data_type == "f":
                sheet.formulas.append(cell.coordinate)
            place = getattr(cell, "coordinate", "") if unworked and cell.data_type == "n" else ""
            lacking = place and cell.value in unworked.get(place, ())
            if lacking or cell.value is not None:
                text, doubt = (_Unworked(place), None) if lacking else _spelled(cell)
                row += [""] * (index - len(row)) + [text]
                size += len(text)  # Many cells may share one long text.
                if doubt:
                    doubts.append((len(sheet.rows), index, doubt))
        if any(row) and not (filled(row) == 1 and row[0].startswith("# ")):
            sheet.rows.append(row)
            sheet.numbers.append(number)
            sheet.doubts += doubts
    return sheet


def _spelled(cell: Any) -> tuple[str, str | None]:
    """Return a cell as text, and the reason not to trust it as an id if there is one."""
    value = "=" if cell.data_type == "f" else cell.value
    if isinstance(value, str):
        doubt = f"is the error {value}" if cell.data_type == "e" else None
        return value if cell.number_format == "@" else value.strip(), doubt
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        text = str(value).removesuffix(" 00:00:00")
        return text, f"is the date {text}, which a spreadsheet makes of text like MARCH1 or 1-2"
    if isinstance(value, bool):
        return str(value).upper(), None
    if abs(value) >= 1e15:
        return repr(value), f"is {value:g}, a number of which spreadsheets keep only 15 digits"
    if value != int(value):
        return _Stored(repr(value)), None
    padded = re.fullmatch("0+", cell.number_format or "")  # 7 shown as 007.
    return str(int(value)).zfill(padded.end() if padded else 0), None


def write_workbook(file: BinaryIO, table: pa.Table, name: str) -> None:
    """Write one sheet, in which text is stored as text and never runs as a formula."""
    height, columns = len(table), table.column_names
    if height >= _ROWS or len(columns) > _COLUMNS:
        raise InputError(
            f"{name}: a sheet holds {_ROWS - 1:,} rows and {_COLUMNS:,} columns, but there are "
            f"{height:,} and {len(columns):,}; write .parquet or .csv instead."
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("graphtide")

    def stored(value: object) -> object:
        if not isinstance(value, str | float):
            return value
        # Left to itself, openpyxl rounds a float to 16 digits.
        cell = WriteOnlyCell(sheet, value if isinstance(value, str) else repr(value))
        if isinstance(value, str):
            cell.number_format = "@"
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    sheet.append(columns)
    for batch in table.to_batches(4096):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            sheet.append([stored(value) for value in row])
    book.save(file)
