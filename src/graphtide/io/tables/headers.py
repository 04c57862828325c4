"""Where a table starts: which leading rows are titles, and whether the next one is a header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from graphtide.io.cells.numbers import BLANKS, looks_like_list, looks_numeric
from graphtide.io.cells.times import looks_like_date
from graphtide.io.columns.edge_names import is_edge_name, named_ends, paired_ends
from graphtide.io.columns.node_names import ID_NAMES, INDEX_NAMES, OF_LABELS, OF_VECTORS
from graphtide.io.options import ReadOptions
from graphtide.io.table import counts_up, plain, words

Kind = Literal["edges", "vectors", "points", "labels", "features"]
Row = Sequence[str]

MOST_TITLES = 20


def filled(row: Row) -> int:
    return sum(map(bool, row))


def is_measure(cell: str) -> bool:
    """Return whether a cell is a number or a date."""
    return looks_numeric(cell) or looks_like_date(cell) or cell.lower().lstrip("+-") == "inf"


def has_known_names(row: Row, kind: Kind) -> bool:
    """Return whether a row is made of the usual names for this kind of table."""
    row = row[:64]
    if filled(row) < 2:
        return False
    if kind == "edges":
        if any(map(is_measure, row)):
            return False
        names = [cell for cell in row if len(cell) > 1]
        if named_ends(names) or sum(map(is_edge_name, names)) >= 2:
            return True
        pair = paired_ends(row)
        return pair is not None and words(row[pair[0]])[0] in ("node", "id", "vertex")
    names = [plain(cell) for cell in row]
    keyed = any(name in ID_NAMES for name in names) or words(row[0])[-1:] == ["id"]
    if kind == "labels":
        return (keyed or is_edge_name(row[0])) and bool({*names} & OF_LABELS)
    if kind == "features":
        return keyed and not any(len(cell.split()) > 4 for cell in row)
    return keyed and bool({*names} & OF_VECTORS)


def is_header(row: Row, below: Sequence[Row], kind: Kind) -> bool:
    """Return whether a row names the columns of the rows below it."""
    below = [other for other in below[:200] if other != row]
    if kind == "edges":
        return _is_edge_header(row, below)
    if has_known_names(row, kind):
        return True
    if kind == "labels":
        if not row[0] and below:  # pandas' unnamed index, unless this is a label with no node.
            return row[-1] == "0" or all(other[-1] != row[-1] for other in below)
        return not any(map(is_measure, row)) and any(_stands_out(row, below))
    if kind == "features" and any(len(cell.split()) > 6 for cell in row):
        return False
    if list(row[:3]) == ["", "0", "1"]:
        return True
    if counts_up(row[1:], 0, 1) and plain(row[0]) in ID_NAMES + INDEX_NAMES:
        return not row[0] or bool(plain(row[0]))
    if len(row) > 2 and counts_up(row, 0) and below:
        return not any(other[0].lstrip("-").isdigit() for other in below)
    cells = [cell for cell in row[1:] or row if cell.lower() not in BLANKS]
    if any(looks_like_list(cell) or looks_numeric(cell) for cell in cells):
        return False
    return bool(cells) and not is_measure(row[0])


def _is_edge_header(row: Row, below: list[Row]) -> bool:
    if len(row) > 2 and not row[0] and counts_up(row[1:], 0):
        return True
    if counts_up(row, 0) and below and not any(looks_numeric(c) for r in below for c in r[:2]):
        return True
    starts = [other[0] for other in below]  # An adjacency matrix repeats its header down its side.
    names = row if below and len(row) < len(below[0]) else row[1:]
    square = len(starts) > (4 if "".join(names).isdigit() else 2)
    if square and starts == list(names[: len(starts)]):
        return True
    if any(map(is_measure, row[:64])):
        return False
    if named_ends([cell for cell in row[:64] if len(cell) > 3 or cell.lower() in ("src", "dst")]):
        return True
    if {*row[:2]} - {""} & {cell for other in below for cell in other[:2]}:
        return False
    # "node1 node2" above "node3 node4" is an edge like the others.
    if below and [_shape(cell) for cell in row[:2]] == [_shape(cell) for cell in below[0][:2]]:
        return any(_stands_out(row, below))
    if has_known_names(row, "edges") or any(_stands_out(row, below)):
        return True
    if not below:
        return False
    if named_ends(row[:64]):
        return all(len(cell) > 1 for cell in below[0][:2])
    numbered = [any(map(str.isdigit, cell)) for other in below for cell in other[:2]]
    if (pair := paired_ends(row[:64])) and len(words(row[pair[0]])[0]) > 2:
        return _shape(row[pair[0]]) not in {_shape(cell) for other in below for cell in other[:2]}
    wordy = all(len(cell) > 3 and not any(map(str.isdigit, cell)) for cell in row[:2])
    return len(below) >= 10 and all(numbered) and wordy


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _stands_out(row: Row, below: Sequence[Row]) -> list[bool]:
    """Return for each cell whether it is a word above a column of numbers or dates."""
    found = []
    for i, cell in enumerate(row[:64]):
        cells = [other[i] for other in below if i < len(other) and other[i].lower() not in BLANKS]
        numbers = bool(cells) and sum(map(is_measure, cells)) > 0.9 * len(cells)
        found.append(numbers and cell.lower() not in BLANKS and not is_measure(cell))
    return found


def find_start(rows: Sequence[Row], kind: Kind, options: ReadOptions) -> tuple[int, bool]:
    """Return the number of title rows, and whether a header follows them."""
    if not rows:
        return 0, False
    header, names = options.header, options.names()
    for start, row in enumerate(rows[:MOST_TITLES] if names and header is not False else ()):
        if names <= {cell.lstrip("#% ").casefold() for cell in row}:
            return start, True
    usual = Counter(map(filled, reversed(rows))).most_common(1)[0][0]
    if header is not False:
        for start, row in enumerate(rows[:MOST_TITLES]):
            alike = sum(filled(above) == usual for above in rows[:start])
            # A title may be as wide as the table, but so is "cat dog" above "book author".
            certain = kind != "edges" or {"source", "from", "src"} & set(map(plain, row))
            fits = filled(row) >= usual - 1 and alike <= (1 if certain else 0)
            rest = rows[start + 1 :]
            if fits and has_known_names(row, kind) and is_header(row, rest, kind):
                again = rest and has_known_names(rest[0], kind) and rest[0] != row
                if not (again and filled(row) != usual):
                    return start, True
    start = 0
    while start < min(MOST_TITLES, len(rows) - 1) and _is_title(rows, start, usual, kind):
        start += 1
    found = is_header(rows[start], rows[start + 1 :], kind) if header is None else header
    # A lone word above headerless rows may be a row that lost a cell, which must be reported.
    if not found and not all(" " in " ".join(row).strip() for row in rows[:start]):
        return 0, False
    return start, found


def _is_title(rows: Sequence[Row], index: int, usual: int, kind: Kind) -> bool:
    row, below = [cell for cell in rows[index] if cell], rows[index + 1 :]
    if len(row) == usual or is_measure(row[0]) or (kind != "edges" and has_known_names(row, kind)):
        return False
    if kind != "edges" and ["", *row] == list(rows[index]) and len(row) + 1 == usual:
        return is_header(below[0], below[1:], kind)  # Else it is a header with an unnamed index.
    if len(row) > 1:
        if kind == "edges" and all(map(is_measure, row[2:])) and not row[0].endswith(":"):
            spaced = len(row) == 2 and len(row[0].split()) > 2
            return spaced and is_header(below[0], below[1:], kind)
        if kind != "edges" and all(map(looks_numeric, row[1:])):
            return False
        if abs(len(row) - usual) == 1 and is_header(rows[index], below, kind):
            return is_header(below[0], below[1:], kind)
    return not {*row[:2]} & {cell for other in below for cell in other[:2]}
