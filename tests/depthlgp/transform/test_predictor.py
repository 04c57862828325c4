import numpy as np
import pytest

from graphtide.depthlgp.transform.predictor import pack_predictor
from tests.depthlgp.trainers import VARIANTS, WIDTH, shaken_trainer


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_kernel_applies_the_transform_that_was_trained(variant):
    trainer, space = shaken_trainer(variant, np.float32)
    latent = trainer.forward(trainer.sample(0, 0)[0])
    expected = trainer.predict(latent)[0][:, :WIDTH]
    constants = np.pad(trainer.ranges, ((0, 6), (0, 0)))
    network = trainer.linear, trainer.layers, constants, space
    predictor = pack_predictor(trainer.strengths, *network, np.zeros((1, 3)), trainer.basis)
    vectors, _ = predictor.finish(latent.states, latent.inputs, added=latent.added)
    np.testing.assert_allclose(vectors, expected * space[1] + space[0], atol=2e-5)
