import numpy as np
import pytest

from graphtide.links.scorer import Examples, Scorer, correction, list_loss, train_scorer
from graphtide.links.signals.columns import N_SIGNALS, S


@pytest.mark.parametrize("shift", [-4.0, 1.0])
def test_the_gradient_matches_central_differences(shift):
    rng = np.random.default_rng(0)
    inputs, shares, weights = rng.normal(size=(15, 4)), rng.random((3, 5)) / 8, rng.random(3)
    layers = [rng.normal(size=shape) / 3 for shape in (4, (4, 6), 6)]

    def loss():
        added, backward = correction(layers, inputs)
        value, slope = list_loss(added.reshape(3, 5) + shift, shares, weights)
        return value, backward(slope.ravel())

    for layer, gradient in zip(layers, loss()[1], strict=True):
        for index in np.ndindex(layer.shape):
            values = []
            for step in (1e-6, -2e-6, 1e-6):
                layer[index] += step
                values.append(loss()[0])
            assert gradient[index] == pytest.approx((values[0] - values[1]) / 2e-6, abs=1e-7)


def test_training_finds_a_bent_rule_that_the_prior_lacks():
    signals = np.zeros((800, 20, N_SIGNALS), np.float32)
    signals[..., S.degree] = np.random.default_rng(0).uniform(3, 9, (800, 20))
    best = abs(signals[..., S.degree] - 5).argmin(axis=1)
    hits = np.arange(20) == best[:, None]
    prior = Scorer.rule(-5.0, degree=0.1, trend=0.3)
    examples = Examples(signals, np.ones_like(hits), hits, np.ones(800))
    trained = train_scorer(prior, examples, np.random.default_rng(0))
    assert (prior.scores(signals).argmax(axis=1) == best).mean() < 0.05
    assert (trained.scores(signals).argmax(axis=1) == best).mean() > 0.6
    assert trained.linear[S.trend] == prior.linear[S.trend]
