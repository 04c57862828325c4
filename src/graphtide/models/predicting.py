"""From a user's edges to a `Placement`, for models and stores alike."""

from typing import Any

import numpy as np

from graphtide._core.arrays import Rows
from graphtide._core.checks import check_jobs
from graphtide.clustering.newcomers import label_newcomers, label_one
from graphtide.data.embedding import Placement
from graphtide.data.ids import Ids
from graphtide.data.inputs.few import read_few
from graphtide.depthlgp.placement.arrivals import resolve
from graphtide.depthlgp.placement.batches import read_batch
from graphtide.depthlgp.placement.lone import Lone, place_lone
from graphtide.depthlgp.placement.pending import place_pending
from graphtide.depthlgp.state.features import encode
from graphtide.depthlgp.state.state import State


def predict(
    state: State, edges: Any, *, features: Any = None, joint: bool, n_jobs: int | None
) -> Placement:
    """Return vectors for the nodes of ``edges`` and ``features`` that have none, sorted by id."""
    if n_jobs is not None:  # The quick path has no time to count the cores.
        check_jobs(n_jobs)
    if features is None:
        if (few := read_few(edges, state.reading)) is None:
            edges = read_batch(state, edges)
            few = read_few(edges, state.reading)
        if lone := place_lone(state, few):
            return answer_for(state, lone)
    threads = check_jobs(n_jobs)
    arrivals = resolve(
        state, read_batch(state, edges), features=encode(state, features), n_jobs=threads
    )
    placed = place_pending(state, arrivals, joint=joint, n_jobs=threads)
    ids, order = sorted_ids(state, placed.rows, arrivals.coming)
    unplaced = sorted_ids(state, placed.unplaced, arrivals.coming)[0]
    clusters = None
    if state.settings.clusters:
        clusters = label_newcomers(state, placed.vectors, placed.batch)[order]
    return Placement.from_parts(
        ids, placed.vectors[order], placed.confidence[order], unplaced, clusters
    )


def answer_for(state: State, lone: Lone) -> Placement:
    """Return the quick path's newcomer, with its cluster if the model has a clustering."""
    clusters = None
    if state.settings.clusters:
        clusters = np.array([label_one(state, lone.vectors, lone.neighbors, lone.weights)])
    return Placement.from_parts([lone.id], lone.vectors, lone.confidence, None, clusters)


def sorted_ids(state: State, rows: Rows, coming: Ids) -> tuple[Ids, Rows | slice]:
    """Return the ids of ascending rows in their own order, and the index that sorts the rows so."""
    known = len(state.ids)
    if len(rows) == 0 or rows[0] >= known:
        return coming.take(rows - known), slice(None)
    ids = state.ids.take(rows, coming)
    order = ids.order()
    return ids.take(order), np.asarray(order)
