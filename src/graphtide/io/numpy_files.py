"""Vectors and edges in NumPy's .npy and .npz files, read without pickle."""

import io
import math
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphtide._checks import Array
from graphtide._errors import InputError, counted, logger
from graphtide.io import limits
from graphtide.io.id_cells import ids_from_values
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import VectorList
from graphtide.io.source import Bytes, Source, as_utf8, open_source, parsing
from graphtide.io.table import listed
from graphtide.io.vector_columns import (
    EXTRA_NAMES,
    ID_NAMES,
    VECTOR_NAMES,
    check_confidence,
    check_vectors,
    row_numbers,
)

_ID_KEYS = (*ID_NAMES, "nodes", "keys", "words", "names", "node_ids", "vocab")
_ID_ENDINGS = (".ids.txt", ".ids", "_ids.txt", ".ids.npy", "_ids.npy")


def parse_array(data: Bytes, where: str) -> Array:
    """Return a view of an .npy file's array, once its declared size proves to be true."""
    head = io.BytesIO(data[:65_536])
    with parsing(where, "a NumPy array"):
        formats = np.lib.format
        old = formats.read_magic(head) == (1, 0)
        read = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
        shape, fortran, dtype = read(head)
        if dtype.hasobject:
            raise InputError(
                f"{where} holds Python objects, stored as a pickle, and loading a pickle can run "
                "any code. If you trust it, load it with numpy.load(..., allow_pickle=True) and "
                "save it again with ids as text, by ids.astype(str), and numbers as floats."
            )
        size, present = math.prod(shape) * dtype.itemsize, len(data) - head.tell()
        if size != present or min(shape, default=0) < 0:
            raise ValueError(f"it declares {size:,} bytes of data and has {present:,}")
        limits.check("NODES", max(shape, default=0) if not size else 0, where, "the declared size")
        flat = np.frombuffer(data, dtype, math.prod(shape), head.tell())
        return flat.reshape(shape, order="F" if fortran else "C")


class Archive:
    """The arrays of an .npz file, each parsed only if it is asked for."""

    def __init__(self, source: Source) -> None:
        self.origin = source.name
        with parsing(source.name, "a NumPy archive"):
            self._zip = zipfile.ZipFile(source.stream())
        self.names = [name.removesuffix(".npy") for name in self._zip.namelist()]

    def __getitem__(self, name: str) -> Array:
        with parsing(self.origin, "a NumPy archive"):
            data = self._zip.read(f"{name}.npy")
        return parse_array(data, f"{self.origin}, array {name!r}")

    def holds_matrix(self) -> bool:
        return {"format", "data", "shape"} <= set(self.names)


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
    listing = open_source(path)
    values: Array | list[str]
    if listing.data[:6] == b"\x93NUMPY":
        values = parse_array(listing.data, listing.name)
    else:
        text = str(as_utf8(listing, options.encoding).data, "utf-8").replace("\r\n", "\n")
        values = text.rstrip("\n").split("\n") if text.strip("\n") else []
        if len(values) - 1 in matrix.shape[:1] and values[0].lower() in _ID_KEYS:
            values = values[1:]
    return _checked(source, _ids(values, listing.name), matrix, f"ids from {listing.name}")


def _ids(values: Array | list[str], origin: str) -> pa.Array:
    if isinstance(values, np.ndarray) and (values.ndim != 1 or values.dtype.kind not in "iufSU"):
        raise InputError(f"{origin}: the ids must be a flat array of text or integers.")
    with parsing(origin, "ids"):
        return ids_from_values(values, lambda row: f"{origin}, id {row + 1}")


def read_npz(source: Source) -> VectorList:
    archive = Archive(source)
    extras = [name for name in EXTRA_NAMES[:3] if name in archive.names]
    key = next((name for name in _ID_KEYS if name in archive.names), None)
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
    ids = _ids(archive[key], source.name) if key else None
    record = _checked(source, ids, archive[matrices[0]], how)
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


def _checked(source: Source, ids: pa.Array | None, matrix: Array, how: str) -> VectorList:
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
