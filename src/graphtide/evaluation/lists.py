"""The backtest of `recommend`: lists of ten for newcomers and for returning nodes."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Mask, Matrix, Rows, Values
from graphtide.data.convert import as_ids
from graphtide.data.graph import Graph
from graphtide.evaluation.scores import TOP, resamples, weighted_mean
from graphtide.evaluation.sources import features_of
from graphtide.evaluation.splits import LEAST_NEWCOMERS, Split, at_both_ends, entry_rows, marked
from graphtide.features.table import FeatureTable
from graphtide.reports.backtest.findings import CHANCE

_MOST_ASKED = 1000
_RECENT = 0.05  # The share of the earlier edges that counts as recent.
_BLOCK_ENTRIES = 2**23
_GAINS = 1 / np.log2(np.arange(2, TOP + 2))

Scores = dict[tuple[str, str], Values]


class Group(NamedTuple):
    """Nodes that get lists. Each matrix has a row for each, and a column for every node."""

    name: str
    nodes: Rows
    shown: sp.csr_array
    taken: sp.csr_array  # The shown edges that leave the node, which no list may repeat.
    wanted: sp.csr_array
    batch: Graph | None  # The shown edges, if the model does not have them.
    weights: Matrix


class ListTest:
    """Each node is to be told which old nodes it will link to.

    A newcomer shows the first half of its edges to old nodes, and a returning node all its earlier
    ones. In a two-sided graph only the ``sources`` ask. In a directed one, edges that go out count.
    """

    def __init__(self, split: Split, sources: Mask | None, rng: np.random.Generator) -> None:
        graph = self.graph = split.graph
        self.sources = sources
        rows, columns, earlier = entry_rows(graph), graph.adjacency.indices, split.earlier
        outward = _outward(graph)
        self._before = marked(graph, earlier).astype(bool).astype(np.float32)
        self._old = np.diff(self._before.indptr) > 0
        self._offered = self._old if sources is None else self._old & ~sources
        self._counts = {"Popular": np.bincount(columns[earlier & outward], minlength=graph.n_nodes)}
        if graph.times is not None and np.isfinite(graph.times[earlier]).any():
            recent = graph.times >= np.nanquantile(graph.times[earlier], 1 - _RECENT)
            counted = columns[earlier & outward & recent]
            self._counts["Trending"] = np.bincount(counted, minlength=graph.n_nodes)

        later = ~earlier & self._offered[columns] & (True if sources is None else sources[rows])
        first = _first_half(graph, later & ~self._old[rows], rng)
        self.groups = []
        for name, shown, wanted in (
            ("newcomer", first, later & ~self._old[rows] & ~first & outward),
            ("returning", earlier, later & self._old[rows] & outward),
        ):
            nodes = np.sort(rng.permutation(np.unique(rows[wanted]))[:_MOST_ASKED])
            if len(nodes) >= LEAST_NEWCOMERS:
                masks = shown, shown & outward, wanted
                seen, taken, truth = (marked(graph, mask)[nodes].astype(bool) for mask in masks)
                own = at_both_ends(graph, first & np.isin(rows, nodes))
                batch = graph.subgraph(own) if shown is first else None
                weights = resamples(len(nodes), rng)
                self.groups.append(Group(name, nodes, seen, taken, truth, batch, weights))

    def notes(self) -> list[str]:
        lacking = {
            "newcomer": "Too few newcomers have two edges to old nodes to test their lists.",
            "returning": "Too few old nodes link to others later to test their lists.",
        }
        return [note for name, note in lacking.items() if all(g.name != name for g in self.groups)]

    def baselines(self) -> Scores:
        """Score the lists that need no model, and say what chance would score."""
        scorers: dict[str, Callable[[sp.csr_array], Matrix]] = {
            name: lambda shown, counts=counts: np.tile(counts, (shown.shape[0], 1))  # type: ignore[misc]
            for name, counts in self._counts.items()
        }
        scorers["NeighborCount"] = self._paths
        scores: Scores = {}
        for group in self.groups:
            for name, scorer in scorers.items():
                scores |= _scored(name, group, _hits(group, np.vstack([*self._top(group, scorer)])))
            free = np.maximum(self._offered.sum() - group.taken.sum(axis=1), TOP)
            scores |= _scored(CHANCE, group, np.tile(group.wanted.sum(axis=1) / free, (TOP, 1)).T)
        return scores

    def _paths(self, shown: sp.csr_array) -> Matrix:
        """Count common neighbours or, between two sides, paths of three steps."""
        paths = shown.astype(np.float32) @ self._before
        return (paths if self.sources is None else paths @ self._before).toarray()  # type: ignore[no-any-return]

    def _top(self, group: Group, scorer: Callable[[sp.csr_array], Matrix]) -> Iterator[Rows]:
        """Yield the lists of blocks of nodes. Ties go to the more popular, and -1 is no node."""
        ties = self._counts["Popular"] / (1 + self._counts["Popular"].max())
        size, top = max(_BLOCK_ENTRIES // len(ties), 1), min(TOP, len(ties))
        for start in range(0, len(group.nodes), size):
            block = slice(start, start + size)
            scores = np.where(self._offered, scorer(group.shown[block]) + ties, -1)
            scores[group.taken[block].nonzero()] = -1
            scores[np.arange(len(scores)), group.nodes[block]] = -1
            best = np.argpartition(-scores, top - 1, axis=1)[:, :top]
            values = np.take_along_axis(scores, best, 1)
            yield np.take_along_axis(np.where(values < 0, -1, best), np.argsort(-values), 1)

    def of_model(self, name: str, model: Any, features: FeatureTable | None) -> Scores:
        """Score the lists of a model that was fitted on the earlier graph."""
        scores: Scores = {}
        ids = self.graph.id_table
        for group in self.groups:
            options: dict[str, Any] = {"edges": group.batch}
            if features:
                options["among"] = self.graph.ids[self._offered]
            if features and group.batch:
                options["features"] = features_of(features, ids.take(group.nodes))
            found = model.recommend(self.graph.ids[group.nodes], k=TOP, **options)
            own, candidates = (ids.find(as_ids(found[end])) for end in ("id", "candidate"))
            lists = np.full((len(group.nodes), TOP), -1)
            lists[np.searchsorted(group.nodes, own), found["rank"] - 1] = candidates
            scores |= _scored(name, group, _hits(group, lists))
        return scores


def _outward(graph: Graph) -> Mask:
    """Mark the entries of the adjacency matrix that stand for an edge from their row."""
    if not graph.reading.directed:
        return np.ones(graph.adjacency.nnz, bool)
    entries = graph.entries.entries().filled()
    pairs = np.cumsum(entries.opens(by_role=False)) - 1
    return np.bincount(pairs, entries.roles % 2 == 0) > 0


def _first_half(graph: Graph, entries: Mask, rng: np.random.Generator) -> Mask:
    """Mark the earlier half, rounded up, of each row's marked entries. Ties fall by chance."""
    places = rng.permutation(np.flatnonzero(entries))
    times = np.zeros(len(places)) if graph.times is None else graph.times[places]
    rows = entry_rows(graph)[places]
    order = np.lexsort((times, rows))
    places, rows = places[order], rows[order]
    turns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    first = np.zeros(len(entries), bool)
    first[places[2 * turns < np.bincount(rows)[rows]]] = True
    return first


def _hits(group: Group, lists: Rows) -> Matrix:
    owners, wanted = group.wanted.nonzero()
    pairs = np.arange(len(lists))[:, None] << 32 | np.maximum(lists, 0)
    return (np.isin(pairs, owners.astype(np.int64) << 32 | wanted) & (lists >= 0)).astype(float)


def _scored(method: str, group: Group, hits: Matrix) -> Scores:
    counts = group.wanted.sum(axis=1)
    ndcg = hits @ _GAINS[: hits.shape[1]] / _GAINS.cumsum()[np.minimum(counts, TOP) - 1]
    return {
        (method, f"{group.name}_ndcg"): weighted_mean(group.weights, ndcg),
        (method, f"{group.name}_recall"): weighted_mean(group.weights, hits.sum(axis=1) / counts),
    }
