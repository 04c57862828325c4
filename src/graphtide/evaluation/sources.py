"""Where a backtest gets its vectors: from an embedder, or from the user's files."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from graphtide._core.arrays import Mask, Vectors
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.convert import as_embedding, as_ids
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.evaluation.splits import LEAST_NEWCOMERS, Split, entry_rows, make_splits, without
from graphtide.features.fitted import FittedFeatures, carry, fit_features
from graphtide.features.table import FeatureTable
from graphtide.reports.backtest.findings import GIVEN, RERUN


def rows_of(
    embedding: Embedding, graph: Graph, rest: Vectors | None = None
) -> tuple[Vectors, Mask]:
    """Return a row for each node, and whether it had a vector. Others get ``rest`` or the mean."""
    rows = embedding.id_table.find(graph.id_table)
    found = rows >= 0
    found[found] = np.asarray(embedding.vectors.any(axis=1))[rows[found]]
    vectors = np.empty((graph.n_nodes, embedding.vectors.shape[1]), np.float32)
    vectors[:] = embedding.vectors.mean(axis=0) if rest is None else rest
    vectors[found] = embedding.vectors[rows[found]]
    return vectors, found


def features_of(features: FeatureTable, ids: Ids) -> FeatureTable:
    return features.take(np.flatnonzero(ids.find(features.ids) >= 0))


def _covered(embedding: Embedding, graph: Graph, what: str) -> Mask:
    """Mark the nodes that have a vector, who must be at least half."""
    found = rows_of(embedding, graph)[1] if len(embedding) else np.zeros(graph.n_nodes, bool)
    if 2 * found.sum() < graph.n_nodes:
        raise InputError(
            f"{what} cover only {found.sum():,} of {counted(graph.n_nodes, 'node')}. Their ids "
            f"look like {[node[:40] for node in embedding.ids[:2]]}, and a node without one is "
            f"{graph.id_table[int(found.argmin())][:40]!r}. Ids must be spelled alike on both "
            "sides."
        )
    return found


def _restricted(embedding: Embedding, graph: Graph) -> Embedding:
    rows = np.flatnonzero(graph.id_table.find(embedding.id_table) >= 0)
    return Embedding.from_parts(embedding.id_table.take(rows), embedding.vectors[rows])


class Source:
    """Vectors for the earlier graph and, where there is one, for the rerun."""

    embed: Callable[[Graph], Embedding] | None = None
    carried: FittedFeatures | None = None  # The features that the earlier vectors carry.
    optimistic = False
    rerun_name = RERUN

    def splits(self, graph: Graph, split: Any, n_repeats: int, seed: int) -> Iterator[Split]:
        return make_splits(graph, split, n_repeats, seed)

    def old_nodes(self, split: Split) -> Mask:
        """Mark the old nodes. One whose neighbours are all held out arrives with them."""
        rows = entry_rows(split.graph)[split.earlier]
        return np.bincount(rows, minlength=split.graph.n_nodes) > 0

    def earlier_vectors(self, before: Graph) -> Embedding:
        raise NotImplementedError

    def rerun(self, graph: Graph) -> Embedding | None:
        raise NotImplementedError

    def take_seconds(self) -> list[float]:
        """Return how long each rerun has taken since the last call."""
        return []


class FromEmbedder(Source):
    """Embeds each graph with an estimator, or with a function from a `Graph` to vectors."""

    def __init__(self, embedder: Any) -> None:
        if isinstance(embedder, type) or not (
            hasattr(embedder, "fit_transform") or callable(embedder)
        ):
            raise InputError(
                f"embedder is {embedder!r}; give one such as gt.LINE(), or a function from a "
                "Graph to its vectors."
            )
        self.embedder, self.embed = embedder, self._embed_again
        self._seconds: list[float] = []
        # Repeats share their whole graph, or under a split by time, inherit an earlier one.
        self._kept: dict[str, tuple[Graph, Embedding, float]] = {}

    def _run(self, graph: Graph, role: str, purpose: str) -> tuple[Embedding, float]:
        for other, *outcome in self._kept.values():
            if other is graph or _same(other, graph):
                return outcome[0], outcome[1]  # type: ignore[return-value]
        logger.info("Embedding %s %s.", counted(graph.n_nodes, "node"), purpose)
        embed, start = self.embedder, time.perf_counter()
        if hasattr(embed, "fit_transform"):
            embed = clone(embed, safe=False).fit_transform
        vectors = embed(graph)
        seconds = time.perf_counter() - start
        if isinstance(vectors, np.ndarray) and len(vectors) == graph.n_nodes:
            vectors = Embedding(graph.ids, vectors)
        vectors = _restricted(as_embedding(vectors), graph)
        _covered(vectors, graph, "The embedder's vectors")
        self._kept[role] = graph, vectors, seconds
        return vectors, seconds

    def earlier_vectors(self, before: Graph) -> Embedding:
        if "earlier" in self._kept:
            self._kept["last"] = self._kept["earlier"]
        return self._run(before, "earlier", "without the newcomers")[0]

    def rerun(self, graph: Graph) -> Embedding:
        vectors, seconds = self._run(graph, "whole", "with the newcomers, for comparison")
        self._seconds.append(seconds)
        return vectors

    def _embed_again(self, graph: Graph) -> Embedding:
        vectors, seconds = self._run(graph, "links", "without the links to be predicted")
        self._seconds.append(seconds)
        return vectors

    def take_seconds(self) -> list[float]:
        seconds, self._seconds = self._seconds, []
        return seconds


class WithFeatures(FromEmbedder):
    """Makes vectors that carry the features too, as `fit` does when it is given no vectors."""

    def __init__(self, embedder: Any, features: FeatureTable, seed: int) -> None:
        super().__init__(embedder)
        self.features, self.seed = features, seed

    def earlier_vectors(self, before: Graph) -> Embedding:
        fitted = fit_features(features_of(self.features, before.id_table), before)
        vectors, self.carried = carry(fitted, before, super().earlier_vectors(before), self.seed)
        return vectors

    def _again(self, graph: Graph, vectors: Embedding) -> Embedding:
        """Join a rerun with the features as a refresh would: by the earlier encoding."""
        assert self.carried
        encoded = self.carried.encoder.encode(features_of(self.features, graph.id_table))
        return carry(self.carried._replace(features=encoded), graph, vectors, self.seed)[0]

    def rerun(self, graph: Graph) -> Embedding:
        return self._again(graph, super().rerun(graph))

    def _embed_again(self, graph: Graph) -> Embedding:
        return self._again(graph, super()._embed_again(graph))


def _same(first: Graph, second: Graph) -> bool:
    a, b = first.adjacency, second.adjacency
    parts = (a.indptr, b.indptr), (a.indices, b.indices), (first.ids, second.ids)
    return all(np.array_equal(*pair) for pair in parts)


class FromVectors(Source):
    """The user's vectors. Nodes that they lack are the newcomers, if there are enough."""

    def __init__(self, vectors: Any, rerun: Any, graph: Graph, split: Any) -> None:
        self.vectors = as_embedding(vectors)
        self.found = _covered(self.vectors, graph, "The vectors")
        lacking = graph.n_nodes - int(self.found.sum())
        if isinstance(split, str):
            self.optimistic = split != "auto" or lacking < LEAST_NEWCOMERS
        else:
            self.optimistic = bool((self.vectors.id_table.find(as_ids(split)) >= 0).any())
        if self.optimistic and lacking:
            logger.info("Left out %s without a vector.", counted(lacking, "node"))
        self._rerun = None if rerun is None else as_embedding(rerun)
        if self._rerun is not None:
            self._check_rerun(self._rerun, graph)
        elif self.optimistic:
            self._rerun, self.rerun_name = self.vectors, GIVEN

    def _check_rerun(self, rerun: Embedding, graph: Graph) -> None:
        needed = self.found if self.optimistic else ~self.found
        if len(lacking := np.flatnonzero(needed & ~_covered(rerun, graph, "The rerun's vectors"))):
            raise InputError(
                f"The rerun has no vector for {counted(len(lacking), 'node')}, such as "
                f"{graph.id_table[lacking[0]][:40]!r}; give vectors made from the whole graph."
            )
        if (width := rerun.vectors.shape[1]) != self.vectors.vectors.shape[1]:
            raise InputError(
                f"The rerun has {width} dimensions and the vectors {self.vectors.vectors.shape[1]};"
                " make both with the same settings."
            )

    def splits(self, graph: Graph, split: Any, n_repeats: int, seed: int) -> Iterator[Split]:
        lacking = without(graph, ~self.found, "the nodes without a vector")
        if self.optimistic:
            return make_splits(graph.subgraph(lacking.earlier), split, n_repeats, seed)
        if n_repeats > 1:
            logger.info("The vectors fix the split, so the backtest runs once.")
        return iter([lacking])

    def old_nodes(self, split: Split) -> Mask:
        return super().old_nodes(split) if self.optimistic else self.found

    def earlier_vectors(self, before: Graph) -> Embedding:
        return _restricted(self.vectors, before) if self.optimistic else self.vectors

    def rerun(self, graph: Graph) -> Embedding | None:
        return self._rerun
