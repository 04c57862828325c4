"""Embedding the grown graph again, and catching up with what was added meanwhile."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from graphtide._core.checks import Array
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.align import align
from graphtide.data.convert import as_embedding
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.depthlgp.placement.adding import plan_addition, plan_removal
from graphtide.depthlgp.placement.arrivals import resolve
from graphtide.depthlgp.state.snapshot import RECORD, REMOVED, Settings, Snapshot
from graphtide.depthlgp.state.state import State, with_vector
from graphtide.depthlgp.training.objectives import unit_rows
from graphtide.embedders.methods import describe_embedder
from graphtide.models.depthlgp import DepthLGP, estimator_for
from graphtide.models.node2vec_plus import Node2VecPlusPlus
from graphtide.store.clusters import carry_over

_SAMPLE = 100_000


@dataclass(frozen=True)
class Refresh:
    """The outcome of `Store.refresh`.

    The cosines say how far vectors moved: each is the mean cosine between old and new vectors,
    both centred, of the nodes that were inferred or that were not. It is None if there were no
    such nodes or the dimension changed.
    """

    version: int
    space: int
    aligned: bool
    given_cosine: float | None
    inferred_cosine: float | None


class Outset(NamedTuple):
    """A store as it was when a refresh began."""

    graph: Graph
    embedding: Embedding
    removed: Ids
    settings: Settings
    version: int


def outset(state: State) -> Outset:
    return Outset(state.graph(), state.embedding(), _removed(state), state.settings, state.version)


def _removed(state: State) -> Ids:
    return state.ids.take(np.flatnonzero(state.all_records()["status"] == REMOVED))


def refit(
    old: Outset, vectors: Any, embedder: Any, *, rotate: bool, **run: Any
) -> tuple[Snapshot, bool]:
    """Return a model of the whole graph, and whether its vectors were rotated."""
    if vectors is not None and embedder is not None:
        raise InputError("Give new vectors or an embedder, not both.")
    model, origin = estimator_for(old.settings, **run), None
    if isinstance(model, Node2VecPlusPlus):
        if vectors is None and (embedder is None or isinstance(embedder, Node2VecPlusPlus)):
            return _retrain(clone(embedder or model), old, rotate=rotate)
        model = DepthLGP(**run)  # Only DepthLGP can follow vectors that were made elsewhere.
    if vectors is None:
        if embedder is None and old.settings.embedder is None:
            raise InputError(
                "This model was made from another tool's vectors. Give new ones with --vectors "
                "(`graphtide export --edges` writes the graph), or choose an embedder with "
                "--method; in Python, vectors= or embedder=."
            )
        embedder = model.embedder if embedder is None else embedder
        vectors, origin = embedder.fit_transform(old.graph), describe_embedder(embedder)
    new = _without(as_embedding(vectors), old.removed)
    if strangers := int(np.sum(old.graph.id_table.find(new.id_table) < 0)):
        count = counted(strangers, "vector is", "vectors are")
        logger.warning("%s for ids that the store lacks; they become nodes without edges.", count)
    shared = (old.embedding.id_table.find(new.id_table) >= 0).any()
    rotate &= bool(shared) and new.vectors.shape[1] == old.embedding.vectors.shape[1]
    if rotate:
        new = _with_isolated(align(new, old.embedding), old)
    model._unit = old.settings.unit
    return model.fit(old.graph, new).state_.base.with_settings(embedder=origin), rotate


def _retrain(model: Node2VecPlusPlus, old: Outset, *, rotate: bool) -> tuple[Snapshot, bool]:
    """Rotate the vectors from which node2vec++ starts, as its own are tied to the model."""
    rotate &= model.n_components == old.embedding.vectors.shape[1]

    def orient(start: Embedding) -> Embedding:
        return _with_isolated(align(start, old.embedding), old)

    model._unit = old.settings.unit
    return model._fit(old.graph, orient if rotate else None).state_.base, rotate


def _without(embedding: Embedding, removed: Ids) -> Embedding:
    """Keep a file of vectors from bringing removed nodes back."""
    rows = np.flatnonzero(removed.find(embedding.id_table) < 0)
    if len(rows) == len(embedding):
        return embedding
    logger.info("Ignored the vectors of %s.", counted(len(embedding) - len(rows), "removed node"))
    return Embedding.from_parts(embedding.id_table.take(rows), embedding.vectors[rows])


def _with_isolated(new: Embedding, old: Outset) -> Embedding:
    """Keep the given vectors of nodes without edges, which no embedder can make again."""
    isolated = old.graph.id_table.take(np.flatnonzero(np.diff(old.graph.adjacency.indptr) == 0))
    rows = old.embedding.id_table.find(isolated)[new.id_table.find(isolated) < 0]
    if len(rows := rows[(rows >= 0) & ~old.embedding.inferred[rows]]) == 0:
        return new
    ids = Ids.join([new.id_table, old.embedding.id_table.take(rows)])
    return Embedding.from_parts(ids, np.vstack([new.vectors, old.embedding.vectors[rows]]))


def catch_up(snapshot: Snapshot, old: Outset, current: State, n_jobs: int) -> Snapshot:
    """Bring a model fitted at ``old`` up to the store's present nodes and edges."""
    if current.settings.space != old.settings.space:
        raise InputError("Another refresh finished first, so this one was dropped.")
    if current.version != old.version:
        state, graph = State(snapshot), current.graph()
        gone = state.ids.find(_removed_since(old.graph, graph, current, old.version))
        state.apply(plan_removal(state, np.unique(gone[gone >= 0])))
        arrivals = resolve(state, graph.edge_list(), timed=True, n_jobs=n_jobs)
        state.apply(plan_addition(state, arrivals, n_jobs=n_jobs)[0])
        snapshot = state.snapshot(purge=True, n_jobs=n_jobs)
    snapshot = carry_over(current, snapshot, n_jobs=n_jobs)
    version = current.version + 1
    snapshot.records["version"] = np.where(with_vector(snapshot.records), version, 0)
    return _with_tombstones(snapshot, _removed(current)).with_settings(
        version=version,
        oldest_version=version,
        edited=current.edited,
        space=current.settings.space + 1,
    )


