"""Edges from paths and from other libraries' objects."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from graphtide._core.errors import InputError, logger
from graphtide.data.inputs.frames import as_adjacency_table, as_table, from_columns, is_instance
from graphtide.data.inputs.rows import from_rows
from graphtide.io.columns.edge_names import named_ends
from graphtide.io.columns.edges import edges_from_table
from graphtide.io.graphs.matrices import (
    edges_from_index,
    edges_from_matrix,
    edges_from_square_table,
)
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList, as_text

_VIEWS = "networkx.classes.reportviews"


def load_edges(edges: Any, options: ReadOptions, *, two_sided: bool = False) -> EdgeList:
    """Return the edges of anything but a `Graph`. ``two_sided`` says that they get prefixes."""
    found = _dispatch(edges, options, two_sided)
    if (
        len(found)
        and found.relation is None
        and options.relation
        and not options.refuses("relation")
    ):
        raise InputError(
            "A matrix or a list of neighbours has no relations; give a table of edges."
        )
    if found.directed and not options.directed:
        logger.info(
            "The edges are directed, and are read as undirected; to tell them from their "
            "reverses, fit with --directed (in Python, Graph(..., directed=True))."
        )
    return found if found.nodes is None else replace(found, nodes=as_text(found.nodes))


def _dispatch(edges: Any, options: ReadOptions, two_sided: bool) -> EdgeList:
    if isinstance(edges, list | tuple):
        return from_rows(edges, options, two_sided)
    if isinstance(edges, str | os.PathLike):
        from graphtide.io.read import read_edges

        return read_edges(edges, options, two_sided=two_sided)
    if options.source is None and (table := as_adjacency_table(edges)) is not None:
        return edges_from_square_table(table, options)
    if (table := as_table(edges, "edges")) is not None:
        return edges_from_table(table, options, two_sided=two_sided)
    if is_instance(edges, "networkx", "Graph") or is_instance(edges, "igraph", "Graph"):
        from graphtide.data.inputs.foreign_graphs import from_igraph, from_networkx

        return (from_igraph if hasattr(edges, "vcount") else from_networkx)(edges, options)
    if is_instance(edges, _VIEWS, "OutMultiEdgeView"):
        return from_rows([row[:2] for row in edges], options, two_sided)  # A key is no weight.
    if is_instance(edges, _VIEWS, "OutMultiEdgeDataView") and edges.keys:
        rows = [row if type(row[-1]) is dict else (*row[:2], *row[3:]) for row in edges]
        return from_rows(rows, options, two_sided)
    if hasattr(edges, "tocoo"):
        return edges_from_matrix(edges, "edges", options, two_sided=two_sided)
    if isinstance(edges, dict):
        names = [name for name, values in edges.items() if hasattr(values, "__len__")]
        if len(names) == len(edges) and (options.source or named_ends([*map(str, names)])):
            table = from_columns({str(name): edges[name] for name in names}, "edges")
            return edges_from_table(table, options, two_sided=two_sided)
    elif hasattr(edges, "__array__") and np.ndim(edges) != 1:
        return _from_array(np.asarray(edges), options, two_sided)
    elif (
        isinstance(edges, Iterable) and not isinstance(edges, bytes) and not hasattr(edges, "read")
    ):
        return from_rows(list(edges), options, two_sided)
    raise InputError(
        f"edges is a {type(edges).__name__}; give a Graph, a path, a list of (source, target) "
        "tuples, a data frame, a NetworkX or igraph graph, a sparse matrix or a (2, m) array."
    )


def _from_array(array: np.ndarray, options: ReadOptions, two_sided: bool) -> EdgeList:
    """Read a (2, m) ``edge_index``, or else rows of source, target, weight and time."""
    if array.ndim == 2 and len(array) == 2 and array.dtype.kind in "iu":
        return edges_from_index(array)
    if array.ndim == 2 and len(array) == 2 and array.shape[1] > 4:
        array = array.T
    square = array.ndim == 2 and array.shape[0] == array.shape[1] and array.dtype.kind in "biuf"
    if array.ndim != 2 or not 2 <= array.shape[1] <= 4 + bool(options.relation) or square:
        raise InputError(
            f"edges is an array of shape {array.shape}; give an integer edge_index of shape "
            "(2, m), a list of (source, target) rows, or for an adjacency matrix "
            "scipy.sparse.csr_array(matrix)."
        )
    table = from_columns({str(i): column for i, column in enumerate(array.T)}, "edges")
    table.names = None
    return edges_from_table(table, options, two_sided=two_sided)
