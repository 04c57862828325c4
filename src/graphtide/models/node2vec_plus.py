"""node2vec++: node2vec whose vectors are the output of DepthLGP."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from graphtide._core.checks import check_integer, check_jobs, check_seed
from graphtide._core.errors import InputError
from graphtide.data.convert import as_embedding, as_graph
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.depthlgp.fitting import fit_snapshot
from graphtide.depthlgp.state.snapshot import Settings, Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.training.recipe import SKIP_GRAM
from graphtide.depthlgp.training.skipgram import SkipGramTrainer
from graphtide.embedders.base import linked_rows, start_rows
from graphtide.embedders.mapping import map_into
from graphtide.embedders.methods import stored_options
from graphtide.embedders.node2vec import Node2Vec
from graphtide.links.training.fitting import with_ranker
from graphtide.models.base import FittedModel


class Node2VecPlusPlus(FittedModel, Node2Vec):  # type: ignore[override]
    """An embedder that also places newcomers, by the same rule that made its own vectors.

    A node's vector is what `DepthLGP` predicts for it from its neighbours' latent states. The
    latent states, the kernel and the network are trained on node2vec's objective, through the
    solver, starting from a plain node2vec run. It predicts, saves and loads like `DepthLGP`.

    Parameters
    ----------
    n_components, n_walks, walk_length, window, p, q
        As for `Node2Vec`.
    n_steps : int or None
        Training steps through the solver. None means those of the recipe.
    random_state : int or None
        The first stage runs without locks, so a seed repeats exactly only with ``n_jobs=1``.
    n_jobs : int or None
        Threads. None means the cores that this process may use.
    verbose : bool
        Show progress bars, if stderr is a terminal.

    Examples
    --------
    >>> model = Node2VecPlusPlus(n_components=8, n_steps=5).fit([("a", "b"), ("b", "c")])
    >>> model.embedding_.vectors.shape, model.predict([("x", "a")]).ids.tolist()
    ((3, 8), ['x'])
    """

    def __init__(
        self,
        *,
        n_components: int = 128,
        n_walks: int = 10,
        walk_length: int = 80,
        window: int = 10,
        p: float = 1.0,
        q: float = 1.0,
        n_steps: int | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        walks = {"n_walks": n_walks, "walk_length": walk_length, "window": window}
        run = {"random_state": random_state, "n_jobs": n_jobs, "verbose": verbose}
        super().__init__(n_components=n_components, p=p, q=q, **walks, **run)  # type: ignore[arg-type]
        self.n_steps = n_steps

    def fit(self, graph: Any, y: None = None, *, start: Any = None) -> Self:
        """Embed ``graph`` as ``embedding_``, and learn to place newcomers.

        Training continues from ``start``, the vectors of an earlier run, and stays in their space.
        """
        if y is not None:
            raise InputError("node2vec++ makes its own vectors; to keep yours, fit a DepthLGP.")
        start = None if start is None else as_embedding(start)
        orient = None if start is None else partial(map_into, old=start)
        self.state_ = State(self.train(as_graph(graph), start=start, orient=orient))
        return self

    def fit_transform(self, graph: Any, y: None = None, *, start: Any = None) -> Embedding:
        """Fit, and return the vectors."""
        embedding = self.fit(graph, start=start).embedding_
        return Embedding.from_parts(embedding.id_table, embedding.vectors)

    def train(
        self,
        graph: Graph,
        *,
        start: Embedding | None = None,
        orient: Callable[[Embedding], Embedding] | None = None,
        unit: float | None = None,
    ) -> Snapshot:
        """Return what `fit` would learn, as `DepthLGP.train` does.

        The first stage continues from ``start``. As the final vectors are tied to the model, it
        is that stage's which ``orient`` may map, appending some for nodes without edges.
        """
        recipe = SKIP_GRAM
        if self.n_steps is not None:
            recipe = replace(recipe, steps=check_integer("n_steps", self.n_steps, least=0))
        width, linked = self._width(graph), linked_rows(graph)
        rows = start_rows(graph, start, width, self._start_length)
        vectors, contexts = self._skip_gram(graph, width, rows)
        plain = first = Embedding.from_parts(graph.id_table.take(linked), vectors[linked])
        contexts = contexts[linked]
        if orient:  # The contexts follow, so that their products with the vectors stay.
            first = orient(plain)
            contexts = contexts @ np.linalg.lstsq(first.vectors[: len(plain)], plain.vectors)[0].T
        options, window = stored_options(self), min(self.window, self.walk_length - 1)
        seed, n_jobs = check_seed(self.random_state), check_jobs(self.n_jobs)
        snapshot = fit_snapshot(
            graph,
            first,
            recipe,
            Settings(options, {"method": "node2vec++", **options}, estimator="Node2VecPlusPlus"),
            seed=seed,
            n_jobs=n_jobs,
            unit=unit,
            verbose=self.verbose,
            make_trainer=partial(
                SkipGramTrainer, contexts=contexts, window=window, p=self.p, q=self.q
            ),
        )
        return with_ranker(snapshot, seed=seed, n_jobs=n_jobs)
