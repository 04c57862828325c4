"""Reading a file as edges, vectors, points or labels, whatever its format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from graphtide._core.atomic import PathLike
from graphtide._core.checks import Array
from graphtide._core.errors import InputError, logger, shown
from graphtide.io.cells.numbers import holds_numbers, sample
from graphtide.io.columns.edge_doubts import (
    refuse_other_contents,
    refuse_other_layouts,
    warn_of_ids,
    warn_of_layout,
)
from graphtide.io.columns.edge_names import named_ends, paired_ends
from graphtide.io.columns.edges import edges_from_table
from graphtide.io.columns.labels import labels_from_table
from graphtide.io.columns.vectors import Points, is_list, points_from_table, vectors_from_table
from graphtide.io.formats import GRAPH_FORMATS, binary_format, text_format
from graphtide.io.graphs.matrices import (
    edges_from_square_table,
    is_square_table,
    read_matrix_market,
    read_numpy_edges,
)
from graphtide.io.graphs.node_link import node_link_document, read_node_link
from graphtide.io.graphs.text import read_adjacency_list, read_gml, read_pajek
from graphtide.io.graphs.xml import read_xml
from graphtide.io.options import DEFAULTS, ReadOptions, option
from graphtide.io.records import EdgeList, VectorList
from graphtide.io.source import Source, as_utf8, check_lines, open_source
from graphtide.io.table import Table
from graphtide.io.tables.delimited import read_delimited
from graphtide.io.tables.headers import Kind
from graphtide.io.tables.json import read_json
from graphtide.io.vectors import word2vec
from graphtide.io.vectors.id_lists import ids_for_rows
from graphtide.io.vectors.npy import Archive, parse_array
from graphtide.io.vectors.numpy_files import read_npy, read_npz

__all__ = ["Points", "file_kind", "read_edges", "read_labels", "read_points", "read_vectors"]

_TABLES = (None, "csv", "tsv", "edgelist", "xlsx", "parquet", "jsonl")
_WORD_FORMATS = ("word2vec", "word2vec-binary", "glove")


def _open(path: PathLike, options: ReadOptions) -> tuple[Source, str | None]:
    """Return a file's content, as UTF-8 if text, and its format (None for rows of cells)."""
    source = open_source(path)
    name = binary_format(source, options.format)
    if name is None and word2vec.recognise(source.data, source.suffix) == "word2vec-binary":
        name = None if source.suffix == ".glove" else "word2vec-binary"
    if name in ("xlsx", "parquet", "npy", "npz", "word2vec-binary", "graphml", "gexf"):
        return source, name
    if name is None and text_format(source) in ("graphml", "gexf"):
        return source, "graphml"  # XML names its own encoding.
    source = as_utf8(source, options.encoding)
    name = name or text_format(source)
    if name not in ("graphml", "gexf", "gml", "jsonl"):
        check_lines(source)
    return source, name


def _table(source: Source, name: str | None, options: ReadOptions, kind: Kind) -> Table:
    if name not in _TABLES:
        holds = "a graph" if name in GRAPH_FORMATS else "vectors"
        raise InputError(f"{source.name} holds {holds} ({name}), but {kind} are needed here.")
    if name == "xlsx":
        from graphtide.io.tables.excel import read_workbook

        return read_workbook(source, options, kind)
    if name == "parquet":
        from graphtide.io.tables.parquet import read_parquet

        return read_parquet(source)
    if name == "jsonl":
        return read_json(source, kind)
    if name == "tsv" and options.delimiter is None:
        options = replace(options, delimiter="\t")
    return read_delimited(
        replace(source, suffix=".csv") if name == "csv" else source, options, kind
    )


def read_edges(
    path: PathLike, options: ReadOptions = DEFAULTS, *, two_sided: bool = False
) -> EdgeList:
    """Return the edges in a file. ``two_sided`` says that their ends will get prefixes."""
    source, name = _open(path, options)
    if name not in _TABLES:
        attributed = name in ("graphml", "gexf", "gml", "pajek")
        _warn_of_unused(source, options, "source", "target", *("weight", "time") * (not attributed))
    if name == "jsonl" and (document := node_link_document(source)):
        return read_node_link(document, source, options)
    if name in ("graphml", "gexf"):
        return read_xml(source, options)
    if name in ("npy", "npz", "mtx"):
        read = read_matrix_market if name == "mtx" else read_numpy_edges
        return read(source, options, two_sided=two_sided)
    if name in ("adjlist", "gml", "pajek"):
        readers = {"adjlist": read_adjacency_list, "gml": read_gml, "pajek": read_pajek}
        return readers[name](source, options)
    if name is None and word2vec.counts_match(source.data):
        raise InputError(
            f"{source.name} holds vectors (word2vec text), but edges are needed here; if it does "
            f"hold edges, pass {option('format', 'edgelist')}."
        )
    head = bytes(source.data[:300])
    if re.match(rb"%\s*bip\b", head) and not two_sided:
        raise InputError(
            f"{source.name}, line 1: the file declares two kinds of node, each numbered from 1; "
            "to keep them apart, pass --bipartite left: right: "
            "(in Python, bipartite=('left:', 'right:'))."
        )
    table = _table(source, name, options, "edges")
    chosen = options.source is not None or options.target is not None
    if not chosen and is_square_table(table):
        return edges_from_square_table(table, options)
    if not (chosen or two_sided):
        refuse_other_contents(table)
    guessed = table.names is None and options.header is None and name != "jsonl" and not chosen
    if guessed:
        refuse_other_layouts(table)
    edges = edges_from_table(table, options, two_sided=two_sided)
    if guessed:
        warn_of_layout(table, edges)
    if name in (None, "csv", "tsv", "edgelist"):
        warn_of_ids(source, table, edges)
    return replace(edges, directed=bool(re.match(rb"%\s*asym\b|#\s*Directed\b", head)))


