"""The entry points for input: whatever is given as edges, vectors or ids becomes our own type."""

from typing import Any

import pyarrow as pa

from graphtide._core.atomic import PathLike
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph, make_graph
from graphtide.data.inputs.edges import load_edges
from graphtide.data.inputs.vectors import as_ids, load_vectors
from graphtide.data.prefixes import check_prefixes, prefix_graph
from graphtide.data.reading import Prefixes
from graphtide.io.cells.ids import as_id
from graphtide.io.options import DEFAULTS, Choice, ReadOptions
from graphtide.io.records import EdgeList

__all__ = [
    "as_edges",
    "as_embedding",
    "as_graph",
    "as_id",
    "as_ids",
    "read_either",
    "read_embedding",
    "read_graph",
]


def _options(given: dict[str, Any]) -> ReadOptions:
    given = {name: value for name, value in given.items() if value is not None}
    return ReadOptions(**given) if given else DEFAULTS


def as_edges(edges: Any, *, bipartite: Prefixes | None = None, **options: Any) -> EdgeList:
    """Return the rows of anything but a `Graph`, before the input rules."""
    prefixes = check_prefixes(bipartite)
    found = load_edges(edges, _options(options), two_sided=prefixes is not None)
    return prefix_graph(found, prefixes) if prefixes else found


def as_graph(
    edges: Any, *, bipartite: Prefixes | None = None, repeats: str = "max", **options: Any
) -> Graph:
    """Return edges as a `Graph`. One that is a `Graph` already is returned as it is."""
    if isinstance(edges, Graph):
        return edges
    graph = make_graph(edges, _options(options), repeats, bipartite)
    _release_memory()
    return graph


def as_embedding(vectors: Any, **options: Any) -> Embedding:
    """Return vectors as an `Embedding`. One that is an `Embedding` already is returned as it is."""
    if isinstance(vectors, Embedding):
        return vectors
    embedding = Embedding.from_record(load_vectors(vectors, _options(options)))
    _release_memory()
    return embedding


def _release_memory() -> None:
    """Arrow keeps what reading has freed, several times a file's size, and NumPy cannot use it."""
    pa.default_memory_pool().release_unused()


def read_either(path: PathLike, **options: Any) -> Graph | Embedding:
    """Return the graph or the vectors in a file, whichever it holds."""
    from graphtide.io.content import file_kind
    from graphtide.io.source import open_source

    merging = {name: options.pop(name) for name in ("bipartite", "repeats") if name in options}
    source = open_source(path)
    if file_kind(source, _options(options)) == "vectors":
        return as_embedding(source, **options)
    return as_graph(source, **merging, **options)


def read_graph(
    path: PathLike,
    *,
    format: str | None = None,
    source: Choice = None,
    target: Choice = None,
    weight: Choice = None,
    time: Choice = None,
    sheet: str | int | None = None,
    repeats: str = "max",
    bipartite: Prefixes | None = None,
    directed: bool = False,
    relation: Choice = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read a graph from a file, a folder of Parquet parts, or stdin for ``"-"``.

    Options are needed only where the file is ambiguous, and the error then names the one to use.

    Parameters
    ----------
    format
        csv, tsv, edgelist, adjlist, xlsx, parquet, jsonl, graphml, gml, gexf, pajek, mtx or npz.
    source, target, weight, time, repeats, bipartite, directed, relation
        As for `Graph`.
    sheet
        A workbook's sheet, by name or by position from 1.
    header
        Whether the first row names the columns.
    delimiter, decimal, encoding
        The character between columns, the decimal mark (``"."`` or ``","``) and the text encoding.
    date_order
        ``"dmy"`` or ``"mdy"``, for dates such as 01/02/2024.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    return as_graph(path, **options)


def read_embedding(
    path: PathLike,
    *,
    format: str | None = None,
    id_column: Choice = None,
    ids: PathLike | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Embedding:
    """Read vectors from a file, a folder of Parquet parts, or stdin for ``"-"``.

    Parameters
    ----------
    format
        word2vec, word2vec-binary, glove, csv, tsv, xlsx, parquet, jsonl, npy or npz.
    id_column
        The column of ids, by name or by position from 1. False numbers the rows from 0.
    ids
        The file of ids, one a line, for a matrix. For NAME.npy the default is NAME.ids.txt.
    sheet, header, delimiter, decimal, encoding
        As for `read_graph`.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    return as_embedding(path, **options)
