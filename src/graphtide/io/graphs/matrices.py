"""Edges from adjacency matrices: SciPy's, Matrix Market, and tables with ids on two sides."""

import re
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
import scipy

from graphtide._core.errors import InputError, counted, listed, logger, shown
from graphtide.io import limits
from graphtide.io.cells.ids import repeat_ids, table_ids
from graphtide.io.cells.numbers import check_weights, table_numbers
from graphtide.io.npy import Arrays
from graphtide.io.options import ReadOptions, bipartite
from graphtide.io.records import EdgeList, as_text
from graphtide.io.source import Source, parsing
from graphtide.io.table import Table

_MOST_NODES = 100_000_000


def edges_from_matrix(
    matrix: Any, origin: str, options: ReadOptions, *, two_sided: bool = False, base: int = 0
) -> EdgeList:
    """Return the entries of a sparse matrix as edges between nodes numbered from ``base``."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{origin}: an adjacency matrix needs two dimensions and real entries.")
    (height, width), apart = matrix.shape, bipartite("row", "column")
    if height != width and not two_sided:
        raise InputError(
            f"{origin}: the matrix is {height:,} by {width:,}, not square. If rows and columns "
            f"are two kinds of node, pass {apart}."
        )
    if max(height, width) > _MOST_NODES:
        raise InputError(f"{origin}: a side of the matrix is over the limit of {_MOST_NODES:,}.")
    entries = matrix.astype(np.float64).tocsr()
    entries.sum_duplicates()
    entries = entries.tocoo()
    rows, columns, weight = entries.row + base, entries.col + base, None
    if not (options.refuses("weight") or (entries.data == 1).all()):
        weight = check_weights(
            entries.data, None, lambda i: f"{origin}, entry ({rows[i]}, {columns[i]})"
        )
    one_way = not two_sided and bool((entries != entries.T).nnz)
    if not (one_way or two_sided or options.directed):  # Each pair is one edge.
        upper = rows <= columns
        rows, columns = rows[upper], columns[upper]
        weight = None if weight is None else weight[upper]
    if one_way and not options.directed and (rows < columns).any() and (rows > columns).any():
        logger.warning(
            "%s: the matrix is not symmetric, and was read as links both ways among one kind of "
            "node. If its rows and columns are two kinds, such as users and items, pass %s; to "
            "keep the direction, pass --directed (in Python, directed=True).",
            *(origin, apart),
        )
    nodes, others = (pa.array(np.arange(base, base + n, dtype=np.int32)) for n in matrix.shape)
    edges = EdgeList(pa.array(rows), pa.array(columns), weight, None, nodes, one_way)
    return replace(edges, target_nodes=others if two_sided else None, matrix_rows=height)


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
    plain = options.refuses("weight") or (values == 1).all()
    weight = None if plain else check_weights(values, None, lambda entry: table.at(rows[entry]))
    if not plain and len(values) == len(ids) * (len(ids) - 1) > 6 and (rows != columns).all():
        logger.warning(
            "%s has zeros on its diagonal alone, as distances do. They were read as weights, which "
            "are larger for closer nodes; turn distances into similarities first.",
            table.origin,
        )
    matrix = scipy.sparse.csr_array((values, (rows, columns)), (len(ids), len(ids)))
    table.report(["an adjacency matrix"], [])
    one_way = bool((matrix != matrix.T).nnz)
    kept = np.flatnonzero((rows <= columns) | one_way | options.directed)
    source, target = (repeat_ids(ids, end[kept], table.origin) for end in (rows, columns))
    return EdgeList(source, target, None if weight is None else weight[kept], None, ids, one_way)


def read_numpy_edges(source: Source, options: ReadOptions, *, two_sided: bool) -> EdgeList:
    """Read a matrix saved by ``scipy.sparse.save_npz``, or a (2, m) or (m, 2) integer array."""
    if (archive := Arrays(source)).holds_matrix():
        matrix = archive.matrix()
        limits.check_declared((sum if two_sided else max)(matrix.shape), matrix.nnz, source.name)
        source.report("a SciPy sparse matrix", "nodes numbered from 0")
        return edges_from_matrix(matrix, source.name, options, two_sided=two_sided)
    if len(archive.names) != 1 and "edge_index" not in archive.names:
        raise InputError(
            f"{source.name}: its arrays ({listed(archive.names)}) are not edges; save a matrix "
            "with scipy.sparse.save_npz, or an integer array of shape (2, m) as edge_index."
        )
    pairs = archive["edge_index" if "edge_index" in archive.names else archive.names[0]]
    if pairs.ndim != 2 or 2 not in pairs.shape or pairs.dtype.kind not in "iu":
        raise InputError(
            f"{source.name}: the array has shape {pairs.shape} and type {pairs.dtype}; edges "
            "must be integers in the shape (2, m), or a matrix from scipy.sparse.save_npz."
        )
    source.report(f"a NumPy array of {counted(pairs.size // 2, 'pair')}")
    return edges_from_index(pairs if len(pairs) == 2 else pairs.T)


def edges_from_index(pairs: np.ndarray) -> EdgeList:
    """Return the edges of an integer array of shape (2, m), in a copy."""
    ends = pairs.astype(pairs.dtype.newbyteorder("="), order="C")
    return EdgeList(pa.array(ends[0]), pa.array(ends[1]), mirrored=True)


def read_matrix_market(source: Source, options: ReadOptions, *, two_sided: bool) -> EdgeList:
    """Read a matrix whose nodes are named 1, 2, ..., as in the file."""
    text = bytes(source.data).strip() + b"\n"
    # SciPy reads as much of a number as it can: 1 of "1,5", and among integers 1 of "1.5".
    text = re.sub(rb"(?i)\A(.*)\binteger\b", rb"\1real", text, count=1)
    body = re.match(rb"(\s*%.*\n)*+", text).end()  # type: ignore[union-attr]
    if odd := text[body:].translate(None, b"0123456789+-.eE \t\r\n")[:1]:
        where = f"{source.name}, line {replace(source, data=text).line_at(text.find(odd, body))}"
        raise InputError(f"{where}: found {shown(odd)[1:]}; write numbers like 1.5 or 2e-3.")
    with parsing(source.name, "Matrix Market"):
        height, width, entries, *_ = scipy.io.mminfo(BytesIO(text))
        limits.check_declared(
            height + width if two_sided else max(height, width), entries, source.name
        )
        if entries > 2 * len(text):
            raise ValueError(f"it declares {entries:,} entries")
        matrix = scipy.sparse.coo_array(scipy.io.mmread(BytesIO(text)))
    source.report("Matrix Market", counted(entries, "entry", "entries"), "nodes numbered from 1")
    return edges_from_matrix(matrix, source.name, options, two_sided=two_sided, base=1)
