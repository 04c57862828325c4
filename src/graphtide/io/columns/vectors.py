"""Vectors and points from a table: which column is which."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.checks import Array
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io import limits
from graphtide.io.cells.ids import TEXT, first, is_text, table_ids
from graphtide.io.cells.numbers import (
    holds_numbers,
    is_number_type,
    looks_like_list,
    sample,
    table_numbers,
)
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import Column, VectorList, as_text
from graphtide.io.table import Locate, Table, words

ID_NAMES = ("id", "nodeid", "node", "ids", "key", "name", "word", "token", "vertex", "entity")
INDEX_NAMES = ("", "index", "unnamed0", "indexlevel0")
LABEL_NAMES = ("label", "labels", "class", "category", "cluster", "community", "group", "target")
VECTOR_NAMES = ("vector", "vectors", "embedding", "embeddings", "emb", "vec", "features", "values")
EXTRA_NAMES = ("confidence", "inferred", "cluster", "strength")


@dataclass(frozen=True)
class Points:
    """Coordinates as rows, their ids if the table has any, and the columns taken and ignored."""

    ids: pa.Array | None
    coordinates: Array
    columns: list[str]
    ignored: list[str]


def check_vectors(ids: pa.Array, vectors: Array, at: Locate) -> None:
    """Raise if an id repeats or a value is not finite."""
    check_finite(vectors, at, ids)
    encoded = ids.dictionary_encode()
    if len(encoded.dictionary) < len(ids):
        codes = np.asarray(encoded.indices)
        row = first(codes != np.arange(len(codes)))
        earlier = at(int(codes[row])).rpartition(", ")[2]
        raise InputError(
            f"{at(row)}: the id {shown(ids[row].as_py())} already has a vector ({earlier}); "
            "keep one row per id."
        )


def check_finite(vectors: Array, at: Locate, ids: pa.Array | None = None) -> None:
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


def row_numbers(count: int) -> pa.Array:
    """Return the ids 0, 1, ... for rows that have none."""
    return pa.array(np.arange(count)).cast(TEXT)


def vectors_from_table(
    table: Table, options: ReadOptions, listed: pa.Array | None = None
) -> VectorList:
    """Return the vectors of a table, with its confidence, inferred and cluster columns.

    ``listed`` holds ids from another file, which replace any in the table.
    """
    if not table.height and table.width < 2:
        return VectorList(row_numbers(0), np.zeros((0, 0), np.float32))
    key = _id_column(table, options, needed=True)
    taken = _dimensions(table, key)
    if is_list(column := table.column(taken[0])) and column.null_count:
        logger.info("Left out %s with no vector.", counted(column.null_count, "row"))
        table = table.take(np.flatnonzero(np.asarray(column.is_valid())))
        listed = None if listed is None else listed.filter(np.asarray(column.is_valid()))
    extras = {name: i for name in EXTRA_NAMES[:3] for i in table.named([name]) if i != key}
    if "cluster" in extras and not _holds_integers(table.column(extras["cluster"])):
        del extras["cluster"]
    ids = row_numbers(table.height) if key is None else as_text(table_ids(table, key))
    vectors = _matrix(table, taken, np.float32)
    if listed is not None:
        ids = listed
    elif table.how and options.id_column is None and ids.equals(row_numbers(len(ids))):
        _refuse_hidden_ids(table, key, taken, vectors)
    check_vectors(ids, vectors, table.at)
    _refuse_total(table, ids, vectors)
    confidence = inferred = clusters = None
    if "confidence" in extras:
        confidence = table_numbers(table, extras["confidence"], "confidence")[0]
        confidence = check_confidence(confidence, table.at)
    if "inferred" in extras:
        inferred = _flags(table, extras["inferred"])
    if "cluster" in extras:
        clusters = np.array(table.column(extras["cluster"]).cast(pa.int64()))
    _report(table, key, taken, vectors, list(extras.values()), options)
    return VectorList(ids, vectors, confidence, inferred, clusters)


def check_confidence(values: Array, at: Locate) -> Array:
    """Return confidences as a float32 copy, if all lie in [0, 1]."""
    if (bad := ~((values >= 0) & (values <= 1))).any():
        raise InputError(
            f"{at(first(bad))}: confidence is {values[first(bad)]:g}; it must lie from 0 to 1. "
            "If the column means something else, rename it."
        )
    return values.astype(np.float32)


def points_from_table(
    table: Table, options: ReadOptions, listed: pa.Array | None = None, only: Sequence[str] = ()
) -> Points:
    """Return the numeric columns of a table as float64 coordinates.

    If ``only`` names some of them, the others are left out, and may have blanks.
    """
    if not table.height:
        raise InputError(f"{table.origin} has no rows; give one row of numbers per point.")
    key = _id_column(table, options, needed=False)
    taken = _dimensions(table, key, every_number=True)
    names = [name or f"column {i + 1}" for i, name in enumerate(table.names or [""] * table.width)]
    if only and set(only) <= {names[i] for i in taken}:
        taken = [i for i in taken if names[i] in only]
    ids = listed if key is None or listed is not None else as_text(table_ids(table, key))
    coordinates = _matrix(table, taken, np.float64)
    check_finite(coordinates, table.at)
    _refuse_total(table, ids, coordinates)
    ignored = _report(table, key, taken, coordinates, [], options)
    return Points(ids, coordinates, [names[i] for i in taken], [names[i] for i in ignored])


def _refuse_hidden_ids(table: Table, key: int | None, taken: list[int], vectors: Array) -> None:
    """Raise if rows were numbered though another column looks like their ids."""
    if table.height < 3 or key not in (None, *table.named(INDEX_NAMES)):
        return
    whole = (vectors[:200] % 1 == 0).all(axis=0)
    if whole[0] and not whole.all() and len(np.unique(vectors[:, 0])) == len(vectors):
        raise InputError(
            f"{table.origin}: {table.title(taken[0])} holds distinct whole numbers, like ids "
            "that were saved as floats. Write them as integers in a first column, or if they "
            f"are a dimension, pass {option('id_column', 'none')}."
        )
    for i in set(range(table.width)) - {key, *taken, *table.named(EXTRA_NAMES + LABEL_NAMES)}:
        column = table.column(i)
        if _holds_integers(column) and pc.count_distinct(column).as_py() == table.height:
            raise InputError(
                f"{table.origin}: {table.title(i)} may hold the ids. If so, pass "
                f"{option('id_column', i + 1)}; or to number the rows from 0, --id-column none."
            )


def _refuse_total(table: Table, ids: pa.Array | None, matrix: Array) -> None:
    named = ids is not None and len(ids) > 2 and re.search("(?i)total|sum", ids[-1].as_py())
    if named and np.allclose(matrix[:-1].sum(0, np.float64), matrix[-1], 1e-3, 1e-3):
        raise InputError(f"{table.at(table.height - 1)}: this is a row of totals; remove it.")


def _report(
    table: Table,
    key: int | None,
    taken: list[int],
    matrix: Array,
    extras: list[int],
    options: ReadOptions,
) -> list[int]:
    used = {key, *taken, *extras}
    ignored = [i for i in range(table.width) if i not in used]
    ids = "rows numbered from 0" if key is None else f"ids in {table.title(key)}"
    ids = ids if options.ids is None else f"ids from {options.ids}"
    span = table.title(taken[0]) + (f" to {table.title(taken[-1])}" if len(taken) > 1 else "")
    replace(table, how=table.how or ["a data frame"]).report(
        [ids, f"{counted(matrix.shape[1], 'dimension')} in {span}", *map(table.title, extras)],
        ignored,
    )
    return ignored


def named_id_column(table: Table) -> int | None:
    """Return the column whose name says that it holds the ids."""
    for name in ID_NAMES[:3]:
        if found := table.named([name]):
            return found[0]
    ending = [i for i, name in enumerate(table.names or ()) if words(name)[-1:] == ["id"]]
    return min(ending + table.named(ID_NAMES), default=None)


def _id_column(table: Table, options: ReadOptions, *, needed: bool) -> int | None:
    if options.id_column is not None or table.width == 0:
        return table.choose("ids", options.id_column)
    index = table.named(INDEX_NAMES)
    if index and not table.named(ID_NAMES[:3]) and _is_wordy(table.column(index[0])):
        return index[0]
    if (named := named_id_column(table)) is not None:
        return named
    spare = table.named(EXTRA_NAMES if needed else EXTRA_NAMES + LABEL_NAMES)
    free = [i for i in range(table.width) if i not in spare]
    if index:
        free = [i for i in free if i != index[0]]
    for i in free if table.names else free[:1]:
        column = table.column(i)
        if _is_wordy(column) and (
            (needed and i == 0) or pc.count_distinct(column.cast(TEXT)).as_py() == table.height
        ):
            return i
    if index:
        return index[0]
    if table.width < 2 or 0 not in free or is_list(table.column(0)) or _is_wordy(table.column(0)):
        return None
    if table.names and _family(table.names[0]) == _family(table.names[1]):
        return None
    whole = _holds_integers(table.column(0))
    if needed:
        # A frame's own index holds its ids, so there its unnamed first column is a dimension.
        if not table.how and not table.names:
            return None
        fractions = sum(not _is_whole(cell) for cell in sample(table.column(0)))
        return 0 if whole or 2 * fractions < len(sample(table.column(0))) else None
    # Among points, whole numbers are ids only if distinct and beside fractional coordinates.
    if (
        whole
        and table.how
        and min(table.height, table.width) > 2
        and not _holds_integers(table.column(1))
    ):
        steps = np.diff(np.sort(np.asarray(table.column(0).cast(pa.int64()))))
        if (steps == 1).all() or (steps.all() and table.width > 8):
            return 0
    return None


def _is_whole(cell: str) -> bool:
    return cell.lstrip("+-").isdigit()


def _family(name: str) -> str:
    """Return what ``x1`` and ``x2`` share, and likewise ``x`` and ``y``."""
    stem = "".join(word for word in words(name) if not word.isdigit())
    return "x" if stem in ("y", "z") else stem


def _is_wordy(column: Column) -> bool:
    if pa.types.is_dictionary(column.type):
        return True
    return is_text(column.type) and not holds_numbers(column) and not is_list(column)


def _holds_integers(column: Column) -> bool:
    if is_text(column.type):
        whole = pc.match_substring_regex(column.cast(TEXT), "^-?[0-9]{1,18}$").fill_null(False)
        return pc.all(whole).as_py() is not False
    return bool(pa.types.is_integer(column.type)) and not column.null_count


def is_list(column: Column) -> bool:
    """Return whether each cell is a whole vector: a list, or text such as ``[0.1, 0.2]``."""
    if is_text(column.type):
        cells = sample(column, 3)
        return bool(cells) and all(map(looks_like_list, cells))
    kind, types = column.type, pa.types
    lists = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    if not lists or not is_text(kind.value_type):
        return bool(lists) and (is_number_type(kind.value_type) or kind.value_type == pa.null())
    return holds_numbers(pc.list_flatten(column.slice(0, 10)))


def _dimensions(table: Table, key: int | None, *, every_number: bool = False) -> list[int]:
    limits.check("DIMENSIONS", table.width - 4, table.origin, "the number of columns")
    spare = {key, *table.named(EXTRA_NAMES + LABEL_NAMES + INDEX_NAMES + ID_NAMES)}
    free = [i for i in range(table.width) if i not in spare]
    if lists := [i for i in free if is_list(table.column(i))]:
        lists = [i for i in lists if i in table.named(VECTOR_NAMES)] or lists
        if len(lists) > 1:
            raise InputError(
                f"{table.origin}: each of {table.titles(lists)} could hold the vectors; "
                "keep one of them, or rename it 'vector'."
            )
        return lists
    # Beside x0, x1, x2 and so on, a column such as "year" or "degree" is no dimension of a vector.
    names = table.names or []
    numbered = [i for i in free if names and names[i].strip()[-1:].isdecimal()]
    alike = len({_family(names[i]) for i in numbered}) == 1
    others = set(free) - set(numbered)
    competing = every_number and any(holds_numbers(table.column(i)) for i in others)
    if alike and len(numbered) > max(1, len(others)) and not competing:
        return _in_order(table, numbered)
    taken = [i for i in free if table.height == 0 or holds_numbers(table.column(i))]
    if not table.names and taken:  # Text amid the numbers is a mistake, not a column to skip.
        taken = [i for i in free if taken[0] <= i <= taken[-1]]
    if not taken:
        raise InputError(
            f"{table.origin}: none of the columns ({table.titles()}) holds numbers to use as "
            f"dimensions; if the columns were split wrongly, pass {option('delimiter')}."
        )
    return taken


def _in_order(table: Table, numbered: list[int]) -> list[int]:
    """Sort x0, x1, x10, x2 by their numbers, so that the order of the columns does not matter."""
    names = table.names or []
    return sorted(numbered, key=lambda i: [int(w) for w in words(names[i]) if w.isdecimal()])


def _matrix(table: Table, taken: list[int], dtype: type[np.floating]) -> Array:
    with np.errstate(over="ignore"):
        if len(taken) == 1 and is_list(table.column(taken[0])):
            return np.array(_unpack(table, table.column(taken[0])), dtype)
        matrix = np.empty((table.height, len(taken)), dtype)
        for start in range(0, len(taken), 16):  # Sixteen float32 fill a cache line.
            block = [table_numbers(table, i, "value")[0] for i in taken[start : start + 16]]
            matrix[:, start : start + 16] = np.array(block, dtype).T
    return matrix


def _unpack(table: Table, column: Column) -> Array:
    if is_text(column.type):
        inner = pc.utf8_trim(column.cast(TEXT), "[]{} \r\n")
        column = pc.split_pattern_regex(inner, r"\s*,\s*|\s+")
    if column.null_count:
        raise InputError(
            f"{table.at(first(column.is_null()))}: the vector is missing; remove the row."
        )
    lengths = np.asarray(pc.list_value_length(column))
    width = int(lengths[0]) if len(lengths) else getattr(column.type, "list_size", 0)
    if (lengths != width).any() or (len(lengths) and not width):
        row = first(lengths != width)
        raise InputError(
            f"{table.at(row)}: the vector has {lengths[row]} values and the first has {width}; "
            "all need the same number, at least 1."
        )
    limits.check("DIMENSIONS", width, table.origin, "the number of dimensions")
    flat = pc.list_flatten(column)
    cells = Table(table.origin, None, 1, len(flat), lambda _: flat)
    cells.place = lambda cell: table.place(cell // width)
    return table_numbers(cells, 0, "value")[0].reshape(len(lengths), width)


def _flags(table: Table, index: int) -> Array:
    text = pc.utf8_lower(table.column(index).cast(TEXT)).fill_null("")
    yes, no = (
        np.asarray(pc.is_in(text, pa.array(spellings, TEXT)))
        for spellings in (["true", "1", "yes", "t", "y"], ["false", "0", "no", "f", "n"])
    )
    if not (yes | no).all():
        row = first(~(yes | no))
        raise InputError(
            f"{table.at(row)}: inferred is {shown(text[row].as_py())}; it must be true or false."
        )
    return yes
