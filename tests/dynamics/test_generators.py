from functools import cache

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import norm

from graphtide import InputError
from graphtide import dynamics as dy


@cache
def exponential_sample(dimension):
    """Quantiles of a density with grad log q = 2 along the first axis: points, q, bandwidth."""
    n = 2000 if dimension == 1 else 60
    u = (np.arange(n) + 0.5) / n
    x = np.log(1 + u * (np.e**2 - 1)) / 2
    points = x[:, None] if dimension == 1 else np.array([(a, b) for a in x for b in u])
    return points, 2 * np.exp(2 * points[:, 0]) / (np.e**2 - 1), [0.02, 0.05][dimension - 1]


@cache
def sample_graph(dimension):
    points, _, epsilon = exponential_sample(dimension)
    return dy.gaussian_graph(points, epsilon)


@cache
def sample_generator(dimension, beta):
    points, _, epsilon = exponential_sample(dimension)
    if dimension == 2 and 0 < beta < 1:  # It is linear in beta, and slow to build.
        return (1 - beta) * sample_generator(2, 0) + beta * sample_generator(2, 1)
    return dy.fokker_planck_generator(points, beta, epsilon=epsilon, delta=epsilon)


def moments(generator, points):
    centre = np.linalg.norm(points - 0.5, axis=1).argmin()
    row, steps = generator[[centre]].toarray()[0], points - points[centre]
    return row @ steps, row @ steps**2


def steady_exponent(generator, points, q):
    if points.shape[1] == 2:  # Mirror images have equal mass, so half of the chain is enough.
        nodes = np.arange(3600).reshape(60, 60)
        half, mirrored = nodes[:, :30].ravel(), nodes[:, :29:-1].ravel()
        rows = generator[half]
        generator, points, q = rows[:, half] + rows[:, mirrored], points[half], q[half]
    inner = (np.abs(points - 0.5) < 0.25).all(axis=1)
    density = (dy.steady_state(generator) * q)[inner]
    return np.polyfit(np.log(q[inner]), np.log(density), 1)[0]


def test_golden_values():
    x = [0, 1, 1.5, 4]
    q = dy.fokker_planck_generator(x, 0.5, epsilon=1, delta=1)
    expected = [
        (dy.kernel_density(x, 1), [0.19264111, 0.24935255, 0.22451338, 0.10525906]),
        (q.toarray()[0], [-0.52311957, 0.33952382, 0.18324446, 0.00035128]),
        (q.toarray()[3], [0.00032292, 0.01065565, 0.04220061, -0.05317918]),
        (dy.evolve(q, [1, 0, 0, 0], 1), [0.63334714, 0.21872814, 0.14331714, 0.00460758]),
    ]
    for got, wanted in expected:
        assert_allclose(got, wanted, rtol=0, atol=1e-7)


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_coifman_lafon_has_the_continuum_drift_variance_and_steady_state(dimension, alpha):
    points, q, epsilon = exponential_sample(dimension)
    generator = dy.coifman_lafon_generator(sample_graph(dimension), alpha, epsilon=epsilon)
    drift, variance = moments(generator, points)
    assert_allclose(drift, [4 * (1 - alpha), 0][:dimension], atol=1e-3)
    if alpha == 1:
        assert_allclose(variance, 2, atol=1e-3)
    assert steady_exponent(generator, points, q) == pytest.approx(2 - 2 * alpha, abs=5e-3)


@pytest.mark.parametrize(
    ("dimension", "drift", "variance", "estimated_drift"),
    [(1, [2.0655], [0.0663], [2.0638]), (2, [2.1701, 0], [0.1757, 0.0841], [2.1593, 0])],
)
def test_drift_climbs_the_density(dimension, drift, variance, estimated_drift):
    points, q, epsilon = exponential_sample(dimension)
    plain = dy.drift_generator(sample_graph(dimension), 1 / q)
    given = dy.fokker_planck_generator(points, 1, epsilon=epsilon, density=q)
    for generator in (plain / (len(q) * epsilon**2 / 2), given):
        assert_allclose(moments(generator, points), [drift, variance], atol=1e-3)
    assert_allclose(moments(sample_generator(dimension, 1), points)[0], estimated_drift, atol=1e-3)


@pytest.mark.parametrize(
    ("dimension", "beta", "exponent"),
    [
        *[(1, 0, 0), (1, 0.25, 0.3402), (1, 0.5, 0.9992), (1, 0.75, 2.8248)],
        *[(2, 0, 0.0001), (2, 0.25, 0.3520), (2, 0.5, 0.9922), (2, 0.75, 2.5741)],
    ],
)
def test_steady_density_is_a_power_of_the_data_density(dimension, beta, exponent):
    points, q, _ = exponential_sample(dimension)
    generator = sample_generator(dimension, beta)
    assert steady_exponent(generator, points, q) == pytest.approx(exponent, abs=5e-3)


