"""Approximate neighbours of many wide points, by FAISS."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from graphtide._core.arrays import Rows, Vectors

_CELL_SIZE = 192
_PROBES = 16
_CANDIDATES = 3  # For each neighbour wanted, so many are picked by code and then measured.
_LEAST_RECALL = 0.95
_TRIALS = 64
_BLOCK = 8192  # Points in one call of FAISS, which Ctrl-C cannot stop.


class InvertedFile:
    """Points sorted into cells, of which a search visits the nearest few.

    It scans codes of four bits to each coordinate or pair of them, which is three times as fast
    as scanning the points. Where the codes blur neighbours together, it scans the points.
    """

    def __init__(self, points: Vectors, k: int, seed: int) -> None:
        import faiss

        self._points, self._k = np.ascontiguousarray(points, np.float32), k
        x, width = self._points, points.shape[1]
        shuffled = np.random.default_rng(seed).permutation(len(x))
        count = min(max(len(x) // _CELL_SIZE, 2), int(len(x) ** 0.5))
        with _one_thread():
            cells = faiss.IndexFlatL2(width)
            cells.add(_centres(x[shuffled[: 32 * count]], count))
            codes = width // 2 if width > 64 and width % 2 == 0 else width
            coded = faiss.IndexIVFPQFastScan(cells, width, count, codes, 4)
            coded.pq.cp.niter, coded.pq.cp.min_points_per_centroid = 5, 1
            coded.train(x[shuffled[-1024:]])
            self.tour = _fill(coded, x)
            self._index: Any = faiss.IndexRefineFlat(coded, faiss.swig_ptr(x))
            self._index.k_factor = _CANDIDATES
            if self._recall(x[shuffled[:_TRIALS]]) < _LEAST_RECALL:
                self._index = faiss.IndexIVFFlat(cells, width, count)
                _fill(self._index, x)

    def search(self, queries: Vectors) -> Rows:
        """Return the rows of each query's k nearest points."""
        with _one_thread():
            near: Rows = self._index.search(queries.astype(np.float32), self._k)[1]
        if (short := near[:, -1] < 0).any():  # The probed cells held too few points.
            near[short] = scan_all(self._points, self._k, queries[short])
        return near

    def _recall(self, queries: Vectors) -> float:
        found, exact = self.search(queries), scan_all(self._points, self._k, queries)
        return float((found[:, :, None] == exact[:, None]).any(axis=2).mean())


def scan_all(points: Vectors, k: int, queries: Vectors) -> Rows:
    """Return the rows of each query's k nearest points, exactly. The points are float32."""
    import faiss

    with _one_thread():
        return np.asarray(faiss.knn(queries.astype(np.float32), points, k)[1])


def _centres(sample: Vectors, count: int) -> Vectors:
    """Return the centres after a few steps of k-means, with near ones next to each other."""
    import faiss

    means = faiss.Kmeans(sample.shape[1], count, niter=4, min_points_per_centroid=1)
    means.train(sample, init_centroids=sample[:count])
    centres = np.asarray(means.centroids)
    return np.asarray(centres[leaves_list(linkage(centres, "ward"))])


def _fill(index: Any, points: Vectors) -> Rows:
    """Add the points to an index, and return their rows cell by cell."""
    import faiss

    index.nprobe, lists = _PROBES, index.invlists
    for start in range(0, len(points), _BLOCK):
        index.add(points[start : start + _BLOCK])
    filled = [cell for cell in range(index.nlist) if lists.list_size(cell)]
    return np.concatenate(
        [faiss.rev_swig_ptr(lists.get_ids(c), lists.list_size(c)) for c in filled]
    )


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep FAISS from starting threads, whose number could change the order of sums."""
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
