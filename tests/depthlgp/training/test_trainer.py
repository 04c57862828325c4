import numpy as np
import pytest

from tests.depthlgp.trainers import VARIANTS, WIDTH, shaken_trainer


@pytest.mark.parametrize("variant", VARIANTS)
def test_gradients_equal_finite_differences(variant):
    trainer, _ = shaken_trainer(variant, np.float64)
    sample, _ = trainer.sample(0, 0)
    assert len(trainer.forward(sample)[0].groups.anchors) > 0

    def gradient():
        return trainer.gradient(sample, np.random.default_rng(1))

    found = gradient()
    latent, offsets = np.zeros((80, WIDTH)), np.zeros_like(trainer.offsets)
    latent[found.nodes], offsets[found.nodes] = found.latent[:, :WIDTH], found.offsets
    pairs = [*zip(trainer.shared, found.shared, strict=True)]
    pairs.append((trainer.offsets, offsets))
    if "features" not in variant:  # Their agreement with h is an input, and held constant.
        pairs.append((trainer.table[:, :WIDTH], latent))
    rng = np.random.default_rng(2)
    for values, slope in pairs:
        step = 2e-7 * rng.normal(size=values.shape)
        if values is trainer.pulls.shifts:
            step[:, WIDTH:] = 0
        values += step
        above = gradient().loss
        values -= 2 * step
        below = gradient().loss
        values += step
        assert values.size == 0 or abs(above - below) > 1e-12
        assert (above - below) / 2 == pytest.approx(np.sum(slope * step), rel=1e-4, abs=1e-13)
