"""Reading a file as edges, vectors, points, labels or features, whatever its format."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Strings
from graphtide._core.atomic import PathLike
from graphtide._core.errors import InputError, logger
from graphtide.io.columns import edge_doubts
from graphtide.io.columns.edge_columns import with_remembered
from graphtide.io.columns.edge_names import table_ends
from graphtide.io.columns.edges import edges_from_table
from graphtide.io.columns.features import features_from_table
from graphtide.io.columns.id_doubts import warn_of_ids
from graphtide.io.columns.labels import labels_from_table
from graphtide.io.columns.node_names import ID_NAMES
from graphtide.io.columns.vectors import Points, points_from_table, vectors_from_table
from graphtide.io.formats import TABLE_FORMATS, WORD_FORMATS
from graphtide.io.graphs import matrices
from graphtide.io.graphs.node_link import node_link_document, read_node_link
from graphtide.io.graphs.text import read_adjacency_list, read_gml, read_pajek
from graphtide.io.graphs.xml import read_xml
from graphtide.io.npy import Arrays
from graphtide.io.opening import open_file, read_table
from graphtide.io.options import DEFAULTS, ROLES, ReadOptions, bipartite, option
from graphtide.io.records import EdgeList, VectorList
from graphtide.io.source import Source
from graphtide.io.table import Table
from graphtide.io.tables.headers import Kind
from graphtide.io.vectors import word2vec
from graphtide.io.vectors.id_lists import ids_for_rows
from graphtide.io.vectors.numpy_files import read_numpy_vectors, read_sparse_rows


def read_edges(
    path: PathLike, options: ReadOptions = DEFAULTS, *, two_sided: bool = False
) -> EdgeList:
    """Return the edges in a file. ``two_sided`` says that their ends will get prefixes."""
    source, name = open_file(path, options)
    if name not in TABLE_FORMATS:
        attributed = name in ("graphml", "gexf", "gml", "pajek")
        _warn_of_unused(source, options, *ROLES[: 2 if attributed else 4])
    if name == "jsonl" and (document := node_link_document(source)):
        return read_node_link(document, source, options)
    if name in ("npy", "npz", "mtx"):
        read = matrices.read_matrix_market if name == "mtx" else matrices.read_numpy_edges
        return read(source, options, two_sided=two_sided)
    readers = {"adjlist": read_adjacency_list, "gml": read_gml, "pajek": read_pajek}
    if name in (*readers, "graphml", "gexf"):
        return readers.get(name, read_xml)(source, options)
    if name is None and word2vec.counts_match(source.data):
        raise InputError(
            f"{source.name} holds vectors (word2vec text), but edges are needed here; if it does "
            f"hold edges, pass {option('format', 'edgelist')}."
        )
    head = bytes(source.data[:300])
    if re.match(rb"%\s*bip\b", head) and not two_sided:
        raise InputError(
            f"{source.name}, line 1: the file declares two kinds of node, each numbered from 1; "
            f"to keep them apart, pass {bipartite('left', 'right')}."
        )
    table = read_table(source, name, options, "edges")
    options = with_remembered(table, options)
    chosen = options.source is not None or options.target is not None
    if not chosen and matrices.is_square_table(table):
        return matrices.edges_from_square_table(table, options)
    if not (chosen or two_sided):
        edge_doubts.refuse_other_contents(table)
    guessed = table.names is None and options.header is None and name != "jsonl" and not chosen
    if guessed:
        edge_doubts.refuse_other_layouts(table)
    edges = edges_from_table(table, options, two_sided=two_sided)
    if guessed:
        edge_doubts.check_layout(table, edges, two_sided=two_sided or head[:1] == b"%")
    if name in (None, "csv", "tsv", "edgelist"):
        warn_of_ids(source, table, edges)
    if edges.weight is not None and re.search(rb"\{['}]", head):  # NetworkX's default weight.
        edges = replace(edges, weight=np.nan_to_num(edges.weight, nan=1))
    declared = re.search(rb"^%\s*asym\b|^#\s*Directed\b|:START_ID", head)  # KONECT, SNAP, Neo4j.
    return replace(edges, directed=edges.directed or bool(declared))


def _warn_of_unused(source: Source, options: ReadOptions, *names: str) -> None:
    """Say which of these options were given, as they mean nothing to the file's format."""
    for name in names:
        if getattr(options, name) is not None and not options.refuses(name):
            logger.warning("%s: ignored %s, as it does not apply here.", source.name, option(name))


