"""What removing nodes or edges changes in a model."""

from typing import Any

import numpy as np

from graphtide._core.arrays import Records, Rows
from graphtide._core.errors import InputError
from graphtide.data.entries import Entries, join_entries, positions_in, turned
from graphtide.data.rules import merge_roles
from graphtide.depthlgp.placement.pending import HEAVY, withdrawal
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.change import EDGE, SHIFT, Change, rows_of
from graphtide.depthlgp.state.edges import latest
from graphtide.depthlgp.state.snapshot import GIVEN, INFERRED, RECORD, REMOVED
from graphtide.depthlgp.state.state import State, with_vector


def plan_removal(state: State, rows: Rows) -> Change:
    """Return the change that takes sorted, distinct rows and their edges out."""
    had_vector = state.has_vector(rows)
    might_be_all = state.records.n_changed + len(rows) >= state.table.n_base
    if might_be_all and had_vector.sum() == with_vector(state.all_records()).sum():
        raise InputError(
            "That would remove every node that has a vector; delete the folder instead."
        )
    edges = state.edges.entries(rows)
    edges = edges.take((edges.nodes > edges.neighbors) | ~np.isin(edges.neighbors, rows))
    pairs = edges.take(edges.opens(by_role=False))
    cleared, withdrawn = withdrawal(state, rows[had_vector])
    versions = np.where(had_vector, state.version + 1, state.records.take(rows)["version"])
    stale, records = _made_stale(state, np.setdiff1d(edges.neighbors, rows))
    return Change(
        edges=_erased(edges),
        cleared=cleared,
        withdrawn=withdrawn,
        removed=rows[had_vector],
        recorded=np.concatenate([rows, stale]),
        records=np.concatenate([rows_of(RECORD, versions, 0, -1, REMOVED, False), records]),
        settings=tally(state, "edges_lost", pairs.nodes, pairs.neighbors),
    )


def plan_unlinking(state: State, edges: Entries) -> Change:
    """Return the change that takes sorted, stored edges out. Their nodes and vectors stay."""
    repeats, stored = state.reading.repeats, state.edges.between(edges)
    before = merge_roles(stored, repeats)
    left = merge_roles(stored.take(positions_in(edges, stored) < 0), repeats)
    weights = np.zeros(before.size)
    weights[np.searchsorted(before.keys(), left.keys())] = left.weights
    after = Entries(before.nodes, before.neighbors, weights)
    cleared, withdrawn = _lowered(state, before, after)
    stale, records = _made_stale(state, distinct(edges.nodes, edges.neighbors))
    return Change(
        edges=_erased(edges),
        cleared=cleared,
        withdrawn=withdrawn,
        recorded=stale,
        records=records,
        settings=tally(state, "edges_lost", *after.take(weights == 0)[:2]),
    )


def _lowered(state: State, before: Entries, after: Entries) -> tuple[Rows, Records]:
    """Return the rows to clear and the shifts that bring sums to the lower weights of some pairs.

    A node that loses a heavy edge is summed afresh instead.
    """
    unit, counts = state.settings.unit, state.has_vector(before.nodes)
    old, new = (
        join_entries(pairs, turned(pairs, lambda roles: roles))
        for pairs in (before.take(counts), after.take(counts))
    )
    cleared = distinct(old.nodes[old.weights > HEAVY * unit])
    light = ~np.isin(old.nodes, cleared)
    taken = rows_of(SHIFT, *old[:2], (new.weights - old.weights) / unit, -1.0 * (new.weights == 0))
    kept = latest(join_entries(Entries(*state.edges.around(cleared)), new.take(~light)))
    kept = kept.take(kept.weights > 0)
    return cleared, np.concatenate(
        [taken[light], rows_of(SHIFT, *kept[:2], kept.weights / unit, 1)]
    )


def _erased(edges: Entries) -> Records:
    return rows_of(EDGE, edges.nodes, edges.neighbors, 0, np.nan, np.nan, edges.roles)


def _made_stale(state: State, rows: Rows) -> tuple[Rows, Records]:
    """Return those of the rows that are inferred, with records that say their edges changed."""
    records = state.records.take(rows)
    inferred = records["status"] == INFERRED
    records["stale"] = True
    return rows[inferred], records[inferred]


def tally(state: State, counter: str, first: Rows, second: Rows) -> dict[str, Any]:
    """Return the setting that counts, of some pairs, those between two embedded nodes."""
    if len(first) == 0:
        return {}
    first_given, second_given = (
        state.records.take(rows)["status"] == GIVEN for rows in (first, second)
    )
    count = int(np.sum(first_given & second_given))
    return {counter: getattr(state.settings, counter) + count} if count else {}
