"""A clustering kept in the store, and the clusters of newcomers."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from graphtide.data.ids import Ids
from graphtide.depthlgp.state.snapshot import Part, Snapshot
from graphtide.depthlgp.state.state import State, with_vector

if TYPE_CHECKING:
    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.clustering.tracking.membership import Membership


def saved_clustering(state: State) -> "Membership | None":
    """Return the saved clustering as ``previous`` needs it, with the nodes added since."""
    from graphtide.clustering.saved import from_saved

    records = state.all_records()
    rows = np.flatnonzero(with_vector(records) & (records["cluster"] >= 0))
    if state.settings.clusters is None or len(rows) == 0:
        return None
    members = from_saved(state.parts["clusters"].arrays, state.settings.clusters["values"])
    affinity = replace(members.affinity, ids=state.ids.take(rows), node_of=np.arange(len(rows)))
    return replace(members, affinity=affinity, labels=records["cluster"][rows].astype(int))


def fit_clusters(
    state: State, *, graph: bool, previous: "Membership | None", **options: Any
) -> "FokkerPlanckClustering":
    from graphtide.clustering.estimator import FokkerPlanckClustering

    items = state.graph() if graph else state.embedding()
    return FokkerPlanckClustering(**options).fit(items, previous=previous)


def with_clusters(snapshot: Snapshot, clusters: "FokkerPlanckClustering") -> Snapshot:
    """Return the next version, which keeps ``clusters``. A new cluster counts as a change."""
    from graphtide.clustering.saved import to_saved

    arrays, values = to_saved(clusters)
    ids = clusters.membership_.affinity.ids
    assert ids is not None
    labels = clusters.labels_[ids.find(snapshot.ids.first(len(snapshot.table)))]
    records, version = snapshot.records.copy(), snapshot.settings.version + 1
    placed = records[: len(labels)]
    placed["version"][placed["cluster"] != labels] = version
    placed["cluster"] = labels
    saved = {"n_clusters": clusters.n_clusters_, "of_graph": values["kind"] == "network"}
    snapshot = snapshot.with_settings(version=version, clusters=saved | {"values": values})
    return replace(snapshot, records=records, parts=snapshot.parts | {"clusters": Part({}, arrays)})


def carry_over(old: State, snapshot: Snapshot, **run: Any) -> Snapshot:
    """Cluster a refreshed model as the old one was, keeping the clusters' ids."""
    if (saved := old.settings.clusters) is None:
        return snapshot
    options = {"graph": saved["of_graph"], **saved["values"]["options"], **run}
    clusters = fit_clusters(State(snapshot), previous=saved_clustering(old), **options)
    return with_clusters(snapshot, clusters)


def without_lost_ids(snapshot: Snapshot) -> Snapshot:
    """Blank out the ids that the clustering has and the snapshot no longer does."""
    if not (part := snapshot.parts.get("clusters")):
        return snapshot
    ids = Ids(part.arrays["id_text"], part.arrays["id_offsets"])
    kept = Ids.from_arrow(pc.if_else(snapshot.ids.find(ids) >= 0, ids.to_arrow(), ""))
    arrays = {"id_text": kept.text[: kept.offsets[-1]], "id_offsets": kept.offsets}
    part = part._replace(arrays={**part.arrays, **arrays})
    return replace(snapshot, parts=snapshot.parts | {"clusters": part})
