import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import expm
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from graphtide import InputError
from graphtide import dynamics as dy
from graphtide.dynamics import embedding, evolution

ROUTES = {
    "squaring": {"_DENSE_SPEED": 1e9},
    "jumps": {"DENSE_NODES": 0},
    "krylov": {"DENSE_NODES": 0, "_MAX_STEPS": 0},
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("t", [0, 0.01, 1, 30, 1e4])
def test_evolution_agrees_with_expm_and_keeps_mass_and_sign(
    random_generator, monkeypatch, route, t
):
    for name, value in ROUTES[route].items():
        monkeypatch.setattr(evolution, name, value)
    for seed in range(4):
        q = random_generator(seed)
        mass = np.vstack([np.eye(15)[:2], np.arange(15), np.zeros(15)])
        result = dy.evolve(q, mass, t)
        assert_allclose(result, mass @ expm(t * q), atol=1e-7)
        assert_allclose(result.sum(axis=1), mass.sum(axis=1), rtol=1e-13)
        assert result.min() >= 0


def test_long_time_on_a_large_slow_chain_matches_the_heat_kernel():
    n, t = 6000, 1e5
    path = sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1])
    law = dy.evolve(-dy.laplacian(path), np.eye(1, n, n // 2)[0], t)
    expected = np.exp(-((np.arange(n) - n // 2) ** 2) / (4 * t)) / np.sqrt(4 * np.pi * t)
    assert_allclose(law, expected, atol=1e-8)


@pytest.mark.parametrize("limits", [{}, {"_ELIMINATION_NODES": 0}, {"_FACTOR_NODES": 0}])
@pytest.mark.parametrize("seed", range(6))
def test_steady_state_is_the_long_time_limit(random_generator, monkeypatch, limits, seed):
    for name, value in limits.items():
        monkeypatch.setattr(evolution, name, value)
    q, mass = random_generator(seed), np.random.default_rng(seed).random(15)
    expected = mass @ expm(1e5 * q)
    assert_allclose(dy.steady_state(q, mass), expected, atol=1e-7)
    assert_allclose(dy.evolve(q, mass, 1e200), expected, atol=1e-7)


def test_steady_state_shares_mass_exactly_between_deep_wells():
    q = np.array([[0, 1, 0, 0], [1, 0, 1e-20, 0], [0, 3e-20, 0, 1], [0, 0, 1, 0]])
    assert_allclose(dy.steady_state(q - np.diag(q.sum(axis=1))), np.array([3, 3, 1, 1]) / 8)


@pytest.mark.parametrize("seed", range(4))
def test_particles_sample_the_evolved_law(random_generator, seed):
    q, start = random_generator(seed), np.repeat([0, 1], 20_000)
    nodes = dy.sample_particles(q, start, 0.8, random_state=seed)
    assert_allclose(np.bincount(nodes, minlength=15) / 40_000, expm(0.8 * q)[:2].mean(0), atol=0.01)
    assert (nodes == dy.sample_particles(q, start, 0.8, random_state=seed)).all()


def test_dynamic_clustering_is_k_means_on_the_rows_of_expm():
    random = np.random.default_rng(0)
    points = random.normal(size=(90, 2)) + 4 * np.repeat(np.eye(3, 2), 30, axis=0)
    q = dy.fokker_planck_generator(points, 0.5, epsilon=0.7, delta=0.7)
    rows = expm(3 * q.toarray())
    assert_allclose(dy.dynamic_embedding(q, 3), rows, atol=1e-12)
    expected = KMeans(3, n_init=10, random_state=0).fit_predict(rows)
    assert adjusted_rand_score(dy.dynamic_clustering(q, 3, 3), expected) == 1


def test_sketch_keeps_the_distances_between_rows(random_weights, monkeypatch):
    monkeypatch.setattr(embedding, "DENSE_NODES", 0)
    q = dy.coifman_lafon_generator(random_weights(0, n=200))
    ratios = pdist(dy.dynamic_embedding(q, 4)) / pdist(expm(4 * q.toarray()))
    assert np.abs(ratios - 1).mean() < 0.1


FLIP = [[-1, 1], [1, -1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dy.evolve([[0, 1], [1, 0]], [1, 0], 1), "pass P - I"),
        (lambda: dy.evolve([[1, -1], [-1, 1]], [1, 0], 1), "pass -L"),
        (lambda: dy.evolve(FLIP, [1, -1], 1), "must not be negative"),
        (lambda: dy.evolve(FLIP, [1, 0], -1), "t is -1"),
        (lambda: dy.sample_particles(FLIP, [2], 1), "from 0 to 1"),
        (lambda: dy.sample_particles(FLIP, [0], 1e9), "Draw from evolve"),
        (lambda: dy.sample_particles(np.pad(FLIP, (0, 1)), [0], 1e9), "Draw from evolve"),
        (lambda: dy.dynamic_clustering(FLIP, 3, 1), "ask for fewer"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_no_time_is_too_long_for_particles_that_come_to_rest_or_for_the_rows():
    q = np.array([[-1, 1, 0, 0], [1, -1, 0, 0], [0, 0, -9, 9], [0, 0, 0, 0]])
    assert dy.sample_particles(q, [2, 3], 1e12).tolist() == [3, 3]
    assert_allclose(dy.dynamic_embedding(q, 1e308)[::2], [[0.5, 0.5, 0, 0], [0, 0, 0, 1]])
