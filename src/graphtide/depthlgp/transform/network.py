"""The transform g from latent states to standardised vectors, as training sees it.

    g(z) = (z + z W) exp(s) + o

The scalar s and the vector o come from a small network that reads z and the newcomer's
inputs. The paper's transform is the case without W, s and inputs.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from graphtide._core.arrays import (
    Matrix,
    Values,
    Vectors,
)
from graphtide._core.lanes import LANES
from graphtide.depthlgp.transform.inputs import STATE_SIZE

LEAK = 0.1
MAX_LOG_GAIN = 8.0
SIZE_FLOOR = 1e-8
LOW, HIGH, MEAN, FACTOR = range(4)  # The rows of `input_ranges`.

Backward = Callable[[Vectors], tuple[Vectors, list[Matrix]]]


def initial_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[Matrix]:
    """Return layers that output zero. The last row of each is its bias."""
    layers = [np.zeros((rows + 1, columns), np.float32) for rows, columns in pairwise(sizes)]
    for layer in layers[:-1]:
        layer[:-1] = rng.normal(scale=len(layer) ** -0.5, size=layer[:-1].shape)
    return layers


def perceptron(layers: Sequence[Matrix], inputs: Matrix) -> tuple[Matrix, Backward]:
    """Return the output, and a function from its gradient to those of the input and layers."""
    seen, slopes = [inputs], []
    for layer in layers[:-1]:
        values = seen[-1] @ layer[:-1] + layer[-1]
        slopes.append(np.where(values > 0, values.dtype.type(1), values.dtype.type(LEAK)))
        seen.append(values * slopes[-1])

    def backward(gradient: Vectors) -> tuple[Matrix, list[Matrix]]:
        d_layers: list[Matrix] = []
        for depth in reversed(range(len(layers))):
            d_layers.insert(0, np.vstack([seen[depth].T @ gradient, gradient.sum(axis=0)]))
            gradient = gradient @ layers[depth][:-1].T
            if depth:
                gradient *= slopes[depth - 1]
        return gradient, d_layers

    return seen[-1] @ layers[-1][:-1] + layers[-1][-1], backward


def input_ranges(inputs: Matrix) -> Matrix:
    """Return the rows by which `standardize` reads inputs.

    Clipping to the range seen in training keeps a network from extrapolating.
    """
    deviation = inputs.std(axis=0)
    scale = np.where(deviation > 1e-4, 1 / np.maximum(deviation, 0.1), 0)
    rows = inputs.min(axis=0), inputs.max(axis=0), inputs.mean(axis=0), scale
    return np.array(rows, np.float32)


def standardize(inputs: Matrix, ranges: Matrix) -> Matrix:
    return (np.clip(inputs, ranges[LOW], ranges[HIGH]) - ranges[MEAN]) * ranges[FACTOR]  # type: ignore[no-any-return]


def log_size(rows: Vectors) -> Values:
    return np.log(np.mean(rows**2, axis=1) + SIZE_FLOOR)  # type: ignore[no-any-return]


def with_state_size(inputs: Matrix, states: Vectors) -> Matrix:
    inputs = inputs.astype(states.dtype)
    inputs[:, STATE_SIZE] = log_size(states)
    return inputs


def transform(
    linear: Matrix, layers: Sequence[Matrix], ranges: Matrix, states: Vectors, inputs: Matrix
) -> tuple[Vectors, Backward]:
    """Return g(z), and a function from its gradient to those of z and of [W, *layers].

    An empty ``linear`` leaves out W and s, and no ``layers`` make g the identity.
    """
    if not layers:
        return states, lambda gradient: (gradient, [linear])
    width = states.shape[1]
    inputs = with_state_size(inputs, states)
    outputs, through_layers = perceptron(layers, np.hstack([states, standardize(inputs, ranges)]))
    log_gain = np.clip(outputs[:, width, None], -MAX_LOG_GAIN, MAX_LOG_GAIN)
    gain = np.exp(log_gain)
    scaled = (states + states @ linear) * gain if len(linear) else states

    def backward(gradient: Vectors) -> tuple[Vectors, list[Matrix]]:
        d_outputs = np.hstack([gradient, np.zeros((len(states), LANES), gradient.dtype)])
        d_states, d_linear = gradient, linear
        if len(linear):
            free = abs(log_gain[:, 0]) < MAX_LOG_GAIN
            d_outputs[:, width] = np.einsum("ij,ij->i", gradient, scaled) * free
            d_mixed = gradient * gain
            d_states, d_linear = d_mixed + d_mixed @ linear.T, states.T @ d_mixed
        d_joined, d_layers = through_layers(d_outputs)
        size, (low, high, _, scale) = inputs[:, STATE_SIZE], ranges[:, STATE_SIZE]
        d_size = d_joined[:, width + STATE_SIZE] * scale * ((low < size) & (size < high))
        d_states = (
            d_states + d_joined[:, :width] + states * (2 / width * d_size / np.exp(size))[:, None]
        )
        return d_states, [d_linear, *d_layers]

    return scaled + outputs[:, :width], backward
