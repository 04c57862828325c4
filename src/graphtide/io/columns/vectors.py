"""Vectors and points from a table, and the checks that all vectors pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Mask, Vectors
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io.cells.ids import TEXT, check_distinct, first, table_ids
from graphtide.io.cells.numbers import holds_integers, table_numbers
from graphtide.io.columns.dimensions import choose_dimensions, is_list, table_matrix
from graphtide.io.columns.id_column import choose_id_column, refuse_hidden_ids
from graphtide.io.columns.node_names import EXTRA_NAMES
from graphtide.io.options import ReadOptions
from graphtide.io.records import VectorList, as_text
from graphtide.io.table import Locate, Table

_TRUE_FALSE = ("true|1|yes|t|y", "false|0|no|f|n")


@dataclass(frozen=True)
class Points:
    """Coordinates as rows, their ids if the table has any, and the columns taken and ignored."""

    ids: pa.Array | None
    coordinates: Vectors
    columns: list[str]
    ignored: list[str]


def check_vectors(ids: pa.Array, vectors: Vectors, at: Locate) -> None:
    """Raise if an id repeats or a value is not finite."""
    check_finite(vectors, at, ids)
    check_distinct(ids, at, "a vector")


def check_finite(vectors: Vectors, at: Locate, ids: pa.Array | None = None) -> None:
    for start in range(0, len(vectors), 65_536):
        finite = np.isfinite(vectors[start : start + 65_536])
        if not finite.all():
            row = start + first(~finite.all(axis=1))
            whose = "the point" if ids is None else f"the vector of {shown(ids[row].as_py())}"
            raise InputError(
                f"{at(row)}: {whose} has a missing or non-finite value in dimension "
                f"{first(~finite[row - start]) + 1}; values must be finite and within "
                f"{vectors.dtype}'s range. Correct it or remove the row."
            )


def vectors_from_table(
    table: Table, options: ReadOptions, listed: pa.Array | None = None
) -> VectorList:
    """Return the vectors of a table, with its confidence, inferred and cluster columns.

    ``listed`` holds ids from another file, which replace any in the table.
    """
    if not table.height and table.width < 2:
        return VectorList(row_numbers(0), np.zeros((0, 0), np.float32))
    key = choose_id_column(table, options, needed=True)
    taken = choose_dimensions(table, key)
    if is_list(column := table.column(taken[0])) and column.null_count:
        logger.info("Left out %s with no vector.", counted(column.null_count, "row"))
        table = table.take(np.flatnonzero(np.asarray(column.is_valid())))
        listed = None if listed is None else listed.filter(np.asarray(column.is_valid()))
    ids = row_numbers(table.height) if key is None else as_text(table_ids(table, key))
    vectors = table_matrix(table, taken, np.float32)
    if listed is not None:
        ids = listed
    elif table.how and options.id_column is None and ids.equals(row_numbers(len(ids))):
        refuse_hidden_ids(table, key, taken, vectors)
    check_vectors(ids, vectors, table.at)
    refuse_total(table, ids, vectors)
    record, extras = with_extras(ids, vectors, table, key)
    _report(table, key, taken, vectors.shape[1], extras, options.ids)
    return record


def with_extras(
    ids: pa.Array, vectors: Vectors, table: Table, key: int | None
) -> tuple[VectorList, list[int]]:
    """Return vectors with the table's confidence, inferred and cluster, and those columns."""
    extras = {name: i for name in EXTRA_NAMES[:3] for i in table.named([name]) if i != key}
    confidence = inferred = clusters = None
    if "confidence" in extras:
        confidence = table_numbers(table, extras["confidence"], "confidence")[0]
        if (bad := ~((confidence >= 0) & (confidence <= 1))).any():
            raise InputError(
                f"{table.at(first(bad))}: confidence is {confidence[first(bad)]:g}; it must lie "
                "from 0 to 1. If the column means something else, rename it."
            )
        confidence = confidence.astype(np.float32)
    if "inferred" in extras:
        inferred = _flags(table, extras["inferred"])
    if "cluster" in extras and holds_integers(table.column(extras["cluster"])):
        clusters = np.array(table.column(extras["cluster"]).cast(pa.int64()))
    else:
        extras.pop("cluster", None)
    return VectorList(ids, vectors, confidence, inferred, clusters), [*extras.values()]


def describe(vectors: Vectors) -> str:
    return f"{counted(vectors.shape[0], 'vector')} of {counted(vectors.shape[1], 'dimension')}"


def points_from_table(
    table: Table, options: ReadOptions, listed: pa.Array | None = None, only: Sequence[str] = ()
) -> Points:
    """Return the numeric columns of a table as float64 coordinates.

    If ``only`` names some of them, the others are left out, and may have blanks.
    """
    if not table.height:
        raise InputError(f"{table.origin} has no rows; give one row of numbers per point.")
    key = choose_id_column(table, options, needed=False)
    taken = choose_dimensions(table, key, every_number=True)
    names = [name or f"column {i + 1}" for i, name in enumerate(table.names or [""] * table.width)]
    if only and set(only) <= {names[i] for i in taken}:
        taken = [i for i in taken if names[i] in only]
    ids = listed if key is None or listed is not None else as_text(table_ids(table, key))
    coordinates = table_matrix(table, taken, np.float64)
    check_finite(coordinates, table.at)
    refuse_total(table, ids, coordinates)
    ignored = _report(table, key, taken, coordinates.shape[1], [], options.ids)
    return Points(ids, coordinates, [names[i] for i in taken], [names[i] for i in ignored])


def refuse_total(table: Table, ids: pa.Array | None, matrix: Vectors) -> None:
    named = ids is not None and len(ids) > 2 and re.search("(?i)total|sum", ids[-1].as_py())
    if named and np.allclose(matrix[:-1].sum(0, np.float64), matrix[-1], 1e-3, 1e-3):
        raise InputError(f"{table.at(table.height - 1)}: this is a row of totals; remove it.")


def _report(
    table: Table, key: int | None, taken: list[int], width: int, extras: list[int], listed: object
) -> list[int]:
    ignored = sorted({*range(table.width)} - {key, *taken, *extras})
    ids = "rows numbered from 0" if key is None else f"ids in {table.title(key)}"
    span = table.title(taken[0]) + (f" to {table.title(taken[-1])}" if len(taken) > 1 else "")
    roles = [f"ids from {listed}" if listed else ids, f"{counted(width, 'dimension')} in {span}"]
    table = replace(table, how=table.how or ["a data frame"])
    table.report([*roles, *map(table.title, extras)], ignored)
    return ignored


def _flags(table: Table, index: int) -> Mask:
    text = pc.utf8_lower(table.column(index).cast(TEXT)).fill_null("")
    yes, no = (np.asarray(pc.match_substring_regex(text, f"^({form})$")) for form in _TRUE_FALSE)
    if (bad := ~(yes | no)).any():
        found = shown(text[first(bad)].as_py())
        raise InputError(f"{table.at(first(bad))}: inferred is {found}; it must be true or false.")
    return yes


def row_numbers(count: int) -> pa.Array:
    """Return the ids 0, 1, ... for rows that have none."""
    return pa.array(np.arange(count)).cast(TEXT)
