"""Signs that edges were read as something other than what their file means.

Where another meaning is all but certain the reading is refused, and otherwise there is a warning.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io.cells.ids import TEXT, first
from graphtide.io.cells.numbers import looks_numeric, sample
from graphtide.io.columns.edge_names import (
    ACTORS,
    PEERS,
    SOURCES,
    TARGETS,
    THINGS,
    named_ends,
    paired_ends,
    role_of,
)
from graphtide.io.options import option
from graphtide.io.records import EdgeList, as_text
from graphtide.io.source import Source
from graphtide.io.table import Table, plain

_FLOAT_ID = r"^[0-9]+(\.0+|([.,][0-9]+)?[eE]\+[0-9]+)$"
_NO_VALUE = ("NULL", "\\N", "NA", "N/A", "#N/A", "NaN", "None", "<NA>", "null", "nan")
# A column, a pattern that all its cells match, and what that shows.
_NOTATIONS = (
    (0, r"[(\[][^)\]]*", "opens a bracket; remove the brackets around each edge"),
    (0, r".+:", f"ends in a colon; for an adjacency list pass {option('format', 'adjlist')}"),
    (1, r"<?[-=]{1,2}>?|[→↔]", "is an arrow; if it joins the ends, pass --source 1 --target 3"),
)


def refuse_other_contents(table: Table) -> None:
    """Raise if a header is that of labels or of vectors, which are easily given by mistake."""
    names = [plain(name) for name in (table.names or [])[:3]]
    if names[:1] not in (["id"], ["node"], ["nodeid"]) or named_ends(table.names or []):
        return
    labels = len(names) > 1 and names[1] in ("label", "labels", "class", "cluster")
    if labels or names[1:] == ["x0", "x1"]:
        raise InputError(
            f"{table.origin} holds {'labels' if labels else 'vectors'} ({table.titles()}), but "
            "edges are needed here; if it does hold edges, pass --source and --target."
        )


def refuse_other_layouts(table: Table) -> None:
    """Raise if a table with no header is not one edge to a row, though it would pass for that."""
    if table.width < 2 or not table.height:
        return
    for index, pattern, sign in _NOTATIONS:
        cells = table.column(index).slice(0, 200).to_pylist()
        if all(re.fullmatch(pattern, cell) for cell in cells):
            raise InputError(
                f"{table.at(0)}: {shown(cells[0])} {sign}. If it is an id, pass --no-header."
            )
    diagonal = (table.column(i)[i].as_py() for i in range(table.width))
    if table.height == table.width > 2 and all(
        cell and not cell.strip("0.e+") for cell in diagonal
    ):
        raise InputError(
            f"{table.origin} looks like an adjacency matrix. Give it a first row and a first "
            "column of ids, or if each row is an edge, pass --no-header."
        )
    nodes, edges = (table.column(i)[0].as_py() for i in (0, 1))
    if table.height >= 10 and edges == str(table.height - 1) and re.fullmatch("[0-9]{1,18}", nodes):
        ends = pa.chunked_array([as_text(table.column(i).slice(1)) for i in (0, 1)])
        if 1 <= int(nodes) / pc.count_distinct(ends).as_py() < 1.5:
            raise InputError(
                f"{table.at(0)}: {nodes} and {edges} look like the numbers of nodes and edges. "
                "Remove the line, or if it is an edge, pass --no-header."
            )


def warn_of_layout(table: Table, edges: EdgeList) -> None:
    """Point out what a table with no header may have lost to the order of its columns."""
    if len(edges) < 10:
        return
    _warn_of_header(table, edges)
    if table.width < 3 or edges.weight is None:
        return
    # As in "e 1 2" or "1 likes 2": a word, and nodes in the column that was taken for weights.
    ends, third = [set(sample(table.column(i))) for i in (0, 1)], set(sample(table.column(2)))
    for word, node in ((0, 1), (1, 0)):
        wordy = len(ends[word]) <= 5 and not any(map(looks_numeric, ends[word]))
        if wordy and len(third) >= 10 and all(map(str.isdigit, third | ends[node])):
            logger.warning(
                "%s: %s was read as a node, and column 3 as weights; if it names a kind of edge, "
                "pass --source %d --target 3.",
                *(table.at(0), shown(table.column(word)[0].as_py()), node + 1),
            )


def warn_of_ids(source: Source, table: Table, edges: EdgeList) -> None:
    """Point out ids in a text file that are probably not meant as they are spelled."""
    if len(edges):
        _warn_of_floats(source, table, edges)
        _warn_of_no_value(source, table, edges)
        _warn_of_lists(table, edges)
        _warn_of_quotes(table, edges)


def _warn_of_header(table: Table, edges: EdgeList) -> None:
    """Point out a first row of words that occur nowhere else, though other nodes recur."""
    cells = [edges.source[0].as_py(), edges.target[0].as_py()]
    if any(len(cell) < 3 or looks_numeric(cell) for cell in cells):
        return
    ends = edges.source, edges.target
    if sum(pc.sum(pc.equal(end, cell)).as_py() for end in ends for cell in cells) > 2:
        return
    seen = [cell for end in ends for cell in sample(end)]
    if len(set(seen)) < 0.6 * len(seen):
        logger.warning(
            "%s: %s and %s were read as nodes, but occur nowhere else; if they name the columns, "
            "pass --header (in Python, header=True).",
            *(table.at(0), *map(shown, cells)),
        )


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


def check_sides(table: Table, edges: EdgeList, source: int, target: int) -> None:
    """Refuse to merge user 1 with item 1, and warn where the names only hint at two kinds."""
    names = table.names or []
    left, right = role_of(names[source]), role_of(names[target])
    certain = {left, right} & set(ACTORS) and {left, right} & set(THINGS)
    ends = {*SOURCES, *TARGETS, *PEERS}
    hinted = all(plain(names[i]).endswith("id") for i in (source, target)) and left and right
    if not certain and not (hinted and left not in right and right not in left):
        return
    if {left, right} & ends or paired_ends([names[source], names[target]]):
        return
    sources, targets = (pc.unique(end).cast(TEXT) for end in (edges.source, edges.target))
    shared = sources.filter(pc.is_in(sources, targets))
    if not len(shared):
        return
    problem = (
        f"{table.origin}: {table.title(source)} and {table.title(target)} look like two kinds of "
        f"node, but they share {counted(len(shared), 'id')}, such as {shown(shared[0].as_py())}. "
        f"To keep them apart, pass --bipartite {left}: {right}: "
        f"(in Python, bipartite=('{left}:', '{right}:'))."
    )
    if certain:
        raise InputError(f"{problem} If equal ids are the same node, pass two empty prefixes.")
    logger.warning("%s", problem)
