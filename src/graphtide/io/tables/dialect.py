"""How delimited text is cut into rows and cells, row by row. Quotes are left to `csv`."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from graphtide._core.errors import InputError
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.tables.headers import Kind, filled
from graphtide.io.text import Line

NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
QUOTE = '"'
PADDING = " \t\u00a0"
COMMENT_MARKS = "#%/("  # As in "# a remark", "% sym", "// a remark" and psql's "(3 rows)".
LEFTOVERS = "\ufeff\x1a"  # The byte-order mark of a file that was appended, and DOS's end of file.
ATTRIBUTES = "{"  # NetworkX follows an edge with a dict.

# What psql, MySQL and Markdown draw around a table.
_RULE = re.compile(r"[|+: ]*[-=]{3}[-=|+: ]*|\(\d+ rows?\)|```\w*")
_OPENINGS = COMMENT_MARKS + "-=+|:` \t"
_DATA = re.compile(
    r"(?<=[ \t,;|])\{(?:(?:'.*?, )?'weight': (?:np\.\w+\()?([^,})]+)|(?=['}]))(?:.*\})?$"
)
_REMARK = re.compile(r"^([ \t]*[^ \t]+[ \t]+[^ \t].*?)[ \t]+#[ \t].*$")
# Without quotes, these would be read as padding, a comment, a rule under a header, or a header.
MISTAKEN = (
    f"^[{PADDING}{COMMENT_MARKS}`]|[{PADDING}]$|[{LEFTOVERS}]|^[|+: ]*[-=]{{3}}|^(?i:source|id)$"
)
# A cell may be a whole vector. Lines have a limit of their own.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))


class Record(NamedTuple):
    """A row's cells, and the line on which it starts."""

    line: Line
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    """A delimiter, where a space stands for any run of spaces and tabs, and the table's width."""

    delimiter: str
    kind: Kind
    width: int = 0

    def split(self, text: str, following: Iterable[Line] = ()) -> list[str]:
        """Return the cells of a row, which goes on in the ``following`` lines if a quote is open.

        >>> Dialect(",", "edges").split(' a , "b, c" ,5" disk')
        ['a', 'b, c', '5" disk']
        """
        row = text.rstrip("\r\n")
        if self.kind == "edges" and (ATTRIBUTES in row or "#" in row) and len(row) < 4096:
            row = _REMARK.sub(r"\1", row) if self.delimiter == " " else row
            found, mark = _DATA.search(row.rstrip(" ")), self.delimiter
            if found and row[: found.start()].replace("\t", mark).count(mark) > 1:
                text = row = row[: found.start()] + (found[1] or "")
        if self.delimiter == " ":
            text = row = row.replace("\t", " ").strip(" ")
        if QUOTE not in row:
            return self._unquoted(row)
        taken = [text]
        for first in (text, re.sub(rf'" +(?={re.escape(self.delimiter)}|$)', QUOTE, row)):
            with suppress(csv.Error):
                lines = chain([first], self._continuation(following, taken))
                cells = next(csv.reader(lines, _Strict, delimiter=self.delimiter))
                whole = "".join(taken)
                return [cell if _enclosed(cell) in whole else cell.strip(PADDING) for cell in cells]
            if len(taken) > 1:
                raise csv.Error
        # A quote that does not enclose its whole cell is part of it, as in "Weird Al" Yankovic.
        cells = self._unquoted(row)
        return [cell[1:-1] if cell == _enclosed(cell[1:-1]) else cell for cell in cells]

    def _unquoted(self, row: str) -> list[str]:
        cells = row.split(self.delimiter)
        if self.delimiter == " ":
            return [*filter(None, cells)]
        return [cell.strip(PADDING) for cell in cells]

    def _continuation(self, following: Iterable[Line], taken: list[str]) -> Iterator[str]:
        if self.delimiter != " ":
            for line in islice(following, 10_000):
                taken.append(line.text)
                yield line.text
            taken.append("")

    def is_comment(self, text: str) -> bool:
        """Tell ``# a remark`` from a row whose first id is ``#python``."""
        text = (text.replace("\t", " ") if self.delimiter == " " else text).lstrip(" ")
        if _RULE.fullmatch(text):
            return True
        if not text.startswith(("#", "%", "// ")):
            return False
        try:
            cells = self.split(text)
        except csv.Error:
            cells = self._unquoted(text)
        if self.kind != "edges" and len(cells) == self.width > 1 and len(cells[0]) == 1:
            return self.delimiter == " " and not all(map(looks_numeric, cells[1:]))
        if text[1:2] in ("", " ", "#", "%", "!", "/") or filled(cells) < 2:
            return True
        return self.width > 0 and len(cells) != self.width and not looks_numeric(cells[-1])

    def records(self, lines: Iterable[Line], origin: str | None = None) -> Iterator[Record]:
        """Yield the rows that are neither blank nor comments.

        A quote that never closes is an error in the file ``origin``; a sample has none.
        """
        lines = iter(lines)
        for line in lines:
            text = line.text.removeprefix("\ufeff")
            if text[:1] in _OPENINGS and self.is_comment(text.rstrip("\r\n")):
                continue
            try:
                cells = self.split(text, lines)
            except csv.Error:
                if origin is not None:
                    raise InputError(
                        f"{origin}, line {line.number}: a quote opens and never closes. Close it, "
                        "or if it is part of the text, enclose the cell in quotes and double it."
                    ) from None
                cells = self._unquoted(text.rstrip("\r\n"))
            if any(cells) and text.rstrip("\r\n") != "\x1a":
                yield Record(line, cells)


class _Strict(csv.excel):
    strict = skipinitialspace = True


def _enclosed(cell: str) -> str:
    return QUOTE + cell.replace(QUOTE, 2 * QUOTE) + QUOTE


def check_delimiter(delimiter: str) -> str:
    """Return the character that an option names."""
    character = {name: mark for mark, name in NAMES.items()}.get(delimiter, delimiter)
    character = "\t" if character == "\\t" else character
    if not isinstance(character, str) or not re.fullmatch(r'[\x01-\x7f](?<!["\r\n])', character):
        raise InputError(
            f"delimiter is {delimiter!r}; give one ASCII character, '::', 'tab' or 'space'."
        )
    return character
