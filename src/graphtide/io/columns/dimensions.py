"""Which columns hold the dimensions of vectors or points, and the matrix that they make."""

from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Vectors
from graphtide._core.errors import InputError
from graphtide.io import limits
from graphtide.io.cells.ids import TEXT, first, is_text
from graphtide.io.cells.numbers import (
    holds_numbers,
    is_number_type,
    looks_like_list,
    sample,
    table_numbers,
)
from graphtide.io.columns.node_names import NO_DIMENSIONS, VECTOR_NAMES, family
from graphtide.io.options import option
from graphtide.io.records import Column
from graphtide.io.table import Table, words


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


def choose_dimensions(table: Table, key: int | None, *, every_number: bool = False) -> list[int]:
    limits.check("DIMENSIONS", table.width - 4, table.origin, "the number of columns")
    spare = {key, table.key, *table.named(NO_DIMENSIONS)}
    if every_number and not table.named(["cluster", "inferred"]):  # Then they are not our own.
        spare -= {*table.named(["confidence", "strength"])} - {key}
    free = [i for i in range(table.width) if i not in spare]
    if lists := [i for i in free if is_list(table.column(i))]:
        lists = [i for i in lists if i in table.named(VECTOR_NAMES)] or lists
        if len(lists) > 1:
            raise InputError(
                f"{table.origin}: each of {table.titles(lists)} could hold the vectors; "
                "keep one of them, or rename it 'vector'."
            )
        return lists
    for i in () if every_number else table.named(VECTOR_NAMES[:-1]):
        if i != key and table.height and not holds_numbers(table.column(i)):
            raise InputError(
                f"{table.origin}: {table.title(i)} does not hold lists of numbers; write each "
                "vector like [0.1, 0.2], or if the column is something else, rename it."
            )
    # Beside x0, x1, x2 and so on, a column such as "year" or "degree" is no dimension of a vector.
    names = table.names or []
    numbered = [i for i in free if names and names[i].strip()[-1:].isdecimal()]
    alike = len({family(names[i]) for i in numbered}) == 1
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


def table_matrix(table: Table, taken: list[int], dtype: type[np.floating]) -> Vectors:
    with np.errstate(over="ignore"):
        if len(taken) == 1 and is_list(table.column(taken[0])):
            return _unpack(table, table.column(taken[0]), dtype)
        matrix = np.empty((table.height, len(taken)), dtype)
        for start in range(0, len(taken), 16):  # Sixteen float32 fill a cache line.
            block = [table_numbers(table, i, "value")[0] for i in taken[start : start + 16]]
            matrix[:, start : start + 16] = np.array(block, dtype).T
    return matrix


def split_lists(text: Column) -> Column:
    """Return cells such as ``[0.1, 0.2]`` as lists of text."""
    return pc.split_pattern_regex(pc.utf8_trim(text.cast(TEXT), "[]{} \r\n"), r"\s*,\s*|\s+")


def _unpack(table: Table, column: Column, dtype: type[np.floating]) -> Vectors:
    if is_text(column.type):
        column = split_lists(column)
    if column.null_count:
        raise InputError(
            f"{table.at(first(column.is_null()))}: the vector is missing; remove the row."
        )
    lengths = np.asarray(pc.list_value_length(column))
    width = mode(lengths[:99].tolist()) if len(lengths) else getattr(column.type, "list_size", 0)
    if (lengths != width).any() or (len(lengths) and not width):
        row = first(lengths != width)
        raise InputError(
            f"{table.at(row)}: the vector has {lengths[row]} values and others have {width}; "
            "all need the same number, at least 1."
        )
    limits.check("DIMENSIONS", width, table.origin, "the number of dimensions")
    flat = pc.list_flatten(column)
    if pa.types.is_floating(flat.type) and len(flat):  # Copied once, however many chunks it has.
        parts = [np.asarray(chunk) for chunk in pa.chunked_array(flat).chunks]
        return np.concatenate(parts, dtype=dtype).reshape(len(lengths), width)
    cells = Table(table.origin, None, 1, len(flat), lambda _: flat)
    cells.place = lambda cell: table.place(cell // width)
    return np.array(table_numbers(cells, 0, "value")[0], dtype).reshape(len(lengths), width)
