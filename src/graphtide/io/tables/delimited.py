"""Tables from delimited text. Arrow parses a regular file; any other is read row by row."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io import limits
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.columns.vectors import ID_NAMES
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import Column
from graphtide.io.source import Bytes, Source, whole_text
from graphtide.io.table import Table, words
from graphtide.io.tables.dialect import (
    NAMES,
    Dialect,
    Line,
    Record,
    check_delimiter,
    first_lines,
    guess_delimiter,
    lines_of,
    usual_width,
)
from graphtide.io.tables.headers import Kind, find_start, has_known_names


@dataclass(frozen=True)
class Layout:
    """What the first lines of a file say about the rest. ``sample`` holds its first data rows."""

    dialect: Dialect
    names: list[str] | None
    header: Line | None
    titles: list[Line]
    sample: list[Record]


def _find_layout(source: Source, options: ReadOptions, kind: Kind) -> Layout:
    """Work out the delimiter, the title rows and the header of UTF-8 text."""
    lines, delimiter = first_lines(source.data), options.delimiter
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0].text)):  # Excel's hint.
        lines, delimiter = lines[1:], delimiter or stated[1]
    for line in lines:  # Before any is split into millions of cells.
        if len(line.text) > 1 << 16:
            most = max(map(line.text.count, "\t;|, "))
            where = f"{source.name}, line {line.number}"
            limits.check("DIMENSIONS", most - 4, where, "the number of columns")
    if delimiter is None:
        delimiter = guess_delimiter(lines, kind, source.suffix)
    dialect = Dialect(check_delimiter(delimiter), kind)
    rows = list(dialect.records(lines))
    unmarked = [row.cells for row in rows if row.line.text[0] not in "#%"]
    dialect = replace(dialect, width=usual_width(unmarked or [row.cells for row in rows]))
    rows = list(dialect.records(lines))
    start, headed = find_start([row.cells for row in rows], kind, options.header)
    titles, rows = [row.line for row in rows[:start]], rows[start:]
    header, names = (rows[0].line, rows.pop(0).cells) if headed else (None, None)
    if names is None and options.header is None:
        names = _commented_header(lines, rows, dialect)
    widths = [len(row.cells) for row in rows]
    if names is None:
        ragged = kind == "edges" and max(widths, default=0) <= 4
        width = max(widths, default=0) if ragged else dialect.width
    else:
        names[0] = names[0].lstrip("#% ") or names[0]
        # R leaves the column of row names without a name.
        if widths and set(widths) == {len(names) + 1} and all(row.cells[-1] for row in rows):
            numbered = all(row.cells[0].isdigit() for row in rows)
            square = len(rows) > 2 and [row.cells[0] for row in rows] == names[: len(rows)]
            if kind != "edges" or square or (numbered and header and header.text.startswith('"')):
                names.insert(0, "")
        width = len(names)
    limits.check("DIMENSIONS", width - 4, source.name, "the number of columns")
    return Layout(replace(dialect, width=width), names, header, titles, rows)


def _commented_header(lines: list[Line], rows: list[Record], dialect: Dialect) -> list[str] | None:
    """Return the names in a comment right above the data, such as ``# FromNodeId ToNodeId``."""
    end = rows[0].line.number if rows else len(lines) + 1
    above = [line.text.strip() for line in lines if line.number < end and line.text.strip()]
    if above and above[-1][0] in "#%":
        names = dialect.split(above[-1].lstrip("#% \t"))
        if len(names) == dialect.width and has_known_names(names, dialect.kind):
            return names
    return None


def read_delimited(source: Source, options: ReadOptions, kind: Kind) -> Table:
    """Return the table in UTF-8 text. Cells stay text, but for plain floats among vectors."""
    spelled = options.delimiter
    if spelled == "::":  # As MovieLens has it. The parsers take one character.
        source = replace(source, data=bytes(source.data).replace(b"::", b"\t"))
        options = replace(options, delimiter="\t")
    layout = _find_layout(source, options, kind)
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
    table = read_body(source, layout, _floats(layout, options))
    table.how, table.decimal = how, options.decimal
    table.may_group_by_points = delimiter == ";"
    return table.without_margins()


def read_body(source: Source, layout: Layout, floats: dict[int, pa.DataType]) -> Table:
    """Return the rows from the first of ``layout.sample`` to the end of the file."""
    columns = _read_regular(source, layout, floats) if layout.sample else None
    if columns is not None:

        def line_of(row: int) -> int:
            start = layout.sample[0].line
            body = source.data[start.offset :].rstrip(b"\r\n")
            if body.count(b"\n") + 1 == height and body.count(b"\r") == body.count(b"\r\n"):
                return start.number + row
            return next(islice(_records(source, layout), row, None)).line.number

    else:
        columns, numbers = _read_irregular(source, layout)
        line_of = numbers.__getitem__  # type: ignore[assignment]
    height = len(columns[0]) if columns else 0
    table = Table(source.name, layout.names, len(columns), height, columns.__getitem__)
    table.place = lambda row: f"line {line_of(row)}"
    start = layout.sample[0].line.offset if height else len(source.data)
    if any(source.data.find(mark, start) >= 0 for mark in (b"#", b"%")):
        _warn_of_hashes(table, layout)
    return table


def _warn_of_hashes(table: Table, layout: Layout) -> None:
    """A row such as ``#a,b`` is read as data, which deserves a word if it is the exception."""
    if layout.dialect.kind != "edges" or table.width < 2:
        return
    marked = pc.match_substring_regex(table.column(0), "^(#|%[^0-9A-F])")
    count = pc.sum(marked).as_py()
    if 0 < count <= table.height / 2 and not pc.any(pc.starts_with(table.column(1), "#")).as_py():
        row = pc.index(marked, True).as_py()
        logger.warning(
            "%s: %s was read as an id; to make the line a comment, put a space after its mark.",
            *(table.at(row), shown(table.column(0)[row].as_py())),
        )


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