NORMAL = norm.ppf((np.arange(2000) + 0.5) / 2000)


def mean_and_variance(generator):
    law = dy.evolve(generator, np.eye(1, 2000, np.abs(NORMAL - 1).argmin())[0], 0.5)
    return law @ NORMAL, law @ NORMAL**2 - (law @ NORMAL) ** 2


def test_normal_density_gives_the_ornstein_uhlenbeck_process():
    generator = dy.fokker_planck_generator(NORMAL, 0.5, epsilon=0.05, density=norm.pdf(NORMAL))
    assert_allclose(mean_and_variance(generator), [0.7771, 0.4018], atol=1e-3)


@pytest.mark.parametrize(("alpha", "measured"), [(0, [0.7186, 0.2436]), (0.5, [0.7775, 0.3920])])
def test_slowed_coifman_lafon_follows_its_matching_beta(alpha, measured):
    generator = dy.coifman_lafon_generator(dy.gaussian_graph(NORMAL, 0.1), alpha, epsilon=0.1)
    got, beta = mean_and_variance(generator / (3 - 2 * alpha)), dy.matching_beta(alpha)
    assert_allclose(got, measured, atol=1e-3)
    assert_allclose(got, [np.exp(-beta / 2), (1 - beta) / beta * (1 - np.exp(-beta))], atol=5e-3)


def test_potential_replaces_minus_the_log_density():
    points, _, epsilon = exponential_sample(1)
    points = points[::4]
    options = {"epsilon": epsilon, "delta": 0.03}
    same = -np.log(dy.kernel_density(points, 0.03))
    default = dy.fokker_planck_generator(points, 1, **options)
    assert (
        abs(dy.fokker_planck_generator(points, 1, potential=same, **options) - default).max() < 1e-8
    )
    tilted = dy.fokker_planck_generator(points, 1, potential=0.5 * points[:, 0], **options)
    assert moments(tilted, points)[0] == pytest.approx(-0.5, rel=0.1)


@pytest.mark.parametrize("alpha", [-3, 0, 0.5, 1, 2])
def test_coifman_lafon_matches_the_dense_formula(random_weights, alpha):
    w = random_weights(0)
    scaled = w / np.outer(w.sum(1), w.sum(1)) ** alpha
    expected = scaled / scaled.sum(1, keepdims=True) - np.eye(len(w))
    assert_allclose(dy.coifman_lafon_generator(w, alpha).toarray(), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_generators_have_rates_off_the_diagonal_and_rows_that_sum_to_zero(random_weights, seed):
    random = np.random.default_rng(seed)
    w, wide = random_weights(seed, connected=False), random.normal(size=(12, 900))
    for generator in [
        dy.coifman_lafon_generator(w, -900),
        dy.drift_generator(w, random.normal(size=12)),
        dy.fokker_planck_generator(wide, 0.5, epsilon=30, delta=30),
        *(dy.fokker_planck_generator(wide[:, :2], beta) for beta in (0, 0.3, 1)),
    ]:
        q = generator.toarray()
        assert_allclose(q.sum(axis=1), 0, atol=1e-10)
        assert q[~np.eye(12, dtype=bool)].min() >= 0
        assert q.max() > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dy.fokker_planck_generator([0, 1], 1.5), "beta is 1.5"),
        (lambda: dy.fokker_planck_generator([0, np.nan]), "NaN in row 1"),
        (lambda: dy.fokker_planck_generator([]), "at least one point"),
        (lambda: dy.fokker_planck_generator([0, 1], density=[1, 0]), "above 0"),
        (lambda: dy.drift_generator([[0, 1], [2, 0]], [0, 1]), "not symmetric"),
        (lambda: dy.drift_generator([[0, 1], [1, 0]], [0]), "one per node"),
        (lambda: dy.coifman_lafon_generator([[0, -1], [-1, 0]]), "negative"),
        (lambda: dy.fokker_planck_generator([0, 1], epsilon=1e200), "Scale the points"),
        (lambda: dy.coifman_lafon_generator(np.eye(2), epsilon=1e-200), "Scale the points"),
        (lambda: dy.fokker_planck_generator(np.array([0, 1j])), "complex"),
        (lambda: dy.fokker_planck_generator(sparse.eye_array(2)), "sparse matrix"),
        (lambda: dy.laplacian(nx.path_graph(2)), "pass graphtide.Graph"),
        (lambda: dy.matching_beta(1.5), "at most 1"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
