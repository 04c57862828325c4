"""Reading a file as edges, vectors, points, labels or features, whatever its format."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Strings
from graphtide._core.atomic import PathLike
from graphtide._core.errors import InputError, logger, shown
from graphtide.io.columns.edge_columns import with_remembered
from graphtide.io.columns.edge_doubts import (
    refuse_other_contents,
    refuse_other_layouts,
    warn_of_layout,
)
from graphtide.io.columns.edge_names import named_ends
from graphtide.io.columns.edges import edges_from_table
from graphtide.io.columns.features import features_from_table
from graphtide.io.columns.id_doubts import warn_of_ids
from graphtide.io.columns.labels import labels_from_table
from graphtide.io.columns.node_names import ID_NAMES
from graphtide.io.columns.vectors import Points, points_from_table, vectors_from_table
from graphtide.io.formats import TABLE_FORMATS, WORD_FORMATS
from graphtide.io.graphs.matrices import (
    edges_from_square_table,
    is_square_table,
    read_matrix_market,
    read_numpy_edges,
)
from graphtide.io.graphs.node_link import node_link_document, read_node_link
from graphtide.io.graphs.text import read_adjacency_list, read_gml, read_pajek
from graphtide.io.graphs.xml import read_xml
from graphtide.io.npy import Archive, parse_array
from graphtide.io.opening import open_file, read_table
from graphtide.io.options import DEFAULTS, ROLES, ReadOptions, bipartite, option
from graphtide.io.records import EdgeList, VectorList
from graphtide.io.source import Source
from graphtide.io.table import Table
from graphtide.io.tables.headers import Kind
from graphtide.io.vectors import word2vec
from graphtide.io.vectors.id_lists import ids_for_rows
from graphtide.io.vectors.numpy_files import read_npy, read_npz, read_sparse_rows
from graphtide.io.vectors.word2vec_binary import read_binary


def read_edges(
    path: PathLike, options: ReadOptions = DEFAULTS, *, two_sided: bool = False
) -> EdgeList:
    """Return the edges in a file. ``two_sided`` says that their ends will get prefixes."""
    source, name = open_file(path, options)
    if name not in TABLE_FORMATS:
        attributed = name in ("graphml", "gexf", "gml", "pajek")
        _warn_of_unused(source, options, *ROLES[: 2 if attributed else 4])
        if not attributed and options.relation is not None and not options.refuses("relation"):
            raise InputError(f"{source.name} has no relations ({name}); give a table of edges.")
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
            f"to keep them apart, pass {bipartite('left', 'right')}."
        )
    table = read_table(source, name, options, "edges")
    options = with_remembered(table, options)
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
        warn_of_layout(table, edges, two_sided=two_sided or head[:1] == b"%")
    if name in (None, "csv", "tsv", "edgelist"):
        warn_of_ids(source, table, edges)
    declared = re.search(rb"^%\s*asym\b|^#\s*Directed\b|:START_ID", head)  # KONECT, SNAP, Neo4j.
    return replace(edges, directed=edges.directed or bool(declared))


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
    _warn_of_unused(source, options, "id_column", *["ids"] * (name in WORD_FORMATS))
    if name == "npy":
        return read_npy(source, options)
    if name == "npz":
        return read_npz(source, options)
    if name == "word2vec-binary":
        return read_binary(source)
    return word2vec.read_text(source, headed=name == "word2vec")


def read_vectors(path: PathLike, options: ReadOptions = DEFAULTS) -> VectorList:
    """Return the ids and vectors in a file."""
    source, name = open_file(path, options)
    name = _vector_format(source, name, options)
    plain = replace(options, encoding=None, sheet=None) == DEFAULTS
    if name is None and plain and word2vec.looks_like_glove(source.data):
        name = "glove"
    if name in ("npy", "npz", *WORD_FORMATS):
        return _read_whole_vectors(source, name, options)
    table = read_table(source, name, options, "vectors")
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
    source, name = open_file(path, given)
    name = _vector_format(source, name, given)
    if name in ("npy", "npz", *WORD_FORMATS):
        found = _read_whole_vectors(source, name, given)
        columns = [f"x{i}" for i in range(found.vectors.shape[1])]
        points = Points(found.ids, found.vectors.astype(np.float64), columns, list(found.extras()))
        if name == "npy":  # Coordinates such as longitudes need their double precision.
            points = replace(points, coordinates=parse_array(source.data, "").astype(np.float64))
        return points
    table = read_table(source, name, given, "points")
    if given.id_column is None:
        _refuse_edges(table, "points are needed here; to cluster a graph, pass --graph")
    if given.ids is None:
        return points_from_table(table, given, only=only)
    listed = ids_for_rows(given.ids, table.height, given.encoding)
    return points_from_table(table, given, listed, only)


def read_labels(path: PathLike) -> tuple[Strings, Strings]:
    """Return nodes and their labels as two arrays of `str`. A node may have several rows."""
    return labels_from_table(_node_table(*open_file(path, DEFAULTS), DEFAULTS, "labels"))


def read_names(path: PathLike) -> tuple[Strings, Strings]:
    """Return nodes and the names to show for them, as two arrays of `str`."""
    return labels_from_table(
        _node_table(*open_file(path, DEFAULTS), DEFAULTS, "labels"), names=True
    )


def read_features(
    path: PathLike, options: ReadOptions = DEFAULTS, *, text: Collection[str] = ()
) -> tuple[pa.Array, Any]:
    """Return ids and their features: an Arrow table, or from a file of vectors a matrix.

    A SciPy .npz gives a sparse matrix. Columns named in ``text`` stay as they are written.
    """
    source, name = open_file(path, options)
    name = _vector_format(source, name, options)
    if name == "npz" and Archive(source).holds_matrix():
        return read_sparse_rows(source, options)
    if name in ("npy", "npz", *WORD_FORMATS):
        found = _read_whole_vectors(source, name, options)
        return found.ids, found.vectors
    table = _node_table(source, name, options, "features")
    return features_from_table(table, options, text, typed=name in ("parquet", "jsonl"))


def _node_table(source: Source, name: str | None, options: ReadOptions, kind: Kind) -> Table:
    table = read_table(source, name, options, kind)
    # "user" and "group" can be labels, and a table with ids may have any columns beside them.
    if table.named(["source", "src", "from"]) and not table.named(ID_NAMES):
        _refuse_edges(table, f"{kind} are needed here")
    return table
