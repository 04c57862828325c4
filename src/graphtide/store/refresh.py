"""Embedding the grown graph again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from graphtide._core.arrays import Mask
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.align import align
from graphtide.data.convert import as_embedding
from graphtide.data.embedding import Embedding
from graphtide.data.ids import Ids
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.depthlgp.training.objectives import unit_rows
from graphtide.embedders.methods import describe_embedder
from graphtide.models.depthlgp import DepthLGP, estimator_for
from graphtide.models.node2vec_plus import Node2VecPlusPlus
from graphtide.store.catching_up import Outset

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
    snapshot = model.train(old.graph, new, unit=old.settings.unit)
    return snapshot.with_settings(embedder=origin), rotate


def _retrain(model: Node2VecPlusPlus, old: Outset, *, rotate: bool) -> tuple[Snapshot, bool]:
    """Rotate the vectors from which node2vec++ starts, as its own are tied to the model."""
    rotate &= model.n_components == old.embedding.vectors.shape[1]

    def orient(start: Embedding) -> Embedding:
        return _with_isolated(align(start, old.embedding), old)

    return model.train(old.graph, orient=orient if rotate else None, unit=old.settings.unit), rotate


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


def movement(old: Embedding, new: Embedding) -> tuple[float | None, float | None]:
    """Return the mean centred cosine of vectors that were given, and of those inferred."""
    if old.vectors.shape[1] != new.vectors.shape[1]:
        return None, None
    rows = new.id_table.find(old.id_table)
    centers = [part.vectors.mean(axis=0, dtype=np.float64) for part in (old, new)]

    def mean_cosine(chosen: Mask) -> float | None:
        if len(shared := np.flatnonzero(chosen & (rows >= 0))) == 0:
            return None
        shared = shared[:: 1 + len(shared) // _SAMPLE]
        before = unit_rows(old.vectors[shared] - centers[0])[0]
        after = unit_rows(new.vectors[rows[shared]] - centers[1])[0]
        return float(np.vdot(before, after) / len(shared))

    return mean_cosine(~old.inferred), mean_cosine(old.inferred)
