"""All that a model keeps of features, and how a fit or a refresh comes by it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
import scipy
from threadpoolctl import threadpool_limits

from graphtide._core.errors import InputError, listed, shown
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.features.carrying import Carrier
from graphtide.features.encoder import Encoder
from graphtide.features.regression import compact, cross_fit
from graphtide.features.rows import FeatureRows, Features
from graphtide.features.table import as_features


class FittedFeatures(NamedTuple):
    """The nodes' features and their encoder. With a ``carrier``, the vectors carry them."""

    encoder: Encoder
    features: Features
    carrier: Carrier | None = None

    def matrix(self, ids: Ids) -> scipy.sparse.csr_array:
        return self.features.of(ids).matrix(self.encoder.n_columns)


def fit_features(features: Any, graph: Graph) -> FittedFeatures:
    """Learn an encoding of features given in any form, and apply it."""
    if isinstance(features, FittedFeatures):
        return features
    table = as_features(features)
    check_prefixes(table.ids, graph.bipartite)
    if not (graph.id_table.find(table.ids) >= 0).any():
        raise InputError(
            f"No id of the features is a node of the graph. Ids of the features: "
            f"{examples(table.ids)}. Nodes: {examples(graph.id_table)}. Ids must be spelled alike "
            "on both sides."
        )
    table = table.take(table.ids.order())
    encoder = Encoder.fit(table)
    return FittedFeatures(encoder, encoder.encode(table))


def carry(
    fitted: FittedFeatures, graph: Graph, embedding: Embedding, seed: int
) -> tuple[Embedding, FittedFeatures]:
    """Join an embedder's vectors with the features, by the carrier that there is or a new one."""
    rows = graph.id_table.find(embedding.id_table)
    parts = fitted.matrix(embedding.id_table), graph.adjacency[rows][:, rows], embedding.vectors
    if not fitted.features.of(embedding.id_table).present.any():
        return embedding, fitted._replace(carrier=None)
    with threadpool_limits(1, "blas"):  # The result must not depend on the number of cores.
        carrier = fitted.carrier or Carrier.fit(*parts, seed)
        joined = Embedding.from_parts(embedding.id_table, carrier.join(*parts))
    return joined, fitted._replace(carrier=carrier)


def updated(old: FittedFeatures | None, features: Any, graph: Graph) -> FittedFeatures:
    """Return a model's features with the rows of ``features`` in place of the stored ones.

    If they replace all, the encoding is learned again, with its new words and categories.
    """
    table = as_features(features, text=old.encoder.text_columns if old else ())
    check_prefixes(table.ids, graph.bipartite)
    inside = np.flatnonzero(graph.id_table.find(table.ids) >= 0)
    if len(inside) == 0:
        return fit_features(table, graph)  # It refuses them, and shows ids from both sides.
    table = table.take(inside)  # An old file must not bring back nodes that were removed.
    if old is None:
        return fit_features(table, graph)
    kept = np.flatnonzero(table.ids.find(old.features.ids) < 0)
    if len(kept):
        ids, rows = old.encoder.encode(table)
        both = zip(old.features.rows.take(kept), rows, strict=True)
        rows = FeatureRows._make(map(np.concatenate, both))
        return old._replace(features=Features(Ids.join([old.features.ids.take(kept), ids]), rows))
    new = fit_features(table, graph)
    if old.carrier is None:
        return new
    # The vectors keep their space: the new encoding learns to give what the old one gave.
    ids = old.features.ids.take(old.features.ids.order())
    scores = compact(old.matrix(ids)) @ old.carrier.projection
    projection = cross_fit(new.matrix(ids), scores, seed=0, n_jobs=1)[0]
    return new._replace(carrier=old.carrier._replace(projection=projection))


def check_prefixes(ids: Ids, prefixes: tuple[str, str] | None) -> None:
    if prefixes is None:
        return
    text = ids.to_arrow()
    bare = pc.invert(pc.or_(*(pc.starts_with(text, prefix) for prefix in prefixes)))
    if pc.any(bare).as_py():
        first = text.filter(bare)[0].as_py()
        raise InputError(
            f"The features have the id {shown(first)}, but ids of this graph carry a prefix; "
            f"write {shown(prefixes[0] + first)} or {shown(prefixes[1] + first)}."
        )


def examples(ids: Ids) -> str:
    """Return the first few ids, for a message."""
    return listed([shown(ids[row]) for row in range(min(len(ids), 3))]) or "none"
