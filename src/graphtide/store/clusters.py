"""A clustering kept in the store, and the clusters of newcomers."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from graphtide._core.checks import Array
from graphtide.data.ids import Ids
from graphtide.depthlgp.solver.batch import Batch, among_newcomers
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.depthlgp.state.state import State, with_vector

if TYPE_CHECKING:
    from graphtide.clustering.estimator import FokkerPlanckClustering


def saved_clustering(state: State) -> "FokkerPlanckClustering | None":
    """Return the saved clustering as ``previous`` needs it, with the nodes added since."""
    from graphtide.clustering.state import from_state

    records = state.all_records()
    rows = np.flatnonzero(with_vector(records) & (records["cluster"] >= 0))
    if state.settings.clusters is None or len(rows) == 0:
        return None
    clusters = from_state(state.base.clusters, state.settings.clusters["values"])
    clusters.id_table, clusters.labels_ = state.ids.take(rows), records["cluster"][rows].astype(int)
    return clusters


def fit_clusters(
    state: State, *, graph: bool, previous: "FokkerPlanckClustering | None", **options: Any
) -> "FokkerPlanckClustering":
    from graphtide.clustering.estimator import FokkerPlanckClustering

    items = state.graph() if graph else state.embedding()
    return FokkerPlanckClustering(**options).fit(items, previous=previous)


def with_clusters(snapshot: Snapshot, clusters: "FokkerPlanckClustering") -> Snapshot:
    """Return the next version, which keeps ``clusters``. A new cluster counts as a change."""
    from graphtide.clustering.state import to_state

    arrays, values = to_state(clusters)
    assert clusters.id_table is not None
    labels = clusters.labels_[clusters.id_table.find(snapshot.ids.first(len(snapshot.table)))]
    records, version = snapshot.records.copy(), snapshot.settings.version + 1
    placed = records[: len(labels)]
    placed["version"][placed["cluster"] != labels] = version
    placed["cluster"] = labels
    saved = {"n_clusters": clusters.n_clusters_, "of_graph": values["kind"] == "network"}
    snapshot = snapshot.with_settings(version=version, clusters=saved | {"values": values})
    return replace(snapshot, records=records, clusters=arrays)


def carry_over(old: State, snapshot: Snapshot, **run: Any) -> Snapshot:
    """Cluster a refreshed model as the old one was, keeping the clusters' ids."""
    if (saved := old.settings.clusters) is None:
        return snapshot
    options = {"graph": saved["of_graph"], **saved["values"]["options"], **run}
    clusters = fit_clusters(State(snapshot), previous=saved_clustering(old), **options)
    return with_clusters(snapshot, clusters)


def without_lost_ids(snapshot: Snapshot) -> Snapshot:
    """Blank out the ids that the clustering has and the snapshot no longer does."""
    if not snapshot.clusters:
        return snapshot
    ids = Ids(snapshot.clusters["id_text"], snapshot.clusters["id_offsets"])
    kept = Ids.from_arrow(pc.if_else(snapshot.ids.find(ids) >= 0, ids.to_arrow(), ""))
    arrays = {"id_text": kept.text[: kept.offsets[-1]], "id_offsets": kept.offsets}
    return replace(snapshot, clusters=snapshot.clusters | arrays)


def label_newcomers(state: State, vectors: Array, batch: Batch) -> Array:
    """Return the clusters of placed newcomers, whose ``batch`` gives known nodes as rows."""
    from graphtide.clustering.state import from_state

    saved = state.settings.clusters
    assert saved is not None
    if len(vectors) == 0:
        return np.zeros(0, np.int64)
    if saved["of_graph"]:
        return _vote(batch, state.records.take(batch.old_nodes)["cluster"])
    if "clusters" not in state.lasting:
        points = state.base_embedding
        state.lasting["clusters"] = from_state(state.base.clusters, saved["values"], points)
    return np.asarray(state.lasting["clusters"].predict(vectors), np.int64)


def _vote(batch: Batch, clusters: Array) -> Array:
    """Give each newcomer the cluster that most of its weight leads to, in waves outward."""
    count, inside = len(batch.old_starts) - 1, among_newcomers(batch)
    shape = count, int(clusters.max()) + 1
    votes = sp.csr_array(
        (batch.old_weights.copy(), clusters.copy(), batch.old_starts.copy()), shape
    )
    labels = np.full(count, -1)
    wave = np.flatnonzero(np.diff(batch.old_starts))
    votes = votes[wave]
    while len(wave):
        votes.sum_duplicates()
        labels[wave] = np.ravel(votes.argmax(axis=1))
        wave = np.unique(inside[wave].indices)
        wave = wave[labels[wave] < 0]
        edges = inside[wave].tocoo()
        labelled = labels[edges.col] >= 0
        entries = edges.data[labelled], (edges.row[labelled], labels[edges.col[labelled]])
        votes = sp.csr_array(entries, (len(wave), shape[1]))
    return labels
