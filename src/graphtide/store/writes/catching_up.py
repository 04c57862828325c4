"""Bringing a refreshed model up to date with what was written while it was fitted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphtide._core.errors import InputError
from graphtide.data.embedding import Embedding
from graphtide.data.entries import Entries, positions_in
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.depthlgp.placement.adding import plan_addition
from graphtide.depthlgp.placement.arrivals import resolve
from graphtide.depthlgp.placement.removing import plan_removal, plan_unlinking
from graphtide.depthlgp.state.features import encoder_of, stored_features
from graphtide.depthlgp.state.snapshot import RECORD, REMOVED, Settings, Snapshot
from graphtide.depthlgp.state.state import State, with_vector
from graphtide.features.fitted import FittedFeatures
from graphtide.features.rows import Features
from graphtide.links.following import graph_with_sides
from graphtide.storage.history import stamp_at
from graphtide.store.clusters import carry_over


class Outset(NamedTuple):
    """A store as it was when a refresh began."""

    graph: Graph
    embedding: Embedding
    removed: Ids
    settings: Settings
    version: int
    stamp: int | None
    features: FittedFeatures | None


def outset(state: State) -> Outset:
    return Outset(
        graph_with_sides(state),
        state.embedding(),
        _removed(state),
        state.settings,
        state.version,
        stamp_at(state.history, state.version),
        stored_features(state),
    )


def _removed(state: State) -> Ids:
    return state.ids.take(np.flatnonzero(state.all_records()["status"] == REMOVED))


def catch_up(snapshot: Snapshot, old: Outset, current: State, n_jobs: int) -> Snapshot:
    """Bring a model fitted at ``old`` up to the store's present nodes and edges."""
    if current.settings.space != old.settings.space:
        raise InputError("Another refresh finished first, so this one was dropped.")
    if current.version < old.version or stamp_at(current.history, old.version) != old.stamp:
        raise InputError("The store was replaced meanwhile, so this refresh was dropped.")
    if current.version != old.version:
        state, graph = State(snapshot), current.graph()
        gone = state.ids.find(_removed_since(old, graph, current))
        state.apply(plan_removal(state, np.sort(gone)))
        state.apply(plan_unlinking(state, _undone(state, graph)))
        arrivals = resolve(
            state,
            graph.edge_list(),
            again=True,
            features=_features_since(old, current, state),
            n_jobs=n_jobs,
        )
        state.apply(plan_addition(state, arrivals, n_jobs=n_jobs)[0])
        snapshot = state.snapshot(purge=True, n_jobs=n_jobs)
    snapshot = carry_over(current, snapshot, n_jobs=n_jobs)
    version = current.version + 1
    snapshot.records["version"] = np.where(with_vector(snapshot.records), version, 0)
    return _with_tombstones(snapshot, _removed(current)).with_settings(
        version=version,
        oldest_version=version,
        edited=current.edited,
        reading=current.settings.reading,
        space=current.settings.space + 1,
    )


def _features_since(old: Outset, current: State, refreshed: State) -> Features | None:
    """Return the features that the store has now, and that the refreshed model may lack."""
    if old.features is None or (now := stored_features(current)) is None:
        return None
    ids = current.ids.take(np.flatnonzero(current.all_records()["status"] != REMOVED))
    rows, at = now.features.of(ids), refreshed.ids.find(ids)
    lost = at < 0  # A node that was removed and sent again may have the features that it had.
    lost[~lost] = refreshed.records.take(at[~lost])["status"] == REMOVED
    changed = rows.differs(old.features.features.of(ids)) | (lost & rows.present)
    if not changed.any():
        return None
    if not now.encoder.equals(encoder_of(refreshed)):
        raise InputError(
            "Features were added while the refresh learned a new encoding of them, so it was "
            "dropped. Run it again."
        )
    return Features(ids.take(np.flatnonzero(changed)), rows.take(changed))


def _undone(state: State, now: Graph) -> Entries:
    """Return the edges that adding those of ``now`` would not turn into what they are there."""
    rows = np.arange(len(state.ids))
    then, numbers = state.edges.entries(rows), now.id_table.find(state.ids.take(rows))
    then, present = then.take(then.nodes > then.neighbors), now.entries.entries().filled()
    if present.size == 0:
        return then
    wanted = then._replace(nodes=numbers[then.nodes], neighbors=numbers[then.neighbors])
    at = positions_in(present, wanted)
    present = present.take(at)
    covered = (present.first_times <= then.first_times) & (present.last_times >= then.last_times)
    grown = (at >= 0) & (present.weights >= then.weights) & (covered | np.isnan(then.first_times))
    return then.take(~grown)


def _with_tombstones(snapshot: Snapshot, removed: Ids) -> Snapshot:
    records = np.zeros(len(removed), RECORD)
    records["status"] = REMOVED
    starts = np.pad(snapshot.edges.starts, (0, len(removed)), "edge")
    return replace(
        snapshot,
        ids=Ids.join([snapshot.ids, removed]),
        records=np.concatenate([snapshot.records, records]),
        edges=snapshot.edges._replace(starts=starts),
    )


def _removed_since(old: Outset, now: Graph, current: State) -> Ids:
    """Return the nodes that were removed after the outset, even if they have since come back.

    No record tells an inferred node that came back from one that lost an edge and was revised, so
    both count. They are inferred again from their present edges.
    """
    then = old.graph
    rows = now.id_table.find(then.id_table)
    before = then.entries.entries()
    kept = Entries(rows[before.nodes], rows[before.neighbors], roles=before.roles).filled()
    both = (kept.nodes >= 0) & (kept.neighbors >= 0)
    lost = positions_in(now.entries.entries().filled(), kept.take(both)) < 0
    doubted = np.zeros(then.n_nodes, bool)
    doubted[before.nodes[both][lost]] = True
    doubted[then.id_table.find(old.embedding.id_table)[~old.embedding.inferred]] = True
    records = current.records.take(np.maximum(current.ids.find(then.id_table), 0))
    renewed = (records["version"] > old.version) | ~with_vector(records)
    return then.id_table.take(np.flatnonzero((rows < 0) | doubted & renewed))
