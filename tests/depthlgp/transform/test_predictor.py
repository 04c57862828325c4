import numpy as np
import pytest

from graphtide.depthlgp.transform.inputs import describe
from graphtide.depthlgp.transform.network import transform
from graphtide.depthlgp.transform.predictor import pack_predictor
from tests.depthlgp.trainers import VARIANTS, WIDTH, shaken_trainer


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_kernel_applies_the_transform_that_was_trained(variant):
    trainer, space = shaken_trainer(VARIANTS[variant], np.float32)
    system, states, _ = trainer.forward(trainer.sample(0, 0)[0])
    inputs = describe(*system[:3], 16)
    network = trainer.linear, trainer.layers
    expected = transform(*network, trainer.ranges, states, inputs)[0][:, :WIDTH]
    constants = np.vstack([trainer.ranges, np.zeros((6, 16))])
    predictor = pack_predictor(trainer.strengths, *network, constants, space, np.zeros((1, 3)))
    vectors, _ = predictor.finish(states, inputs)
    np.testing.assert_allclose(vectors, expected * space[1] + space[0], atol=1e-5)
