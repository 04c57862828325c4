"""Labels or names of nodes from a table."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Strings
from graphtide._core.errors import InputError, shown
from graphtide.io.cells.ids import TEXT, is_text, repeat_ids, table_ids
from graphtide.io.columns.node_names import INDEX_NAMES, LABEL_NAMES, TITLE_NAMES, named_id_column
from graphtide.io.records import Column, as_text
from graphtide.io.table import Table

_AROUND = " '\""


def labels_from_table(table: Table, *, names: bool = False) -> tuple[Strings, Strings]:
    """Return nodes and their labels as text, one pair per row. Blank labels are left out.

    With ``names``, the column is one of names or titles, and a cell is never split into several.
    """
    if not table.height:
        raise InputError(f"{table.origin} has no rows; give one row per node and label.")
    key, label = _choose(table, TITLE_NAMES if names else LABEL_NAMES)
    what = "name" if names else "label"
    roles = [f"nodes in {table.title(key)}", f"{what}s in {table.title(label)}"]
    column, rows = table.column(label), np.arange(table.height)
    if is_text(column.type) and not names and (mark := _separator(column)):
        column = pc.split_pattern(pc.utf8_trim(column.cast(TEXT), "[]{}"), mark)
        roles.append(f"split at {shown(mark)}")
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        rows, column = np.asarray(pc.list_parent_indices(column)), pc.list_flatten(column)
        column = pc.utf8_trim(column, _AROUND) if len(roles) > 2 else column
    if is_text(column.type):
        given = np.asarray(pc.not_equal(column.cast(TEXT), "").fill_null(False))
    else:
        given = ~np.asarray(pc.is_null(column, nan_is_null=True))
    cells = {
        key: repeat_ids(table.column(key), rows[given], table.origin),
        label: column.filter(given),
    }
    kept = replace(table.take(rows[given]), column=cells.__getitem__)
    nodes = table_ids(kept, key, "node")
    labels = cells[label] if names else table_ids(kept, label, "label")
    if unlabelled := table.height - len(np.unique(rows[given])):
        roles.append(f"{unlabelled:,} without a {what}")
    table.report(roles, [i for i in range(table.width) if i not in (key, label)])
    return np.asarray(as_text(nodes)), np.asarray(as_text(labels))


def _separator(column: Column) -> str | None:
    """Return the mark in cells like ``Comedy|Drama``, if their parts also occur alone."""
    cells = {cell.strip("[]{}") for cell in pc.unique(column.cast(TEXT)).drop_null().to_pylist()}
    for mark in "|;, ":
        alone = {cell.strip(_AROUND) for cell in cells if mark not in cell}
        joined = [{p.strip(_AROUND) for p in cell.split(mark)} for cell in cells if mark in cell]
        if mark == " " and not all(part.isdigit() for parts in joined for part in parts):
            continue
        recurring = sum(not alone.isdisjoint(parts) for parts in joined)
        if recurring > (0 if mark in "|;" else len(joined) / 2):
            return mark
    return None


def _choose(table: Table, known: tuple[str, ...]) -> tuple[int, int]:
    label = next((i for name in known for i in table.named([name])), None)
    if (key := named_id_column(table)) == label:
        key = None
    free = [i for i in range(table.width) if i not in (key, label)]
    if len(free) > (key is None) + (label is None):
        free = [i for i in free if i not in table.named(INDEX_NAMES)]
    if key is None and free:
        key = free.pop(0)
    if key is None or (label is None and len(free) != 1):
        raise InputError(
            f"{table.origin}: cannot tell which of its columns ({table.titles()}) hold the node "
            f"and its {known[0]}; give two columns, or call them 'node' and {known[0]!r}."
            + " A node with several labels takes one row for each."
            * (known is LABEL_NAMES)
        )
    return key, free[0] if label is None else label
