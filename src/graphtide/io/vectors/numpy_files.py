"""Vectors in NumPy's .npy and .npz files."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.errors import InputError, listed
from graphtide.io import limits
from graphtide.io.cells.ids import check_distinct
from graphtide.io.columns.node_names import EXTRA_NAMES, VECTOR_NAMES
from graphtide.io.columns.vectors import check_vectors, describe, row_numbers, with_extras
from graphtide.io.npy import Arrays
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import VectorList
from graphtide.io.source import Source
from graphtide.io.table import Table
from graphtide.io.vectors.id_lists import ID_KEYS, ids_for_rows, ids_from_array, one_per_row

_ID_ENDINGS = (".ids.txt", ".ids", "_ids.txt", ".ids.npy", "_ids.npy")


def id_file(path: str) -> Path:
    """Return the name under which the ids of an .npy file are written."""
    return Path(path.removesuffix(".npy") + _ID_ENDINGS[0])


def read_numpy_vectors(source: Source, options: ReadOptions) -> VectorList:
    """Read the matrix in an .npy or .npz file, and from the latter what is known of each row."""
    arrays = Arrays(source)
    key = next((name for name in ID_KEYS if name in arrays.names), None)
    extras = [name for name in EXTRA_NAMES[:3] if name in arrays.names]
    rest = [name for name in arrays.names if name != key and name not in extras]
    if key is None and len(rest) == 2:
        key = next((name for name in rest if arrays[name].dtype.kind in "SU"), None)
    matrices = [name for name in rest if name in VECTOR_NAMES] or [*{*rest} - {key}]
    if len(matrices) != 1 or arrays.holds_matrix():
        raise InputError(
            f"{source.name}: cannot tell which of its arrays ({listed(arrays.names)}) holds the "
            "vectors; save them with numpy.savez(path, ids=ids, vectors=vectors)."
        )
    matrix = arrays[str(matrices[0])]
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or (len(matrix) and not matrix.size):
        raise InputError(
            f"{source.name}: the array has shape {matrix.shape} and type {matrix.dtype}; vectors "
            "must be a matrix of numbers, one row per node."
        )
    limits.check("DIMENSIONS", matrix.shape[1], source.name, "the number of dimensions")
    limits.check_unpacked(4 * matrix.size + 16 * len(matrix), len(source.data), source.name)
    ids, how = _ids(source, arrays, key, len(matrix), options)
    with np.errstate(over="ignore", invalid="ignore"):
        vectors = np.ascontiguousarray(matrix, np.float32)
    found = [arrays[name] for name in extras]
    if any(values.shape != (len(ids),) or values.dtype.kind not in "biuf" for values in found):
        raise InputError(f"{source.name}: {listed(extras)} must each hold one number per vector.")
    table = Table(source.name, extras, len(extras), len(ids), lambda i: pa.array(found[i].tolist()))
    check_vectors(ids, vectors, table.at)
    ignored = [f"ignored {name!r}" for name in rest if name not in (key, *matrices)]
    source.report("NumPy", describe(vectors), how, *ignored)
    return with_extras(ids, vectors, table, None)[0]


def read_sparse_rows(source: Source, options: ReadOptions) -> tuple[pa.Array, Any]:
    """Return the ids and the CSR matrix in a SciPy .npz, which may have an array ``ids`` too."""
    arrays = Arrays(source)
    matrix, key = arrays.matrix().tocsr(), next((k for k in ID_KEYS if k in arrays.names), None)
    ids, how = _ids(source, arrays, key, matrix.shape[0], options)
    check_distinct(ids, lambda row: f"{source.name}, row {row + 1}", "features")
    source.report("a SciPy sparse matrix", describe(matrix), how)
    return ids, matrix


def _ids(
    source: Source, arrays: Arrays, key: str | None, count: int, options: ReadOptions
) -> tuple[pa.Array, str]:
    """Return the ids in the file given, in the archive or beside an .npy, and where they were."""
    beside = (Path(source.name.removesuffix(".npy") + ending) for ending in _ID_ENDINGS)
    if path := options.ids or next((p for p in beside if arrays.single and p.is_file()), None):
        return ids_for_rows(path, count, options.encoding), f"ids from {path}"
    if key is None:
        return row_numbers(count), f"rows numbered from 0, as no {option('ids')} names them"
    ids = ids_from_array(arrays[key], source.name)
    return one_per_row(ids, count, source.name), f"ids in {key!r}"
