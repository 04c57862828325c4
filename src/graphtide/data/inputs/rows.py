"""Edges from rows in Python: tuples, or a dict for each."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.errors import InputError, logger, shown
from graphtide.data.inputs.frames import from_columns
from graphtide.io.cells.ids import TEXT, column_from_values, ids_from_values, is_text
from graphtide.io.cells.numbers import check_weights, holds_numbers, sample, table_numbers
from graphtide.io.cells.times import holds_dates, resemble_times
from graphtide.io.columns.edge_doubts import unexplained_text
from graphtide.io.columns.edges import edges_from_table, read_times
from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ROLES, ReadOptions
from graphtide.io.records import EdgeList
from graphtide.io.table import Table


def from_rows(rows: Any, options: ReadOptions, two_sided: bool) -> EdgeList:
    if not rows:
        return EdgeList(pa.array([], TEXT), pa.array([], TEXT))
    if all(isinstance(row, tuple | list) and row[2:] and type(row[-1]) is dict for row in rows):
        # As NetworkX lists edges with their data, and in a multigraph their keys.
        graph = AttributedGraph("edges", directed=options.directed)
        for source, target, *key, data in rows:
            graph.add(source, target, {"key": key[0]} | data if key else data)
        return replace(graph.edge_list(options), nodes=None, directed=False)
    if isinstance(rows[0], Mapping) and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        named = {str(name): [row.get(name) for row in rows] for name in names}
        return edges_from_table(from_columns(named, "edges"), options, two_sided=two_sided)
    columns = _columns(rows, 4 + bool(options.relation or options.remembered.get("relation")))
    if options.remembered or any(getattr(options, role) is not None for role in ROLES):
        return edges_from_table(_table(*columns), options)
    source = ids_from_values(columns[0], _at, "source")
    target = ids_from_values(columns[1], _at, "target")
    if len(columns) == 2:
        return EdgeList(source, target)
    cells, kinds = columns[2], set(map(type, columns[2]))
    plain = len(columns) == 3 and kinds <= {float, int, type(None)}
    if plain and all(cell is None or 0 <= cell < 1e7 for cell in cells):
        given = [math.nan if cell is None else cell for cell in cells]
        return EdgeList(source, target, None if kinds == {type(None)} else np.array(given, float))
    return EdgeList(source, target, **_weights_and_times(_table(*columns), cells, options))


def _at(row: int) -> str:
    return f"edges, row {row + 1}"


def _columns(rows: Any, most: int) -> list[list[Any]]:
    """Return the rows' values by their place, with None where a row is shorter than others."""
    lengths = set(map(len, rows)) if set(map(type, rows)) <= {tuple, list} else set()
    if not lengths or min(lengths) < 2 or max(lengths) > most:
        for number, row in enumerate(rows):
            if (
                not (isinstance(row, tuple | list) or np.ndim(row) == 1)
                or not 2 <= len(row) <= most
            ):
                raise InputError(
                    f"{_at(number)}: found {shown(row)}; give a list of edges, each a tuple "
                    "(source, target), with a weight and a time after them if you have any."
                )
        rows = [tuple(row) for row in rows]
        lengths = set(map(len, rows))
    if len(lengths) > 1:
        rows = [(*row, None, None, None) for row in rows]
    return [[row[i] for row in rows] for i in range(max(lengths))]


def _table(*columns: list[Any]) -> Table:
    column = cache(lambda i: column_from_values(columns[i]))
    return Table("edges", None, len(columns), len(columns[0]), column)


def _weights_and_times(table: Table, cells: list[Any], options: ReadOptions) -> dict[str, Any]:
    """The third value is a weight, unless it is the last and a date or a Unix time."""
    third, weight, timed = table.column(2), None, 3 if table.width > 3 else None
    if timed is None and holds_dates(third):
        timed = 2
    elif is_text(third.type) and sample(third) and not holds_numbers(third):
        raise unexplained_text(table)
    else:
        values = table_numbers(table, 2, "weight")[0]
        if timed is None and set(map(type, cells)) <= {int, np.int64} and resemble_times(values):
            logger.warning(
                "The third values of the edges look like Unix times and were read as times; "
                "if they are weights, give them as floats."
            )
            timed = 2
        else:
            blank = np.array(
                [cell is None or (isinstance(cell, str) and not cell) for cell in cells]
            )
            weight = check_weights(values, blank, _at)
    time, kind = (None, None) if timed is None else read_times(table, timed, options)
    chosen = {"date_order": table.date_order} if table.date_order else {}
    return {"weight": weight, "time": time, "time_kind": kind, "chosen": chosen}