def _warn_of_unused(source: Source, options: ReadOptions, *names: str) -> None:
    """Say which of these options were given, as they mean nothing to the file's format."""
    for name in names:
        if getattr(options, name) is not None and not options.refuses(name):
            logger.warning("%s: ignored %s, as it does not apply here.", source.name, option(name))


def _vector_format(source: Source, name: str | None, options: ReadOptions) -> str | None:
    as_table = (options.header, options.delimiter, options.id_column, options.decimal)
    if name is not None or any(choice is not None for choice in as_table):
        return name
    return word2vec.recognise(source.data, "")


def _read_whole_vectors(source: Source, name: str, options: ReadOptions) -> VectorList:
    _warn_of_unused(source, options, "id_column", *["ids"] * (name in _WORD_FORMATS))
    if name == "npy":
        return read_npy(source, options)
    if name == "npz":
        return read_npz(source, options)
    if name == "word2vec-binary":
        return word2vec.read_binary(source)
    return word2vec.read_text(source, headed=name == "word2vec")


def read_vectors(path: PathLike, options: ReadOptions = DEFAULTS) -> VectorList:
    """Return the ids and vectors in a file."""
    source, name = _open(path, options)
    name = _vector_format(source, name, options)
    plain = replace(options, encoding=None, sheet=None) == DEFAULTS
    if name is None and plain and word2vec.looks_like_glove(source.data):
        name = "glove"
    if name in ("npy", "npz", *_WORD_FORMATS):
        return _read_whole_vectors(source, name, options)
    table = _table(source, name, options, "vectors")
    if options.id_column is None:
        _refuse_edges(table, "vectors are needed here")
    if options.ids is None:
        return vectors_from_table(table, options)
    return vectors_from_table(
        table, options, ids_for_rows(options.ids, table.height, options.encoding)
    )


def _refuse_edges(table: Table, advice: str) -> None:
    names = [name for name in table.names or () if len(name) > 1]
    if len(names) <= 8 and (ends := named_ends(names)):
        source, target = (shown(names[side[0]]) for side in ends)
        raise InputError(f"{table.origin} holds edges, from {source} to {target}, but {advice}.")


def read_points(path: PathLike, only: Sequence[str] = (), **options: Any) -> Points:
    """Return the points in a table, or in any file of vectors. Options are `ReadOptions`."""
    given = ReadOptions(**options)
    source, name = _open(path, given)
    name = _vector_format(source, name, given)
    if name in ("npy", "npz", *_WORD_FORMATS):
        found = _read_whole_vectors(source, name, given)
        columns = [f"x{i}" for i in range(found.vectors.shape[1])]
        points = Points(found.ids, found.vectors.astype(np.float64), columns, list(found.extras()))
        if name == "npy":  # Coordinates such as longitudes need their double precision.
            points = replace(points, coordinates=parse_array(source.data, "").astype(np.float64))
        return points
    table = _table(source, name, given, "points")
    if given.id_column is None:
        _refuse_edges(table, "points are needed here; to cluster a graph, pass --graph")
    if given.ids is None:
        return points_from_table(table, given, only=only)
    listed = ids_for_rows(given.ids, table.height, given.encoding)
    return points_from_table(table, given, listed, only)


def read_labels(path: PathLike) -> tuple[Array, Array]:
    """Return nodes and their labels as two arrays of `str`. A node may have several rows."""
    table = _table(*_open(path, DEFAULTS), DEFAULTS, "labels")
    if table.named(["source", "src", "from"]):  # But "user" and "group" can be labels.
        _refuse_edges(table, "labels are needed here")
    nodes, labels = labels_from_table(table)
    return nodes.to_numpy(zero_copy_only=False), labels.to_numpy(zero_copy_only=False)


def file_kind(path: PathLike, options: ReadOptions = DEFAULTS) -> Literal["edges", "vectors"]:
    """Return whether a file holds edges or vectors. To read stdin after it, pass a `Source`."""
    source, name = _open(path, options)
    if name in (*GRAPH_FORMATS, "edgelist") or options.source is not None:
        return "edges"
    if name == "npy":
        array = parse_array(source.data, source.name)
        return "edges" if array.dtype.kind in "iu" and 2 in array.shape else "vectors"
    if name == "npz":
        archive = Archive(source)
        return "edges" if archive.holds_matrix() or "edge_index" in archive.names else "vectors"
    if name in _WORD_FORMATS or (name is None and word2vec.counts_match(source.data)):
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
    table = _table(source, name, options, "edges")
    names = (table.names or [])[:64]
    if named_ends(names) or is_square_table(table):
        return "edges"
    columns = [table.column(i) for i in range(min(table.width, 8))]
    if any(map(is_list, columns)) or {"x0", "x1", "x_0", "x_1"} & set(names):
        return "vectors"
    if table.width < 2 or not holds_numbers(columns[1]):
        return "edges"
    fractions = any(not cell.isdigit() for cell in sample(columns[1]))
    return "vectors" if fractions or (table.width > 4 and not paired_ends(names)) else "edges"
