"""What adding a batch changes in a model."""

import numpy as np

from graphtide._core.arrays import Counts, Records, Rows
from graphtide.depthlgp.placement.arrivals import Arrivals
from graphtide.depthlgp.placement.evidence import changed_features
from graphtide.depthlgp.placement.lone import Lone
from graphtide.depthlgp.placement.pending import Outcome, place_pending
from graphtide.depthlgp.placement.removing import tally
from graphtide.depthlgp.placement.ripples import with_ripples
from graphtide.depthlgp.placement.waiting import NO_ROWS
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.change import EDGE, SHIFT, Change, rows_of
from graphtide.depthlgp.state.features import feature_arrays
from graphtide.depthlgp.state.snapshot import INFERRED, RECORD, REMOVED, WAITING
from graphtide.depthlgp.state.state import State


def plan_addition(
    state: State, arrivals: Arrivals, *, revise: bool = False, n_jobs: int = 1
) -> tuple[Change, Rows, Outcome]:
    """Return the change, the inferred rows that answer the batch, and what was placed.

    The records of the placed rows end the change's.
    """
    named = distinct(arrivals.named)
    records = state.records.take(named)
    inferred = records["status"] == INFERRED
    updated, revised = records.copy(), NO_ROWS
    featured, features = changed_features(state, arrivals) or (NO_ROWS, None)
    if inferred.any():
        gained = np.isin(named, np.concatenate([arrivals.high, arrivals.low, featured]))
        stale = inferred & (records["stale"] | gained)
        # Revising only the nodes whose edges or features changed makes a repeated batch harmless.
        updated["stale"], revised = (False, named[stale]) if revise else (stale, NO_ROWS)
    if len(revised):
        revised = with_ripples(state, revised, np.concatenate([arrivals.high, arrivals.low]))
    placed = place_pending(state, arrivals, revised=revised, n_jobs=n_jobs)
    updated["status"][records["status"] == REMOVED] = WAITING
    differs = updated != records
    degrees = np.diff(placed.batch.old_starts + placed.batch.new_starts)
    entering = _entering(state, placed.rows, placed, degrees)
    fresh = (arrivals.before == 0) & (arrivals.high < len(state.ids))
    change = entering._replace(
        id_text=arrivals.coming.text[: arrivals.coming.offsets[-1]],
        id_offsets=arrivals.coming.offsets,
        edges=rows_of(EDGE, *arrivals.entries),
        cleared=placed.cleared,
        withdrawn=placed.withdrawn,
        joined=_joined(placed),
        recorded=np.concatenate([named[differs], entering.recorded]),
        records=np.concatenate([updated[differs], entering.records]),
        node_arrays={name: (featured, part) for name, part in feature_arrays(features).items()},
        settings=tally(state, "edges_gained", arrivals.high[fresh], arrivals.low[fresh]),
    )
    return change, distinct(named[inferred], placed.rows), placed


def plan_lone_addition(state: State, lone: Lone) -> Change | None:
    """As `plan_addition`, or None if inferred neighbours make the answer more than one node."""
    if INFERRED in state.records.take(lone.neighbors)["status"].tolist():
        return None
    text = np.frombuffer(lone.id.encode(), np.uint8)
    rows = np.full(len(lone.neighbors), len(state.ids))
    return _entering(state, rows[:1], lone, len(rows))._replace(
        id_text=text,
        id_offsets=np.array([0, len(text)]),
        edges=rows_of(EDGE, rows, lone.neighbors, lone.weights, np.nan, np.nan, 0),
        joined=rows_of(SHIFT, rows, lone.neighbors, lone.weights / state.settings.unit, 1),
    )


def _entering(state: State, rows: Rows, placed: Outcome | Lone, degrees: Counts | int) -> Change:
    """Give rows their vectors, their records, and node weights by the learned prior."""
    versions = np.full(len(rows), state.version + 1)
    return Change(
        placed=rows,
        vectors=placed.vectors,
        latent=placed.states if state.settings.keeps_latent else placed.states[:0],
        node_weights=state.predictor.node_weights(placed.vectors, degrees),
        recorded=rows,
        records=rows_of(RECORD, versions, placed.confidence, -1, INFERRED, False),
    )


def _joined(placed: Outcome) -> Records:
    """Return the edges that start to count in the sums, each once."""
    batch, rows = placed.batch, placed.rows
    owners, others = rows.repeat(np.diff(batch.new_starts)), rows[batch.new_nodes]
    once = owners < others
    old = rows_of(
        SHIFT, rows.repeat(np.diff(batch.old_starts)), batch.old_nodes, batch.old_weights, 1
    )
    new = rows_of(SHIFT, owners[once], others[once], batch.new_weights[once], 1)
    return np.concatenate([placed.raised, old, new])
