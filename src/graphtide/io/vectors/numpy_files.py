"""Vectors in NumPy's .npy and .npz files."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Vectors
from graphtide._core.atomic import PathLike
from graphtide._core.errors import InputError, counted, listed, logger
from graphtide.io import limits
from graphtide.io.cells.ids import check_distinct
from graphtide.io.columns.node_names import EXTRA_NAMES, VECTOR_NAMES
from graphtide.io.columns.vectors import check_confidence, check_vectors, row_numbers
from graphtide.io.npy import Archive, parse_array
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import VectorList
from graphtide.io.source import Source
from graphtide.io.vectors.id_lists import ID_KEYS, ids_for_rows, ids_from_array

_ID_ENDINGS = (".ids.txt", ".ids", "_ids.txt", ".ids.npy", "_ids.npy")


def id_file(path: str) -> Path:
    """Return the name under which the ids of an .npy file are written."""
    return Path(path.removesuffix(".npy") + _ID_ENDINGS[0])


def read_npy(source: Source, options: ReadOptions) -> VectorList:
    """Read a matrix, with ids from the file given or found beside it, or else row numbers."""
    matrix = parse_array(source.data, source.name)
    beside = (Path(source.name.removesuffix(".npy") + ending) for ending in _ID_ENDINGS)
    path = options.ids or next((path for path in beside if path.is_file()), None)
    if path is None:
        how = f"rows numbered from 0, as there is no {id_file(source.name).name} or {option('ids')}"
        return _checked(source, None, matrix, how)
    return _checked(source, _listed(path, matrix, options), matrix, f"ids from {path}")


def _listed(path: PathLike, matrix: Vectors, options: ReadOptions) -> pa.Array | None:
    return ids_for_rows(path, len(matrix), options.encoding) if matrix.ndim == 2 else None


def read_npz(source: Source, options: ReadOptions) -> VectorList:
    archive = Archive(source)
    extras = [name for name in EXTRA_NAMES[:3] if name in archive.names]
    key = next((name for name in ID_KEYS if name in archive.names), None)
    rest = [name for name in archive.names if name != key and name not in extras]
    if key is None and len(rest) == 2:
        key = next((name for name in rest if archive[name].dtype.kind in "SU"), None)
        rest = [name for name in rest if name != key]
    matrices = [name for name in rest if name in VECTOR_NAMES] or rest
    if len(matrices) != 1 or archive.holds_matrix():
        raise InputError(
            f"{source.name}: cannot tell which of its arrays ({listed(archive.names)}) holds the "
            "vectors; save them with numpy.savez(path, ids=ids, vectors=vectors)."
        )
    how = f"ids in {key!r}" if key else "rows numbered from 0"
    if ignored := [name for name in rest if name not in matrices]:
        how += f"; ignored {listed(ignored)}"
    matrix = archive[matrices[0]]
    if options.ids is not None:
        ids, how = _listed(options.ids, matrix, options), f"ids from {options.ids}"
    else:
        ids = ids_from_array(archive[key], source.name) if key else None
    record = _checked(source, ids, matrix, how)
    found = {name: archive[name] for name in extras}
    for name, values in found.items():
        if values.shape != (len(record.ids),) or values.dtype.kind not in "biuf":
            raise InputError(f"{source.name}: the array {name!r} must hold one number per vector.")
    confidence, inferred, clusters = (found.get(name) for name in EXTRA_NAMES[:3])
    if confidence is not None:
        confidence = check_confidence(confidence, lambda row: f"{source.name}, row {row + 1}")
    return VectorList(
        record.ids,
        record.vectors,
        confidence,
        None if inferred is None else inferred.astype(bool),
        None if clusters is None or clusters.dtype.kind == "f" else clusters.astype(np.int64),
    )


def _checked(source: Source, ids: pa.Array | None, matrix: Vectors, how: str) -> VectorList:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or (len(matrix) and not matrix.size):
        raise InputError(
            f"{source.name}: the array has shape {matrix.shape} and type {matrix.dtype}; vectors "
            "must be a matrix of numbers, one row per node."
        )
    limits.check("DIMENSIONS", matrix.shape[1], source.name, "the number of dimensions")
    ids = row_numbers(len(matrix)) if ids is None else ids
    if len(ids) != len(matrix):
        raise InputError(
            f"{source.name}: there are {counted(len(matrix), 'vector')} but "
            f"{counted(len(ids), 'id')} ({how}); give one id per row."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        vectors = np.array(matrix, np.float32, order="C")
    check_vectors(ids, vectors, lambda row: f"{source.name}, row {row + 1}")
    sizes = counted(len(ids), "vector"), counted(vectors.shape[1], "dimension")
    logger.info("Read %s: NumPy, %s of %s; %s.", source.name, *sizes, how)
    return VectorList(ids, vectors)


def read_sparse_rows(source: Source, options: ReadOptions) -> tuple[pa.Array, Any]:
    """Return the ids and the CSR matrix in a SciPy .npz, which may have an array ``ids`` too."""
    archive = Archive(source)
    matrix, key = archive.matrix().tocsr(), next((k for k in ID_KEYS if k in archive.names), None)
    if options.ids is not None:
        ids = ids_for_rows(options.ids, matrix.shape[0], options.encoding)
    else:
        ids = ids_from_array(archive[key], source.name) if key else row_numbers(matrix.shape[0])
    if len(ids) != matrix.shape[0]:
        raise InputError(f"{source.name}: it has {matrix.shape[0]:,} rows but {len(ids):,} ids.")
    check_distinct(ids, lambda row: f"{source.name}, row {row + 1}", "features")
    how = f"ids from {options.ids or repr(key)}" if key or options.ids else "rows numbered from 0"
    logger.info("Read %s: a SciPy sparse matrix of shape %s; %s.", source.name, matrix.shape, how)
    return ids, matrix
