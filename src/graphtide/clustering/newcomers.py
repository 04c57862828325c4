"""The clusters of a model's newcomers, by the clustering that it keeps."""

from typing import TYPE_CHECKING

import numpy as np

from graphtide._core.arrays import Labels, Rows, Vectors, Weights
from graphtide.clustering.tracking.assignment import Ties, vote
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.state.state import State

if TYPE_CHECKING:
    from graphtide.clustering.tracking.membership import Membership


def label_newcomers(state: State, vectors: Vectors, batch: Batch) -> Labels:
    """Return the clusters of placed newcomers, whose ``batch`` gives known nodes as rows."""
    known = Ties(batch.old_starts, batch.old_nodes, batch.old_weights)
    return _label(state, vectors, known, Ties(batch.new_starts, batch.new_nodes, batch.new_weights))


def label_one(state: State, vector: Vectors, neighbors: Rows, weights: Weights) -> int:
    """As `label_newcomers`, for a single one. ``vector`` has one row."""
    return int(_label(state, vector, Ties(np.array([0, len(neighbors)]), neighbors, weights))[0])


def _label(state: State, vectors: Vectors, known: Ties, among: Ties | None = None) -> Labels:
    assert state.settings.clusters is not None
    if state.settings.clusters["of_graph"]:
        return vote(known._replace(ends=state.records.take(known.ends)["cluster"]), among)[0]
    from graphtide.clustering.inputs import Items

    members = state.derived_from_base(_membership)
    return members.assign(members.affinity.link(Items(points=vectors), 1))[0]


def _membership(state: State) -> "Membership":
    from graphtide.clustering.saved import from_saved

    assert state.settings.clusters is not None
    return from_saved(
        state.parts["clusters"].arrays, state.settings.clusters["values"], state.base_embedding
    )
