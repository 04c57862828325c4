"""One repeat of the backtest: every method, on one split."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone

from graphtide._core.arrays import Counts, Mask, Strings, Values, Vectors
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.align import align
from graphtide.data.graph import Graph
from graphtide.data.prefixes import on_first_side
from graphtide.depthlgp.state.current import Current
from graphtide.embedders.base import Embedder
from graphtide.evaluation.labels import Classifier, Memberships
from graphtide.evaluation.lists import ListTest
from graphtide.evaluation.scores import (
    LinkTest,
    cosines,
    directions,
    f1_scores,
    resamples,
    weighted_mean,
)
from graphtide.evaluation.sources import Source, features_of, rows_of
from graphtide.evaluation.splits import LEAST_NEWCOMERS, Split, hide_links, marked
from graphtide.features.table import FeatureTable
from graphtide.links.signals.sides import TARGETS, by_initials, evident_sides
from graphtide.reports.backtest.findings import CHANCE, Nodes

T = TypeVar("T")
Baseline = Callable[[sp.csr_array, Mask, Vectors], Vectors]

_TIMINGS = 5
_QUICK = 0.2  # Seconds. A slower method is timed only on the runs that are needed anyway.
_MAP_NODES = 700, 300  # Old and new.


@dataclass
class Trial:
    """The outcome of one split. Arrays by node are for the newcomers that could be placed."""

    old: int
    unplaced: int
    ids: Strings
    degrees: Counts
    scores: dict[tuple[str, str], Values] = field(default_factory=dict)
    seconds: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    fidelity: dict[str, Values] = field(default_factory=dict)
    accuracy: dict[str, Values] = field(default_factory=dict)  # NaN for a node without labels.
    confidence: dict[str, Values] = field(default_factory=dict)
    shown: Nodes | None = None
    notes: list[str] = field(default_factory=list)

    def newcomers(self, method: str) -> pd.DataFrame:
        """Return what was measured for each newcomer that ``method`` placed."""
        found = {
            "fidelity": self.fidelity.get(method, np.nan),
            "accuracy": self.accuracy.get(method, np.nan),
            "confidence": self.confidence.get(method, np.nan),
        }
        return pd.DataFrame({"method": method, "degree": self.degrees} | found)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _reached(adjacency: sp.csr_array, known: Mask) -> Mask:
    component = connected_components(adjacency, connection="strong")[1]
    return np.isin(component, component[known])


def _sources(graph: Graph) -> Mask | None:
    """Mark the sources of a graph that has two sides, whether declared or evident."""
    if prefixes := graph.bipartite:
        return on_first_side(graph.id_table.to_arrow(), prefixes) if any(prefixes) else None
    evident = evident_sides(Current.of(graph.entries), graph.id_table, graph.reading.source_share)
    if evident is None or graph.sources is not None:
        return graph.sources if evident else None
    sides, initials = evident
    return np.asarray(np.where(sides, sides, by_initials(graph.id_table, initials)) != TARGETS)


class Contest:
    """Prepares a split, and scores methods on it into ``trial``.

    Each method places the newcomers twice: from all their edges, for fidelity and labels, and
    from half of them, for links.
    """

    def __init__(
        self,
        split: Split,
        source: Source,
        labels: Memberships | None,
        features: FeatureTable | None,
        key: list[int],
    ) -> None:
        self.graph, self.earlier, self.source = split.graph, split.earlier, source
        graph, rng = self.graph, np.random.default_rng([*key, 1])
        old = source.old_nodes(split)
        self.scored = np.flatnonzero(~old & _reached(graph.adjacency, old))
        if len(self.scored) < LEAST_NEWCOMERS or not self.earlier.any():
            raise InputError(
                f"The split leaves {counted(int(self.earlier.sum()) // 2, 'edge')} in the earlier "
                f"graph and {counted(len(self.scored), 'newcomer')} linked to it, too few for a "
                f"backtest, which needs {LEAST_NEWCOMERS}. Choose another split."
            )
        self.before = split.before()
        self.base = source.earlier_vectors(self.before)
        self.vectors, self.known = rows_of(self.base, graph)
        self.known &= old
        self.hidden = hide_links(graph, ~old, rng)
        self.shown = marked(graph, ~self.hidden)
        usable = _reached(self.shown, self.known)
        hidden = marked(graph, self.hidden)
        sources, self.features = _sources(graph), features
        self.links = LinkTest(hidden, self.shown, ~old, usable, sources, rng)
        self.weights, self.rng = resamples(len(self.scored), rng), rng
        self.trial = Trial(
            old=int(old.sum()),
            unplaced=int((~old).sum()) - len(self.scored),
            ids=graph.ids[self.scored],
            degrees=np.diff(graph.adjacency.indptr)[self.scored],
        )
        if len(self.links) < LEAST_NEWCOMERS:
            self.trial.notes.append("The newcomers have too few edges to test link prediction.")
        if sources is not None and not graph.bipartite:
            self.trial.notes.append("The graph has two sides, so links are sought between them.")
        self.lists = ListTest(split, sources, np.random.default_rng([*key, 2]))
        self.trial.notes += self.lists.notes()
        self.labels = labels
        self.truth = None if labels is None else self._usable_labels(labels)
        self.classifier = self._classifier(self.vectors)
        self.reference: Vectors | None = None
        self.trial.scores |= self.lists.baselines() | self._chance()

    def _chance(self) -> dict[tuple[str, str], Values]:
        """Return what guessing scores. For labels, that is to name the commonest classes."""
        levels = {"fidelity": 0.0, "auc": 0.5, "recall_at_10": self.links.recall_by_chance()}
        scores = {(CHANCE, name): np.full(len(self.weights), x) for name, x in levels.items()}
        if self.truth is not None:
            truth, counts = self.truth[self.scored], self.truth[self.known].sum(axis=0)
            chosen = np.argsort(-counts).argsort() < truth.sum(axis=1, keepdims=True)
            macro, micro = f1_scores(self.weights, chosen, truth)
            scores |= {(CHANCE, "macro_f1"): macro, (CHANCE, "micro_f1"): micro}
        return scores

    def _usable_labels(self, labels: Memberships) -> Mask | None:
        truth, notes = labels.matrix(self.graph), self.trial.notes
        seen, wanted = truth[self.known].any(axis=0), truth[self.scored].any(axis=0)
        if (count := int(truth[self.scored].any(axis=1).sum())) < LEAST_NEWCOMERS:
            notes.append(f"Labels cover {counted(count, 'newcomer')}, too few for an F1 score.")
            return None
        if seen.sum() < 2:
            notes.append("The old nodes have fewer than two classes, so there is no F1 score.")
            return None
        if len(absent := labels.names[wanted & ~seen]):
            notes.append(
                f"{counted(len(absent), 'class', 'classes')} of newcomers, such as "
                f"{absent[0][:40]!r}, {'is' if len(absent) == 1 else 'are'} absent from the old "
                "nodes. No classifier can learn such a class, so it counts against every method."
            )
        return truth

    def _classifier(self, vectors: Vectors) -> Classifier | None:
        if self.truth is None:
            return None
        return Classifier(vectors[self.known], self.truth[self.known])

    def enter_rerun(self) -> None:
        """Score embedding again. It goes first, as fidelity is measured against it."""
        name = self.source.rerun_name
        if (rerun := self.source.rerun(self.graph)) is None:
            return
        vectors, halved = rows_of(rerun, self.graph)[0], None
        if self.source.embed:
            halved = rows_of(self.source.embed(self.graph.subgraph(~self.hidden)), self.graph)[0]
            self.trial.seconds[name, "seconds"] += self.source.take_seconds()
        self._score(name, vectors, halved, self._classifier(vectors), comparable=False)
        self.reference = rows_of(align(rerun, self.base), self.graph)[0][self.scored]

    def enter_baseline(self, name: str, baseline: Baseline) -> None:
        given = self.vectors[self.known]
        full, halved = self.vectors.copy(), self.vectors.copy()
        full[~self.known], halved[~self.known] = self._run_twice(
            name,
            partial(baseline, self.graph.adjacency, self.known, given),
            partial(baseline, self.shown, self.known, given),
        )
        self._score(name, full, halved, self.classifier, comparable=True)

    def enter_model(self, name: str, estimator: Any) -> None:
        """Score an estimator. One that embeds by itself has its own space, and so no fidelity."""
        model, own_space = clone(estimator, safe=False), isinstance(estimator, Embedder)
        logger.info("Fitting %s.", name)
        inputs = (self.before,) if own_space else (self.before, self.base)
        old_features, new_features = ({}, {}) if own_space else self._features()
        seconds = timed(lambda: model.fit(*inputs, **old_features))[1]
        self.trial.seconds[name, "fit_seconds"].append(seconds)
        batches = (self.graph.subgraph(~self.earlier & m) for m in (True, ~self.hidden))
        runs = (partial(model.predict, batch, **new_features) for batch in batches)
        placed, fewer = self._run_twice(name, *runs)
        if hasattr(model, "recommend"):
            self.trial.scores |= self.lists.of_model(
                name, model, None if own_space else self.features
            )
        old = rows_of(model.embedding_, self.graph)[0]
        full, halved = (rows_of(part, self.graph, old)[0] for part in (placed, fewer))
        classifier = self._classifier(old) if own_space else self.classifier
        self._score(name, full, halved, classifier, comparable=not own_space)
        rows = placed.id_table.find(self.graph.id_table.take(self.scored))
        self.trial.confidence[name] = np.where(rows >= 0, placed.confidence[rows], 0)
        self.trial.shown = self.trial.shown or self._some_nodes(full)

    def _features(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the arguments that give `fit` the old nodes' features, and `predict` the rest."""
        if self.features is None:
            return {}, {}
        ids = self.graph.id_table
        new = ids.take(np.flatnonzero(self.before.id_table.find(ids) < 0))
        old = self.source.carried or features_of(self.features, self.before.id_table)
        return {"features": old}, {"features": features_of(self.features, new)}

    def _run_twice(self, name: str, full: Callable[[], T], halved: Callable[[], T]) -> tuple[T, T]:
        second, warming = timed(halved)
        first, seconds = timed(full)
        more = [timed(full)[1] for _ in range(_TIMINGS - 1)] if seconds < _QUICK else [warming]
        self.trial.seconds[name, "seconds"] += [seconds, *more]
        return first, second

    def _score(
        self,
        name: str,
        full: Vectors,
        halved: Vectors | None,
        classifier: Classifier | None,
        *,
        comparable: bool,
    ) -> None:
        trial, weights, placed = self.trial, self.weights, full[self.scored]
        if comparable and self.reference is not None:
            center = self.vectors[self.known].mean(axis=0)
            trial.fidelity[name] = cosines(placed - center, self.reference - center)
            trial.scores[name, "fidelity"] = weighted_mean(weights, trial.fidelity[name])
        if classifier and self.truth is not None:
            truth = self.truth[self.scored]
            counts = truth.sum(axis=1)
            chosen = classifier.choose(placed, counts)
            macro, micro = f1_scores(weights, chosen, truth)
            trial.scores[name, "macro_f1"], trial.scores[name, "micro_f1"] = macro, micro
            trial.accuracy[name] = (chosen & truth).sum(axis=1) / np.where(counts, counts, np.nan)
        if halved is not None and len(self.links) >= LEAST_NEWCOMERS:
            column = np.searchsorted(self.scored, np.arange(len(full)))
            area, recall = self.links.score(halved, weights, column)
            trial.scores[name, "auc"], trial.scores[name, "recall_at_10"] = area, recall

    def _some_nodes(self, vectors: Vectors) -> Nodes:
        pools = zip((np.flatnonzero(self.known), self.scored), _MAP_NODES, strict=True)
        rows = np.concatenate([self.rng.permutation(pool)[:most] for pool, most in pools])
        names = np.full(len(rows), "", object)
        if self.labels:
            names[:] = [
                ", ".join(self.labels.names[m]) for m in self.labels.matrix(self.graph)[rows]
            ]
        centred = vectors[rows] - vectors[rows[self.known[rows]]].mean(axis=0)
        return Nodes(self.graph.ids[rows], directions(centred), names, ~self.known[rows])
