"""Which character separates the cells. `csv.Sniffer` fails on rows like ``a;b;1,5``."""

import re
from collections import Counter

from graphtide._core.errors import InputError
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.tables.dialect import Dialect
from graphtide.io.tables.headers import MOST_TITLES, Kind, has_known_names
from graphtide.io.text import Line

NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}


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
