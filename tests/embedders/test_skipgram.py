import numba
import numpy as np
import pytest
from scipy.special import expit

import graphtide as gt
from graphtide._core.lanes import LANES, load, store
from graphtide.embedders import skipgram
from graphtide.embedders.skipgram import NEGATIVES, Pace, draw, make_alias, train_walks


def loss(vectors, walk, reaches, noise):
    """word2vec's, in expectation over the negatives."""
    scores, value = vectors[0] @ vectors[1].T, 0
    for j, reach in enumerate(reaches):
        for context in np.r_[walk[max(j - reach, 0) : j], walk[j + 1 : j + reach + 1]].astype(int):
            value += np.logaddexp(0, -scores[walk[j], context])
            others = ~np.isin(range(len(noise)), [walk[j], context])
            value += NEGATIVES * np.logaddexp(0, scores[walk[j]]) @ (noise * others)
    return value


def trained(vectors, walks, reaches, noise, pace, seed=0):
    moved, rng = vectors.astype(np.float32), np.random.default_rng(seed)
    train_walks(*moved, np.int32(walks), np.int32(reaches), make_alias(noise), pace, rng)
    return moved


def descent(vectors, *given):
    slopes = np.zeros_like(vectors)
    for index in np.ndindex(vectors.shape):
        nudge = np.zeros_like(vectors)
        nudge[index] = 1e-5
        slopes[index] = (loss(vectors - nudge, *given) - loss(vectors + nudge, *given)) / 2e-5
    return slopes


def test_the_alias_table_draws_in_proportion():
    weights = np.array([0, 5, 0.1, 1, 1, 0, 30, 2.9])
    counts = np.bincount(draw(make_alias(weights), 40_000, np.random.default_rng(0)), minlength=8)
    assert (abs(counts - 1000 * weights) <= 4 * np.sqrt(1000 * weights)).all()


@pytest.mark.parametrize("reaches", [[1], [8], [2, 1, 11, 3, 1, 6, 6, 2, 1, 5, 11, 4]])
def test_small_steps_follow_the_gradient_of_the_loss(reaches):
    vectors = np.random.default_rng(0).normal(0, 0.4, (2, 5, 2 * LANES))
    walk, noise = np.array([1, 2, 1, 3, 0, 3, 1, 2, 2, 0, 1, 3]), np.eye(5)[4]
    rate = 3e-4 / sum(reaches)
    moved = trained(vectors, [walk], [reaches], noise, Pace(rate, 1.0, True))
    expected = descent(vectors, walk, reaches, noise)
    np.testing.assert_allclose((moved - vectors) / rate, expected, atol=0.004 * abs(expected).max())


def test_the_negatives_count_as_five_for_each_context():
    vectors = np.random.default_rng(0).normal(0, 0.1, (2, 6, LANES))
    walk, noise, count = np.array([0, 1, 2]), np.array([0.2, 0.3, 0, 0.1, 0.15, 0.25]), 50
    given = vectors, [walk] * count, [[2]] * count, noise, Pace(3e-5, 1.0, True)
    moved = np.mean([trained(*given, seed) for seed in range(200)], axis=0, dtype=float)
    expected = descent(vectors, walk, [2], noise)
    found = (moved - vectors) / 3e-5 / count
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


def test_only_contexts_learn_while_the_vectors_wait():
    vectors = np.random.default_rng(0).normal(0, 0.1, (2, 3, LANES)).astype(np.float32)
    moved = trained(vectors, [[0, 1, 2]], [[2, 2, 2]], np.ones(3), Pace(0.1, 1.0, False))
    np.testing.assert_array_equal(moved[0], vectors[0])
    assert (moved[1] != vectors[1]).all()


def test_the_sigmoid_is_close_and_saturates():
    @numba.njit
    def apply(scores):
        for row in range(len(scores)):
            store(scores, row, 0, skipgram._sigmoid(load(scores, row, 0)))

    scores = (
        np.r_[np.linspace(-20, 20, 1020), -1e30, -1e3, 1e3, 1e30].astype("f").reshape(-1, LANES)
    )
    expected = expit(scores)
    apply(scores)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


HARD_GRAPHS = {
    "one edge": [(0, 1)],
    "star": [(0, leaf) for leaf in range(1, 200)],
    "heavy edge": [(k, k + 1, 1e30 if k == 3 else 1e-30) for k in range(30)],
}


@pytest.mark.parametrize("rows", HARD_GRAPHS.values(), ids=HARD_GRAPHS)
@pytest.mark.parametrize("width", [2, 40])
def test_vectors_stay_bounded_in_long_and_short_trainings(rows, width):
    for options in ({}, {"window": 79}, {"n_walks": 1, "walk_length": 2}, {"n_walks": 1}):
        vectors = gt.Node2Vec(n_components=width, **options).fit_transform(rows).vectors
        assert np.linalg.norm(vectors, axis=1).max() < 30
    for samples in (None, 1, 1000):
        vectors = gt.LINE(n_components=width, n_samples=samples).fit_transform(rows).vectors
        np.testing.assert_allclose(np.sum(vectors**2, axis=1), 2, rtol=1e-4)
