import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score as ari

from graphtide.clustering.cuts.kmeans import KernelRows, after_merges
from graphtide.clustering.cuts.metastable import _consensus


def test_near_ties_vote_on_a_border_and_an_unlike_cut_has_no_say():
    states = np.arange(20)
    best, usual, unlike = ((side * 1) for side in (states > 11, states > 9, states % 2))
    votes = np.array([1, 0.9, 0.9, 0.9, 0.9, 0.9])
    found = [best, usual, 1 - usual, unlike, unlike, unlike]
    assert ari(_consensus(found, votes, best, np.ones(20)), usual) == 1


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
