"""From a candidate's signals to its score: a linear rule, and one hidden layer that corrects it."""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Mask, Matrix, Values
from graphtide._core.kernels import kernel, readonly
from graphtide._core.lanes import LANES, fma, load, maximum, singles, total
from graphtide.depthlgp.training.adam import Adam
from graphtide.links.signals.columns import N_SIGNALS, S

_UNITS = 2 * LANES
_BATCH = 16
_EPOCHS, _MOST_STEPS = 6, 300
_RATE, _DECAY = 0.01, 0.1
_CALIBRATION = 0.1


class Scorer(NamedTuple):
    """Gives the chance that a node's next edge leads to a candidate, by way of its logit.

    The last row of ``linear`` and of ``hidden`` is the bias. The hidden layer reads signals
    clipped to the two rows of ``bounds``, so that beyond what training saw only the rule goes on.
    """

    linear: Values
    bounds: Matrix
    hidden: Matrix
    output: Matrix

    @classmethod
    def rule(cls, bias: float, **weights: float) -> "Scorer":
        """Return a weighted sum of signals, which are given by name."""
        linear = np.append(np.zeros(N_SIGNALS), bias)
        linear[[getattr(S, name) for name in weights]] = list(weights.values())
        zeros = np.zeros((2, N_SIGNALS)), np.zeros((N_SIGNALS + 1, _UNITS)), np.zeros((1, _UNITS))
        return cls.of(linear, *zeros)

    @classmethod
    def of(cls, *arrays: Matrix) -> "Scorer":
        return cls(*(readonly(np.ascontiguousarray(array, np.float32)) for array in arrays))

    def scores(self, signals: Matrix) -> Values:
        scores = np.empty(signals.shape[:-1])
        _apply(*self, signals.reshape(-1, N_SIGNALS), scores.reshape(-1))
        return scores


@kernel
def _apply(
    linear: Values, bounds: Matrix, hidden: Matrix, output: Matrix, signals: Matrix, scores: Values
) -> None:
    # Unlike BLAS, this rounds alike wherever a candidate stands in its list.
    for i in range(len(signals)):
        logit = np.float64(linear[N_SIGNALS])
        left, right = load(hidden, N_SIGNALS, 0), load(hidden, N_SIGNALS, LANES)
        for column in range(N_SIGNALS):
            logit += linear[column] * signals[i, column]
            value = singles(min(max(signals[i, column], bounds[0, column]), bounds[1, column]))
            left = fma(value, load(hidden, column, 0), left)
            right = fma(value, load(hidden, column, LANES), right)
        left = maximum(left, singles(0)) * load(output, 0, 0)
        logit += total(fma(maximum(right, singles(0)), load(output, 0, LANES), left))
        scores[i] = 1 / (1 + np.exp(min(-logit, 700)))


class Examples(NamedTuple):
    """Lists to learn from. ``hits`` marks the candidates among a node's ``n_hidden`` edges."""

    signals: Matrix
    filled: Mask
    hits: Mask
    n_hidden: Values


def list_loss(logits: Values, shares: Values, weights: Values) -> tuple[float, Values]:
    """Return the mean loss of some lists, one in each row, and its gradient.

    ``shares`` is each candidate's share of the node's hidden edges. Cross-entropy within a list
    orders it. A lighter Poisson term makes exp(logit) add up to the share that the list holds, so
    that scores can be compared between lists.
    """
    peak = logits.max(axis=1, keepdims=True)
    chances = np.exp(logits - peak)
    sums, held = chances.sum(axis=1, keepdims=True), shares.sum(axis=1, keepdims=True)
    log_sums, weights = peak + np.log(sums), weights[:, None] / len(logits)
    loss = (shares * (log_sums - logits)).sum(axis=1, keepdims=True)
    # Past 1 the sum is charged by its logarithm, which keeps early steps calm.
    mass = np.exp(np.minimum(log_sums, 0))
    loss += _CALIBRATION * (mass + np.maximum(log_sums, 0) - held * log_sums)
    gradient = chances / sums * (held + _CALIBRATION * (mass - held)) - shares
    return float((weights * loss).sum()), weights * gradient


def correction(layers: list[Matrix], inputs: Matrix):  # type: ignore[no-untyped-def]
    """Return what the layers add to the logits, and a function from its gradient to theirs.

    The last column of ``inputs`` is 1.
    """
    linear, hidden, output = layers
    active = np.maximum(inputs @ hidden, 0)

    def backward(gradient: Values) -> list[Matrix]:
        d_hidden = (inputs.T * gradient) @ np.sign(active) * output
        return [gradient @ inputs, d_hidden, gradient @ active]

    return inputs @ linear + active @ output, backward


def train_scorer(prior: Scorer, examples: Examples, rng: np.random.Generator) -> Scorer:
    """Learn a correction to the rule ``prior``. Signals that never vary keep its weights."""
    signals, filled, hits, n_hidden = examples
    seen = signals[filled]
    bounds = np.array([seen.min(axis=0), seen.max(axis=0)])
    used = np.flatnonzero(bounds[0] < bounds[1])
    seen = seen[:: 1 + len(seen) // 20_000, used]
    mean, scale = seen.mean(axis=0), 1 / np.maximum(seen.std(axis=0), 0.1)
    inputs = np.ones((*filled.shape, len(used) + 1), np.float32)
    inputs[..., :-1] = (signals.take(used, axis=2) - mean) * scale
    shares = (hits / n_hidden[:, None]).astype(np.float32)
    # A hit is worth what it would add to the list's NDCG@20.
    ideal = np.cumsum(1 / np.log2(np.arange(2, 22)))[np.minimum(n_hidden, 20).astype(int) - 1]
    weights = (n_hidden / ideal).astype(np.float32)
    base = np.where(filled, signals @ prior.linear[:-1] + prior.linear[-1], np.float32(-1e4))
    shift = float(np.log(shares.sum() + 1e-3) - np.log(np.exp(base, dtype=float).sum()))
    base += shift

    size = inputs.shape[2]
    hidden = rng.normal(scale=size**-0.5, size=(size, _UNITS)).astype(np.float32)
    layers = [np.zeros(size, np.float32), hidden, np.zeros(_UNITS, np.float32)]
    optimizers = [Adam(layer, _RATE) for layer in layers]
    n_steps = min(_EPOCHS * len(inputs) // _BATCH, _MOST_STEPS)
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(_EPOCHS)])
    for step, batch in enumerate(order[: n_steps * _BATCH].reshape(-1, _BATCH)):
        added, backward = correction(layers, inputs[batch].reshape(-1, size))
        slope = list_loss(base[batch] + added.reshape(_BATCH, -1), shares[batch], weights[batch])[1]
        pace = min(1.0, 1.5 * (1 - step / n_steps))
        for optimizer, gradient in zip(optimizers, backward(slope.ravel()), strict=True):
            optimizer.values *= 1 - _RATE * _DECAY * pace
            optimizer.step(gradient, pace)

    def for_raw_signals(layer: Matrix) -> Matrix:
        raw = np.zeros((N_SIGNALS + 1, *layer.shape[1:]))
        raw[used] = (layer[:-1].T * scale).T
        raw[-1] = layer[-1] - mean @ raw[used]
        return raw

    linear = prior.linear + for_raw_signals(layers[0])
    linear[-1] += shift
    return Scorer.of(linear, bounds, for_raw_signals(layers[1]), layers[2][None])
