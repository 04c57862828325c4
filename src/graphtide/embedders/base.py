"""What all embedders share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from graphtide._core.arrays import Rows, Vectors
from graphtide._core.checks import check_integer
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.convert import as_embedding, as_graph
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.embedders.mapping import map_into

MAX_COMPONENTS = 16_384


def linked_rows(graph: Graph) -> Rows:
    """Return the nodes that have an edge."""
    return np.flatnonzero(np.diff(graph.adjacency.indptr))


def start_rows(graph: Graph, start: Embedding | None, width: int, length: float) -> Vectors | None:
    """Return the vector that ``start`` has for each node, or zeros, scaled to a typical ``length``.

    Training only lengthens vectors. Unscaled, they would grow with every run, and learn less.
    """
    if start is None:
        return None
    if start.vectors.shape[1] != width:
        raise InputError(
            f"start has {counted(start.vectors.shape[1], 'dimension')} and n_components is "
            f"{width}; they must agree."
        )
    rows = start.id_table.find(graph.id_table)
    if (rows < 0).all():
        raise InputError("start has a vector for no node of the graph; spell the ids alike.")
    vectors: Vectors = start.vectors[rows]
    vectors[rows < 0] = 0
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
    if squares.any():
        vectors *= length / np.sqrt(squares[squares > 0].mean())
    return vectors


class Embedder(BaseEstimator, ABC):  # type: ignore[misc]
    """Turns a graph into an `Embedding` of the nodes that have an edge."""

    n_components: int
    _start_length = 1.7  # About half that of a vector that skip-gram has trained on walks.

    def fit(self, graph: Any, y: None = None, *, start: Any = None) -> Self:
        """Embed ``graph``, which is a `Graph` or anything that holds edges, as ``embedding_``.

        The vectors will lie in the space of ``start``, those of an earlier run. An embedder that
        trains continues from them.
        """
        graph = as_graph(graph)
        width, start = self._width(graph), None if start is None else as_embedding(start)
        rows = start_rows(graph, start, width, self._start_length)
        ids, vectors = graph.id_table, self._embed(graph, width, rows)
        linked = linked_rows(graph)
        if len(linked) < len(ids):
            logger.warning(
                "No vector for %s without edges.", counted(len(ids) - len(linked), "node")
            )
            ids, vectors = ids.take(linked), vectors[linked]
        self.embedding_ = Embedding.from_parts(ids, np.ascontiguousarray(vectors, np.float32))
        if start is not None:
            self.embedding_ = self._map(self.embedding_, start)
        return self

    def fit_transform(self, graph: Any, y: None = None, *, start: Any = None) -> Embedding:
        """Embed ``graph`` and return the vectors."""
        return self.fit(graph, start=start).embedding_

    def _width(self, graph: Graph) -> int:
        """Return the length of the vectors, if there is anything to embed. Note what is unused."""
        if graph.n_edges == 0:
            raise InputError("the graph has no edges, so there is nothing to embed.")
        if graph.reading.n_roles > 1:
            logger.info(
                "%s treats every edge as undirected and of one kind. A model that is fitted on "
                "its vectors still uses direction and relations to place and recommend.",
                type(self).__name__,
            )
        return check_integer("n_components", self.n_components, most=MAX_COMPONENTS)

    def _map(self, new: Embedding, start: Embedding) -> Embedding:
        return map_into(new, start)

    @abstractmethod
    def _embed(self, graph: Graph, width: int, start: Vectors | None) -> Vectors:
        """Return one row for each node of ``graph``. ``start`` is from `start_rows`."""
