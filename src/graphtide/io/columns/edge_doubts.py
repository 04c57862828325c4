"""Signs that edges were read as something other than what their file means.

Where another meaning is all but certain the reading is refused, and otherwise there is a warning.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Times, Weights
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io.cells.ids import TEXT
from graphtide.io.cells.numbers import holds_integers, looks_numeric, sample
from graphtide.io.cells.times import holds_measures, resemble_times
from graphtide.io.columns.edge_names import (
    ACTORS,
    NEO4J_END,
    ONE_KIND,
    THINGS,
    named_ends,
    paired_ends,
    role_of,
)
from graphtide.io.options import ReadOptions, bipartite, option
from graphtide.io.records import EdgeList, as_text
from graphtide.io.table import Table, plain

_NO_HEADER = "--no-header (in Python, header=False)"
_TELLING_ROWS = 100  # In fewer, what marks a header or ratings may be chance.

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
                f"{table.at(0)}: {shown(cells[0])} {sign}. If it is an id, pass {_NO_HEADER}."
            )
    diagonal = (table.column(i)[i].as_py() for i in range(table.width))
    if table.height == table.width > 2 and all(re.fullmatch("[0.e+]+", cell) for cell in diagonal):
        raise InputError(
            f"{table.origin} looks like an adjacency matrix. Give it a first row and a first "
            f"column of ids, or if each row is an edge, pass {_NO_HEADER}."
        )
    nodes, edges = (table.column(i)[0].as_py() for i in (0, 1))
    if table.height >= 10 and edges == str(table.height - 1) and re.fullmatch("[0-9]{1,18}", nodes):
        ends = pa.chunked_array([as_text(table.column(i).slice(1)) for i in (0, 1)])
        if 1 <= int(nodes) / pc.count_distinct(ends).as_py() < 1.5:
            raise InputError(
                f"{table.at(0)}: {nodes} and {edges} look like the numbers of nodes and edges. "
                f"Remove the line, or if it is an edge, pass {_NO_HEADER}."
            )


def unexplained_text(table: Table) -> InputError:
    """Return the error for text in the third column of a table with no header."""
    cells = [sample(table.column(i)) for i in range(3)]
    # Relations are few, and are not nodes.
    index = min((2, 1), key=lambda i: (not {*cells[0]}.isdisjoint(cells[i]), len({*cells[i]})))
    return InputError(
        f"{table.at(0)}: the weight is {shown(cells[2][0])}, as column 3 holds text. If column "
        f"{index + 1} holds relations, pass {option('relation', index + 1)}, or to leave them out "
        f"--source 1 --target {4 - index}. To ignore column 3, pass {option('weight', 'none')}; "
        "if the first row names the columns, pass --header."
    )


def check_layout(table: Table, edges: EdgeList, *, two_sided: bool) -> None:
    """Refuse, or point out, what a table with no header may have lost to its order of columns."""
    if len(edges) > 2:
        _check_first_row(table, edges)
    if len(edges) < 4 or edges.weight is None or edges.relation is not None:
        return
    if not two_sided:
        _check_ratings(table, edges.weight[:100_000])
    # As in "e 1 2" or "1 likes 2": a word, and nodes in the column that was taken for weights.
    ends, third = [set(sample(table.column(i))) for i in (0, 1)], set(sample(table.column(2)))
    for word, node in ((0, 1), (1, 0)):
        wordy = len(ends[word]) <= 5 and not any(map(looks_numeric, ends[word]))
        if wordy and len(third) >= 10 and all(map(str.isdigit, third | ends[node])):
            table.warn(
                f"{shown(table.column(word)[0].as_py())} was read as a node, and column 3 as "
                f"weights; if it names a kind of edge, pass --relation {word + 1}, or to leave it "
                f"out --source {node + 1} --target 3.",
                0,
            )


def _check_ratings(table: Table, weights: Weights) -> None:
    """Point out marks on a small scale, between two columns that are numbered each on its own."""
    scale, ends = np.unique(weights), [table.column(i).slice(0, len(weights)) for i in (0, 1)]
    if len(scale) < 2 or not np.isin(scale, np.arange(21) / 2).all():
        return
    if all(map(holds_integers, ends)):
        left, right = (np.asarray(end.cast(pa.int64())) for end in ends)
        least, most = sorted((left.max(), right.max()))
        loops, unequal = (left == right).any(), len(left) >= 10 and least < 0.8 * most
        if not ((loops or unequal) and (left <= right).any() and (left >= right).any()):
            return
        remedy = f"if the columns are two kinds of node, pass {bipartite('user', 'item')}."
        if loops and unequal and len(left) >= _TELLING_ROWS:
            raise InputError(
                f"{table.origin}: the rows look like ratings, and user 1 and item 1 would be one "
                f"node; {remedy} If they are one kind, pass {_NO_HEADER}."
            )
        table.warn(
            f"the rows look like ratings, but user 1 and item 1 were read as one node; {remedy}"
        )


def _check_first_row(table: Table, edges: EdgeList) -> None:
    """Point out a first row of words that occur nowhere else, and are unlike the other ids."""
    ends = edges.source, edges.target
    cells = [str(end[0].as_py()) for end in ends]
    if any(len(cell) < 3 or re.search(r"\d", cell) for cell in cells):
        return
    if sum(pc.sum(pc.equal(end, cell)).as_py() for end in ends for cell in cells) > 2:
        return
    seen = [cell for end in ends for cell in sample(end.slice(1), 2000)]
    styles = {(cell.islower(), cell.isupper(), bool(re.search(r"[\d @]", cell))) for cell in seen}
    unlike = all((cell.islower(), cell.isupper(), " " in cell) not in styles for cell in cells)
    recurring = len(set(seen)) <= 0.75 * len(seen)
    if unlike and recurring and len(edges) >= _TELLING_ROWS:
        raise InputError(
            f"{table.at(0)}: {shown(cells[0])} and {shown(cells[1])} are unlike the other ids, and "
            "occur nowhere else. If they name the columns, pass --header (in Python, header=True); "
            f"if they are nodes, pass {_NO_HEADER}."
        )
    if unlike or recurring:
        logger.warning(
            "%s: %s and %s were read as nodes, but occur nowhere else; if they name the columns, "
            "pass --header (in Python, header=True).",
            *(table.at(0), *map(shown, cells)),
        )


def warn_of_names(
    table: Table, options: ReadOptions, source: int, target: int, weight: int | None
) -> None:
    """Point out columns that were chosen by their names, but whose cells speak against those."""
    # In drug,target,source the last column says where an edge was found.
    if options.source is None and 0 < target < source and source in table.named(["source"]):
        other = table.column(target - 1)
        if len({*sample(table.column(source))}) < len({*sample(other)}) and not holds_measures(
            other
        ):
            logger.warning(
                "%s: edges were read as starting at %s; if they start at %s, pass %s.",
                *(table.origin, *map(table.title, (source, target - 1)), option("source", target)),
            )
    if weight is not None and options.weight is None:
        cells = sample(table.column(weight), 20)
        whole = len(cells) > 2 and all(cell.isdecimal() and len(cell) > 8 for cell in cells)
        if whole and resemble_times(np.array([float(cell) for cell in cells])):
            table.warn(
                f"{table.title(weight)} was read as weights, by its name, but looks like Unix "
                f"times; pass {option('time', weight + 1)}."
            )


def check_serial_dates(table: Table, index: int, times: Times, remedy: str) -> None:
    """Point out the days of 1968 to 2064 as spreadsheets count them. As a date, refuse them."""
    if table.how and np.nanmin(times) >= 25_000 and np.nanmax(times) < 60_000:
        problem = (
            f"{table.origin}: {table.title(index)} holds numbers like {np.nanmin(times):g}, as a "
            "spreadsheet's serial dates are. Format the column as dates and save the file again, "
            f"or to use the numbers as they are, {remedy}."
        )
        if "dat" in table.title(index).lower():
            raise InputError(problem)
        logger.warning("%s", problem)


def kinds_of_node(source: str, target: str) -> tuple[str, str, bool] | None:
    """Return the two kinds of node that the ends' names suggest, and whether that is certain."""
    names = source, target
    spaces = [found[2] for name in names if (found := NEO4J_END.search(name))]
    if len(spaces) == 2:
        left, right = (space or "node" for space in spaces)
        return None if left == right else (left, right, True)
    left, right = map(role_of, names)
    certain = bool({left, right} & set(ACTORS) and {left, right} & set(THINGS))
    hinted = all(plain(name).endswith("id") for name in names) and left and right
    if not certain and not (hinted and left not in right and right not in left):
        return None
    if not spaces and ({left, right} & ONE_KIND or paired_ends(names)):
        return None
    return left, right, certain


def check_sides(table: Table, edges: EdgeList, source: int, target: int) -> None:
    """Refuse to merge user 1 with item 1, and warn where the names only hint at two kinds."""
    names = table.names or []
    if not (kinds := kinds_of_node(names[source], names[target])):
        return
    left, right, certain = kinds
    sources, targets = (pc.unique(end).cast(TEXT) for end in (edges.source, edges.target))
    shared = sources.filter(pc.is_in(sources, targets))
    if not len(shared):
        return
    problem = (
        f"{table.origin}: {table.title(source)} and {table.title(target)} look like two kinds of "
        f"node, but they share {counted(len(shared), 'id')}, such as {shown(shared[0].as_py())}. "
        f"To keep them apart, pass {bipartite(left, right)}."
    )
    if certain:
        raise InputError(f"{problem} If equal ids are the same node, pass two empty prefixes.")
    logger.warning("%s", problem)
