"""Which column holds the ids beside vectors or points."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Vectors
from graphtide._core.errors import InputError
from graphtide.io.cells.ids import is_text
from graphtide.io.cells.numbers import holds_integers, holds_numbers, sample
from graphtide.io.columns.dimensions import is_list
from graphtide.io.columns.node_names import (
    EXTRA_NAMES,
    ID_NAMES,
    INDEX_NAMES,
    LABEL_NAMES,
    family,
    named_id_column,
)
from graphtide.io.options import ReadOptions, option
from graphtide.io.records import Column
from graphtide.io.table import Table


def choose_id_column(table: Table, options: ReadOptions, *, needed: bool) -> int | None:
    if options.id_column is not None or table.width == 0:
        return table.choose("ids", options.id_column)
    index = table.named(INDEX_NAMES)
    declared = table.key is not None or table.named(ID_NAMES[:3])
    if index and not declared and is_wordy(table.column(index[0])):
        return index[0]
    if (named := named_id_column(table)) is not None:
        return named
    spare = table.named(EXTRA_NAMES if needed else EXTRA_NAMES + LABEL_NAMES)
    free = [i for i in range(table.width) if i not in spare + index[:1]]
    for i in free if table.names else free[:1]:
        column = table.column(i)
        if is_wordy(column) and ((needed and i == 0) or len(column.unique()) == table.height):
            return i
    if index:
        return index[0]
    if table.width < 2 or 0 not in free or is_list(table.column(0)) or is_wordy(table.column(0)):
        return None
    if table.names and family(table.names[0]) == family(table.names[1]):
        return None
    whole = holds_integers(table.column(0))
    if needed:
        # A frame's own index holds its ids, so there its unnamed first column is a dimension.
        if not table.how and not table.names:
            return None
        digits = [cell.lstrip("+-").isdigit() for cell in sample(table.column(0))]
        return 0 if whole or 2 * sum(digits) > len(digits) else None
    # Among points, whole numbers are ids only if distinct and beside fractional coordinates.
    large = min(table.height, table.width) > 2
    if whole and table.how and large and not holds_integers(table.column(1)):
        steps = np.diff(np.sort(np.asarray(table.column(0).cast(pa.int64()))))
        if (steps == 1).all() or (steps.all() and table.width > 8):
            return 0
    return None


def refuse_hidden_ids(table: Table, key: int | None, taken: list[int], vectors: Vectors) -> None:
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
        if holds_integers(column) and pc.count_distinct(column).as_py() == table.height:
            raise InputError(
                f"{table.origin}: {table.title(i)} may hold the ids. If so, pass "
                f"{option('id_column', i + 1)}; or to number the rows from 0, --id-column none."
            )


def is_wordy(column: Column) -> bool:
    return is_text(column.type) and not holds_numbers(column) and not is_list(column)
