"""Edges from paths and from other libraries' objects."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Times, Weights
from graphtide._core.errors import InputError, logger, shown
from graphtide.data.inputs.frames import as_table, from_columns, is_instance
from graphtide.io.cells.ids import TEXT, column_from_values, ids_from_column, ids_from_values
from graphtide.io.cells.numbers import check_weights, table_numbers
from graphtide.io.cells.times import holds_dates, resemble_times, table_times
from graphtide.io.columns.edge_names import named_ends
from graphtide.io.columns.edges import edges_from_table
from graphtide.io.options import DEFAULTS, ReadOptions
from graphtide.io.records import EdgeList, as_text
from graphtide.io.table import Table


def load_edges(edges: Any, options: ReadOptions, *, two_sided: bool = False) -> EdgeList:
    """Return the edges of anything but a `Graph`. ``two_sided`` says that they get prefixes."""
    found = _dispatch(edges, options, two_sided)
    if found.directed and not options.directed:
        logger.info(
            "The edges are directed, and are read as undirected; to tell them from their "
            "reverses, fit with --directed (in Python, Graph(..., directed=True))."
        )
    return found if found.nodes is None else replace(found, nodes=as_text(found.nodes))


def _dispatch(edges: Any, options: ReadOptions, two_sided: bool) -> EdgeList:
    if isinstance(edges, list | tuple):
        return _from_rows(edges, options, two_sided)
    if isinstance(edges, str | os.PathLike):
        from graphtide.io.read import read_edges

        return read_edges(edges, options, two_sided=two_sided)
    if (table := as_table(edges, "edges")) is not None:
        return edges_from_table(table, options, two_sided=two_sided)
    if is_instance(edges, "networkx", "Graph") or is_instance(edges, "igraph", "Graph"):
        from graphtide.data.inputs.foreign_graphs import from_igraph, from_networkx

        return (from_igraph if hasattr(edges, "vcount") else from_networkx)(edges, options)
    if hasattr(edges, "tocoo"):
        from graphtide.io.graphs.matrices import edges_from_matrix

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
        return _from_rows(list(edges), options, two_sided)
    raise InputError(
        f"edges is a {type(edges).__name__}; give a Graph, a path, a list of (source, target) "
        "tuples, a data frame, a NetworkX or igraph graph, a sparse matrix or a (2, m) array."
    )


def _at(row: int) -> str:
    return f"edges, row {row + 1}"


def _from_rows(rows: Any, options: ReadOptions, two_sided: bool) -> EdgeList:
    if not rows:
        return EdgeList(pa.array([], TEXT), pa.array([], TEXT))
    if isinstance(rows[0], Mapping) and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {str(name): [row.get(name) for row in rows] for name in names}
        return edges_from_table(from_columns(columns, "edges"), options, two_sided=two_sided)
    lengths = set(map(len, rows)) if set(map(type, rows)) <= {tuple, list} else set()
    if not lengths or not lengths <= {2, 3, 4}:
        for number, row in enumerate(rows):
            if not (isinstance(row, tuple | list) or np.ndim(row) == 1) or not 2 <= len(row) <= 4:
                raise InputError(
                    f"{_at(number)}: found {shown(row)}; give a list of edges, each a tuple "
                    "(source, target), with a weight and a time after them if you have any."
                )
        rows = [tuple(row) for row in rows]
        lengths = set(map(len, rows))
    width = max(lengths)
    if len(lengths) > 1:
        rows = [(*row, None, None)[:width] for row in rows]
    columns_ = [[row[i] for row in rows] for i in range(width)]
    if options is not DEFAULTS and replace(options, directed=False) != DEFAULTS:
        arrays = [column_from_values(values) for values in columns_]
        return edges_from_table(Table("edges", None, width, len(rows), arrays.__getitem__), options)
    source = ids_from_values(columns_[0], _at, "source")
    target = ids_from_values(columns_[1], _at, "target")
    return EdgeList(source, target, *_weights_and_times(*columns_[2:]))


def _weights_and_times(
    weights: list[Any] | None = None, times: list[Any] | None = None
) -> tuple[Weights | None, Times | None]:
    if weights is None:
        return None, None
    kinds = set(map(type, weights))
    if dict in kinds:  # As NetworkX lists edges with their data.
        weights = [cell.get("weight") if isinstance(cell, dict) else cell for cell in weights]
        kinds = set(map(type, weights))
    plain = times is None and kinds <= {float, int, type(None)}
    if plain and all(cell is None or 0 <= cell < 1e7 for cell in weights):
        given = [math.nan if cell is None else cell for cell in weights]
        return (None if kinds == {type(None)} else np.array(given, np.float64)), None
    table = _single(weights)
    if times is None and holds_dates(table.column(0)):
        return None, _complete_times(weights)
    values, _ = table_numbers(table, 0, "weight")
    if times is None and kinds <= {int, np.int64} and resemble_times(values):
        logger.warning(
            "The third values of the edges look like Unix times and were read as times; "
            "if they are weights, give them as floats."
        )
        return None, np.array(values, np.float64)
    blank = np.array([cell is None or (isinstance(cell, str) and not cell) for cell in weights])
    return check_weights(values, blank, _at), _complete_times(times)


def _single(values: list[Any]) -> Table:
    column = column_from_values(values)
    return Table("edges", None, 1, len(values), lambda _: column)


def _complete_times(cells: list[Any] | None) -> Times | None:
    if cells is None or all(cell is None for cell in cells):
        return None
    times = table_times(_single(cells), 0, None)
    if np.isnan(times).any():
        row = int(np.argmax(np.isnan(times)))
        raise InputError(f"{_at(row)}: the time is missing; give every edge one, or none.")
    return times


def _from_array(array: np.ndarray, options: ReadOptions, two_sided: bool) -> EdgeList:
    """Read a (2, m) ``edge_index``, or else rows of source, target, weight and time."""
    if array.ndim == 2 and len(array) == 2 and array.dtype.kind in "iu":
        native = array.astype(array.dtype.newbyteorder("="))
        source, target = (ids_from_column(pa.array(side), _at) for side in native)
        return EdgeList(source, target, mirrored=True)
    if array.ndim == 2 and len(array) == 2 and array.shape[1] > 4:
        array = array.T
    square = array.ndim == 2 and array.shape[0] == array.shape[1] and array.dtype.kind in "biuf"
    if array.ndim != 2 or not 2 <= array.shape[1] <= 4 or square:
        raise InputError(
            f"edges is an array of shape {array.shape}; give an integer edge_index of shape "
            "(2, m), a list of (source, target) rows, or for an adjacency matrix "
            "scipy.sparse.csr_array(matrix)."
        )
    table = from_columns({str(i): column for i, column in enumerate(array.T)}, "edges")
    table.names = None
    return edges_from_table(table, options, two_sided=two_sided)
