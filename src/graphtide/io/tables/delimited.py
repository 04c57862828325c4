"""Tables from delimited text. Arrow parses a regular file; any other is read row by row."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.columns.node_names import ID_NAMES
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import Column
from graphtide.io.source import Source
from graphtide.io.table import Table, words
from graphtide.io.tables.dialect import NAMES, Record
from graphtide.io.tables.headers import Kind
from graphtide.io.tables.layout import Layout, find_layout
from graphtide.io.tables.regular import read_regular, whole_text
from graphtide.io.text import lines_of


def read_delimited(source: Source, options: ReadOptions, kind: Kind) -> Table:
    """Return the table in UTF-8 text. Cells stay text, but for plain floats among vectors."""
    spelled = options.delimiter
    if spelled == "::":  # As MovieLens has it. The parsers take one character.
        source = replace(source, data=bytes(source.data).replace(b"::", b"\t"))
        options = replace(options, delimiter="\t")
    source = _with_doubled_quotes(source)
    layout = find_layout(source, options, kind)
    delimiter = "::" if spelled == "::" else layout.dialect.delimiter
    how = [*source.how, f"{NAMES.get(delimiter, repr(delimiter))}-separated"]
    how.append("no header" if layout.names is None else "header")
    if layout.titles:
        how.append(f"{counted(len(layout.titles), 'title row')} skipped")
        if layout.names is None:
            logger.warning(
                "%s, line %d: skipped %s as a title; if it is data, make it match the other rows.",
                *(source.name, layout.titles[0].number, shown(layout.titles[0].text.strip())),
            )
    table = _read_body(source, layout, _floats(layout, options))
    table.how, table.decimal = how, options.decimal
    table.may_group_by_points = delimiter == ";"
    return table.without_margins()


def _with_doubled_quotes(source: Source) -> Source:
    """Rewrite quotes that a backslash escapes, as Spark does, if only that reading fits."""

    def fits(quoted: str) -> bool:
        cell = rf'(?:{quoted}|[^",;|\t\r\n]*)'
        pattern = rf"\A{cell}(?:[,;|\t\r\n]{cell})*\z"
        return bool(pc.match_substring_regex(whole_text(source.data), pattern)[0].as_py())

    def doubled(cell: re.Match[bytes]) -> bytes:
        return re.sub(rb'\\(?:(\\)|("))', rb"\1\2\2", cell[0])

    escaped = r'"(?:[^"\\]|\\[\s\S])*"'
    if source.data.find(b"\\") < 0 or source.data.find(b'\\"') < 0:
        return source
    if fits(r'"(?:[^"]|"")*"') or not fits(escaped):
        return source
    data = re.sub(escaped.encode(), doubled, source.data)
    return replace(source, data=data, how=[*source.how, "quotes escaped by backslashes"])


def _read_body(source: Source, layout: Layout, floats: dict[int, pa.DataType]) -> Table:
    """Return the rows from the first of ``layout.sample`` to the end of the file."""
    columns = read_regular(source, layout, floats) if layout.sample else None
    if columns is not None:

        def line_of(row: int) -> int:
            start = layout.sample[0].line
            body = source.data[start.offset :].rstrip(b"\r\n")
            if body.count(b"\n") + 1 == height and body.count(b"\r") == body.count(b"\r\n"):
                return start.number + row
            return next(islice(_records(source, layout), row, None)).line.number

    else:
        columns, numbers = _read_rows(source, layout)
        line_of = numbers.__getitem__  # type: ignore[assignment]
    height = len(columns[0]) if columns else 0
    table = Table(source.name, layout.names, len(columns), height, columns.__getitem__)
    return replace(table, place=lambda row: f"line {line_of(row)}")


def _floats(layout: Layout, options: ReadOptions) -> dict[int, pa.DataType]:
    """Return the columns to parse as numbers at once, which saves holding them as text."""
    kind, width = layout.dialect.kind, layout.dialect.width
    if kind not in ("vectors", "points") or options.id_column is not None or options.decimal:
        return {}
    rows = [row.cells for row in layout.sample[:8] if len(row.cells) == width]
    names = layout.names or [""] * width
    return {
        i: pa.float32() if kind == "vectors" else pa.float64()
        for i in range(1, width)
        if any("." in row[i] and looks_numeric(row[i]) for row in rows)
        and not set(words(names[i])) & set(ID_NAMES)
        and layout.dialect.delimiter != ";"
    }


def _records(source: Source, layout: Layout) -> Iterator[Record]:
    start = layout.sample[0].line
    header = layout.header.text.strip() if layout.header else None
    lines = lines_of(source.data, start.offset, start.number)
    for record in layout.dialect.records(lines, source.name):
        # Files that were joined end to end repeat their header.
        if record.line.text.strip().removeprefix("\ufeff") != header:
            yield record


def _read_rows(source: Source, layout: Layout) -> tuple[list[Column], "array[int]"]:
    width = layout.dialect.width
    # Without a header, a weight or a time may first appear far down the file.
    open_ended = layout.names is None and layout.dialect.kind == "edges" and 2 <= width < 4
    width = 4 if open_ended else width
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers, records = array("q"), _records(source, layout) if layout.sample else iter(())
    while batch := list(islice(records, max(16, (1 << 11) // max(width, 1)))):
        rows = [_fitted(record, width, layout, source.name) for record in batch]
        numbers.extend(record.line.number for record in batch)
        for some, cells in zip(chunks, zip(*rows, strict=True), strict=True):
            some.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(some, pa.string()) for some in chunks], numbers


def _fitted(record: Record, width: int, layout: Layout, origin: str) -> Iterable[str]:
    cells = record.cells
    may_be_short = layout.dialect.kind in ("edges", "labels") or layout.names
    if len(cells) == width:
        return cells
    if len(cells) < width <= len(cells) + 64 and may_be_short:
        return cells + [""] * (width - len(cells))
    if len(cells) > width and not any(cells[width:]):
        return cells[:width]
    remedy = "put quotes around text that holds the delimiter"
    if len(layout.sample) > 1 and all(len(row.cells) == len(cells) for row in layout.sample):
        remedy = "the rows below are alike, so give the header one name for each of their cells"
        remedy += ", or quote numbers that have decimal commas" * (layout.dialect.delimiter == ",")
    elif len(cells) < width:
        remedy = "complete the row or remove it"
    elif layout.dialect.kind == "labels":
        remedy += ", and give a node one row for each of its labels"
    elif layout.names is None and layout.dialect.kind == "edges":
        remedy += f", or for an adjacency list pass {option('format', 'adjlist')}"
    raise InputError(
        f"{origin}, line {record.line.number}: found {counted(len(cells), 'cell')} where "
        f"{'the header has' if layout.names else 'other rows have'} {layout.dialect.width}, in "
        f"{shown(record.line.text.strip())}; {remedy}."
    )
