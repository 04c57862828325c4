"""Labels of nodes from a table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._errors import InputError
from graphtide.io.id_cells import TEXT, is_text, table_ids
from graphtide.io.options import ReadOptions
from graphtide.io.records import as_text
from graphtide.io.table import Table
from graphtide.io.vector_columns import INDEX_NAMES, LABEL_NAMES, named_id_column


def labels_from_table(table: Table, options: ReadOptions) -> tuple[pa.Array, pa.Array]:
    """Return nodes and their labels as text, one pair per row. Blank labels are left out."""
    if not table.height:
        raise InputError(f"{table.origin} has no rows; give one row per node and label.")
    key, label = _choose(table, options)
    column = table.column(label)
    if is_text(column.type):
        given = pc.not_equal(column.cast(TEXT), "").fill_null(False)
    else:
        given = pc.invert(pc.is_null(column, nan_is_null=True))
    kept = table.take(np.flatnonzero(np.asarray(given)))
    nodes, labels = table_ids(kept, key, "node"), table_ids(kept, label, "label")
    roles = [f"nodes in {table.title(key)}", f"labels in {table.title(label)}"]
    if kept.height < table.height:
        roles.append(f"{table.height - kept.height:,} without a label")
    table.report(roles, [i for i in range(table.width) if i not in (key, label)])
    return as_text(nodes), as_text(labels)


def _choose(table: Table, options: ReadOptions) -> tuple[int, int]:
    key = table.choose("ids", options.id_column)
    label = table.choose("labels", options.label_column)
    if label is None:
        label = next((i for name in LABEL_NAMES for i in table.named([name]) if i != key), None)
    if key is None and (key := named_id_column(table)) == label:
        key = None
    free = [i for i in range(table.width) if i not in (key, label)]
    if len(free) > (key is None) + (label is None):
        free = [i for i in free if i not in table.named(INDEX_NAMES)]
    if key is None and free:
        key = free.pop(0)
    if key is None or (label is None and len(free) != 1):
        raise InputError(
            f"{table.origin}: cannot tell which of its columns ({table.titles()}) hold the node "
            "and its label; give two columns, or call them 'node' and 'label'. A node with "
            "several labels takes one row for each."
        )
    return key, free[0] if label is None else label
