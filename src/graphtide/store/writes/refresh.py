"""Embedding the grown graph again, in a space that the models downstream still understand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from graphtide._core.arrays import Mask
from graphtide._core.checks import check_seed
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.align import align as rotate
from graphtide.data.convert import as_embedding
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.depthlgp.training.objectives import unit_rows
from graphtide.embedders.base import Embedder, linked_rows
from graphtide.embedders.mapping import map_into
from graphtide.embedders.methods import describe_embedder
from graphtide.features.fitted import carry, updated
from graphtide.models.depthlgp import DepthLGP, estimator_for
from graphtide.models.node2vec_plus import Node2VecPlusPlus
from graphtide.store.writes.catching_up import Outset

_SAMPLE = 100_000
_NEAR, _FAR = 0.8, 0.6  # Mean cosines. Two runs from scratch on one graph reach 0.7 to 0.9.


@dataclass(frozen=True)
class Refresh:
    """The outcome of `Store.refresh`. As text, it says how far the vectors moved.

    ``aligned`` tells whether the new vectors were brought into the old space. Each cosine is the
    mean between old and new vectors, both centred, of the nodes that were inferred or that were
    not. It is None if there were no such nodes or the dimension changed.

    >>> print(Refresh(9, 2, True, 0.94, 0.71))
    Now at version 9 and space 2.
    The embedded vectors moved a little: their mean cosine with the old ones is 0.94.
    The inferred vectors moved noticeably: their mean cosine with the old ones is 0.71.
    Models trained on the old vectors should keep working. Replace your copies of the vectors.
    """

    version: int
    space: int
    aligned: bool
    given_cosine: float | None
    inferred_cosine: float | None

    def __str__(self) -> str:
        lines = [f"Now at version {self.version} and space {self.space}."]
        for kind, cosine in ("embedded", self.given_cosine), ("inferred", self.inferred_cosine):
            if cosine is not None:
                far = "a little" if cosine >= _NEAR else "noticeably" if cosine >= _FAR else "far"
                lines.append(
                    f"The {kind} vectors moved {far}: their mean cosine with the old ones is "
                    f"{cosine:.2f}."
                )
        if not self.aligned:
            advice = "The new space was not aligned with the old, so retrain the models on it."
        elif (self.given_cosine or 0) >= _NEAR:
            advice = "Models trained on the old vectors should keep working."
        else:
            advice = "Test the models that were trained on the old vectors, or retrain them."
        return "\n".join([*lines, f"{advice} Replace your copies of the vectors."])


def refit(
    old: Outset,
    vectors: Any,
    embedder: Any,
    features: Any,
    *,
    align: bool,
    afresh: bool,
    **run: Any,
) -> tuple[Snapshot, bool]:
    """Return a model of the whole graph, and whether its vectors are in the old space."""
    if vectors is not None and embedder is not None:
        raise InputError("Give new vectors or an embedder, not both.")
    model, past = estimator_for(old.settings, **run), old.embedding
    past = past.with_vectors(past.searched)
    fitted = old.features if features is None else updated(old.features, features, old.graph)
    carrier = fitted.carrier if fitted and vectors is None else None
    if carrier:  # Only the embedder's part of the vectors is embedded again.
        past = past.with_vectors(carrier.embedded(past.vectors))
    if vectors is None and embedder is None:
        embedder = model if isinstance(model, Node2VecPlusPlus) else model.embedder
        if embedder is None:
            raise InputError(
                "This model was made from another tool's vectors. Give new ones with --vectors "
                "(`graphtide export --edges` writes the graph), or choose an embedder with "
                "--method (in Python, vectors= or embedder=)."
            )
    width = past.vectors.shape[1]
    ours = align and isinstance(embedder, Embedder) and embedder.n_components == width
    start = past if ours and not afresh else None

    def orient(new: Embedding) -> Embedding:
        return _with_isolated(rotate(new, past) if afresh else map_into(new, past), past, old.graph)

    if isinstance(model, Node2VecPlusPlus):
        if isinstance(embedder, Node2VecPlusPlus) and not fitted:
            options = {"start": start, "orient": orient if ours else None}
            return clone(embedder).train(old.graph, **options, unit=old.settings.unit), ours
        model = DepthLGP(**run)  # Only DepthLGP can follow vectors that were made elsewhere.
    if start is not None:
        new = embedder.fit_transform(_linked(old.graph), start=start)
        new = _with_isolated(new, past, old.graph)
    else:
        made = embedder.fit_transform(_linked(old.graph)) if vectors is None else vectors
        new = _usable(made, old.graph)
        shared = (past.id_table.find(new.id_table) >= 0).any()
        if align := align and bool(shared) and new.vectors.shape[1] == width:
            new = orient(new)
    if fitted:
        fitted = fitted._replace(carrier=carrier if align else None)
        if vectors is None and (carrier or not align):
            new, fitted = carry(fitted, old.graph, new, check_seed(model.random_state))
    snapshot = model.train(old.graph, new, fitted, unit=old.settings.unit)
    return snapshot.with_settings(embedder=describe_embedder(embedder)), align


def _linked(graph: Graph) -> Graph:
    """Leave out the nodes without edges, which an embedder would report as lost."""
    if len(linked_rows(graph)) == graph.n_nodes:
        return graph
    return graph.subgraph(np.ones(graph.adjacency.nnz, bool))


def _usable(vectors: Any, graph: Graph) -> Embedding:
    """Keep a file of vectors from bringing back nodes that were removed, or purged."""
    new = as_embedding(vectors)
    rows = np.flatnonzero(graph.id_table.find(new.id_table) >= 0)
    if len(rows) in (0, len(new)):  # With none, the fit's error shows ids from both sides.
        return new
    ignored = counted(len(new) - len(rows), "vector")
    logger.warning("Ignored %s for ids that the store lacks or has removed.", ignored)
    return Embedding.from_parts(new.id_table.take(rows), new.vectors[rows])


def _with_isolated(new: Embedding, past: Embedding, graph: Graph) -> Embedding:
    """Keep the given vectors of nodes without edges, which no embedder can make again."""
    isolated = graph.id_table.take(np.flatnonzero(np.diff(graph.adjacency.indptr) == 0))
    rows = past.id_table.find(isolated)[new.id_table.find(isolated) < 0]
    rows = rows[rows >= 0]
    if len(rows := rows[~past.inferred[rows]]) == 0:
        return new
    ids = Ids.join([new.id_table, past.id_table.take(rows)])
    return Embedding.from_parts(ids, np.vstack([new.vectors, past.vectors[rows]]))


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
