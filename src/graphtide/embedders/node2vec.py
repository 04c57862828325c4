"""node2vec: skip-gram on biased random walks."""

import numpy as np

from graphtide._core.arrays import Vectors
from graphtide._core.checks import check_integer, check_jobs, check_positive, check_seed
from graphtide._core.kernels import run_tasks
from graphtide._core.lanes import aligned_zeros
from graphtide._core.progress import progress
from graphtide._core.random import stream
from graphtide.data.graph import Graph
from graphtide.embedders.base import Embedder
from graphtide.embedders.diffusion import smooth
from graphtide.embedders.skipgram import (
    initial_vectors,
    make_alias,
    pace_at,
    task_size,
    train_walks,
)
from graphtide.embedders.walks import fill_walks, make_walker, visit_rates

_ENOUGH_PAIRS = 2000  # Of a centre and a context, for each node. The defaults make 8,800.


class Node2Vec(Embedder):
    """Embed a graph so that nodes which meet on random walks get similar vectors.

    After a step from t to v, a walk moves to x in proportion to the weight of (v, x), times
    1/p if x is t, 1 if x is a neighbour of t, and 1/q otherwise. With p = q = 1 this is
    DeepWalk. Walks are made as they are needed, so memory is linear in the edges.

    Parameters
    ----------
    n_components : int
        Length of the vectors.
    n_walks, walk_length : int
        Walks from each node, and nodes in each walk.
    window : int
        Greatest distance along a walk at which two nodes count as related.
    p, q : float
        A small ``p`` keeps walks near their start; a small ``q`` sends them outwards.
    smoothing : int
        Passes after training, each of which moves every vector most of the way to its neighbours'
        mean. They remove the noise of a short training for very little time.
    random_state : int or None
        Threads update shared vectors without locks, so a seed repeats exactly only with
        ``n_jobs=1``.
    n_jobs : int or None
        Threads. None means the cores that this process may use.
    verbose : bool
        Show a progress bar, if stderr is a terminal.

    Examples
    --------
    >>> Node2Vec(n_components=8).fit_transform([("a", "b"), ("b", "c", 2.0)]).vectors.shape
    (3, 8)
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
        smoothing: int = 0,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_walks = n_walks
        self.walk_length = walk_length
        self.window = window
        self.p = p
        self.q = q
        self.smoothing = smoothing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _embed(self, graph: Graph, width: int, start: Vectors | None) -> Vectors:
        passes = check_integer("smoothing", self.smoothing, least=0, most=1000)
        vectors = self._skip_gram(graph, width, start)[0]
        if passes:
            smooth(graph.adjacency, vectors, passes, check_jobs(self.n_jobs))
        return vectors

    def _skip_gram(
        self, graph: Graph, width: int, start: Vectors | None
    ) -> tuple[Vectors, Vectors]:
        """Return the nodes' vectors, and the vectors that they have as contexts."""
        n_walks = check_integer("n_walks", self.n_walks, most=100_000)
        length = check_integer("walk_length", self.walk_length, least=2, most=10_000)
        window = min(check_integer("window", self.window), length - 1)
        p, q = check_positive("p", self.p), check_positive("q", self.q)
        seed, n_jobs = check_seed(self.random_state), check_jobs(self.n_jobs)

        walker = make_walker(graph.adjacency, p, q)
        noise = make_alias(visit_rates(graph.adjacency) ** 0.75)
        inputs = initial_vectors(graph.n_nodes, width, seed, start)
        outputs = aligned_zeros(*inputs.shape)
        origins = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(walker.indptr)))
        count = n_walks * len(origins)
        block = task_size(count, length, window + 1, width)
        effort = n_walks * length * (window + 1) / _ENOUGH_PAIRS

        def train(first: int) -> None:
            rng = np.random.default_rng([seed, first, 1])
            nodes = origins[np.arange(first, min(first + block, count)) % len(origins)]
            walks = np.empty((len(nodes), length), np.int32)
            fill_walks(walker, nodes, stream(seed, first), walks)
            reaches = rng.integers(1, window + 1, walks.shape, np.int32)
            pace = pace_at(first / count, effort, warm=start is not None)
            train_walks(inputs, outputs, walks, reaches, noise, pace, rng)

        with progress("Embedding", count, show=self.verbose) as advance:
            run_tasks(train, range(0, count, block), n_jobs=n_jobs, done=lambda _: advance(block))
        return inputs[:, :width], outputs[:, :width]
