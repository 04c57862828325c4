"""How delimited text is cut into rows and cells, and how to tell from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

from graphtide._core.errors import InputError
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.source import Bytes
from graphtide.io.tables.headers import MOST_TITLES, Kind, filled, has_known_names

NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
PADDING = " \t\u00a0"

_LINE = re.compile(rb"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]+")
_UNCLOSED = re.compile(r'"(?:[^"]|"")*+\Z')
# What psql, MySQL and Markdown draw around a table.
_RULE = re.compile(r"[|+: ]*[-=]{3}[-=|+: ]*|\(\d+ rows?\)")
_DATA = re.compile(r" +\{(?:'weight': ([^,}]+)|'.*?, 'weight': ([^,}]+)|(?=['}])).*$")
_REMARK = re.compile(r"^([ \t]*[^ \t]+[ \t]+[^ \t].*?)[ \t]+#[ \t].*$")


class Line(NamedTuple):
    number: int
    offset: int
    text: str


class Record(NamedTuple):
    """A row's cells, and the line on which it starts."""

    line: Line
    cells: list[str]


def lines_of(data: Bytes, start: int = 0, number: int = 1) -> Iterator[Line]:
    """Yield the lines from a byte offset on, each with its line ending."""
    for count, found in enumerate(_LINE.finditer(data, start), number):
        yield Line(count, found.start(), found.group().decode(errors="replace"))


def first_lines(data: Bytes) -> list[Line]:
    """Return enough lines to judge a table by, however long the comments above it are."""
    lines, rows, size = [], 0, 0
    for line in islice(lines_of(data), 20_000):
        lines.append(line)
        if line.text.strip() and line.text[0] not in "#%":
            rows, size = rows + 1, size + len(line.text)
        if rows >= 200 or (size > 1 << 16 and rows >= 8) or line.offset > 1 << 24:
            break
    return lines


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    """Match a cell and what ends it. A quote counts only if it encloses the whole cell."""
    if delimiter == " ":
        return re.compile(r'(?:"((?:[^"]|"")*+)"|([^ \t]*+))([ \t]++|\Z)')
    mark = re.escape(delimiter)
    return re.compile(rf' *+(?:"((?:[^"]|"")*+)" *+|([^{mark}]*+))({mark}|\Z)')


@dataclass(frozen=True)
class Dialect:
    """A delimiter, where a space stands for any run of spaces and tabs, and the table's width."""

    delimiter: str
    kind: Kind
    width: int = 0

    def split(self, text: str) -> list[str]:
        """Return the cells of a row, without their quotes and the spaces around those.

        >>> Dialect(",", "edges").split(' a , "b, c",5" disk')
        ['a', 'b, c', '5" disk']
        """
        spaced = self.delimiter == " "
        if spaced:
            text = text.strip(" \t")
            if self.kind == "edges" and ("{" in text or "#" in text) and len(text) < 4096:
                text = _DATA.sub(r" \1\2", _REMARK.sub(r"\1", text)).rstrip(" ")
        if '"' not in text:
            if spaced:
                return [cell for cell in text.replace("\t", " ").split(" ") if cell]
            return [cell.strip(PADDING) for cell in text.split(self.delimiter)]
        cells = []
        for found in _cell_pattern(self.delimiter).finditer(text):
            quoted, bare, end = found.groups()
            cells.append(bare.strip(PADDING) if quoted is None else quoted.replace('""', '"'))
            if not end:
                break
        return cells

    def is_comment(self, text: str) -> bool:
        """Tell ``# a remark`` from a row whose first id is ``#python``."""
        text = (text.replace("\t", " ") if self.delimiter == " " else text).lstrip(" ")
        if _RULE.fullmatch(text):
            return True
        if not text.startswith(("#", "%", "// ")):
            return False
        cells = self.split(text)
        if self.kind != "edges" and len(cells) == self.width > 1 and len(cells[0]) == 1:
            return self.delimiter == " " and not all(map(looks_numeric, cells[1:]))
        if text[1:2] in ("", " ", "#", "%", "!", "/") or filled(cells) < 2:
            return True
        return self.width > 0 and len(cells) != self.width and not looks_numeric(cells[-1])

    def _is_open(self, text: str) -> bool:
        """Return whether a line ends inside a quoted cell."""
        for found in _cell_pattern(self.delimiter).finditer(text):
            if found[2] and _UNCLOSED.match(text, found.start(2)):
                return True
        return False

    def records(self, lines: Iterable[Line], origin: str | None = None) -> Iterator[Record]:
        """Yield the rows that are neither blank nor comments.

        A quote that never closes is an error in the file ``origin``; a sample has none.
        """
        lines = iter(lines)
        for line in lines:
            text = line.text.rstrip("\r\n").removeprefix("\ufeff")
            if text[:1] in "#%/-=+|(: \t" and self.is_comment(text):
                continue
            if '"' in text and self.delimiter != " " and self._is_open(text):
                text = self._continued(line, lines, origin)
            cells = self.split(text)
            if any(cells) and (text != "\x1a"):
                yield Record(line, cells)

    def _continued(self, start: Line, lines: Iterator[Line], origin: str | None) -> str:
        parts = [start.text]
        closing = re.compile(rf'(?:[^"]|"")*+"( *(?:{re.escape(self.delimiter)}|[\r\n]|\Z))?')
        for line in islice(lines, 10_000):
            parts.append(line.text)
            if found := closing.match(line.text):
                if found[1] is None:
                    break
                if not self._is_open(line.text[found.end() :].rstrip("\r\n")):
                    return "".join(parts).rstrip("\r\n")
        if origin is None:
            return start.text.rstrip("\r\n")
        raise InputError(
            f"{origin}, line {start.number}: a quote opens and never closes. Close it, or if it is "
            "part of the text, enclose the cell in quotes and double it."
        )


def check_delimiter(delimiter: str) -> str:
    """Return the character that an option names."""
    character = {name: mark for mark, name in NAMES.items()}.get(delimiter, delimiter)
    character = "\t" if character == "\\t" else character
    if not isinstance(character, str) or not re.fullmatch(r'[\x01-\x7f](?<!["\r\n])', character):
        raise InputError(
            f"delimiter is {delimiter!r}; give one ASCII character, '::', 'tab' or 'space'."
        )
    return character


def usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def guess_delimiter(lines: list[Line], kind: Kind, suffix: str) -> str:
    """Return the delimiter under which the lines make the most regular table."""
    present = [mark for mark in NAMES if mark == " " or any(mark in line.text for line in lines)]
    rows = {mark: [r.cells for r in Dialect(mark, kind).records(lines)] for mark in present}
    scores = {mark: _score(rows[mark], kind) for mark in present if mark != " "}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best][:2] == (False, False):
        return "," if suffix == ".csv" and usual_width(rows[" "]) < 2 else " "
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
    width = usual_width(body)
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
        return (
            len(spaced[-1]) > 1
            and all(i >= ids and looks_numeric(c) for i, c in marked)
            and (len(spaced[-1]) > 2 or kind == "points")
        )
    if delimiter != "\t":
        return False
    # Tabs and spaces are mixed: some rows have no tab, or a cell holds several numbers.
    if len(spaced[0]) == len(spaced[-1]) and any(len(row) == 1 for row in rows[1:]):
        return True
    cells = [cell for row in rows if len(row) > 1 for cell in row if " " in cell]
    numbers = all(looks_numeric(part) for cell in cells for part in cell.split())
    return numbers and not all(map(looks_numeric, cells))
