"""Redraws the borders between clusters of points, which follow the lumps at first."""

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Labels, Matrix, Rows, Starts, Values, Vectors, Weights
from graphtide._core.kernels import kernel
from graphtide.clustering.flow.chain import Chain
from graphtide.clustering.flow.lumping import Ladder

_COARSE_STEPS = 12
_FINE_STEPS = 4
_KEPT = 4
_LLOYD_STEPS = 4
_MOST_MOVED = 0.12
_MOST_EXTRA_CUT = 1.7


def smoothed(ladder: Ladder, labels: Labels) -> Labels:
    """Give each node the cluster in which most of its mass is after a while.

    The lumping is undone round by round, with a few steps of each chain on the way.
    """
    start = labels[ladder.state_of]
    result = _likeliest(ladder, labels, _COARSE_STEPS)
    if (result != start).mean() > _MOST_MOVED:  # Leaky clusters are draining into each other.
        result = _likeliest(ladder, labels, 0)
    # A cluster must not vanish. Giving one its nodes back can empty another, hence the loop.
    while not (kept := np.bincount(result, minlength=labels.max() + 1) > 0).all():
        result = np.where(kept[start], result, start)
    return result


def _likeliest(ladder: Ladder, labels: Labels, coarse_steps: int) -> Labels:
    # Each state keeps only its likeliest clusters, in order, so the cost does not grow with k.
    k, clusters = labels.max() + 1, np.full((len(labels), _KEPT), -1, np.int32)
    chances, scratch = np.zeros(clusters.shape, np.float32), np.zeros(k, np.float32)
    clusters[:, 0], chances[:, 0] = labels, 1
    for level in reversed(range(len(ladder.maps))):
        now = clusters[ladder.maps[level]], chances[ladder.maps[level]]
        spare = np.empty_like(now[0]), np.empty_like(now[1])
        for _ in range(coarse_steps if level else _FINE_STEPS):
            _step(*ladder.chains[level].jump, *now, *spare, scratch, np.empty(k, np.int32))
            now, spare = spare, now
        clusters, chances = now
    return clusters[:, 0].astype(np.int64)


def straightened(chain: Chain, points: Vectors, labels: Labels) -> Labels:
    """Return the cells of the clusters' means if the graph hardly objects, or else ``labels``.

    Where round clusters overlap, the least cut follows chance gaps between points, and a flat
    border is closer to the truth. For any other shape it would cut far more weight.
    """
    n, k, cells = len(labels), int(labels.max()) + 1, labels
    if (cut := cut_share(chain, labels)) < 1e-4:
        return labels
    for _ in range(_LLOYD_STEPS):
        shares = chain.sizes / np.bincount(cells, chain.sizes)[cells]
        members = sparse.csc_array((shares.astype(points.dtype), cells, np.arange(n + 1)), (k, n))
        cells = _nearest_mean(points, members @ points)
        if (cells != labels).mean() > _MOST_MOVED or not np.bincount(cells, minlength=k).all():
            return labels
    return cells if cut_share(chain, cells) < _MOST_EXTRA_CUT * cut else labels


def _nearest_mean(points: Vectors, means: Vectors) -> Labels:
    halves, block = np.einsum("ij,ij->i", means, means) / 2, max(1, 200_000 // len(means))
    starts = range(0, len(points), block)
    return np.concatenate([(points[a : a + block] @ means.T - halves).argmax(1) for a in starts])


def cut_share(chain: Chain, labels: Labels) -> float:
    """Return the share of the weight that runs between clusters."""
    return float(chain.leaks(labels)[0].sum() / chain.volumes.sum())


@kernel
def _step(
    indptr: Starts,
    indices: Rows,
    moves: Weights,
    stays: Values,
    clusters: Labels,
    chances: Matrix,
    new_clusters: Labels,
    new_chances: Matrix,
    sums: Values,
    seen: Rows,
) -> None:
    for i in range(len(stays)):
        count = 0
        for edge in range(indptr[i] - 1, indptr[i + 1]):  # The first turn is for staying put.
            j, odds = (i, stays[i]) if edge < indptr[i] else (indices[edge], moves[edge])
            for slot in range(_KEPT):
                c = clusters[j, slot]
                if c < 0:
                    break
                if sums[c] == 0:
                    seen[count], sums[c] = c, 1e-20
                    count += 1
                sums[c] += odds * chances[j, slot]
        for slot in range(_KEPT):
            best, most = -1, 1e-3 if slot else 0.0
            for c in seen[:count]:
                if sums[c] > most:
                    best, most = c, sums[c]
            new_clusters[i, slot], new_chances[i, slot] = best, most
            if best >= 0:
                sums[best] = 0
        for c in seen[:count]:
            sums[c] = 0
