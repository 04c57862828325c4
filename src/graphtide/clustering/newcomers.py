"""The clusters of a model's newcomers, by the clustering that it keeps."""

from typing import TYPE_CHECKING, Any

import numpy as np

from graphtide._core.arrays import Labels, Mask, Rows, Vectors, Weights
from graphtide.clustering.graphs.search import SavedGraph, link_saved
from graphtide.clustering.saved import Saved, from_saved, saved_graph, saved_ids
from graphtide.clustering.tracking.assignment import Ties, vote
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.state.state import State

if TYPE_CHECKING:
    from graphtide.clustering.tracking.membership import Membership

PART = "clusters"


def saved_clustering(state: State) -> Saved:
    assert state.settings.clusters is not None
    return {**state.parts[PART].arrays, **state.settings.clusters["values"]}


def label_newcomers(state: State, vectors: Vectors, batch: Batch) -> Labels:
    """Return the clusters of placed newcomers, whose ``batch`` gives known nodes as rows."""
    known = Ties(batch.old_starts, batch.old_nodes, batch.old_weights)
    return _label(state, vectors, known, Ties(batch.new_starts, batch.new_nodes, batch.new_weights))


def label_added(state: State, rows: Rows, vectors: Vectors, batch: Batch) -> Labels:
    """As `label_newcomers`, but a revised node keeps a cluster that a clustering gave it."""
    labels, before = label_newcomers(state, vectors, batch), state.records.take(rows)["cluster"]
    if (revised := state.has_vector(rows)).any():
        stays = revised & state.derived_from_base(_was_clustered).take(rows, mode="clip")
        stays &= before >= 0
        labels[stays] = before[stays]
    return labels


def label_one(state: State, vector: Vectors, neighbors: Rows, weights: Weights) -> int:
    """As `label_newcomers`, for a single one. ``vector`` has one row."""
    return int(_label(state, vector, Ties(np.array([0, len(neighbors)]), neighbors, weights))[0])


def _label(state: State, vectors: Vectors, edges: Ties, among: Ties | None = None) -> Labels:
    """A newcomer's links are of the kind that was clustered: edges, or nearest vectors."""
    assert state.settings.clusters is not None
    kind = state.settings.clusters["values"]["kind"]
    if kind == "network" or not len(vectors):
        return _vote(state, edges, among)
    if kind == "gaussian":
        from graphtide.clustering.inputs import Items

        members = state.derived(_membership)
        labels = members.assign(members.affinity.link(Items(points=vectors), 1))[0]
    else:
        hints = np.asarray(edges.starts, np.int64), np.asarray(edges.ends, np.int64)
        labels = vote(Ties(*link_saved(vectors, *hints, *state.derived(_searched))))[0]
    # Where all the clustered vectors nearby have been removed, the edges still show the way.
    return (
        labels
        if -1 not in labels.tolist()
        else np.where(labels < 0, _vote(state, edges, among), labels)
    )


def _vote(state: State, links: Ties, among: Ties | None = None) -> Labels:
    clusters = state.records.take(links.ends)["cluster"]
    return vote(Ties(links.starts, clusters, links.weights), among)[0]


def _clustered_rows(state: State) -> Rows:
    return state.ids.find(saved_ids(saved_clustering(state)))


def _was_clustered(state: State) -> Mask:
    """Mark the rows. A last entry stands for all that come later."""
    return np.isin(np.arange(len(state.ids) + 1), state.derived_from_base(_clustered_rows))


def _searched(state: State) -> tuple[Any, ...]:
    base, patch, slots = state.records.layers()
    clusters = base["cluster"], patch["cluster"], slots
    return *state.vectors.layers(), *clusters, *state.derived_from_base(_graph)


def _graph(state: State) -> SavedGraph:
    saved = saved_clustering(state)
    rows = state.derived_from_base(_clustered_rows)
    return saved_graph(saved, np.where(state.has_vector(rows.clip(0)), rows, -1), len(state.ids))


def _membership(state: State) -> "Membership":
    return from_saved(saved_clustering(state), state.embedding())
