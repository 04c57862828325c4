"""Signs that the ids in a text file are not meant as they are spelled."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.errors import counted, logger, shown
from graphtide.io.cells.ids import TEXT, first
from graphtide.io.records import EdgeList
from graphtide.io.source import Source
from graphtide.io.table import Table

_FLOAT_ID = r"^[0-9]+(\.0+|([.,][0-9]+)?[eE]\+[0-9]+)$"
_NO_VALUE = ("NULL", "\\N", "NA", "N/A", "#N/A", "NaN", "None", "<NA>", "null", "nan")


def warn_of_ids(source: Source, table: Table, edges: EdgeList) -> None:
    if len(edges):
        _warn_of_floats(source, table, edges)
        _warn_of_no_value(source, table, edges)
        _warn_of_lists(table, edges)
        _warn_of_quotes(table, edges)


def _warn_of_floats(source: Source, table: Table, edges: EdgeList) -> None:
    """Point out ids that a data frame or a spreadsheet has treated as floats."""
    rounded = source.data.find(b"+", 0) >= 0
    for end in (edges.source, edges.target):
        cells = end if rounded else end.slice(0, 200)
        row = pc.index(pc.match_substring_regex(cells, _FLOAT_ID), True).as_py()
        if row >= 0:
            logger.warning(
                "%s: the id %s is kept as spelled, but looks like a whole number that was saved "
                "as a float; if so, export the file again with its ids as text.",
                *(table.at(row), shown(end[row].as_py())),
            )
            return


def _warn_of_no_value(source: Source, table: Table, edges: EdgeList) -> None:
    """A database's mark for a missing value would become a hub that joins unrelated nodes."""
    capitals, marks = source.data.find(b"N", 0) >= 0, pa.array(_NO_VALUE, TEXT)
    for end in (edges.source, edges.target):
        cells = end if capitals else end.slice(0, 10_000)
        marked = pc.is_in(cells, marks.cast(cells.type))
        if (count := pc.sum(marked).as_py()) > len(pc.unique(cells.filter(marked))):
            logger.warning(
                "%s: %s was read as an id (%s in all); if it stands for a missing value, remove "
                "those rows.",
                *(
                    table.at(first(marked)),
                    shown(end[first(marked)].as_py()),
                    counted(count, "row"),
                ),
            )
            return


def _warn_of_lists(table: Table, edges: EdgeList) -> None:
    """Point out a target such as ``b,c`` or ``['b', 'c']`` whose parts are nodes."""
    sources = set(edges.source.slice(0, 10_000).to_pylist())
    for row, cell in enumerate(edges.target.slice(0, 200).to_pylist()):
        parts = [part.strip(" '\"") for part in re.split("[,;|]", cell.strip("[]{}"))]
        if len(parts) > 1 and cell not in sources and sources.issuperset(parts):
            logger.warning(
                "%s: %s was read as one id; if it lists several nodes, give a row for each.",
                *(table.at(row), shown(cell)),
            )
            return


def _warn_of_quotes(table: Table, edges: EdgeList) -> None:
    for end in (edges.source, edges.target):
        cells = end.slice(0, 200).to_pylist()
        if all(re.fullmatch("b?'.+'|=\".+\"", cell) for cell in cells):
            logger.warning(
                "%s: the id %s keeps its quotes, as only plain double ones enclose a cell; if they "
                "are no part of the ids, remove them.",
                *(table.at(0), shown(cells[0])),
            )
            return
