"""A clustering kept in the store: continuing it, saving it, and its history."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from graphtide._core.arrays import Labels, Records
from graphtide.clustering.newcomers import PART, saved_clustering
from graphtide.clustering.saved import from_saved, saved_ids, saved_labels, to_saved
from graphtide.clustering.tracking.history import FLOW, ClusterHistory, flows_between, history_of
from graphtide.data.ids import Ids
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.snapshot import Part, Snapshot
from graphtide.depthlgp.state.state import State, with_vector

if TYPE_CHECKING:
    from collections.abc import Callable

    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.clustering.tracking.membership import Membership

_HISTORY = "cluster_history"
_STEP = np.dtype([("version", "<i8"), ("time", "<f8")])


def plan_clustering(
    state: State,
    asked: dict[str, Any],
    run: dict[str, Any],
    *,
    afresh: bool,
    past: State | None = None,
) -> "Callable[[], FokkerPlanckClustering]":
    """Read what is to be clustered, and return the fit, which no longer needs the state.

    ``asked`` has `graph` and the estimator's options; if it is empty, the saved ones are repeated.
    ``run`` has those that cannot change the result. ``past`` holds the clusters to continue.
    """
    from graphtide.clustering.estimator import FokkerPlanckClustering

    past = past or state
    if not asked and (saved := past.settings.clusters):
        asked = {"graph": saved["of_graph"], **saved["values"]["options"]}
    options = run | asked
    items = state.graph() if options.pop("graph", False) else state.embedding()
    clusters, previous = FokkerPlanckClustering(**options), _previous(past, afresh)
    return lambda: clusters.fit(items, previous=previous)


def _previous(state: State, afresh: bool) -> "Membership | None":
    if state.settings.clusters is None:
        return None
    members, records = from_saved(saved_clustering(state)), state.all_records()
    rows = np.flatnonzero(with_vector(records) & (records["cluster"] >= 0))
    since = state.ids.take(rows), records["cluster"][rows].astype(np.int64)
    return replace(members, since=since, trail=None if afresh else members.trail)


def keeping(state: State, clusters: "FokkerPlanckClustering", past: State | None = None) -> Change:
    """Return the change that saves ``clusters`` as the next step in the history of ``past``."""
    past, ids = past or state, clusters.membership_.affinity.ids
    assert ids is not None
    arrays, values = to_saved(clusters)
    rows = state.ids.find(ids)
    records = state.records.take(rows)
    moved = with_vector(records) & (records["cluster"] != clusters.labels_)
    records["cluster"], records["version"] = clusters.labels_, past.version + 1
    steps, flows = _history(past)
    history = {
        "steps": np.append(steps, np.array((past.version + 1, state.edges.latest_time()), _STEP)),
        "flows": np.append(flows, _flows(past, ids, clusters.labels_, len(steps))),
    }
    summary = {"n_clusters": clusters.n_clusters_, "of_graph": values["kind"] == "network"}
    order = np.flatnonzero(moved)[np.argsort(rows[moved])]
    return Change(
        recorded=rows[order],
        records=records[order],
        parts={PART: Part({}, arrays), _HISTORY: Part({}, history)},
        settings={"clusters": summary | {"values": values}},
    )


def _flows(past: State, ids: Ids, labels: Labels, step: int) -> Records:
    before, gone = np.full(len(labels), -1), np.zeros(0, np.int64)
    if past.settings.clusters:
        old_ids, old = saved_labels(saved_clustering(past))
        places = ids.find(old_ids)
        before[places[places >= 0]], gone = old[places >= 0], old[places < 0]
    return flows_between(step, np.r_[before, gone], np.r_[labels, np.full(len(gone), -1)])


def _history(state: State) -> tuple[Records, Records]:
    if (part := state.parts.get(_HISTORY)) is None:
        return np.zeros(0, _STEP), np.zeros(0, FLOW)
    return part.arrays["steps"], part.arrays["flows"]


def cluster_sizes(state: State) -> dict[int, int]:
    if state.settings.clusters is None:
        return {}
    records = state.all_records()
    clusters, sizes = np.unique_counts(records["cluster"][with_vector(records)])
    return dict(zip(clusters.tolist(), sizes.tolist(), strict=True))


def cluster_history(state: State) -> ClusterHistory:
    steps, flows = _history(state)
    times: Any = steps["time"]
    if state.reading.time_kind == "dates":
        times = (times * 1e6).round().astype("datetime64[us]")
    return history_of(steps["version"], times, flows)


def carry_over(old: State, snapshot: Snapshot, **run: Any) -> Snapshot:
    """Continue the old model's clusters in a refreshed one."""
    if old.settings.clusters is None:
        return snapshot
    state = State(snapshot)
    change = keeping(state, plan_clustering(state, {}, run, afresh=False, past=old)(), old)
    records = snapshot.records.copy()
    records[change.recorded] = change.records
    parts = {name: part for name, part in change.parts.items() if part}
    snapshot = replace(snapshot, records=records, parts=snapshot.parts | parts)
    return snapshot.with_settings(**change.settings)


def without_lost_ids(snapshot: Snapshot) -> Snapshot:
    """Blank out the ids that the clustering has and the snapshot no longer does."""
    if not (part := snapshot.parts.get(PART)):
        return snapshot
    ids = saved_ids(part.arrays)
    kept = Ids.from_arrow(pc.if_else(snapshot.ids.find(ids) >= 0, ids.to_arrow(), ""))
    arrays = {"id_text": kept.text[: kept.offsets[-1]], "id_offsets": kept.offsets}
    part = part._replace(arrays={**part.arrays, **arrays})
    return replace(snapshot, parts=snapshot.parts | {PART: part})
