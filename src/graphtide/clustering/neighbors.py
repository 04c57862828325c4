"""Nearest neighbours: by a tree in few dimensions, by products or by FAISS in many."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from graphtide._checks import Array
from graphtide._jit import run_blocks

TREE_DIMENSIONS = 8
EXACT_POINTS = 8000
_CELL_SIZE = 128
_PROBES = 16

Search = Callable[[Array], Array]


def nearest(
    points: Array, queries: Array | None, k: int, *, order: int = 2, seed: int = 0, n_jobs: int = 1
) -> tuple[Array, Array]:
    """Return the distances to each query's ``k`` nearest points, ascending, and their rows.

    Without queries, each point gets its nearest other points. Only that search is ever
    approximate: beyond 8,000 points in more than 8 dimensions. Distances are always exact,
    in the norm of this ``order``.

    >>> nearest(np.array([[0.0], [1.0], [3.0]]), None, 1)[1].ravel().tolist()
    [1, 0, 1]
    """
    (n, dimension), own = points.shape, queries is None
    asked = points if queries is None else queries.astype(points.dtype, copy=False)
    wanted, visit, block = k + own, np.arange(len(asked)), 256
    if dimension <= TREE_DIMENSIONS or order != 2:
        tree, block = KDTree(points), 2048 if dimension <= TREE_DIMENSIONS else 64
        visit = tree.indices if own else visit

        search = _by_tree(tree, wanted, order)
    elif n <= EXACT_POINTS:
        search = _by_products(points, wanted)
    elif own:
        search, visit = _by_cells(points, wanted, seed, n_jobs)
    else:
        search = _by_scan(np.ascontiguousarray(points, np.float32), wanted)
        block = int(np.clip(2e10 // points.size, 32, 1024))
    distances, found = np.empty((len(asked), k)), np.empty((len(asked), k), np.int32)

    def fill(start: int, stop: int) -> None:
        rows = visit[start:stop]
        near = search(asked[rows])
        steps = points[near]
        steps -= asked[rows, None]
        if order == 2:
            lengths = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps))
        else:
            lengths = np.abs(steps).sum(axis=2)
        if own:
            lengths[near == rows[:, None]] = np.inf
        best = np.argsort(lengths, axis=1, kind="stable")[:, :k]
        distances[rows] = np.take_along_axis(lengths, best, axis=1)
        found[rows] = np.take_along_axis(near, best, axis=1)

    if len(asked):
        run_blocks(fill, len(asked), n_jobs=n_jobs, block=block)
    return distances, found


def _by_tree(tree: KDTree, k: int, order: int) -> Search:
    return lambda rows: np.reshape(tree.query(rows, k, p=order)[1], (-1, k))


def _by_products(points: Array, k: int) -> Search:
    exact = points.astype(np.float64, copy=False)
    half_squares = np.einsum("ij,ij->i", exact, exact) / 2
    return lambda rows: np.argpartition(half_squares - rows @ exact.T, k - 1, axis=1)[:, :k]


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call FAISS without its own threads, whose number could change the order of sums."""
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        return function(*arguments)
    finally:
        faiss.omp_set_num_threads(before)


def _by_scan(points: Array, k: int) -> Search:
    import faiss

    return lambda rows: _on_one_thread(faiss.knn, rows.astype(np.float32), points, k)[1]


def _by_cells(points: Array, k: int, seed: int, n_jobs: int) -> tuple[Search, Array]:
    """Return a search of an inverted file, and an order of the points that suits the cache."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    x, random = np.ascontiguousarray(points, np.float32), np.random.default_rng(seed)
    count = min(max(len(x) // _CELL_SIZE, 1), int(4 * len(x) ** 0.5))

    def assign(rows: Array) -> Array:
        closest = _by_scan(centres, 1)
        blocks = run_blocks(lambda a, b: closest(rows[a:b]), len(rows), n_jobs=n_jobs, block=2048)
        return np.concatenate(blocks)[:, 0]

    # FAISS would train in one call that Ctrl-C cannot stop, so Lloyd's steps are taken here.
    sample = x[random.permutation(len(x))[: 32 * count]]
    centres = sample[:count].copy()
    for _ in range(4):
        cells = assign(sample)
        sums, sizes = np.zeros_like(centres), np.bincount(cells, minlength=count)
        np.add.at(sums, cells, sample)
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    quantizer = faiss.IndexFlatL2(x.shape[1])
    quantizer.add(centres)
    index, cells = faiss.IndexIVFFlat(quantizer, x.shape[1], count), assign(x)
    index.nprobe = _PROBES
    _on_one_thread(add_preassigned, index, x, cells)

    def search(rows: Array) -> Array:
        near: Array = _on_one_thread(index.search, rows.astype(np.float32), k)[1]
        if (short := near[:, -1] < 0).any():  # The probed cells held too few points.
            near[short] = _by_scan(x, k)(rows[short])
        return near

    return search, np.argsort(cells, kind="stable")
