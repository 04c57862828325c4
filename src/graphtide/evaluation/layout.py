"""Vectors as points on a map."""

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from graphtide._checks import Array
from graphtide.evaluation.scores import directions


def lay_out(vectors: Array) -> Array:
    """Return two coordinates for the direction of each of up to a few thousand vectors."""
    # A little noise parts equal vectors, and gives vectors of one dimension a second.
    points = np.pad(directions(vectors), ((0, 0), (0, 1)))
    points += np.random.default_rng(0).normal(scale=1e-3, size=points.shape)
    layout = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=350, random_state=0)
    # Its threads wait for each other by spinning, which on a busy machine takes ten times as long.
    with threadpool_limits(1):
        return np.asarray(layout.fit_transform(points))
