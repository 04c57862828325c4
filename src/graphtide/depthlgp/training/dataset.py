"""A graph and its vectors, renumbered so that the nodes with a vector come first."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Rows, Starts, Times, Vectors, Weights
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.data.rules import check_weight_range


class Dataset(NamedTuple):
    """The first of ``ids`` have ``vectors``. The edges of all are in CSR form, weights as given."""

    ids: Ids
    vectors: Vectors
    starts: Starts
    neighbors: Rows
    weights: Weights
    times: Times | None
    unit: float

    def known_graph(self) -> tuple[sp.csr_array, Rows | slice]:
        """Return the graph of the nodes with a vector, in units, and the entries that it keeps."""
        count, starts = len(self.vectors), self.starts
        inner: Rows | slice = slice(None)
        if count < len(self.ids):
            inner = np.flatnonzero(self.neighbors[: starts[count]] < count)
            starts = np.searchsorted(inner, starts[: count + 1])
        parts = self.weights[inner] / self.unit, self.neighbors[inner], starts.astype(np.int32)
        return sp.csr_array(parts, (count, count)), inner


def make_dataset(graph: Graph, embedding: Embedding, unit: float | None) -> Dataset:
    ids, vectors, rows = _join(graph, embedding)
    weights, unit = _weights(graph, unit)
    starts, neighbors, edges = _renumbered(graph.adjacency, rows, len(ids))
    times = None if graph.times is None else graph.times[edges]
    return Dataset(ids, vectors, starts, neighbors, weights[edges], times, unit)


def _join(graph: Graph, embedding: Embedding) -> tuple[Ids, Vectors, Rows]:
    """Return all ids, the vectors of the first of them, and the row of each node of the graph."""
    usable = np.asarray(embedding.vectors.any(axis=1))
    if zeros := len(usable) - int(usable.sum()):
        logger.warning(
            "%s all zero, which counts as none.", counted(zeros, "vector is", "vectors are")
        )
    if guesses := int(embedding.inferred.sum()):
        count = counted(guesses, "vector is", "vectors are")
        logger.warning("%s marked as inferred, and will count as given from now on.", count)
    order = embedding.id_table.order()
    given = order[usable[order]]
    with_vector = embedding.id_table.take(given)
    rows = with_vector.find(graph.id_table)
    lacking = np.flatnonzero(rows < 0)
    linked = np.diff(graph.adjacency.indptr) > 0
    covered, whole = int(np.sum(linked & (rows >= 0))), int(linked.sum())
    if 2 * covered < whole:
        raise InputError(
            f"Only {covered:,} of the graph's {counted(whole, 'node')} have a "
            f"vector. Nodes without one: {_examples(graph.id_table.take(lacking))}. Ids of the "
            f"vectors: {_examples(with_vector)}. Ids must be spelled alike on both sides."
        )
    rows[lacking] = len(given) + np.arange(len(lacking))
    in_order = np.array_equal(given, np.arange(len(usable)))
    vectors = embedding.vectors if in_order else embedding.vectors[given]
    return (
        Ids.join([with_vector, graph.id_table.take(lacking)]),
        np.ascontiguousarray(vectors),
        rows,
    )


def _examples(ids: Ids) -> str:
    shown = [repr(ids[row][:40]) for row in range(min(len(ids), 3))]
    return ", ".join(shown + ["..."] * (len(ids) > 3)) or "none"


def _weights(graph: Graph, unit: float | None) -> tuple[Weights, float]:
    """Return the weights and the unit, by default their median, which edges without one take."""
    weights = graph.adjacency.data
    if unit is None:
        unit = float(np.quantile(weights, 0.5)) if graph.weighted and len(weights) else 1.0
    if graph.unweighted is not None:
        weights = np.where(graph.unweighted, unit, weights)
    check_weight_range(float(weights.max(initial=0)), unit)
    return weights, unit


def _renumbered(
    adjacency: sp.csr_array, rows: Rows, count: int
) -> tuple[Starts, Rows, Rows | slice]:
    """Return the CSR structure with node i as ``rows[i]``, and where each entry came from."""
    degrees = np.zeros(count, np.int64)
    degrees[rows] = np.diff(adjacency.indptr)
    neighbors = rows.astype(np.int32)[adjacency.indices]
    edges: Rows | slice = slice(None)
    if (np.diff(rows) < 0).any():
        edges = np.argsort(rows.repeat(degrees[rows]) << 32 | neighbors, kind="stable")
    return np.concatenate([[0], np.cumsum(degrees)]), neighbors[edges], edges
