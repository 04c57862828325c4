"""What the first lines of delimited text say about the rest."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from graphtide.io import limits
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.options import ReadOptions
from graphtide.io.source import Bytes, Source
from graphtide.io.tables.dialect import NAMES, Dialect, Record, check_delimiter
from graphtide.io.tables.headers import MOST_TITLES, Kind, find_start, has_known_names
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
        delimiter = _guess_delimiter(lines, kind, source.suffix)
    dialect = Dialect(check_delimiter(delimiter), kind)
    rows = list(dialect.records(lines))
    unmarked = [row.cells for row in rows if row.line.text[0] not in "#%"]
    dialect = replace(dialect, width=_usual_width(unmarked or [row.cells for row in rows]))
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


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def _guess_delimiter(lines: list[Line], kind: Kind, suffix: str) -> str:
    """Return the delimiter under which the lines make the most regular table.

    `csv.Sniffer` fails on rows like ``a;b;1,5``.
    """
    present = [mark for mark in NAMES if mark == " " or any(mark in line.text for line in lines)]
    rows = {mark: [r.cells for r in Dialect(mark, kind).records(lines)] for mark in present}
    scores = {mark: _score(rows[mark], kind) for mark in present if mark != " "}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best][:2] == (False, False):
        return "," if suffix == ".csv" and _usual_width(rows[" "]) < 2 else " "
    if suffix == ".csv" and best in ";|" and scores.get(",") == scores[best]:
        # Commas that mark decimals leave numbers between the other delimiters.
        cells = [cell for row in rows[best] for cell in row if "," in cell]
        best = best if all(looks_numeric(c) or ", " in c for c in cells) else ","
    if scores[best][0] and scores[best][2] == 1:  # A known header, and rows that all match it.
        return best
    return " " if _spaces_fit_better(best, rows[best], rows[" "], kind) else best


def _score(rows: list[list[str]], kind: Kind) -> tuple[bool, bool, float]:
    """Return whether there is a known header, whether most rows split, and how evenly."""
    named = any(has_known_names(row, kind) for row in rows[:MOST_TITLES])
    start = next((i for i, row in enumerate(rows[:MOST_TITLES]) if len(row) > 1), None)
    if start is None:
        return False, False, 0.0
    body = rows[start:]
    width = _usual_width(body)
    most = sum(len(row) > 1 for row in body) > 0.6 * len(body) and len(body) > start
    named = named and (most or len(body) < 4)
    return named, most, sum(len(row) == width > 1 for row in rows) / len(rows)


def _spaces_fit_better(
    delimiter: str, rows: list[list[str]], spaced: list[list[str]], kind: Kind
) -> bool:
    body = spaced[1:] if spaced and not any(map(looks_numeric, spaced[0])) else spaced
    if len({len(row) for row in body or spaced}) != 1 or len(spaced[-1]) < 2:
        return False
    if delimiter == ",":  # As in "a b 0,5".
        ids = {"edges": 2, "points": 0}.get(kind, 1)
        marked = [(i, cell) for row in spaced for i, cell in enumerate(row) if "," in cell]
        wide = len(spaced[-1]) > 2 or kind == "points"
        return wide and all(i >= ids and looks_numeric(cell) for i, cell in marked)
    if delimiter != "\t":
        return False
    # Tabs and spaces are mixed: some rows have no tab, or a cell holds several numbers.
    if len(spaced[0]) == len(spaced[-1]) and any(len(row) == 1 for row in rows[1:]):
        return True
    cells = [cell for row in rows if len(row) > 1 for cell in row if " " in cell]
    numbers = all(looks_numeric(part) for cell in cells for part in cell.split())
    return numbers and not all(map(looks_numeric, cells))
