import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score as ari

from graphtide.clustering.cuts.kmeans import KernelRows, after_merges


def test_weighted_ward_is_ward_on_repeated_rows_and_k_means_improves_on_it():
    random = np.random.default_rng(0)
    points, counts = random.normal(size=(40, 3)), random.integers(1, 5, 40)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    rows = KernelRows((points @ points.T).astype(np.float32), counts * 1.0)
    repeated = np.repeat(points, counts, axis=0)

    def inertia(labels):
        labels = np.repeat(labels, counts)
        return sum(
            repeated[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels)
        )

    for k in (2, 5, 11):
        ward = after_merges(rows.pairs, k)
        assert ari(np.repeat(ward, counts), fcluster(linkage(repeated, "ward"), k, "maxclust")) == 1
        labels, explained = rows.improve(ward)
        assert counts.sum() - explained == pytest.approx(inertia(labels), rel=1e-4)
        assert inertia(labels) <= inertia(ward)
