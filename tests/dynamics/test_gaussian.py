import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from graphtide import InputError
from graphtide import dynamics as dy

POINTS = np.random.default_rng(0).normal(size=(300, 2))


def dense_kernel(a, b, width):
    return np.exp(-cdist(a, b, "sqeuclidean") / (2 * width**2)) / (2 * np.pi * width**2)


def test_graph_is_the_dense_kernel_without_its_far_tail():
    weights, dense = dy.gaussian_graph(POINTS, 0.1), dense_kernel(POINTS, POINTS, 0.1)
    assert_allclose(weights.toarray(), dense, atol=2e-8 * dense.max())
    assert weights.nnz < dense.size / 5


def test_density_is_right_near_and_far_from_the_points():
    at = np.array([[0, 0], [1, 2], [8, 0]])
    expected = dense_kernel(at, POINTS, 0.3).mean(axis=1)
    assert_allclose(dy.kernel_density(POINTS, 0.3, at=at), expected, rtol=1e-6)


def test_default_bandwidths_follow_the_rules():
    gaps = cdist(POINTS, POINTS) + np.diag([np.inf] * 300)
    assert dy.default_epsilon(POINTS) == pytest.approx(2**0.5 * gaps.min(axis=1).max())
    assert dy.default_epsilon([0, 0, 1, 1]) == pytest.approx(2**0.5)
    assert dy.default_delta(POINTS, volume=6) == pytest.approx(0.2)


def test_mean_shift_on_one_gaussian_decays_exponentially():
    moved = dy.mean_shift([[1, 1]], 0.3, delta=0.5, start=[[2, 1], [1, 30]])
    assert_allclose(moved - 1, np.array([[1, 0], [0, 29]]) * np.exp(-0.3 / 0.25), atol=1e-5)


@pytest.mark.parametrize("t", [np.inf, 1e9])
def test_mean_shift_ends_at_the_modes(t):
    points = np.r_[POINTS[:40] * 0.3, POINTS[40:80] * 0.3 + 5]
    ends = dy.mean_shift(points, t, delta=0.6)
    assert len(np.unique(ends.round(3), axis=0)) == 2
    kernel = dense_kernel(ends, points, 0.6)
    assert_allclose(kernel @ points / kernel.sum(axis=1, keepdims=True), ends, atol=1e-5)


def test_a_graph_of_nearly_all_pairs_is_refused():
    with pytest.raises(InputError, match="smaller epsilon"):
        dy.gaussian_graph(np.linspace(0, 1, 20_000), 1)
