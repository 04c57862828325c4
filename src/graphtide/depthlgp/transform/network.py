"""The transform g from latent states to standardised vectors, as training sees it.

    g(z) = (z + z W + r) exp(s) + t m + o

The scalars s and t and the vector o come from a small network that reads z and the newcomer's
inputs. r comes from its roles and m from its features. The paper's transform is z + o, without
inputs. For very wide vectors, W reads only the principal components of z.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Mask, Matrix, Values, Vectors
from graphtide._core.lanes import LANES
from graphtide.depthlgp.transform.inputs import STATE_SIZE

LEAK = 0.1
MAX_LOG_GAIN = 8.0
SIZE_FLOOR = 1e-8
LOG_GAIN, GATE = 0, 1  # The network's outputs s and t, which follow o.
LOW, HIGH, MEAN, FACTOR = range(4)  # The rows of `input_ranges`.

Backward = Callable[[Vectors], tuple[Vectors, list[Matrix]]]
TransformBackward = Callable[[Vectors], tuple[Vectors, Vectors, list[Matrix]]]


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


class Added(NamedTuple):
    """r and m, each without rows if there is none.

    A newcomer that is ``featured`` takes its first ``carried`` dimensions from m as they are, and
    one that is ``lone``, with features and no edges, takes all.
    """

    mapped: Vectors
    means: Vectors
    featured: Mask
    lone: Mask
    carried: int


def nothing_added(states: Vectors) -> Added:
    return Added(states[:0], states[:0], np.zeros(0, bool), np.zeros(0, bool), 0)


def transform(
    linear: Matrix,
    layers: Sequence[Matrix],
    ranges: Matrix,
    states: Vectors,
    inputs: Matrix,
    added: Added | None = None,
    basis: Matrix | None = None,
) -> tuple[Vectors, TransformBackward]:
    """Return g(z), and a function from its gradient to those of z, of r and of [W, *layers].

    An empty ``linear`` leaves out W and s, and no ``layers`` leave out the network. ``basis``
    has the principal axes as columns.
    """
    (count, width), added = states.shape, added or nothing_added(states)
    inputs = with_state_size(inputs, states)
    outputs = np.zeros((count, width + LANES), states.dtype)
    if layers:
        joined = np.hstack([states, standardize(inputs, ranges)])
        outputs, through_layers = perceptron(layers, joined)
    log_gain = np.clip(outputs[:, width + LOG_GAIN, None], -MAX_LOG_GAIN, MAX_LOG_GAIN)
    gain, reduced = np.exp(log_gain), states if basis is None else states @ basis
    scaled = states + added.mapped if len(added.mapped) else states
    scaled = (scaled + reduced @ linear) * gain if len(linear) else scaled
    predicted, carried = scaled + outputs[:, :width], (added.featured, slice(added.carried))
    if len(added.means):
        predicted += outputs[:, width + GATE, None] * added.means
        predicted[carried], predicted[added.lone] = added.means[carried], added.means[added.lone]

    def backward(gradient: Vectors) -> tuple[Vectors, Vectors, list[Matrix]]:
        d_outputs = np.hstack([gradient, np.zeros((count, LANES), gradient.dtype)])
        if len(added.means):
            d_outputs[carried] = d_outputs[added.lone] = 0
            gradient = d_outputs[:, :width]
            d_outputs[:, width + GATE] = np.einsum("ij,ij->i", gradient, added.means)
        d_states, d_mixed, d_linear = gradient, gradient, linear
        if len(linear):
            free = abs(log_gain[:, 0]) < MAX_LOG_GAIN
            d_outputs[:, width + LOG_GAIN] = np.einsum("ij,ij->i", gradient, scaled) * free
            d_mixed = gradient * gain
            d_reduced, d_linear = d_mixed @ linear.T, reduced.T @ d_mixed
            d_states = d_mixed + (d_reduced if basis is None else d_reduced @ basis.T)
        if not layers:
            return d_states.copy(), d_mixed, [d_linear]
        d_joined, d_layers = through_layers(d_outputs)
        size, (low, high, _, scale) = inputs[:, STATE_SIZE], ranges[:, STATE_SIZE]
        d_size = d_joined[:, width + STATE_SIZE] * scale * ((low < size) & (size < high))
        d_states = (
            d_states + d_joined[:, :width] + states * (2 / width * d_size / np.exp(size))[:, None]
        )
        return d_states, d_mixed, [d_linear, *d_layers]

    return predicted, backward
