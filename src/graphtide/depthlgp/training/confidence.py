"""The confidence: an estimate of fidelity, squashed into (0, 1).

The posterior variance of the Gaussian process says little about the real error. Instead a ridge
regression predicts, from a newcomer's inputs, the cosine that hidden nodes reach. Hidden nodes
cannot show one source of error: embedding again would also move the newcomer's neighbours, the
more so the more of their edges are new. Fixed penalties on age and on poor anchoring stand for
that. They were set against reruns of growing citation, coauthor and social graphs.
"""

import numpy as np

from graphtide._core.arrays import Matrix, Values
from graphtide._core.kernels import run_tasks
from graphtide.depthlgp.training.objectives import unit_rows
from graphtide.depthlgp.training.trainer import Trainer
from graphtide.depthlgp.transform.finish import AGE_SLOPE, ANCHORING_SLOPE, INTERCEPT
from graphtide.depthlgp.transform.inputs import VECTOR_SIZE
from graphtide.depthlgp.transform.network import (
    input_ranges,
    log_size,
    standardize,
    with_state_size,
)

_EXAMPLES = 8000
_MOST_ROUNDS = 20
_RIDGE = 0.01
_PRIOR_NODES = 30
_ANCHORING_PENALTY = 0.02
_AGE_PENALTY = 0.4
_STEEPNESS = 5.0  # The logistic function of 5 (x - 0.5) stays near x from 0.1 to 0.9.


def fit_confidence(trainer: Trainer, n_jobs: int) -> Matrix:
    """Return the inputs' ranges, a row of slopes, and the intercept with the penalties."""

    def examples(key: tuple[int, int]) -> tuple[Matrix, Values]:
        sample, _ = trainer.sample(*key)
        latent = trainer.forward(sample)
        predicted, inputs = (
            trainer.predict(latent)[0],
            with_state_size(latent.inputs, latent.states),
        )
        inputs[:, VECTOR_SIZE] = log_size(predicted)
        wanted = unit_rows(trainer.targets.standardized(sample.hidden))[0]
        return inputs, np.sum(unit_rows(predicted[:, : wanted.shape[1]])[0] * wanted, axis=1)

    parts: list[tuple[Matrix, Values]] = []
    for stage in range(trainer.recipe.steps, trainer.recipe.steps + _MOST_ROUNDS):
        if sum(len(cosines) for _, cosines in parts) < _EXAMPLES:
            keys = [(stage, shard) for shard in range(trainer.recipe.shards)]
            parts += run_tasks(examples, keys, n_jobs=n_jobs)
    inputs, cosines = map(np.concatenate, zip(*parts, strict=True))
    ranges = input_ranges(inputs)
    standard = standardize(inputs, ranges).astype(np.float64)
    # The examples of a small graph are the same few nodes over and over.
    ridge = _RIDGE + _PRIOR_NODES / trainer.n_linked
    gram = standard.T @ standard + ridge * len(standard) * np.eye(inputs.shape[1])
    slopes = np.linalg.solve(gram, standard.T @ (cosines - cosines.mean()))
    constants = np.zeros(inputs.shape[1])
    constants[INTERCEPT] = cosines.mean() - 0.5 - _ANCHORING_PENALTY
    constants[ANCHORING_SLOPE] = _ANCHORING_PENALTY
    constants[AGE_SLOPE] = -_AGE_PENALTY
    return np.vstack([ranges, _STEEPNESS * slopes, _STEEPNESS * constants])
