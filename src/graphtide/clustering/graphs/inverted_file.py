"""Neighbours among many wide points, by scanning all of them or only the nearest cells."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage

from graphtide._core.arrays import Matrix, Rows, Values, Vectors
from graphtide._core.kernels import inner_kernel, readonly, run_blocks, summing_kernel
from graphtide.clustering.graphs.search import insert, squared_distance

_CELL_SIZE = 192
_PROBES = (0, 1, 4, 16)  # Near cells are scanned first, so that few points of the others get in.
_SAMPLED, _LLOYD_STEPS = 32, 4  # Points to each centre, and steps, of k-means.
_TILE = 384  # So many queries meet so many points at a time, which the cache can hold.
_BLOCK = 16_384
_ROUNDING = 1e-5  # Of a squared distance from products, over the squared lengths.


def scan_cells(points: Vectors, k: int, seed: int, n_jobs: int) -> tuple[Rows, Rows]:
    """Return each point's k nearest in the cells around it, and all points cell by cell."""
    n = len(points)
    # Past 4 sqrt(n) cells, finding the nearest would cost more than scanning them.
    centres = _centres(points, min(max(n // _CELL_SIZE, 2), int(4 * n**0.5)), seed)
    probed = scan_all(centres, points, min(_PROBES[-1], len(centres)), n_jobs)
    tour, cells = _by_cell(np.arange(n), probed[:, :1], len(centres))
    found = Nearest(ordered := points[tour], ordered, k)

    def scan(start: int, stop: int) -> None:
        for first, last in pairwise(_PROBES):
            wanted = probed[tour[start:stop], first:last]
            askers, bounds = _by_cell(np.arange(start, stop), wanted, len(centres))
            for c in np.flatnonzero(np.diff(bounds)):
                found.offer(cells[c], cells[c + 1], askers[bounds[c] : bounds[c + 1]])

    run_blocks(scan, n, n_jobs=n_jobs, block=_BLOCK)
    if (short := found.rows[:, -1] < 0).any():  # The probed cells held too few points.
        found.rows[short] = scan_all(ordered, ordered[short], k, n_jobs)
    return tour[found.rows[np.argsort(tour)]], tour


def scan_all(points: Vectors, queries: Vectors, k: int, n_jobs: int = 1) -> Rows:
    """Return the rows of each query's k nearest points."""
    found = Nearest(points, queries, k)

    def scan(start: int, stop: int) -> None:
        found.offer(0, len(points), np.arange(start, stop))

    run_blocks(scan, len(queries), n_jobs=n_jobs, block=_TILE)
    return found.rows


class Nearest:
    """The nearest points that each query has been offered, in order, and then -1."""

    def __init__(self, points: Vectors, queries: Vectors, k: int) -> None:
        self._both = [readonly(np.ascontiguousarray(x, np.float32)) for x in (points, queries)]
        self.squares = np.full((len(queries), k), np.inf, np.float32)
        self.rows = np.full((len(queries), k), -1, np.int32)

    def offer(self, start: int, stop: int, askers: Rows) -> None:
        """Offer a run of the points to some of the queries."""
        points, queries = self._both
        room = np.empty((_TILE, points.shape[1]), np.float32), np.empty(_TILE, np.int32)
        for first in range(start, stop, _TILE):
            tile = points[first : min(first + _TILE, stop)]
            centred = tile - tile[0]  # Products of short vectors are rounded least.
            lengths = np.einsum("ij,ij->i", centred, centred)
            for at in range(0, len(askers), _TILE):
                some = askers[at : at + _TILE]
                own = _subtract(queries, some, tile[0], asked := room[0][: len(some)])
                rough = asked @ centred.T, own, lengths
                _offer(*rough, tile, first, queries, some, room[1], self.squares, self.rows)


def _by_cell(rows: Rows, cells: Rows, count: int) -> tuple[Rows, Rows]:
    """Return the rows that name each cell, one cell after the other, and where each begins."""
    order = np.argsort(cells.astype(np.min_scalar_type(count)), axis=None, kind="stable")
    sizes = np.bincount(cells.ravel(), minlength=count)
    return rows.repeat(cells.shape[1])[order], np.r_[0, sizes.cumsum()]


def _centres(points: Vectors, count: int, seed: int) -> Vectors:
    """Return the centres after a few steps of k-means, with near ones next to each other."""
    sample = points[np.random.default_rng(seed).permutation(len(points))[: _SAMPLED * count]]
    centres, starts = sample[:count], np.arange(len(sample) + 1)
    for _ in range(_LLOYD_STEPS):
        _, cells, sizes = np.unique(scan_all(centres, sample, 1)[:, 0], False, True, True)
        centres = sparse.csc_array((1 / sizes[cells], cells, starts)) @ sample
    return centres[leaves_list(linkage(centres, "ward"))] if len(centres) > 1 else centres


@summing_kernel
def _subtract(queries: Vectors, askers: Rows, origin: Values, out: Vectors) -> Values:
    """Write some queries as seen from ``origin``, and return their squared lengths."""
    lengths = np.empty(len(askers), np.float32)
    for row, i in enumerate(askers):
        square = np.float32(0)
        for c in range(len(origin)):
            out[row, c] = step = queries[i, c] - origin[c]
            square += step * step
        lengths[row] = square
    return lengths


@inner_kernel
def _offer(
    products: Matrix,
    own: Values,
    lengths: Values,
    tile: Vectors,
    first: int,
    queries: Vectors,
    askers: Rows,
    hopeful: Rows,
    squares: Matrix,
    near: Rows,
) -> None:
    # The products only rule points out. Those that remain are measured.
    half = np.float32((1 - _ROUNDING) / 2)
    for row, i in enumerate(askers):
        rough, kept, rows, count, any_near = products[row], squares[i], near[i], 0, False
        limit = kept[-1] * np.float32(0.5) - half * own[row]
        for j in range(len(rough)):
            any_near |= half * lengths[j] - rough[j] < limit
        if not any_near:
            continue
        for j in range(len(rough)):  # No branch could predict which ones pass.
            hopeful[np.uint64(count)] = j
            count += half * lengths[j] - rough[j] < limit
        for slot in range(count):
            j = hopeful[slot]
            if half * (lengths[j] + own[row]) - rough[j] < kept[-1] * np.float32(0.5):
                square = squared_distance(queries[i], tile[j])
                if square < kept[-1]:
                    insert(kept, rows, square, first + j)
