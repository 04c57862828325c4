"""Graph formats in plain text that are not tables: adjacency lists, Pajek and GML."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat

import numpy as np
import pyarrow as pa

from graphtide._core.errors import InputError, counted, shown
from graphtide.io import limits
from graphtide.io.cells.ids import TEXT, check_spelling
from graphtide.io.cells.numbers import looks_numeric
from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList
from graphtide.io.source import Source, parsing
from graphtide.io.tables.dialect import Dialect, Record, check_delimiter
from graphtide.io.text import lines_of


def read_adjacency_list(source: Source, options: ReadOptions) -> EdgeList:
    """Read lines that each hold a node and then its neighbours."""
    default = {".csv": ",", ".tsv": "\t"}.get(source.suffix, " ")
    dialect = Dialect(check_delimiter(options.delimiter or default), "labels")
    nodes: list[str] = []
    sources: list[str] = []
    targets: list[str] = []
    lines = (line for line in lines_of(source.data) if not re.match(r"\s*[#%](\s|$)", line.text))
    for line, cells in dialect.records(lines, source.name):
        if line.number == 1 and line.text.startswith("#") and "#" not in line.text[1:]:
            continue  # NetworkX opens its files with the command that wrote them.
        node, *neighbours = filter(None, cells)
        nodes.append(node)
        sources += repeat(node, len(neighbours))
        targets += neighbours
    limits.check_unpacked(sum(map(len, sources)), len(source.data), source.name)
    if all(len(node) > 1 and node[-1] == ":" for node in nodes) and not {*nodes} & {*targets}:
        nodes, sources = ([node[:-1] for node in some] for some in (nodes, sources))  # "a: b c"
        targets = [node.rstrip(",") or node for node in targets]
    source.report("adjacency list", counted(len(nodes), "row"))
    *ends, declared = (pa.array(ids, TEXT) for ids in (sources, targets, nodes))
    check_spelling(pa.chunked_array([declared, ends[1]]), lambda _: source.name, source.how)
    return EdgeList(ends[0], ends[1], nodes=declared, mirrored=True)


def read_gml(source: Source, options: ReadOptions) -> EdgeList:
    """Read GML. Nodes are known by their labels, or by id if labels are missing or repeat."""
    import networkx as nx

    text = str(source.data, "utf-8")
    # Many files repeat an edge without declaring a multigraph, which NetworkX would refuse.
    if not re.search(r"(?m)^\s*multigraph\s+1", text):
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    # It would also read 1e-05, which has no point, as 1.
    text = re.sub(r'("[^"]*")|(\s[+-]?\d+)(?=[eE][+-]?\d)', lambda m: m[1] or f"{m[2]}.", text)
    with parsing(source.name, "GML"):
        parsed = nx.parse_gml(re.split(r"\r\n|\r|\n", text), label=None)
    graph = AttributedGraph(source.name, [*source.how, "GML"], list(parsed), size=len(text))
    graph.directed = parsed.is_directed()
    for start, end, found in parsed.edges(data=True):
        # Older files call the weight "value".
        rename = "value" in found and "weight" not in found and options.weight is None
        graph.add(start, end, {"weight" if rename and k == "value" else k: found[k] for k in found})
    for name in ("label", "name"):
        if graph.rename([found.get(name) for found in parsed.nodes.values()], name):
            break
    return graph.edge_list(options)


def read_pajek(source: Source, options: ReadOptions) -> EdgeList:
    """Read Pajek. Nodes are known by their names, or by number if names are missing or repeat.

    NetworkX would merge the nodes whose names repeat.
    """
    graph = AttributedGraph(source.name, [*source.how, "Pajek"], size=len(source.data))
    names: dict[int, str] = {}
    size, section, matrix_row = None, "", 0
    for record in Dialect(" ", "labels").records(lines_of(source.data), source.name):
        where, cells = f"{source.name}, line {record.line.number}", record.cells
        if cells[0].startswith("*"):
            section, matrix_row = cells[0][1:].lower(), 0
            named = [*cells, ""][1].startswith(":")  # As in *Arcs :2 "likes".
            relation = {"relation": cells[-1].lstrip(":")} if named else {}
            if section == "vertices" and size is None:
                size = _number([*cells, ""][1], 0, 10**18, where)
                limits.check_declared(size, len(source.data) // 4, where)
            elif section not in ("network", "edges", "arcs", "edgeslist", "arcslist", "matrix"):
                raise InputError(
                    f"{where}: cannot read the section {shown(cells[0])}; save one network "
                    "alone, as a .net file."
                )
        elif size is None:
            break
        elif section == "vertices":
            names[_number(cells[0], 1, size, where)] = [*cells, ""][1]
        else:
            matrix_row += 1
            graph.directed = not section.startswith("edges")
            for start, end, weight in _pajek_edges(record, section, matrix_row, size, where):
                found = relation | ({"weight": weight} if weight else {})
                graph.add(start, end, found, record.line.number)
    if size is None:
        raise InputError(f"{source.name}: a Pajek file starts with *Vertices and their number.")
    if len(names) == size:
        graph.nodes = list(names)
        graph.rename(list(names.values()), "name")
    edges = graph.edge_list(options, blank_is_one=True)
    return edges if graph.nodes else replace(edges, nodes=pa.array(np.arange(1, size + 1)))


def _pajek_edges(
    record: Record, section: str, matrix_row: int, size: int, where: str
) -> Iterator[tuple[int, int, str | None]]:
    cells = record.cells
    if section == "matrix":
        if len(cells) != size or matrix_row > size:
            raise InputError(f"{where}: the matrix must have {size} rows of {size} numbers.")
        entries = enumerate(cells, 1)
        yield from ((matrix_row, i, cell) for i, cell in entries if cell.strip("0.") or cell == ".")
        return
    start = _number(cells[0], 1, size, where)
    if section.endswith("list"):
        yield from ((start, _number(cell, 1, size, where), None) for cell in cells[1:])
        return
    # Drawing options, such as "c Blue", may stand where the weight would.
    weighted = len(cells) > 2 and (looks_numeric(cells[2]) or len(cells) == 3)
    yield start, _number([*cells, ""][1], 1, size, where), cells[2] if weighted else None


def _number(cell: str, least: int, most: int, where: str) -> int:
    if re.fullmatch("[0-9]{1,18}", cell) and least <= int(cell) <= most:
        return int(cell)
    wanted = f"a vertex number from 1 to {most:,}" if least else "the number of vertices"
    raise InputError(f"{where}: found {shown(cell)} in place of {wanted}; correct the line.")