def parse_regular(
    body: Bytes | memoryview, delimiter: str, types: list[pa.DataType], *, quoted: bool
) -> list[Column] | None:
    """Return the columns if every row has one cell of the right type for each, or else None."""
    names = [str(i) for i in range(len(types))]
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            csv.ReadOptions(column_names=names, block_size=max(1 << 22, len(types) << 12)),
            csv.ParseOptions(
                delimiter=delimiter, quote_char=quoted and '"', newlines_in_values=quoted
            ),
            csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)), null_values=[], check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _unpadded(body: bytes, delimiter: str) -> bytes:
    """Return unquoted text without the single spaces, or for that delimiter runs, around cells."""
    if delimiter == " ":
        body = body.replace(b"\t", b" ")
        while b"  " in body:
            body = body.replace(b"  ", b" ")
    else:
        mark = delimiter.encode()
        body = body.replace(mark + b" ", mark).replace(b" " + mark, mark)
    return body.replace(b" \n", b"\n").replace(b" \r", b"\r").replace(b"\n ", b"\n").strip(b" ")


def _read_regular(
    source: Source, layout: Layout, floats: dict[int, pa.DataType]
) -> list[Column] | None:
    data, start, dialect = source.data, layout.sample[0].line.offset, layout.dialect
    delimiter, body = dialect.delimiter, memoryview(data)[start:]

    odd = b'"#%/\xef\xc2\x1a' + (b"{" if delimiter == " " else b" \t(")
    present = _bytes_among(odd + b"\t", data, start)

    def has(marks: bytes) -> bool:
        return not present.isdisjoint(marks)

    quoted = has(b'"')
    if not quoted:
        if dialect.kind == "edges" and has(b"#%"):
            kept = pc.replace_substring_regex(whole_text(body), r"(?m)^[#%][ #%][^\r\n]*", "")
            body = memoryview(kept[0].as_buffer())
        bare = (delimiter.join(row.cells) == row.line.text.rstrip("\r\n") for row in layout.sample)
        if not all(bare) or (delimiter == " " and has(b"\t")):
            body = memoryview(_unpadded(bytes(body), delimiter))
    if has(odd.replace(delimiter.encode(), b"")) and not _is_regular(body, delimiter):
        return None
    types = [floats.get(i, pa.string()) for i in range(dialect.width)]
    columns = parse_regular(body, delimiter, types, quoted=quoted)
    if columns is None:
        return None
    # Empty rows, stray spaces and a header that comes again are for the other path to judge.
    texts = [column for i, column in enumerate(columns) if i not in floats]
    if delimiter == " " and any(pc.min(pc.binary_length(c)).as_py() == 0 for c in texts):
        return None
    if not floats and _any_row_is(columns, [""] * len(columns)):
        return None
    if layout.names and not floats and _any_row_is(columns, layout.names):
        return None
    return columns


def _bytes_among(marks: bytes, data: Bytes, start: int) -> set[int]:
    """Return those that occur. Each block is searched for them all while it is in the cache."""
    absent, step = {bytes([mark]) for mark in marks}, 1 << 18
    for first in range(start, len(data), step):
        absent = {mark for mark in absent if data.find(mark, first, first + step) < 0}
    return set(marks) - set(b"".join(absent))


def _any_row_is(columns: list[Column], cells: list[str]) -> bool:
    same = None
    for column, cell in zip(columns, cells, strict=True):
        equal = pc.equal(column, cell)
        same = equal if same is None else pc.and_(same, equal)
        if not pc.any(same).as_py():
            return False
    return True


def _is_regular(body: memoryview, delimiter: str) -> bool:
    """Return whether the text has no comments, no padded cells and only well-formed quotes."""
    mark = rf"\x{ord(delimiter):02x}"
    inner = rf"[^{mark}\r\n" + (r"\t{]" if delimiter == " " else "]")
    edge = rf"{mark}\r\n \t\x{{a0}}\x{{feff}}\x1a" + ("{" if delimiter == " " else "")
    quoted = r'"(?:[^"\r\n]|"")*"' if delimiter == " " else r'"(?:[^"]|"")*"'
    opening, later = (
        rf'(?:{quoted}|[^{edge}"{also}](?:{inner}*[^{edge}])?)?'
        for also in ("#%/(", "#" if delimiter == " " else "")
    )
    row = rf"{opening}(?:{mark}{later})*"
    pattern = rf"\A{row}(?:[\r\n]{row})*\z"
    return bool(pc.match_substring_regex(whole_text(body), pattern)[0].as_py())


def _records(source: Source, layout: Layout) -> Iterator[Record]:
    if not layout.sample:
        return
    start = layout.sample[0].line
    header = layout.header.text.strip() if layout.header else None
    lines = lines_of(source.data, start.offset, start.number)
    for record in layout.dialect.records(lines, source.name):
        # Files that were joined end to end repeat their header.
        if record.line.text.strip().removeprefix("\ufeff") != header:
            yield record


def _read_irregular(source: Source, layout: Layout) -> tuple[list[Column], "array[int]"]:
    width = layout.dialect.width
    # Without a header, a weight or a time may first appear far down the file.
    open_ended = layout.names is None and layout.dialect.kind == "edges" and 2 <= width < 4
    width = 4 if open_ended else width
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers, records = array("q"), _records(source, layout)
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
    if len(cells) < width:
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
