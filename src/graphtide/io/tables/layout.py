"""What the first lines of delimited text say about the rest."""

import re
from dataclasses import dataclass, replace
from itertools import islice

from graphtide.io import limits
from graphtide.io.options import ReadOptions
from graphtide.io.source import Bytes, Source
from graphtide.io.tables.delimiter import check_delimiter, guess_delimiter, usual_width
from graphtide.io.tables.dialect import Dialect, Record
from graphtide.io.tables.headers import Kind, find_start, has_known_names
from graphtide.io.text import Line, lines_of


@dataclass(frozen=True)
class Layout:
    """``titles`` are the lines above the header, and ``sample`` holds the first data rows."""

    dialect: Dialect
    names: list[str] | None
    header: Line | None
    titles: list[Line]
    sample: list[Record]


def find_layout(source: Source, options: ReadOptions, kind: Kind) -> Layout:
    """Work out the delimiter, the title rows and the header of UTF-8 text."""
    lines, delimiter = _first_lines(source.data), options.delimiter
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
    start, headed = find_start([row.cells for row in rows], kind, options)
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


def _first_lines(data: Bytes) -> list[Line]:
    """Return enough lines to judge a table by, however long the comments above it are."""
    lines, rows, size = [], 0, 0
    for line in islice(lines_of(data), 20_000):
        lines.append(line)
        if line.text.strip() and line.text[0] not in "#%":
            rows, size = rows + 1, size + len(line.text)
        if rows >= 200 or (size > 1 << 16 and rows >= 8) or line.offset > 1 << 24:
            break
    return lines


def _commented_header(lines: list[Line], rows: list[Record], dialect: Dialect) -> list[str] | None:
    """Return the names in a comment right above the data, such as ``# FromNodeId ToNodeId``."""
    end = rows[0].line.number if rows else len(lines) + 1
    above = [line.text.strip() for line in lines if line.number < end and line.text.strip()]
    if above and above[-1][0] in "#%":
        for _, names in dialect.records([Line(0, 0, above[-1].lstrip("#% \t"))]):
            if len(names) == dialect.width and has_known_names(names, dialect.kind):
                return names
    return None