def _with_tombstones(snapshot: Snapshot, removed: Ids) -> Snapshot:
    records = np.zeros(len(removed), RECORD)
    records["status"] = REMOVED
    return replace(
        snapshot,
        ids=Ids.join([snapshot.ids, removed]),
        records=np.concatenate([snapshot.records, records]),
        starts=np.pad(snapshot.starts, (0, len(removed)), "edge"),
    )


def _removed_since(then: Graph, now: Graph, current: State, version: int) -> Ids:
    """Return the nodes that were removed after ``version``, even if they have since come back."""
    rows = now.id_table.find(then.id_table)
    edges = then.adjacency.tocoo()
    both = np.flatnonzero((rows[edges.row] >= 0) & (rows[edges.col] >= 0))
    gone = rows < 0
    if len(both):
        weights = now.adjacency[rows[edges.row[both]], rows[edges.col[both]]]
        bereft = np.unique(edges.row[both[weights < edges.data[both]]])
        records = current.records.take(current.ids.find(then.id_table.take(bereft)))
        gone[bereft] = (records["version"] > version) | ~with_vector(records)
    records = current.all_records()
    lost = (records["status"] == REMOVED) | ((records["version"] > version) & ~with_vector(records))
    return Ids.join(
        [then.id_table.take(np.flatnonzero(gone)), current.ids.take(np.flatnonzero(lost))]
    )


def movement(old: Embedding, new: Embedding) -> tuple[float | None, float | None]:
    """Return the mean centred cosine of vectors that were given, and of those inferred."""
    if old.vectors.shape[1] != new.vectors.shape[1]:
        return None, None
    rows = new.id_table.find(old.id_table)
    centers = [part.vectors.mean(axis=0, dtype=np.float64) for part in (old, new)]

    def mean_cosine(chosen: Array) -> float | None:
        if len(shared := np.flatnonzero(chosen & (rows >= 0))) == 0:
            return None
        shared = shared[:: 1 + len(shared) // _SAMPLE]
        before = unit_rows(old.vectors[shared] - centers[0])[0]
        after = unit_rows(new.vectors[rows[shared]] - centers[1])[0]
        return float(np.vdot(before, after) / len(shared))

    return mean_cosine(~old.inferred), mean_cosine(old.inferred)
