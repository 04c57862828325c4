"""Ids and vectors from paths and from other libraries' objects."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Vectors
from graphtide._core.errors import InputError, counted, shown
from graphtide.data.ids import Ids
from graphtide.data.inputs.frames import as_table, is_instance
from graphtide.io.cells.ids import ids_from_column, ids_from_values
from graphtide.io.cells.nested import unwrapped
from graphtide.io.columns.vectors import check_vectors, row_numbers, vectors_from_table
from graphtide.io.options import ReadOptions
from graphtide.io.records import VectorList


def as_ids(values: Any) -> Ids:
    """Return a collection of ids under the id rules.

    >>> as_ids(["007", 7, 8.0]).strings.tolist()
    ['007', '7', '8']
    """
    if isinstance(values, Ids):
        return values
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return Ids.from_arrow(ids_from_column(unwrapped(values, "ids"), _at_id))
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    if not several or getattr(values, "ndim", 1) != 1:
        raise InputError(f"ids is {shown(values)}; give a flat collection of ids, such as a list.")
    if not isinstance(values, list | np.ndarray):
        values = values.tolist() if hasattr(values, "tolist") else list(values)
    return Ids.from_arrow(ids_from_values(values, _at_id))


def one_or_many(ids: Any) -> Ids:
    """Take a single id for a list of one, never for its letters."""
    return as_ids([ids] if isinstance(ids, str | int | np.integer) else ids)


def _at_id(row: int) -> str:
    return f"ids, row {row + 1}"


def from_array(ids: Any, vectors: Any) -> VectorList:
    """Return a checked float32 copy of a matrix, with ``ids`` or else its row numbers."""
    matrix = _matrix(vectors)
    text = row_numbers(len(matrix)) if ids is None else as_ids(ids).to_arrow()
    if len(text) != len(matrix):
        raise InputError(
            f"There are {counted(len(text), 'id')} but {counted(len(matrix), 'vector')}; "
            "give one row of the matrix per id."
        )
    check_vectors(text, matrix, lambda row: f"vectors, row {row + 1}")
    return VectorList(text, matrix)


def _matrix(vectors: Any) -> Vectors:
    try:
        given = np.asarray(vectors.toarray() if hasattr(vectors, "toarray") else vectors)
        if given.dtype.kind == "O" and given.ndim == 1:
            given = np.array(given.tolist())
        if given.dtype.kind not in "biufO":
            raise TypeError
        with np.errstate(over="ignore"):
            matrix = np.array(given, np.float32, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"vectors is {shown(vectors)}; give real numbers, in rows of equal length."
        ) from None
    if np.ma.is_masked(vectors):
        matrix[np.ma.getmaskarray(vectors)] = np.nan
    if matrix.shape == (0,):
        return matrix.reshape(0, 0)
    if matrix.ndim != 2 or (len(matrix) and not matrix.shape[1]):
        raise InputError(
            f"vectors has shape {matrix.shape}; give a matrix with one row per node and at "
            "least one column."
        )
    return matrix


def load_vectors(vectors: Any, options: ReadOptions) -> VectorList:
    """Return the vectors of anything but an `Embedding`."""
    if isinstance(vectors, str | os.PathLike):
        from graphtide.io.read import read_vectors

        return read_vectors(vectors, options)
    if (table := as_table(vectors, "vectors", with_index=True)) is not None:
        return vectors_from_table(table, options)
    vectors = getattr(vectors, "wv", vectors)  # A gensim model holds its KeyedVectors here.
    if hasattr(vectors, "index_to_key"):
        keys = [key for key in vectors.index_to_key if key is not None]
        return from_array(keys, vectors.vectors[: len(keys)])
    if isinstance(vectors, Mapping) or is_instance(vectors, "pandas", "Series"):
        keys, rows = [key for key, _ in vectors.items()], [row for _, row in vectors.items()]
        for key, row in zip(keys, rows, strict=True):
            if not hasattr(row, "__len__") or len(row) != len(rows[0]):
                raise InputError(
                    f"vectors: {shown(key)} has {shown(row)}; each id needs a sequence of "
                    "numbers, as long as the first."
                )
        return from_array(keys, rows)
    if isinstance(vectors, list | tuple) or hasattr(vectors, "shape"):
        return from_array(None, vectors)
    raise InputError(
        f"vectors is a {type(vectors).__name__}; give an Embedding, a path, a data frame, a dict "
        "from id to vector, gensim KeyedVectors or a matrix."
    )
