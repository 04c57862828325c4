import numpy as np
import pytest

import graphtide as gt


@pytest.fixture
def blobs():
    """Three groups of 50 points, far apart, and their labels."""
    labels = np.repeat([0, 1, 2], 50)
    centres = np.array([[0, 0], [10, 0], [0, 10]])
    return centres[labels] + np.random.default_rng(0).normal(0, 0.5, (150, 2)), labels


@pytest.fixture
def planted():
    """Make a graph of equal communities, and the community of each of its nodes."""

    def make(n=600, k=4, inside=10, outside=2, seed=0):
        random, labels = np.random.default_rng(seed), np.arange(n) % k
        chance = np.where(labels[:, None] == labels, inside * k / n, outside / n)
        pairs = np.argwhere(np.triu(random.random((n, n)) < chance, 1))
        graph = gt.Graph([(int(a), int(b)) for a, b in pairs])
        return graph, graph.ids.astype(int) % k

    return make
