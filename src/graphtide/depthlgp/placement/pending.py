"""What a batch asks a model to place: which nodes, from which edges, against which sums."""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Records, Rows, Values, Vectors
from graphtide.depthlgp.placement.arrivals import Arrivals
from graphtide.depthlgp.placement.evidence import pending_features, pending_roles
from graphtide.depthlgp.placement.place import place
from graphtide.depthlgp.placement.waiting import NO_ROWS
from graphtide.depthlgp.solver.batch import Batch, distinct, make_batch, merge_repeats
from graphtide.depthlgp.solver.table import Tables
from graphtide.depthlgp.state.change import SHIFT, rows_of
from graphtide.depthlgp.state.state import State, shift_sums

# Subtracting an edge this many units heavy would leave too few digits of a float32 sum.
HEAVY = 16.0


class Outcome(NamedTuple):
    """What a batch leads to. ``batch`` holds the edges of ``rows``, with known nodes as rows.

    ``cleared``, ``withdrawn`` and ``raised`` are the changes to known nodes' sums that the
    solution assumed.
    """

    rows: Rows
    unplaced: Rows
    vectors: Vectors
    confidence: Values
    states: Vectors
    batch: Batch
    cleared: Rows
    withdrawn: Records
    raised: Records


def place_pending(
    state: State,
    arrivals: Arrivals,
    *,
    revised: Rows = NO_ROWS,
    joint: bool = False,
    n_jobs: int = 1,
) -> Outcome:
    """Infer the nodes that have no vector, and the sorted rows ``revised``. Nothing changes."""
    unit, known = state.settings.unit, len(state.ids)
    waiting = distinct(arrivals.named[~state.has_vector(arrivals.named)])
    solved = distinct(arrivals.woken, revised)
    stored = distinct(waiting, solved)
    pending = np.concatenate([stored, np.arange(known, known + len(arrivals.coming))])
    batch, between_known = _arrange(state, arrivals, stored, solved)
    high, low = arrivals.high[between_known], arrivals.low[between_known]
    weights, before = arrivals.weights[between_known], arrivals.before[between_known]
    raised = rows_of(SHIFT, high, low, (weights - before) / unit, before == 0)
    cleared, withdrawn = withdrawal(state, revised)
    tables, references = _tables(state, batch.old_nodes, cleared, withdrawn, raised)
    local = batch._replace(old_nodes=references)
    features = pending_features(state, arrivals, pending)
    roles = pending_roles(state, arrivals, pending, batch, references)
    placed = place(
        state.predictor, local, tables, features=features, roles=roles, joint=joint, n_jobs=n_jobs
    )
    rows, unplaced = pending[placed.found], pending[~placed.found]
    if len(revised) and len(stranded := np.intersect1d(revised, unplaced)):
        # These have lost every path to a node that stays put, so they keep their vectors.
        revised = np.setdiff1d(revised, stranded)
        return place_pending(state, arrivals, revised=revised, joint=joint, n_jobs=n_jobs)
    if len(arrivals.woken):  # Those that go on waiting are listed only if the batch names them.
        unplaced = unplaced[(unplaced >= known) | np.isin(unplaced, waiting)]
    batch = placed.batch._replace(old_nodes=batch.old_nodes)
    outcome = rows, unplaced, placed.vectors, placed.confidence, placed.states, batch
    return Outcome(*outcome, cleared, withdrawn, raised)


def _arrange(state: State, arrivals: Arrivals, stored: Rows, solved: Rows) -> tuple[Batch, Rows]:
    """Return the edges of the pending nodes, and which of the arriving edges touch none.

    Of the ``stored`` rows, only those to be ``solved`` bring their earlier edges.
    """
    known, count = len(state.ids), len(stored) + len(arrivals.coming)

    def number(rows: Rows) -> Rows:
        numbers: Rows = np.maximum(rows - known, -1)
        if len(stored) == 0:
            return numbers
        at = np.searchsorted(stored, rows)
        return np.where(
            stored.take(at, mode="clip") == rows, at, np.where(rows < known, -1, numbers + at)
        )

    own, other, weights = arrivals.high, arrivals.low, arrivals.weights
    mine, theirs = number(own), number(other)
    between_known = np.flatnonzero((mine < 0) & (theirs < 0))
    if len(stored):
        first, second, earlier, _ = state.edges.around(solved)
        own, other, weights = merge_repeats(
            np.concatenate([own, other, first]),
            np.concatenate([other, own, second]),
            np.concatenate([weights, weights, earlier]),
        )
        mine, theirs = number(own), number(other)
    weights = weights / state.settings.unit
    old = np.flatnonzero((mine >= 0) & (theirs < 0))
    new = np.flatnonzero((mine >= 0) & (theirs >= 0))
    edges = (mine[old], other[old], weights[old]), (mine[new], theirs[new], weights[new])
    return make_batch(count, *edges), between_known


def withdrawal(state: State, leaving: Rows) -> tuple[Rows, Records]:
    """Return the rows to clear and the shifts that take sorted rows out of their neighbours' sums.

    A neighbour that loses a heavy edge is summed afresh instead.
    """
    if len(leaving) == 0:
        return NO_ROWS, np.zeros(0, SHIFT)
    sources, targets, weights, _ = state.edges.around(leaving)
    weights /= state.settings.unit
    staying = state.has_vector(targets) & ~np.isin(targets, leaving)
    cleared = np.unique(targets[staying & (weights > HEAVY)])
    light = staying & ~np.isin(targets, cleared)
    taken = rows_of(SHIFT, targets[light], sources[light], -weights[light], -1)
    targets, sources, weights, _ = state.edges.around(cleared)
    again = rows_of(SHIFT, targets, sources, weights / state.settings.unit, 1)
    return cleared, np.concatenate([taken, again[~np.isin(sources, leaving)]])


def _tables(
    state: State, anchors: Rows, cleared: Rows, withdrawn: Records, raised: Records
) -> tuple[Tables, Rows]:
    """Return tables in which the anchors' sums have these changes, and references into them."""
    tables, references = state.table.locate(anchors)
    if not (len(cleared) or len(withdrawn) or len(raised)):
        return tables, references
    turned = rows_of(SHIFT, raised["source"], raised["target"], raised["weight"], raised["count"])
    shifts = np.concatenate([withdrawn, raised, turned])
    shifts = shifts[np.isin(shifts["target"], anchors)]
    copied = np.isin(anchors, np.concatenate([cleared, shifts["target"]])) | (references < 0)
    rows = distinct(anchors[copied], cleared, shifts["source"])
    table = state.table.take(rows)
    table[np.searchsorted(rows, cleared)[:, None], state.layout.sums] = 0
    targets, sources = (np.searchsorted(rows, shifts[end]) for end in ("target", "source"))
    shift_sums(table, state.layout, targets, sources, shifts)
    table.flags.writeable = False
    return (tables[0], table), np.where(copied, ~np.searchsorted(rows, anchors), anchors)
