"""Storing a batch once, however often it is sent."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from graphtide._core.arrays import Rows
from graphtide._core.errors import counted, logger
from graphtide.clustering.newcomers import label_added
from graphtide.data.embedding import Placement
from graphtide.data.inputs.few import read_few
from graphtide.depthlgp.placement.adding import plan_addition, plan_lone_addition
from graphtide.depthlgp.placement.arrivals import Arrivals, resolve
from graphtide.depthlgp.placement.batches import read_batch
from graphtide.depthlgp.placement.lone import place_lone
from graphtide.depthlgp.placement.retries import identify
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.features import feature_batch
from graphtide.depthlgp.state.receipts import Receipt
from graphtide.depthlgp.state.snapshot import INFERRED, WAITING
from graphtide.depthlgp.state.state import State, with_vector
from graphtide.features.digest import digest
from graphtide.io.records import EdgeList
from graphtide.models.predicting import answer_for
from graphtide.store.results import Added


def add(
    state: State,
    edges: Any,
    commit: Callable[[Change], None],
    *,
    features: Any,
    revise: bool,
    batch_id: object,
    n_jobs: int,
) -> Added:
    """Place a batch and pass the change to ``commit``, which must apply it to ``state``."""
    batch, given = read_batch(state, edges), feature_batch(state, features)
    features, extra = (given.encoded, digest(given.table)) if given else (None, b"")
    key, content, earlier = identify(state, batch, batch_id, extra)
    if earlier and batch_id is not None:
        logger.info("This batch was stored at version %d, so nothing changes.", earlier.version)
        return Added.of(_answer(state, earlier.rows), state, repeated=True)
    plain = not (revise or earlier or given) and batch.time is None
    lone = place_lone(state, read_few(batch, state.reading)) if plain else None
    if lone and (change := plan_lone_addition(state, lone)):
        answer = answer_for(state, lone)
        if answer.clusters is not None:
            change.records["cluster"] = answer.clusters
        commit(change._replace(receipt=Receipt(key, content, change.placed)))
        return Added.of(answer, state, n_edges=len(lone.neighbors))

    arrivals = resolve(state, batch, again=earlier is not None, features=features, n_jobs=n_jobs)
    change, rows, placed = plan_addition(state, arrivals, revise=revise, n_jobs=n_jobs)
    if state.settings.clusters and (count := len(placed.rows)):
        labels = label_added(state, placed.rows, placed.vectors, placed.batch)
        change.records["cluster"][-count:] = labels
    rows, counts = distinct(rows, placed.unplaced), _count_edges(state, arrivals)
    if earlier:
        rows = distinct(rows, earlier.rows) if change else earlier.rows
        if state.reading.repeats == "sum" and counts["n_edges"] < len(batch):
            logger.warning(
                "The store got the same rows at version %d, and does not count them twice. If "
                "they are new, give each batch an id with --batch-id (in Python, batch_id=).",
                earlier.version,
            )
    if change or batch_id is not None:
        settings = {**change.settings, **_first_kind_of_time(state, batch)}
        commit(change._replace(receipt=Receipt(key, content, rows), settings=settings))
    return Added.of(_answer(state, rows), state, repeated=earlier is not None, **counts)


def _count_edges(state: State, arrivals: Arrivals) -> dict[str, int]:
    high, low = (end[arrivals.gains] for end in arrivals.entries[:2])
    known = 0
    if (stored := high < len(state.ids)).any():
        known = int(np.sum(state.has_vector(high[stored]) & state.has_vector(low[stored])))
    if known:
        logger.info(
            "%s between known nodes, whose vectors stay.", counted(known, "new or heavier edge")
        )
    return {"n_edges": len(high), "n_edges_between_known": known}


def _first_kind_of_time(state: State, batch: EdgeList) -> dict[str, Any]:
    """Return the setting by which a model without times keeps to the kind that it gets first."""
    if batch.time is None or state.reading.time_kind or state.edges.timed:
        return {}
    return {"reading": replace(state.reading, time_kind=batch.time_kind).to_json()}


def _answer(state: State, rows: Rows) -> Placement:
    """Return the stored vectors of rows, sorted by id. Those that wait are unplaced."""
    ids = state.ids.take(rows)
    order = ids.order()
    rows = rows[order]
    records = state.records.take(rows)
    placed, waiting = np.flatnonzero(with_vector(records)), records["status"] == WAITING
    return Placement.from_parts(
        ids.take(order[placed]),
        state.vectors.take(rows[placed]),
        records["confidence"][placed],
        ids.take(order[waiting]),
        records["cluster"][placed].astype(np.int64) if state.settings.clusters else None,
        inferred=records["status"][placed] == INFERRED,
    )
