"""Edges from adjacency matrices: SciPy's, Matrix Market, and tables with ids on two sides."""

import re
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.checks import Array
from graphtide._core.errors import InputError, counted, listed, logger
from graphtide.io import limits
from graphtide.io.cells.ids import first, table_ids
from graphtide.io.cells.numbers import check_weights, table_numbers
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList, as_text
from graphtide.io.source import Source, parsing
from graphtide.io.table import Locate, Table
from graphtide.io.tables.delimited import Layout, read_body
from graphtide.io.tables.dialect import Dialect, lines_of
from graphtide.io.vectors.npy import Archive, parse_array

_BIPARTITE = "--bipartite row: column: (in Python, bipartite=('row:', 'column:'))"
_BANNER = re.compile(
    r"(?i)\s*%+MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|pattern)\s+"
    r"(general|symmetric)\s*"
)


def edges_from_matrix(
    matrix: Any, origin: str, options: ReadOptions, *, two_sided: bool = False
) -> EdgeList:
    """Return the entries of a sparse matrix as edges between the nodes 0, 1, ..."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{origin}: an adjacency matrix needs two dimensions and real entries.")
    _check_shape(matrix.shape, origin, two_sided)
    entries = matrix.tocsr(copy=True).astype(np.float64)
    entries.sum_duplicates()
    entries = entries.tocoo()
    rows, columns = entries.row, entries.col

    def at(entry: int) -> str:
        return f"{origin}, entry ({rows[entry]}, {columns[entry]})"

    symmetric = not two_sided and np.isfinite(entries.data).all() and not (entries != entries.T).nnz
    edges = _edges(rows, columns, entries.data, matrix.shape, 0, at, options, two_sided)
    if not symmetric:
        return replace(edges, directed=not two_sided)
    upper = rows <= columns
    weight = None if edges.weight is None else edges.weight[upper]
    return EdgeList(pa.array(rows[upper]), pa.array(columns[upper]), weight, None, edges.nodes)


def _check_shape(shape: tuple[int, ...], origin: str, two_sided: bool) -> None:
    limits.check("NODES", max(shape), origin, "the declared number of nodes")
    if shape[0] != shape[1] and not two_sided:
        raise InputError(
            f"{origin}: the matrix is {shape[0]:,} by {shape[1]:,}, not square. If rows and "
            f"columns are two kinds of node, pass {_BIPARTITE}."
        )


def _weights(values: Array, at: Locate, options: ReadOptions) -> Array | None:
    unweighted = options.refuses("weight") or (values == 1).all()
    return None if unweighted else check_weights(values, None, at)


def _edges(
    rows: Array,
    columns: Array,
    values: Array | None,
    shape: tuple[int, ...],
    base: int,
    at: Locate,
    options: ReadOptions,
    two_sided: bool,
) -> EdgeList:
    weight = None if values is None else _weights(values, at, options)
    nodes = pa.array(np.arange(base, base + shape[0], dtype=np.int32))
    others = pa.array(np.arange(base, base + shape[1], dtype=np.int32)) if two_sided else None
    return EdgeList(pa.array(rows), pa.array(columns), weight, None, nodes, target_nodes=others)


def is_square_table(table: Table) -> bool:
    """Return whether a table's first column repeats its header, as an adjacency matrix's does."""
    names = (table.names or [])[1:]
    # A frame of three edges with numbered rows and columns looks the same.
    if len(names) != table.height or len(names) < (5 if "".join(names).isdigit() else 3):
        return False
    return bool(table.column(0).to_pylist() == names)


def edges_from_square_table(table: Table, options: ReadOptions) -> EdgeList:
    """Return the entries of a table that `is_square_table`. A blank cell is no edge."""
    ids, parts = as_text(table_ids(table, 0)), []
    for i in range(table.height):
        values, blank = table_numbers(table, i + 1, "weight")
        rows = np.flatnonzero(values != 0 if blank is None else (values != 0) & ~blank)
        parts.append((rows, np.full(len(rows), i), values[rows]))
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    weight = _weights(values, lambda entry: table.at(rows[entry]), options)
    table.report(["an adjacency matrix"], [])
    return EdgeList(ids.take(rows), ids.take(columns), weight, nodes=ids, mirrored=True)


def read_numpy_edges(source: Source, options: ReadOptions, *, two_sided: bool) -> EdgeList:
    """Read a matrix saved by ``scipy.sparse.save_npz``, or a (2, m) or (m, 2) integer array."""
    if source.data[:6] == b"\x93NUMPY":
        pairs = parse_array(source.data, source.name)
    elif (archive := Archive(source)).holds_matrix():
        matrix = _load_sparse(archive, source, two_sided)
        logger.info("Read %s: a SciPy sparse matrix; nodes numbered from 0.", source.name)
        return edges_from_matrix(matrix, source.name, options, two_sided=two_sided)
    elif len(archive.names) == 1 or "edge_index" in archive.names:
        pairs = archive["edge_index" if "edge_index" in archive.names else archive.names[0]]
    else:
        raise InputError(
            f"{source.name}: its arrays ({listed(archive.names)}) are not edges; save a matrix "
            "with scipy.sparse.save_npz, or an integer array of shape (2, m) as edge_index."
        )
    if pairs.ndim != 2 or 2 not in pairs.shape or pairs.dtype.kind not in "iu":
        raise InputError(
            f"{source.name}: the array has shape {pairs.shape} and type {pairs.dtype}; edges "
            "must be integers in the shape (2, m), or a matrix from scipy.sparse.save_npz."
        )
    ends = (pairs if len(pairs) == 2 else pairs.T).astype(pairs.dtype.newbyteorder("="), order="C")
    logger.info("Read %s: a NumPy array of %s.", source.name, counted(ends.shape[1], "pair"))
    return EdgeList(pa.array(ends[0]), pa.array(ends[1]), mirrored=True)


def _load_sparse(archive: Archive, source: Source, two_sided: bool) -> Any:
    from scipy import sparse

    with parsing(source.name, "a SciPy sparse matrix"):
        arrays = {name: archive[name] for name in archive.names}  # Checks each declared size.
        _check_shape(tuple(map(int, arrays["shape"])), source.name, two_sided)
        matrix = sparse.load_npz(source.stream())
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    return matrix


def read_matrix_market(source: Source, options: ReadOptions, *, two_sided: bool) -> EdgeList:
    """Read a matrix whose nodes are named 1, 2, ..., as in the file."""
    lines = lines_of(source.data)
    banner = _BANNER.fullmatch(next((line.text for line in lines if line.text.strip()), ""))
    if not banner:
        raise InputError(
            f"{source.name}, line 1: expected a line like '%%MatrixMarket matrix coordinate real "
            "general', with real, integer or pattern entries, general or symmetric."
        )
    form, field, symmetry = (word.lower() for word in banner.groups())
    width = 1 if form == "array" else 2 if field == "pattern" else 3
    dialect = Dialect(" ", "points", width)
    head = list(islice(dialect.records(line for line in lines if line.text[0] != "%"), 20))
    sizes = head[0].cells if head else []
    if not re.fullmatch(r"\d{1,18} \d{1,18}" + r" \d{1,18}" * (width > 1), " ".join(sizes)):
        raise InputError(f"{source.name}: the numbers of rows, columns and entries are missing.")
    shape = int(sizes[0]), int(sizes[1])
    _check_shape(shape, source.name, two_sided and symmetry == "general")
    table = read_body(source, Layout(dialect, None, None, [], head[1:]), {})
    dense = shape[0] * shape[1] if symmetry == "general" else shape[0] * (shape[0] + 1) // 2
    declared = int(sizes[2]) if width > 1 else dense
    if table.height != declared:
        raise InputError(
            f"{source.name}, line {head[0].line.number}: it declares {declared:,} entries but "
            f"the file has {table.height:,}. If it was cut short, copy it again."
        )
    values = None if width == 2 else table_numbers(table, width - 1, "weight")[0]
    if values is not None and width == 1:
        entries = np.flatnonzero(values != 0)
        grid = np.triu_indices(shape[0]) if symmetry != "general" else np.indices(shape[::-1])
        columns, rows = (side.ravel()[entries] + 1 for side in grid)
        table, values = table.take(entries), values[entries]
    else:
        rows, columns = (_indices(table, side, shape[side]) for side in (0, 1))
    how = ", ".join([*source.how, "Matrix Market", counted(declared, "entry", "entries")])
    logger.info("Read %s: %s; nodes numbered from 1.", source.name, how)
    edges = _edges(rows, columns, values, shape, 1, table.at, options, two_sided)
    general = symmetry == "general" and not two_sided
    return replace(edges, directed=general, mirrored=general)


def _indices(table: Table, side: int, size: int) -> Array:
    values = table_numbers(table, side, "index")[0]
    if (bad := ~((values >= 1) & (values <= size) & (values == np.floor(values)))).any():
        raise InputError(
            f"{table.at(first(bad))}: the index {values[first(bad)]:g} is not a whole number from "
            f"1 to {size:,}, the declared size; correct one or the other."
        )
    return values.astype(np.int64)
