"""LINE: skip-gram on edges instead of walks."""

import numpy as np
from sklearn.preprocessing import normalize

from graphtide._core.arrays import Vectors
from graphtide._core.checks import check_choice, check_integer, check_jobs, check_seed
from graphtide._core.kernels import run_tasks
from graphtide._core.lanes import aligned_zeros
from graphtide._core.progress import progress
from graphtide._core.random import stream
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.embedders.base import Embedder
from graphtide.embedders.skipgram import (
    draw,
    initial_vectors,
    make_alias,
    pace_at,
    task_size,
    train_walks,
)
from graphtide.embedders.walks import fill_walks, make_walker, visit_rates

_EDGES_PER_DRAW = 6  # Edges of one node in one step.
_SAMPLES_PER_NODE = 1000
_SAMPLES_PER_EDGE = 40


class LINE(Embedder):
    """Embed a graph from its edges, as in "LINE: Large-scale Information Network Embedding".

    The first order gives similar vectors to nodes that are linked, and the second to nodes that
    have the same neighbours. A node's edges are drawn in proportion to their weight. Each order's
    vectors are scaled to length one.

    Parameters
    ----------
    n_components : int
        Length of the vectors.
    order : 1, 2 or "both"
        With "both", each order gets half of the dimensions, the first order's first.
    n_samples : int or None
        Edges drawn for each order. None means 1,000 for each node plus 40 for each edge.
    random_state : int or None
        Threads update shared vectors without locks, so a seed repeats exactly only with
        ``n_jobs=1``.
    n_jobs : int or None
        Threads. None means the cores that this process may use.
    verbose : bool
        Show a progress bar, if stderr is a terminal.

    Examples
    --------
    >>> LINE(n_components=8).fit_transform([("a", "b"), ("b", "c", 2.0)]).vectors.shape
    (3, 8)
    """

    _start_length = 0.4  # Its training is short, so a longer start would keep the old run's noise.

    def __init__(
        self,
        *,
        n_components: int = 128,
        order: int | str = "both",
        n_samples: int | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.order = order
        self.n_samples = n_samples
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _embed(self, graph: Graph, width: int, start: Vectors | None) -> Vectors:
        samples = _default_samples(graph)
        if self.n_samples is not None:
            samples = check_integer("n_samples", self.n_samples, most=10**12)
        parts = []
        for order, columns in self._orders(width).items():
            part = None if start is None else start[:, columns]
            parts.append(self._embed_order(graph, len(columns), order, samples, part))
        return np.hstack(parts)

    def _map(self, new: Embedding, start: Embedding) -> Embedding:
        vectors = super()._map(new, start).vectors
        parts = [normalize(vectors[:, part]) for part in self._orders(vectors.shape[1]).values()]
        return new.with_vectors(np.ascontiguousarray(np.hstack(parts)))

    def _orders(self, width: int) -> dict[int, range]:
        """Return the columns of each order."""
        if check_choice("order", self.order, (1, 2, "both")) != "both":
            return {int(self.order): range(width)}
        half = check_integer("n_components, for both orders,", width, least=2) // 2
        return {1: range(width - half), 2: range(width - half, width)}

    def _embed_order(
        self, graph: Graph, width: int, order: int, samples: int, start: Vectors | None
    ) -> Vectors:
        seed, n_jobs = check_seed(self.random_state), check_jobs(self.n_jobs)
        walker, visits = make_walker(graph.adjacency), visit_rates(graph.adjacency)
        # A node whose edges are all light would hardly be drawn, and keep its random start.
        degrees = np.diff(walker.indptr)
        visits = np.maximum(visits, visits.sum() / degrees.sum() * degrees)
        ends, noise = make_alias(visits), make_alias(visits**0.75)
        inputs = initial_vectors(graph.n_nodes, width, 2 * seed + order, start)
        outputs = inputs if order == 1 else aligned_zeros(*inputs.shape)
        count = -(-samples // _EDGES_PER_DRAW)
        block = task_size(count, 1, _EDGES_PER_DRAW, width)
        warm = start is not None and order == 2  # The first order has no contexts to wait for.

        def train(first: int) -> None:
            rng = np.random.default_rng([seed, order, first, 1])
            centres = draw(ends, min(block, count - first), rng)
            starts = centres.repeat(_EDGES_PER_DRAW).astype(np.int64)
            edges = np.empty((len(starts), 2), np.int32)
            fill_walks(walker, starts, stream(seed, order, first), edges)
            stars = np.column_stack([centres, edges[:, 1].reshape(len(centres), -1)])
            reaches = np.full((len(centres), 1), _EDGES_PER_DRAW, np.int32)
            pace = pace_at(first / count, samples / _default_samples(graph), warm=warm)
            train_walks(inputs, outputs, stars, reaches, noise, pace, rng)

        with progress(f"Embedding, order {order}", count, show=self.verbose) as advance:
            run_tasks(train, range(0, count, block), n_jobs=n_jobs, done=lambda _: advance(block))
        return np.asarray(normalize(inputs[:, :width]))


def _default_samples(graph: Graph) -> int:
    return _SAMPLES_PER_NODE * graph.n_nodes + _SAMPLES_PER_EDGE * graph.n_edges
