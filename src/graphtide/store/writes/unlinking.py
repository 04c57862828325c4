"""Finding the stored edges that a user wants removed."""

from typing import Any

import numpy as np

from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.data.entries import Entries, from_higher_end, positions_in, sort_entries
from graphtide.data.ids import Ids
from graphtide.depthlgp.placement.doubts import check_time_kind
from graphtide.depthlgp.state.state import State
from graphtide.io.cells.ids import column_from_values
from graphtide.io.cells.times import holds_dates, table_times
from graphtide.io.records import EdgeList
from graphtide.io.table import Table


def named_edges(state: State, edges: EdgeList) -> Entries:
    """Return the stored edges that rows name. Rows without a relation name them all."""
    reading, ends = state.reading, edges.ends()
    source, target = (state.ids.find(Ids.from_arrow(end)) for end in ends)
    if len(strange := np.flatnonzero((source < 0) | (target < 0))):
        node = ends[int(source[strange[0]] >= 0)][strange[0]].as_py()
        logger.warning(
            "Skipped %s with an id that the store lacks, such as %s; its ids look like %s.",
            *(counted(len(strange), "edge"), shown(node), shown(state.ids.base[0])),
        )
    roles = np.zeros(len(edges), np.int32)
    if edges.relation is not None:
        roles = reading.source_roles(edges.relation, len(edges))
    wanted = Entries(source, target, roles=roles).take((source >= 0) & (target >= 0))
    wanted = sort_entries(from_higher_end(wanted, reading.mirror)).filled()
    stored = state.edges.between(wanted)
    roles = stored.roles if edges.relation is not None else stored.roles & int(reading.directed)
    return stored.take(positions_in(wanted.take(wanted.opens()), stored._replace(roles=roles)) >= 0)


def expired_edges(state: State, before: Any) -> Entries:
    """Return the edges that were last seen before a time, given as the fit's times were."""
    column = column_from_values([before])
    table = Table("before", None, 1, 1, lambda _: column)
    try:
        time = table_times(table, 0, state.reading.date_order)[0]
    except InputError:  # Its remedies are options for reading files.
        time = np.nan
    if np.isnan(time):
        raise InputError(f"before is {shown(before)}; give a number, or a date like 2024-01-31.")
    check_time_kind(state, "dates" if holds_dates(column) else "numbers", "before is given in")
    if state.reading.time_kind is None and np.isnan(state.edges.latest_time()):
        logger.warning("No edge of this store has a time, so none expires.")
    return state.edges.last_seen_before(float(time))
