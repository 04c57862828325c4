"""GraRep: factorised logarithms of the k-step transition matrices."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh, lu
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from threadpoolctl import threadpool_limits

from graphtide._core.arrays import Matrix, Rows, Vectors
from graphtide._core.checks import check_integer, check_jobs, check_seed
from graphtide._core.errors import InputError, logger
from graphtide._core.kernels import run_tasks
from graphtide._core.progress import progress
from graphtide.data.graph import Graph
from graphtide.embedders.base import Embedder, linked_rows
from graphtide.embedders.diffusion import BLOCK, multiplier, transitions

_DENSE_ENTRIES = 2**27  # Half a gigabyte for each of the two dense arrays.
_LEAST_LANDMARKS = 1024
_SPARSE_PATHS = 2**25  # A power stays sparse while forming it follows no more paths than this,
_SPARSE_SHARE = 0.05  # and no more than this share of the entries of a square matrix.
_DIRECT = 2048  # Up to this many columns, LAPACK finds the singular vectors.
_POWER_STEPS = 4
_ROWS = 1024
_FAINT = 0.1  # The length given to a lost component's vectors, as a share of the typical one.


class GraRep(Embedder):
    r"""Embed a graph as in "GraRep: Learning Graph Representations with Global Structural
    Information".

    With P the random walk's transition matrix on n nodes, each step k up to ``order`` gives

    .. math:: X^k_{ij} = \max(\log(n P^k_{ij} / \sum_t P^k_{tj}), 0)

    and the vectors are :math:`U \Sigma^{1/2}` of each truncated SVD, side by side. A power that
    is sparse is used whole. Of the others, a large graph keeps only the columns of a random
    sample of nodes, the landmarks, which estimate the same left singular vectors.

    Parameters
    ----------
    n_components : int
        Length of the vectors. The steps share it equally.
    order : int
        The longest walk.
    n_landmarks : int or None
        None means all nodes up to 11,585, and beyond that as many as fit in a gigabyte, but at
        least 1,024. Memory is 8 bytes for each pair of node and landmark.
    random_state : int or None
        A seed gives the same vectors for any ``n_jobs``.
    n_jobs : int or None
        Threads. None means the cores that this process may use.
    verbose : bool
        Show a progress bar, if stderr is a terminal.

    Examples
    --------
    >>> GraRep(n_components=4, order=2).fit_transform([("a", "b"), ("b", "c")]).vectors.shape
    (3, 4)
    """

    def __init__(
        self,
        *,
        n_components: int = 128,
        order: int = 4,
        n_landmarks: int | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.order = order
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _embed(self, graph: Graph, width: int, start: Vectors | None) -> Vectors:
        order = check_integer("order", self.order, most=100)
        if width < order:
            raise InputError(
                f"n_components is {width}, but order {order} needs a dimension for each step; "
                "raise the first or lower the second."
            )
        rng, n_jobs = np.random.default_rng(check_seed(self.random_state)), check_jobs(self.n_jobs)
        linked = linked_rows(graph)
        count = max(_DENSE_ENTRIES // len(linked), _LEAST_LANDMARKS)
        if self.n_landmarks is not None:
            count = check_integer("n_landmarks", self.n_landmarks, least=-(-width // order))
        landmarks = np.sort(rng.permutation(len(linked))[:count])
        matrices = _log_powers(graph.adjacency[linked][:, linked], order, landmarks, n_jobs)
        vectors = np.zeros((graph.n_nodes, width), np.float32)
        # With one BLAS thread, the result does not depend on the number of cores.
        with threadpool_limits(1, "blas"), progress("Embedding", order, show=self.verbose) as tick:
            for columns, matrix in zip(np.array_split(range(width), order), matrices, strict=True):
                factor = _left_factor(matrix, len(columns), rng, n_jobs)
                # A sample of the columns has singular values smaller by the root of its share.
                factor *= (len(linked) / matrix.shape[1]) ** 0.25
                vectors[linked[:, None], columns[: factor.shape[1]]] = factor
                tick(1)
        _mark_lost_components(graph.adjacency, vectors, rng)
        return vectors


def _mark_lost_components(
    adjacency: sp.csr_array, vectors: Vectors, rng: np.random.Generator
) -> None:
    """Give each component that no singular vector covers a short random vector of its own.

    At zero, its nodes would be no nearer to each other than to those of every other lost one.
    """
    count, components = connected_components(adjacency, directed=False)
    squares = np.einsum("ij,ij->i", vectors, vectors)
    faint = _FAINT * np.sqrt(squares.mean())
    lost = np.bincount(components, squares > (_FAINT * faint) ** 2, count) == 0
    marks = rng.normal(0, faint / np.sqrt(vectors.shape[1]), (lost.sum(), vectors.shape[1]))
    rows = np.flatnonzero(lost[components])
    vectors[rows] = marks[np.cumsum(lost)[components[rows]] - 1]


def _log_powers(adjacency: sp.csr_array, order: int, landmarks: Rows, n_jobs: int) -> Iterator[Any]:
    """Yield X for each step: sparse and whole, or dense on the landmarks and valid for one turn."""
    n, degrees = adjacency.shape[0], np.diff(adjacency.indptr)
    walk = transitions(adjacency)
    power, means, done = walk, walk.mean(axis=0), 0
    while True:
        scores = power.copy()
        scores.data = np.log(np.maximum(scores.data / np.maximum(means, 1e-300)[power.indices], 1))
        scores.eliminate_zeros()
        yield scores
        if (done := done + 1) == order:
            return
        if degrees[power.indices].sum() > min(_SPARSE_PATHS, _SPARSE_SHARE * n * n):
            break
        power, means = power @ walk, means @ walk

    if len(landmarks) < n:
        logger.info(
            "GraRep estimates steps %d and up from %s of the %s nodes.",
            *(done + 1, f"{len(landmarks):,}", f"{n:,}"),
        )
    columns, starts = power.tocsc().astype(np.float32), range(0, len(landmarks), BLOCK)
    blocks: dict[int, Matrix] = {}
    scores = np.empty((n, len(landmarks)), np.float32)
    multiply = multiplier(walk)

    def advance(start: int) -> None:
        chosen = landmarks[start : start + BLOCK]
        if start not in blocks:
            blocks[start] = np.zeros((n, BLOCK), np.float32)
            blocks[start][:, : len(chosen)] = columns[:, chosen].toarray()
        before, blocks[start] = blocks[start], np.empty((n, BLOCK), np.float32)
        multiply(before, blocks[start])
        ratios = blocks[start][:, : len(chosen)] / np.maximum(means[chosen], 1e-30).astype("f")
        scores[:, start : start + BLOCK] = np.log(np.maximum(ratios, 1, out=ratios), out=ratios)

    for _ in range(done, order):
        means = means @ walk
        run_tasks(advance, starts, n_jobs=n_jobs)
        yield scores


def _left_factor(matrix: Any, rank: int, rng: np.random.Generator, n_jobs: int) -> Vectors:
    """Return U S^(1/2) of the truncated SVD, with fewer columns if the matrix has fewer."""
    size = matrix.shape[1]
    rank = min(rank, size)
    # Products go by rows, which lets threads share them and Ctrl-C interrupt them.
    height = max(_ROWS, matrix.shape[0] // 16) if sp.issparse(matrix) else _ROWS
    slabs = [matrix[start : start + height] for start in range(0, matrix.shape[0], height)]

    def times(right: Matrix) -> Matrix:
        return np.vstack(run_tasks(lambda slab: slab @ right, slabs, n_jobs=n_jobs))

    def gram_times(right: Matrix, threads: int = 1) -> Matrix:
        return sum(run_tasks(lambda slab: slab.T @ (slab @ right), slabs, n_jobs=threads))  # type: ignore[return-value]

    if size <= max(_ROWS if sp.issparse(matrix) else _DIRECT, 4 * rank):
        dense = (slab.toarray() if sp.issparse(slab) else slab for slab in slabs)
        gram = sum((slab.T @ slab).astype(float) for slab in dense)
        right = eigh(gram, subset_by_index=(size - rank, size - 1))[1]
    elif sp.issparse(matrix):
        operator = LinearOperator((size, size), gram_times, dtype=float)
        # ARPACK restarts at random if the rank runs out, which SciPy can seed since 1.17.
        seeded = {"rng": rng} if "rng" in signature(eigsh).parameters else {}
        right = eigsh(operator, rank, v0=rng.normal(size=size), tol=1e-5, **seeded)[1]
    else:
        # Later powers have a steep spectrum, so a few steps of subspace iteration converge.
        right = rng.standard_normal((size, 2 * rank), np.float32)
        for _ in range(_POWER_STEPS):
            right = lu(gram_times(right, n_jobs), permute_l=True)[0]
        right = np.linalg.qr(right)[0]
    product = times(right.astype(matrix.dtype)).astype(float)
    squares, turn = np.linalg.eigh(product.T @ product)
    squares, factor = squares[::-1][:rank], product @ turn[:, ::-1][:, :rank]
    factor *= np.where(squares > 1e-10 * squares[0], np.maximum(squares, 1e-300) ** -0.25, 0)
    # Each column's largest entry is made positive, as the SVD leaves its sign open.
    largest = factor[abs(factor).argmax(axis=0), np.arange(factor.shape[1])]
    return factor * np.sign(largest)  # type: ignore[no-any-return]