def read_vectors(path: PathLike, options: ReadOptions = DEFAULTS) -> VectorList:
    """Return the ids and vectors in a file."""
    if isinstance(found := _read_nodes(*open_file(path, options), options, "vectors"), Table):
        return vectors_from_table(found, options, _listed(found, options))
    return found


def read_points(path: PathLike, only: Sequence[str] = (), **options: Any) -> Points:
    """Return the points in a table, or in any file of vectors. Options are `ReadOptions`."""
    source, name = open_file(path, given := ReadOptions(**options))
    if isinstance(found := _read_nodes(source, name, given, "points"), Table):
        return points_from_table(found, given, _listed(found, given), only)
    # Coordinates such as longitudes need their double precision.
    matrix = (Arrays(source)[""] if name == "npy" else found.vectors).astype(np.float64)
    return Points(found.ids, matrix, [f"x{i}" for i in range(matrix.shape[1])], [*found.extras()])


def read_labels(path: PathLike, *, names: bool = False) -> tuple[Strings, Strings]:
    """Return nodes and their labels as two arrays of `str`. A node may have several rows."""
    table = read_table(*open_file(path, DEFAULTS), DEFAULTS, "labels")
    _refuse_edges(table, "labels")
    return labels_from_table(table, names=names)


def read_names(path: PathLike) -> tuple[Strings, Strings]:
    """Return nodes and the names to show for them, as two arrays of `str`."""
    return read_labels(path, names=True)


def read_features(
    path: PathLike, options: ReadOptions = DEFAULTS, *, text: Collection[str] = ()
) -> tuple[pa.Array, Any]:
    """Return ids and their features: an Arrow table, or from a file of vectors a matrix.

    A SciPy .npz gives a sparse matrix. Columns named in ``text`` stay as they are written.
    """
    source, name = open_file(path, options)
    if name == "npz" and Arrays(source).holds_matrix():
        return read_sparse_rows(source, options)
    if isinstance(found := _read_nodes(source, name, options, "features"), VectorList):
        return found.ids, found.vectors
    return features_from_table(found, options, text, typed=name in ("parquet", "jsonl"))


def _read_nodes(
    source: Source, name: str | None, options: ReadOptions, kind: Kind
) -> VectorList | Table:
    """Return a file with a row for each node: as vectors if its format is for those, or a table."""
    as_table = (options.header, options.delimiter, options.id_column, options.decimal)
    if name is None and all(choice is None for choice in as_table):
        name = word2vec.recognise(source.data, "")
        if kind == "vectors" and not (name or options.ids):
            name = "glove" if word2vec.looks_like_glove(source.data) else None
    if name not in ("npy", "npz", *WORD_FORMATS):
        table = read_table(source, name, options, kind)
        if options.id_column is None:
            _refuse_edges(table, kind)
        return table
    _warn_of_unused(source, options, "id_column", *["ids"] * (name in WORD_FORMATS))
    if name not in WORD_FORMATS:
        return read_numpy_vectors(source, options)
    if name != "word2vec-binary":
        return word2vec.read_text(source, headed=name == "word2vec")
    return word2vec.read_binary(source)


def _listed(table: Table, options: ReadOptions) -> pa.Array | None:
    return ids_for_rows(options.ids, table.height, options.encoding) if options.ids else None


def _refuse_edges(table: Table, kind: Kind) -> None:
    ends = [table.title(i) for i in table_ends(table) if i not in table.named(["u", "v"])]
    # "user" and "group" can be labels, and a table with ids may have any features beside them.
    plain = table.named(["source", "src", "from"]) and not table.named(ID_NAMES)
    if table.width <= 8 and len(ends) == 2 and (plain or kind in ("vectors", "points")):
        raise InputError(
            f"{table.origin} holds edges, from {ends[0]} to {ends[1]}, but {kind} are needed here"
            f"{'; to cluster a graph, pass --graph' * (kind == 'points')}."
        )
