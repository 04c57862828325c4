import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

import graphtide as gt
from graphtide import DiffusionMap
from graphtide.clustering.flow import spectrum

POINTS = np.random.default_rng(0).random((120, 2)) ** 2 * [2, 1]


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_all_coordinates_give_the_diffusion_distance(alpha):
    w = np.exp(-cdist(POINTS, POINTS, "sqeuclidean") / (2 * 0.5**2))
    w /= np.outer(w.sum(1), w.sum(1)) ** alpha
    laws = np.linalg.matrix_power(w / w.sum(1, keepdims=True), 3)
    fitted = DiffusionMap(119, alpha=alpha, t=3, affinity="gaussian", epsilon=0.5).fit(POINTS)
    assert_allclose(pdist(fitted.embedding_), pdist(laws / np.sqrt(w.sum(1) / w.sum())), atol=1e-8)


@pytest.mark.parametrize("thin", [0, 1000])
def test_sparse_solvers_agree_with_the_dense_one(monkeypatch, thin):
    dense = DiffusionMap(4).fit(POINTS)
    monkeypatch.setattr(spectrum, "_DENSE_NODES", 0)
    monkeypatch.setattr(spectrum, "_THIN", thin)
    fitted = DiffusionMap(4).fit(POINTS)
    assert_allclose(fitted.eigenvalues_, dense.eigenvalues_, atol=1e-9)
    assert_allclose(fitted.embedding_, dense.embedding_, atol=1e-5)


@pytest.mark.parametrize(("affinity", "tolerance"), [("gaussian", 1e-5), ("neighbors", 0.2)])
def test_a_point_beside_a_fitted_one_lands_beside_it(affinity, tolerance):
    fitted = DiffusionMap(affinity=affinity).fit(POINTS)
    assert_array_equal(fitted.transform(POINTS), fitted.embedding_)
    assert np.abs(fitted.transform(POINTS + 1e-8) - fitted.embedding_).mean() < tolerance


def test_separate_groups_get_separate_places(blobs):
    fitted = DiffusionMap(3).fit(blobs[0])
    assert fitted.eigenvalues_[1] == 0 < fitted.eigenvalues_[2]
    assert ari(KMeans(3, random_state=0).fit_predict(fitted.embedding_[:, :2]), blobs[1]) == 1


def test_a_new_node_lands_among_its_neighbours(planted):
    graph, truth = planted(n=200, k=2)
    fitted = DiffusionMap(1).fit(graph)
    assert ari(fitted.embedding_[:, 0] > 0, truth) > 0.9
    batch = gt.Graph([("x", 0), ("x", 2), ("y", "z")])
    place = dict(zip(batch.ids, fitted.transform(batch)[:, 0], strict=True))
    assert place["0"] == fitted.embedding_[0, 0]
    assert place["x"] * place["0"] > 0
    assert np.isnan(place["y"])


def test_an_alpha_that_overflows_is_refused():
    with pytest.raises(gt.InputError, match="alpha is 900"):
        DiffusionMap(alpha=900).fit([("hub", leaf) for leaf in "abcde"])
