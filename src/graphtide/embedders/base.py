"""What all embedders share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from graphtide._core.arrays import Rows, Vectors
from graphtide._core.checks import check_integer
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.convert import as_graph
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph

MAX_COMPONENTS = 16_384


def linked_rows(graph: Graph) -> Rows:
    """Return the nodes that have an edge."""
    return np.flatnonzero(np.diff(graph.adjacency.indptr))


class Embedder(BaseEstimator, ABC):  # type: ignore[misc]
    """Turns a graph into an `Embedding` of the nodes that have an edge."""

    n_components: int

    def fit(self, graph: Any, y: None = None) -> Self:
        """Embed ``graph``, which is a `Graph` or anything that holds edges, as ``embedding_``."""
        graph = as_graph(graph)
        ids, vectors = graph.id_table, self._embed(graph, self._width(graph))
        linked = linked_rows(graph)
        if len(linked) < len(ids):
            logger.warning(
                "No vector for %s without edges.", counted(len(ids) - len(linked), "node")
            )
            ids, vectors = ids.take(linked), vectors[linked]
        self.embedding_ = Embedding.from_parts(ids, np.ascontiguousarray(vectors, np.float32))
        return self

    def fit_transform(self, graph: Any, y: None = None) -> Embedding:
        """Embed ``graph`` and return the vectors."""
        return self.fit(graph).embedding_

    def _width(self, graph: Graph) -> int:
        """Return the length of the vectors, if there is anything to embed."""
        if graph.n_edges == 0:
            raise InputError("the graph has no edges, so there is nothing to embed.")
        return check_integer("n_components", self.n_components, most=MAX_COMPONENTS)

    @abstractmethod
    def _embed(self, graph: Graph, width: int) -> Vectors:
        """Return one row for each node of ``graph``."""
