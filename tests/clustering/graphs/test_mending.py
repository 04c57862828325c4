import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from graphtide.clustering.graphs import points as graphs
from graphtide.clustering.graphs.points import NeighborAffinity


def test_lists_are_brought_up_to_date_without_a_search(monkeypatch):
    random = np.random.default_rng(0)
    points = random.normal(size=(900, 4)) @ random.normal(size=(4, 20))
    old = NeighborAffinity.build(points[:850], "euclidean", 10, 0.15, 0, 1)[0]
    monkeypatch.setattr(graphs, "nearest", None)
    for start, least in ((0, 1), (30, 0.98)):  # Gaps left by removed points are filled roughly.
        new, links = NeighborAffinity.build(points[start:], "euclidean", 10, 0.15, 0, 1, old)
        table = cdist(new.points, new.points)
        exact = table.argsort(axis=1)[:, 1:11]
        assert (new.near[:, :, None] == exact[:, None]).any(axis=2).mean() >= least
        assert_allclose(links.distances, np.take_along_axis(table, new.near, axis=1), rtol=1e-4)
