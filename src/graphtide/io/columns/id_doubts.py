"""Signs that the ids in a text file are not meant as they are spelled."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.errors import counted, logger, shown
from graphtide.io.cells.ids import first
from graphtide.io.records import Column, EdgeList
from graphtide.io.source import Source
from graphtide.io.table import Table

_NO_VALUE = ("NULL", "\\N", "NA", "N/A", "#N/A", "NaN", "None", "<NA>", "null", "nan")
_FLOAT = r"^[0-9]+(\.0+|([.,][0-9]+)?[eE]\+[0-9]+)$"


def warn_of_ids(source: Source, table: Table, edges: EdgeList) -> None:
    for row, cell, problem in _doubts(source, edges) if len(edges) else ():
        logger.warning("%s: %s %s.", table.at(row), shown(cell), problem)


def _doubts(source: Source, edges: EdgeList) -> Iterator[tuple[int, str, str]]:
    # A whole column is searched only if the data has a character that the oddity needs.
    start = re.match(rb"([#%] .*\n)*+", source.data).end()  # type: ignore[union-attr]
    plus, capital, *marks = (source.data.find(byte.encode(), start) >= 0 for byte in "+N#%")
    for end in (edges.source, edges.target):
        if pc.any(found := pc.match_substring_regex(end if plus else end[:200], _FLOAT)).as_py():
            problem = "is kept as spelled, but looks like a whole number that was saved as a float"
            yield _at(end, found, f"{problem}; if so, export the file again with its ids as text")
        # A database's mark for a missing value would become a hub that joins unrelated nodes.
        cells = end if capital else end[:10_000]
        found = pc.is_in(cells, pa.array(_NO_VALUE, cells.type))
        if (count := pc.sum(found).as_py()) > len(pc.unique(cells.filter(found))):
            problem = f"was read as an id ({counted(count, 'row')} in all)"
            yield _at(end, found, f"{problem}; if it stands for a missing value, remove those rows")
        if pc.all(found := pc.match_substring_regex(end[:200], "^(b?'.+'|=\".+\")$")).as_py():
            problem = "keeps its quotes, as only plain double ones enclose a cell"
            yield _at(end, found, f"{problem}; if they are no part of the ids, remove them")
    if any(marks) and not pc.any(pc.starts_with(edges.target, "#")).as_py():
        found = pc.match_substring_regex(edges.source, "^(#|%[^0-9A-F])")
        if 0 < pc.sum(found).as_py() <= len(edges) / 2:
            remedy = "to make the line a comment, put a space after its mark"
            yield _at(edges.source, found, f"was read as an id; {remedy}")
    sources = set(edges.source[:10_000].to_pylist())
    for row, cell in enumerate(edges.target[:200].to_pylist()):  # Such as b,c or ['b', 'c'].
        parts = [part.strip(" '\"") for part in re.split("[,;|]", cell.strip("[]{}"))]
        if len(parts) > 1 and cell not in sources and sources.issuperset(parts):
            yield row, cell, "was read as one id; if it lists several nodes, give a row for each"
            return


def _at(ids: Column, found: Column, problem: str) -> tuple[int, str, str]:
    return first(found), ids[first(found)].as_py(), problem
