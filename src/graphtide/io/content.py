"""Whether a file holds edges or vectors, for commands that take either."""

from dataclasses import replace
from typing import Literal

from graphtide._core.atomic import PathLike
from graphtide.io.cells.numbers import holds_numbers, sample
from graphtide.io.columns.dimensions import is_list
from graphtide.io.columns.edge_names import paired_ends, table_ends
from graphtide.io.formats import GRAPH_FORMATS, WORD_FORMATS
from graphtide.io.graphs.matrices import is_square_table
from graphtide.io.graphs.node_link import node_link_document
from graphtide.io.npy import Arrays
from graphtide.io.opening import open_file, read_table
from graphtide.io.options import DEFAULTS, ReadOptions
from graphtide.io.vectors import word2vec


def file_kind(path: PathLike, options: ReadOptions = DEFAULTS) -> Literal["edges", "vectors"]:
    """Return whether a file holds edges or vectors. To read stdin after it, pass a `Source`."""
    source, name = open_file(path, options)
    if name in (*GRAPH_FORMATS, "edgelist") or options.source is not None:
        return "edges"
    if name in ("npy", "npz"):
        arrays = Arrays(source)
        pairs = arrays.single and (array := arrays[""]).dtype.kind in "iu" and 2 in array.shape
        return "edges" if pairs or {"format", "edge_index"} & {*arrays.names} else "vectors"
    if name in WORD_FORMATS or (name is None and word2vec.counts_match(source.data)):
        return "vectors"
    if name is None and word2vec.recognise(source.data, "") and source.suffix in (".emb", ".vec"):
        return "vectors"
    if name in (None, "csv", "tsv"):  # The first rows are enough.
        end = source.data.find(b"\n", 1 << 20) + 1 or len(source.data)
        if source.data.find(b'"', 0, end) < 0:
            source = replace(source, data=source.data[:end])
        wide = len(source.data[:4096].partition(b"\n")[0].split()) > 4
        if wide and word2vec.looks_like_glove(source.data):
            return "vectors"
    if name == "jsonl" and node_link_document(source):
        return "edges"
    table = read_table(source, name, options, "edges")
    names = (table.names or [])[:64]
    if table_ends(table) or is_square_table(table):
        return "edges"
    columns = [table.column(i) for i in range(min(table.width, 8))]
    if any(map(is_list, columns)) or {"x0", "x1", "x_0", "x_1"} & set(names):
        return "vectors"
    if table.width < 2 or not holds_numbers(columns[1]):
        return "edges"
    fractions = any(not cell.isdigit() for cell in sample(columns[1]))
    return "vectors" if fractions or (table.width > 4 and not paired_ends(names)) else "edges"
