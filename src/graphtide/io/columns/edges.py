"""Edges from a table."""

import logging
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Mask, Times, Weights
from graphtide._core.errors import InputError, counted, logger
from graphtide.io.cells.ids import TEXT, first, table_ids
from graphtide.io.cells.numbers import check_weights, holds_numbers, sample, table_numbers
from graphtide.io.cells.times import holds_dates, table_times
from graphtide.io.columns.edge_columns import EdgeColumns, choose_columns, with_remembered
from graphtide.io.columns.edge_doubts import check_serial_dates, check_sides, warn_of_names
from graphtide.io.columns.edge_names import AMOUNTS, RELATIONS
from graphtide.io.columns.node_names import INDEX_NAMES
from graphtide.io.options import ROLES, ReadOptions, option
from graphtide.io.records import EdgeList
from graphtide.io.table import Table, counts_up

_MOST_TRIED = 20  # Ignored columns whose cells are looked at.


def edges_from_table(table: Table, options: ReadOptions, *, two_sided: bool = False) -> EdgeList:
    """Return the edges of a table. ``two_sided`` says that the ends will get prefixes."""
    if table.height == 0 and (table.width < 2 or table.names is None):
        return EdgeList(pa.array([], TEXT), pa.array([], TEXT))
    if table.width < 2:
        raise InputError(
            f"{table.at(0)}: there is only one column, but an edge needs a source and a target; "
            f"if something else separates them, name it with {option('delimiter')}."
        )
    options = with_remembered(table, options)
    if table.names and all(getattr(options, role) is None for role in ROLES):
        own = sorted({*range(table.width)} - {*table.named(INDEX_NAMES)})
        unnamed = len(own) > 1 and counts_up([table.names[i] for i in own], 0)  # By pandas.
        if unnamed and not (len(own) == table.height and holds_numbers(table.column(own[0]))):
            table = replace(table.select(own), names=None)
    columns = source, target, weight, time, relation = choose_columns(table, options)
    used = {role: i for role, i in zip(ROLES, columns, strict=True) if i is not None}
    if names := table.names:
        warn_of_names(table, options, source, target, weight)
    ends = table_ids(table, source, "source"), table_ids(table, target, "target")
    weights = None if weight is None else _weights(table, weight)
    times, kind = (None, None) if time is None else read_times(table, time, options)
    edges = EdgeList(
        *ends,
        weights,
        times,
        relation=None if relation is None else table_ids(table, relation, "relation"),
        time_kind=kind,
        chosen={role: names[i] for role, i in used.items() if names and names.count(names[i]) == 1},
    )
    edges.chosen.update({"date_order": table.date_order} if table.date_order else {})
    if table.names and not two_sided:
        check_sides(table, edges, source, target)
    ignored = [i for i in range(table.width) if i not in columns]
    for i in table.named(["type"]) if ignored else ():  # Gephi keeps an edge's direction there.
        if (kinds := {*sample(table.column(i))}) and kinds <= {"Directed", "Undirected"}:
            one_way = np.asarray(pc.not_equal(table.column(i), "Undirected").fill_null(True))
            edges = oriented(edges, one_way, options.directed and not two_sided)
            ignored = [other for other in ignored if other != i]
    taken = [f"{role} {table.title(i)}" for role, i in used.items()]
    table.report(taken, ignored, _advice(table, options, columns, ignored))
    return edges


def oriented(edges: EdgeList, one_way: Mask, directed: bool) -> EdgeList:
    """Note whether any edge is ``one_way``. For a ``directed`` graph, the others go both ways."""
    edges = replace(edges, directed=bool(one_way.any()))
    if not directed or one_way.all():
        return edges
    back = np.flatnonzero(~one_way)
    rows, (source, target) = np.concatenate([np.arange(len(edges)), back]), edges.ends()
    return replace(
        edges,
        source=pa.concat_arrays([source, target.take(back)]),
        target=pa.concat_arrays([target, source.take(back)]),
        weight=None if edges.weight is None else edges.weight[rows],
        time=None if edges.time is None else edges.time[rows],
        relation=None if edges.relation is None else edges.relation.take(rows),
    )


def _advice(table: Table, options: ReadOptions, columns: EdgeColumns, ignored: list[int]) -> str:
    """Point out the ignored columns that could be weights, times or relations."""
    if not (ignored and table.names):
        return ""
    suited = {
        "weight": table.named(AMOUNTS),
        "time": (i for i in ignored[:_MOST_TRIED] if _could_be_times(table, i)),
        "relation": table.named(RELATIONS),
    }
    found = [
        f"{option(role, table.names[i])} would give {role}s"
        for role, places in suited.items()
        if getattr(columns, role) is getattr(options, role) is None
        for i in islice((i for i in places if i in ignored), 1)
    ]
    return f", of which {' and '.join(found)}" if found else ""


def _could_be_times(table: Table, ignored: int) -> bool:
    try:
        return holds_dates(table.column(ignored))
    except InputError:  # A column that is not used need not be readable.
        return False


def _weights(table: Table, index: int) -> Weights | None:
    values, blank = table_numbers(table, index, "weight")
    weights = check_weights(values, blank, table.at)
    if weights is not None and blank is not None:
        logger.log(
            logging.WARNING if table.names else logging.INFO,
            "%s: the weight is missing (%s in all); such an edge counts one unit.",
            *(table.at(first(blank)), counted(int(blank.sum()), "row")),
        )
    return weights


def read_times(table: Table, index: int, options: ReadOptions) -> tuple[Times | None, str | None]:
    """Return a column's times, with NaN for a blank, and whether they are dates or numbers."""
    times = table_times(table, index, options.date_order)
    if (blank := np.isnan(times)).all():
        return None, None
    if blank.any():
        table.warn(
            f"the time is missing ({counted(int(blank.sum()), 'row')} in all); such an edge has "
            "none, and never expires.",
            first(blank),
        )
    if holds_dates(table.column(index)):
        return times, "dates"
    if options.time is None:
        check_serial_dates(table, index, times, f"pass {option('time', index + 1)}")
    return times, "numbers"
