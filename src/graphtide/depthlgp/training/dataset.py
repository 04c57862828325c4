"""A graph and its vectors, renumbered so that the nodes with a vector come first."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Rows, Starts, Times, Vectors, Weights
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.embedding import Embedding
from graphtide.data.entries import EntryTable, pick
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.data.rules import check_weight_range, merge_roles
from graphtide.depthlgp.training.pulls import KnownRoles
from graphtide.features.fitted import examples

# In training, a heavier edge counts this many units, or its gradient would drown all others.
_HEAVIEST = 1e4


class Dataset(NamedTuple):
    """The first of ``ids`` have ``vectors``. Weights are as given, and may be absent.

    ``entries`` has the edges of all nodes by role, and the four arrays before it have them by pair.
    Edges without a time count as the oldest in ``times``, which only orders the training.
    """

    ids: Ids
    vectors: Vectors
    starts: Starts
    neighbors: Rows
    weights: Weights
    times: Times | None
    entries: EntryTable
    unit: float

    def known_graph(self) -> tuple[sp.csr_array, Rows | slice]:
        """Return the graph of the nodes with a vector, in units, and the entries that it keeps."""
        count, starts = len(self.vectors), self.starts
        inner: Rows | slice = slice(None)
        if count < len(self.ids):
            inner = np.flatnonzero(self.neighbors[: starts[count]] < count)
            starts = np.searchsorted(inner, starts[: count + 1])
        neighbors, weights = pick((self.neighbors, self.weights), inner)
        parts = self._in_units(weights, len(neighbors)), neighbors, starts.astype(np.int32)
        return sp.csr_array(parts, (count, count)), inner

    def known_roles(self, n_roles: int) -> KnownRoles:
        """Return the entries among the nodes with a vector, in units."""
        entries = self.entries.entries(0, len(self.vectors))
        entries = entries.take(entries.neighbors < len(self.vectors))
        roles = entries.roles if len(entries.roles) else np.zeros(entries.size, np.int32)
        weights = self._in_units(entries.weights, entries.size)
        return KnownRoles(entries.keys(), weights, roles, n_roles)

    def _in_units(self, weights: Weights, count: int) -> Weights:
        scaled = weights / self.unit if len(weights) else np.full(count, 1 / self.unit)
        return np.asarray(np.minimum(scaled, _HEAVIEST, out=scaled))


def make_dataset(
    graph: Graph, embedding: Embedding, unit: float | None, others: Ids | None = None
) -> Dataset:
    """``others`` are more nodes, which need not be in the graph or have a vector."""
    ids, vectors, rows = _join(graph, embedding)
    if others is not None:
        ids = Ids.join([ids, others.take(np.flatnonzero(ids.find(others) < 0))])
    if unit is None:
        unit = float(np.quantile(graph.adjacency.data, 0.5)) if graph.weighted else 1.0
    check_weight_range(float(graph.adjacency.data.max()) if graph.weighted else 1.0, unit)
    pairs = entries = _renumbered(graph.entries, rows, len(ids))
    if np.isnan(entries.weights).any():
        pairs = entries = entries._replace(weights=np.nan_to_num(entries.weights, nan=unit))
    if len(entries.roles):
        pairs = EntryTable.of(merge_roles(entries.entries(), graph.reading.repeats), len(ids))
    entries, times = entries.trimmed(), None
    if len(entries.first_times):
        times = np.nan_to_num(pairs.first_times, nan=float(np.nanmin(pairs.first_times)))
    return Dataset(ids, vectors, pairs.starts, pairs.neighbors, pairs.weights, times, entries, unit)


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
    linked = np.diff(graph.entries.starts) > 0
    covered, whole = int(np.sum(linked & (rows >= 0))), int(linked.sum())
    if 2 * covered < whole:
        raise InputError(
            f"Only {covered:,} of the graph's {counted(whole, 'node')} have a "
            f"vector. Nodes without one: {examples(graph.id_table.take(lacking))}. Ids of the "
            f"vectors: {examples(with_vector)}. Ids must be spelled alike on both sides."
        )
    rows[lacking] = len(given) + np.arange(len(lacking))
    in_order = np.array_equal(given, np.arange(len(usable)))
    vectors = embedding.vectors if in_order else embedding.vectors[given]
    ids = Ids.join([with_vector, graph.id_table.take(lacking)])
    return ids, np.ascontiguousarray(vectors), rows


def _renumbered(table: EntryTable, rows: Rows, count: int) -> EntryTable:
    """Return the table of ``count`` nodes in which node i has become ``rows[i]``."""
    if np.array_equal(rows, np.arange(count)):
        return table
    degrees = np.zeros(count, np.int64)
    degrees[rows] = np.diff(table.starts)
    neighbors = rows.astype(np.int32)[table.neighbors]
    order: Rows | slice = slice(None)
    if (np.diff(rows) < 0).any():
        order = np.argsort(rows.repeat(degrees[rows]) << 32 | neighbors, kind="stable")
    starts = np.concatenate([[0], np.cumsum(degrees)])
    return EntryTable(starts, *pick((neighbors, *table[2:]), order))
