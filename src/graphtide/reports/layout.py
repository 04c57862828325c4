"""Rows of many dimensions as points on a map."""

import numpy as np
from threadpoolctl import threadpool_limits

from graphtide._core.arrays import Vectors


def lay_out(rows: Vectors) -> Vectors:
    """Return two coordinates for each of up to a few thousand rows."""
    from sklearn.manifold import TSNE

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
