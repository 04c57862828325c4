"""What training learned that all nodes share, and the kernel that applies it.

The kernel computes each row with the same operations in the same order, whatever else is in the
batch. BLAS does not, and it would bring a second thread pool.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.checks import Array
from graphtide._core.errors import InputError
from graphtide._core.kernels import kernel, readonly, run_blocks
from graphtide._core.lanes import LANES, fma, load, maximum, padded, singles, store, total
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.transform.inputs import ANCHORING, STATE_SIZE, VECTOR_SIZE
from graphtide.depthlgp.transform.network import LEAK, MAX_LOG_GAIN, SIZE_FLOOR

_TILE = 32
CENTER, SCALE = 0, 1
# Rows of `Predictor.features`: two sets of ranges, then the confidence's coefficients.
_NETWORK_RANGES, _CONFIDENCE_RANGES, _SLOPES, _CONSTANTS = 0, 4, 8, 9


class Predictor(NamedTuple):
    """Matrices are float32 and padded with zeros to whole lanes. Their last row is a bias.

    ``linear`` is I + W, and empty if g has none. ``first`` and ``last`` are the network's outer
    layers, empty if there is no network, and ``hidden`` holds the square ones between, stacked.
    ``space`` has the centre and the scale of the user's vectors. ``prior`` has a row of node
    weight coefficients for each column of node weights.
    """

    strengths: Array
    linear: Array
    first: Array
    hidden: Array
    last: Array
    features: Array
    space: Array
    prior: Array

    def frozen(self) -> "Predictor":
        return Predictor(*(readonly(np.array(part, order="C")) for part in self))

    @property
    def dimension(self) -> int:
        return int(self.space.shape[1])

    @property
    def layout(self) -> Layout:
        return Layout(self.strengths.shape[1], per_dimension=len(self.prior) > 1)

    def table_rows(self, vectors: Array) -> Array:
        return table_rows(vectors, self.space, self.layout)

    def finish(self, states: Array, features: Array, n_jobs: int = 1) -> tuple[Array, Array]:
        """Return the vectors and the confidence for latent states."""
        vectors = np.empty((len(states), self.dimension), np.float32)
        confidence = np.empty(len(states), np.float32)
        block = max(2**18 // states.shape[1], _TILE)
        arguments = states, features, self, vectors, confidence
        if not all(run_blocks(finish_rows, len(states), *arguments, n_jobs=n_jobs, block=block)):
            raise InputError(
                "A vector could not be computed. Either the model is damaged, which `graphtide "
                "info` would show, or its vectors are too large for float32."
            )
        return vectors, confidence


def pack_predictor(
    strengths: Array,
    linear: Array,
    layers: list[Array],
    features: Array,
    space: Array,
    prior: Array,
) -> Predictor:
    """Lay out the parameters of `network.transform` for the kernel."""
    width = strengths.shape[1]
    units = padded(max((layer.shape[1] for layer in layers[:-1]), default=0))

    def widened(layer: Array, rows: int, columns: int) -> Array:
        wide = np.zeros((rows + 1, columns), np.float32)
        wide[: len(layer) - 1, : layer.shape[1]] = layer[:-1]
        wide[-1, : layer.shape[1]] = layer[-1]
        return wide

    first = hidden = last = np.zeros((0, units), np.float32)
    if layers:
        first = widened(layers[0], width + LANES, units)
        hidden = np.vstack([hidden, *(widened(layer, units, units) for layer in layers[1:-1])])
        last = widened(layers[-1], units, width + LANES)
    if len(linear):
        linear = np.eye(width + 1, width, dtype=np.float32) + np.pad(linear, ((0, 1), (0, 0)))
    features = features.astype(np.float32)
    return Predictor(strengths, linear, first, hidden, last, features, space, prior).frozen()


def table_rows(vectors: Array, space: Array, layout: Layout) -> Array:
    """Return rows of the node table whose latent states are the standardised vectors."""
    rows = np.zeros((len(vectors), layout.columns), np.float32)
    rows[:, layout.size] = write_standardized(vectors, space, rows[:, : vectors.shape[1]])
    rows[:, layout.placed] = 1
    return rows


def write_standardized(vectors: Array, space: Array, out: Array) -> Array:
    """Write the standardised vectors to ``out``, and return their sizes as the table holds them."""
    np.subtract(vectors, space[CENTER], out=out)
    out /= space[SCALE]
    return 0.5 * np.log(np.einsum("ij,ij->i", out, out) / out.shape[1] + 1e-4)  # type: ignore[no-any-return]


@kernel
def _affine(inputs: Array, count: int, matrix: Array, top: int, depth: int, out: Array) -> None:
    """Multiply ``count`` rows by the ``depth`` rows of a matrix from ``top`` on; add the next."""
    for c in range(0, matrix.shape[1], LANES):
        bias = load(matrix, top + depth, c)
        for r in range(0, count - 3, 4):
            s0 = s1 = s2 = s3 = bias
            for k in range(depth):
                weights = load(matrix, top + k, c)
                s0, s1 = fma(inputs[r, k], weights, s0), fma(inputs[r + 1, k], weights, s1)
                s2, s3 = fma(inputs[r + 2, k], weights, s2), fma(inputs[r + 3, k], weights, s3)
            store(out, r, c, s0)
            store(out, r + 1, c, s1)
            store(out, r + 2, c, s2)
            store(out, r + 3, c, s3)
        for r in range(count - count % 4, count):
            s0 = bias
            for k in range(depth):
                s0 = fma(inputs[r, k], load(matrix, top + k, c), s0)
            store(out, r, c, s0)


@kernel
def _activate(values: Array, count: int, out: Array) -> None:
    for r in range(count):
        for c in range(0, out.shape[1], LANES):
            store(out, r, c, maximum(load(values, r, c), load(values, r, c) * LEAK))


@kernel
def _log_size(rows: Array, row: int, width: int) -> float:
    squares = singles(0)
    for c in range(0, width, LANES):
        squares = fma(load(rows, row, c), load(rows, row, c), squares)
    return np.log(total(squares) / width + SIZE_FLOOR)  # type: ignore[no-any-return]


@kernel
def _standardize(features: Array, row: int, constants: Array, top: int, out: Array) -> None:
    for k in range(LANES):
        value = min(max(features[row, k], constants[top, k]), constants[top + 1, k])
        out[k] = (value - constants[top + 2, k]) * constants[top + 3, k]


@kernel
def finish_rows(
    start: int,
    stop: int,
    states: Array,
    features: Array,
    predictor: Predictor,
    vectors: Array,
    confidence: Array,
) -> bool:
    """Apply g and the confidence's regression to some rows. Return whether all came out finite."""
    _, linear, first, hidden, last, constants, space, _ = predictor
    width, units, tile = states.shape[1], first.shape[1], min(stop - start, _TILE)
    inputs = np.empty((tile, width + LANES), np.float32)
    outputs = np.zeros((tile, width + LANES), np.float32)
    mixed = np.empty((tile, width), np.float32)
    active = np.empty((tile, units), np.float32)
    raw = np.empty((tile, units), np.float32)
    finite = True
    for top in range(start, stop, _TILE):
        count = min(_TILE, stop - top)
        for r in range(count):
            for c in range(0, width, LANES):
                store(inputs, r, c, load(states, top + r, c))
                store(mixed, r, c, load(states, top + r, c))
            features[top + r, STATE_SIZE] = _log_size(inputs, r, width)
            _standardize(features, top + r, constants, _NETWORK_RANGES, inputs[r, width:])
        if units:
            _affine(inputs, count, first, 0, width + LANES, raw)
            for layer in range(0, len(hidden), units + 1):
                _activate(raw, count, active)
                _affine(active, count, hidden, layer, units, raw)
            _activate(raw, count, active)
            _affine(active, count, last, 0, units, outputs)
        if len(linear):
            _affine(inputs, count, linear, 0, width, mixed)
        for r in range(count):
            row = top + r
            log_gain = outputs[r, width] if len(linear) else 0
            gain = np.exp(min(max(log_gain, -MAX_LOG_GAIN), MAX_LOG_GAIN))
            for c in range(0, width, LANES):
                store(mixed, r, c, fma(load(mixed, r, c), gain, load(outputs, r, c)))
            for c in range(vectors.shape[1]):
                vectors[row, c] = mixed[r, c] * space[SCALE, c] + space[CENTER, c]
                finite &= abs(vectors[row, c]) < np.inf
            features[row, VECTOR_SIZE] = _log_size(mixed, r, width)
            _standardize(features, row, constants, _CONFIDENCE_RANGES, inputs[r, width:])
            score = total(load(inputs, r, width) * load(constants, _SLOPES, 0))
            score += constants[_CONSTANTS, 0] + constants[_CONSTANTS, 1] * features[row, ANCHORING]
            confidence[row] = 1 / (1 + np.exp(-score))
            finite &= not np.isnan(score)
    return finite
