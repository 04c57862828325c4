"""Edges from adjacency matrices: SciPy's, Matrix Market, and tables with ids on two sides."""

from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Values, Weights
from graphtide._core.errors import InputError, counted, listed, logger
from graphtide.io import limits
from graphtide.io.cells.ids import table_ids
from graphtide.io.cells.numbers import check_weights, table_numbers
from graphtide.io.npy import Archive, parse_array
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList, as_text
from graphtide.io.source import Source, parsing
from graphtide.io.table import Locate, Table

_BIPARTITE = "--bipartite row: column: (in Python, bipartite=('row:', 'column:'))"


def edges_from_matrix(
    matrix: Any, origin: str, options: ReadOptions, *, two_sided: bool = False, base: int = 0
) -> EdgeList:
    """Return the entries of a sparse matrix as edges between nodes numbered from ``base``."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{origin}: an adjacency matrix needs two dimensions and real entries.")
    _check_shape(matrix.shape, origin, two_sided)
    entries = matrix.tocsr(copy=True).astype(np.float64)
    entries.sum_duplicates()
    entries = entries.tocoo()
    rows, columns = entries.row + base, entries.col + base
    weight = _weights(entries.data, lambda i: f"{origin}, entry ({rows[i]}, {columns[i]})", options)
    nodes, others = (pa.array(np.arange(base, base + n, dtype=np.int32)) for n in matrix.shape)
    if two_sided:
        return EdgeList(pa.array(rows), pa.array(columns), weight, None, nodes, target_nodes=others)
    directed = bool((entries != entries.T).nnz)
    kept = slice(None) if directed else rows <= columns
    weight = None if weight is None else weight[kept]
    return EdgeList(pa.array(rows[kept]), pa.array(columns[kept]), weight, None, nodes, directed)


def _check_shape(shape: tuple[int, ...], origin: str, two_sided: bool) -> None:
    limits.check("NODES", max(shape), origin, "the declared number of nodes")
    if shape[0] != shape[1] and not two_sided:
        raise InputError(
            f"{origin}: the matrix is {shape[0]:,} by {shape[1]:,}, not square. If rows and "
            f"columns are two kinds of node, pass {_BIPARTITE}."
        )


def _weights(values: Values, at: Locate, options: ReadOptions) -> Weights | None:
    unweighted = options.refuses("weight") or (values == 1).all()
    return None if unweighted else check_weights(values, None, at)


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
    from scipy import io, sparse

    text = bytes(source.data).strip() + b"\n"
    with parsing(source.name, "Matrix Market"):
        height, width, entries, *_ = io.mminfo(BytesIO(text))
        _check_shape((height, width), source.name, two_sided)
        if entries > 2 * len(text):
            raise ValueError(f"it declares {entries:,} entries")
        matrix = sparse.coo_array(io.mmread(BytesIO(text)))
    how = ", ".join([*source.how, "Matrix Market", counted(entries, "entry", "entries")])
    logger.info("Read %s: %s; nodes numbered from 1.", source.name, how)
    return edges_from_matrix(matrix, source.name, options, two_sided=two_sided, base=1)
