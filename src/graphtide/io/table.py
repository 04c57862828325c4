"""A table of any origin: text, spreadsheet, Parquet or a data frame."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import pyarrow.compute as pc

from graphtide._core.arrays import Rows
from graphtide._core.errors import InputError, counted, listed, logger, shown
from graphtide.io.options import Choice
from graphtide.io.records import Column

Locate = Callable[[int], str]

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def words(name: str) -> list[str]:
    """Split a column's name into lower-case words.

    >>> words("FromNodeId"), words(" user_ID"), words("x12")
    (['from', 'node', 'id'], ['user', 'id'], ['x', '12'])
    """
    return [word.lower() for word in _WORDS.findall(name[:200])]


def plain(name: str) -> str:
    """Return a column's name without case, spaces or punctuation."""
    return "".join(words(name))


def counts_up(cells: Sequence[str], *starts: int) -> bool:
    """Return whether cells count from one of ``starts``, as a data frame's default names do."""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in starts)


@dataclass
class Table:
    """Columns that are converted only when asked for, and the means to say where a cell is.

    ``names`` is None without a header. ``how`` describes how a file was read, and is empty for
    an object in memory. ``decimal`` is the decimal mark of numbers held as text, if it is known.
    ``doubts`` maps a column to the reason why it cannot be trusted to hold ids. ``key`` is
    the column that a data frame had as its named index.
    """

    origin: str
    names: list[str] | None
    width: int
    height: int
    column: Callable[[int], Column]
    place: Locate = lambda row: f"row {row + 1}"
    how: list[str] = field(default_factory=list)
    decimal: str | None = None
    may_group_by_points: bool = False
    doubts: dict[int, str] = field(default_factory=dict)
    key: int | None = None
    date_order: str | None = None  # Once a column of dates has shown it.

    def at(self, row: int) -> str:
        """Return the start of a message about a row, such as ``edges.csv, line 48``."""
        return f"{self.origin}, {self.place(row)}"

    def warn(self, problem: str, row: int | None = None) -> None:
        logger.warning("%s: %s", self.origin if row is None else self.at(row), problem)

    def take(self, rows: Rows) -> "Table":
        """Return some of the rows, which keep their places in messages."""
        column = cache(lambda i: self.column(i).take(rows))
        return replace(
            self, height=len(rows), column=column, place=lambda row: self.place(int(rows[row]))
        )

    def without_margins(self) -> "Table":
        """Drop the columns of text at either side that have neither a name nor a value."""

        def is_empty(i: int) -> bool:
            if (self.names and self.names[i]) or not self.height or self.column(i)[0].as_py() != "":
                return False
            return bool(pc.max(pc.binary_length(self.column(i))).as_py() == 0)

        start, stop = 0, self.width
        while stop > 2 and is_empty(stop - 1):
            stop -= 1
        while stop - start > 2 and is_empty(start):
            start += 1
        return self.select(range(start, stop))

    def select(self, kept: Sequence[int]) -> "Table":
        return replace(
            self,
            names=self.names and [self.names[i] for i in kept],
            width=len(kept),
            column=lambda i: self.column(kept[i]),
            doubts={kept.index(i): doubt for i, doubt in self.doubts.items() if i in kept},
        )

    def title(self, index: int) -> str:
        name = self.names[index] if self.names else ""
        return shown(name) if name else f"column {index + 1}"

    def titles(self, indices: Collection[int] | None = None) -> str:
        return listed([self.title(i) for i in (range(self.width) if indices is None else indices)])

    def named(self, known: Collection[str]) -> list[int]:
        """Return the columns whose `plain` names are among ``known``."""
        return [i for i, name in enumerate(self.names or ()) if plain(name) in known]

    def choose(self, role: str, choice: Choice) -> int | None:
        """Return the column that the user chose by name or position, or None for no column."""
        if choice is None or choice is False:
            return None
        text, names = str(choice), self.names or []
        if isinstance(choice, str):
            for fold in (str, lambda name: name.strip().casefold()):
                found = [i for i, name in enumerate(names) if fold(name) == fold(text)]
                if len(found) == 1:
                    return found[0]
                if found:
                    raise InputError(
                        f"{self.origin}: {len(found)} columns are called {shown(text)}; "
                        f"give the {role} column's position instead, counted from 1."
                    )
        if text.lower() == "none":
            return None
        if re.fullmatch("[0-9]{1,9}", text) and 1 <= int(text) <= self.width:
            return int(text) - 1
        has = f"the columns {self.titles()}" if names else counted(self.width, "unnamed column")
        raise InputError(
            f"{self.origin}: there is no column {shown(choice)} for the {role}; it has {has}. "
            "Give a column's name, or its position counted from 1."
        )

    def report(self, roles: Sequence[str], ignored: Collection[int], advice: str = "") -> None:
        """Say in one line how the table was read. A data frame that was all used needs none."""
        if not (self.how or ignored):
            return
        parts = [", ".join([*self.how, counted(self.height, "row")]), ", ".join(roles)]
        if ignored:
            parts.append(f"ignored {self.titles(ignored)}{advice}")
        logger.info("Read %s: %s.", self.origin, "; ".join(parts))
