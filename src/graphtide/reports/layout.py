"""Rows of many dimensions as points on a map."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from graphtide._core.arrays import Vectors

_MOST_EXACT = 2500
_NEAR = 6


def lay_out(rows: Vectors) -> Vectors:
    """Return two coordinates for each row.

    t-SNE lays out a sample, and each other row goes among the sampled rows nearest to it.
    """
    if len(rows) <= _MOST_EXACT:
        return _by_tsne(rows)
    sample = np.random.default_rng(0).permutation(len(rows))[:_MOST_EXACT]
    anchors = _by_tsne(rows[sample])
    distances, near = NearestNeighbors(n_neighbors=_NEAR).fit(rows[sample]).kneighbors(rows)
    places = anchors[near]
    # Neighbours may lie in far parts of the map, and their mean between them, where nothing is.
    spacing = float(np.median(KDTree(anchors).query(anchors, [_NEAR])[0])) or 1.0
    apart = np.linalg.norm(places[:, :, None] - places[:, None], axis=3) / spacing
    weights = (distances[:, :1] + 1e-9) ** 4 / (distances + 1e-9) ** 4
    support = 1 / (1 + (apart / 3) ** 4)
    best = (support * weights[:, None]).sum(axis=2).argmax(axis=1)
    weights *= support[np.arange(len(rows)), best]
    xy = (places * weights[:, :, None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    return np.asarray(xy + np.random.default_rng(0).normal(0, spacing / 4, xy.shape))


def _by_tsne(rows: Vectors) -> Vectors:
    # A little noise parts rows that coincide, and gives rows of one dimension a second.
    noise = 0.02 * rows.std(axis=0).max() or 1
    shaken = np.pad(rows, ((0, 0), (0, 1)))
    shaken = shaken + np.random.default_rng(0).normal(0, noise, shaken.shape)
    if len(rows) < 5:
        return np.asarray(shaken[:, :2])
    layout = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, random_state=0)
    # Its threads wait for each other by spinning, which on a busy machine takes ten times as long.
    with threadpool_limits(1):
        return np.asarray(layout.fit_transform(shaken))
