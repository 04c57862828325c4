"""What training learned that all nodes share, and the kernel that applies it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import (
    Counts,
    Matrix,
    Values,
    Vectors,
    Weights,
)
from graphtide._core.errors import InputError
from graphtide._core.kernels import kernel, readonly, run_blocks
from graphtide._core.lanes import LANES, fma, load, padded, store, total
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.transform import known
from graphtide.depthlgp.transform.inputs import ANCHORING, STATE_SIZE, VECTOR_SIZE
from graphtide.depthlgp.transform.known import CENTER, SCALE
from graphtide.depthlgp.transform.layers import activate, affine, row_log_size
from graphtide.depthlgp.transform.network import FACTOR, HIGH, LOW, MAX_LOG_GAIN, MEAN

_TILE = 32

# Rows of `Predictor.constants`. All but the last have a column for each input.
NETWORK_RANGES = 0  # The four rows of `input_ranges` by which the network reads the inputs,
CONFIDENCE_RANGES = 4  # and the four by which the confidence does.
SLOPES = 8  # The confidence's coefficient for each standardised input.
OFFSETS = 9  # Its two other coefficients, in these columns:
INTERCEPT, ANCHORING_SLOPE = 0, 1

# The name that each field of `Predictor` has on disk.
_STORED = {
    "strengths": "strengths",
    "linear": "linear",
    "first": "first",
    "hidden": "hidden",
    "last": "last",
    "constants": "features",
    "space": "space",
    "prior": "prior",
}


class Predictor(NamedTuple):
    """Matrices are float32 and padded with zeros to whole lanes. Their last row is a bias.

    ``linear`` is I + W, and empty if g has none. ``first`` and ``last`` are the network's outer
    layers, empty if there is no network, and ``hidden`` holds the square ones between, stacked.
    ``constants`` has the rows named above, and ``space`` the centre and the scale of the user's
    vectors. ``prior`` has a row of node weight coefficients for each column of node weights.
    """

    strengths: Matrix
    linear: Matrix
    first: Matrix
    hidden: Matrix
    last: Matrix
    constants: Matrix
    space: Matrix
    prior: Matrix

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Matrix]) -> "Predictor":
        return cls(**{field: arrays[name] for field, name in _STORED.items()}).frozen()

    def to_arrays(self) -> dict[str, Matrix]:
        return {name: getattr(self, field) for field, name in _STORED.items()}

    def frozen(self) -> "Predictor":
        return Predictor(*(readonly(np.array(part, order="C")) for part in self))

    @property
    def dimension(self) -> int:
        return int(self.space.shape[1])

    @property
    def layout(self) -> Layout:
        return Layout(self.strengths.shape[1], per_dimension=len(self.prior) > 1)

    def table_rows(self, vectors: Vectors) -> Matrix:
        return known.table_rows(vectors, self.space, self.layout)

    def node_weights(self, vectors: Vectors, degrees: Counts | int) -> Weights:
        """Return the weights of nodes that training has not seen."""
        sizes = known.write_standardized(vectors, self.space, np.empty(vectors.shape, np.float32))
        weights = known.node_weights(known.weight_inputs(degrees, sizes), self.prior)
        return weights.astype(np.float32)

    def finish(self, states: Vectors, inputs: Matrix, n_jobs: int = 1) -> tuple[Vectors, Values]:
        """Return the vectors and the confidence for latent states."""
        vectors = np.empty((len(states), self.dimension), np.float32)
        confidence = np.empty(len(states), np.float32)
        block = max(2**18 // states.shape[1], _TILE)
        arguments = states, inputs, self, vectors, confidence
        if not all(run_blocks(finish_rows, len(states), *arguments, n_jobs=n_jobs, block=block)):
            raise InputError(
                "A vector could not be computed. Either the model is damaged, which `graphtide "
                "info` would show, or its vectors are too large for float32."
            )
        return vectors, confidence


def pack_predictor(
    strengths: Matrix,
    linear: Matrix,
    layers: list[Matrix],
    constants: Matrix,
    space: Matrix,
    prior: Matrix,
) -> Predictor:
    """Lay out the parameters of `network.transform` for the kernel."""
    width = strengths.shape[1]
    units = padded(max((layer.shape[1] for layer in layers[:-1]), default=0))

    def widened(layer: Matrix, rows: int, columns: int) -> Matrix:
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
    constants = constants.astype(np.float32)
    return Predictor(strengths, linear, first, hidden, last, constants, space, prior).frozen()


@kernel
def _standardize(inputs: Matrix, row: int, constants: Matrix, top: int, out: Matrix) -> None:
    for k in range(LANES):
        value = min(max(inputs[row, k], constants[top + LOW, k]), constants[top + HIGH, k])
        out[k] = (value - constants[top + MEAN, k]) * constants[top + FACTOR, k]


@kernel
def finish_rows(
    start: int,
    stop: int,
    states: Vectors,
    inputs: Matrix,
    predictor: Predictor,
    vectors: Vectors,
    confidence: Values,
) -> bool:
    """Apply g and the confidence's regression to some rows. Return whether all came out finite."""
    _, linear, first, hidden, last, constants, space, _ = predictor
    width, units, tile = states.shape[1], first.shape[1], min(stop - start, _TILE)
    joined = np.empty((tile, width + LANES), np.float32)
    outputs = np.zeros((tile, width + LANES), np.float32)
    mixed = np.empty((tile, width), np.float32)
    active = np.empty((tile, units), np.float32)
    raw = np.empty((tile, units), np.float32)
    finite = True
    for top in range(start, stop, _TILE):
        count = min(_TILE, stop - top)
        for r in range(count):
            for c in range(0, width, LANES):
                store(joined, r, c, load(states, top + r, c))
                store(mixed, r, c, load(states, top + r, c))
            inputs[top + r, STATE_SIZE] = row_log_size(joined, r, width)
            _standardize(inputs, top + r, constants, NETWORK_RANGES, joined[r, width:])
        if units:
            affine(joined, count, first, 0, width + LANES, raw)
            for layer in range(0, len(hidden), units + 1):
                activate(raw, count, active)
                affine(active, count, hidden, layer, units, raw)
            activate(raw, count, active)
            affine(active, count, last, 0, units, outputs)
        if len(linear):
            affine(joined, count, linear, 0, width, mixed)
        for r in range(count):
            row = top + r
            log_gain = outputs[r, width] if len(linear) else 0
            gain = np.exp(min(max(log_gain, -MAX_LOG_GAIN), MAX_LOG_GAIN))
            for c in range(0, width, LANES):
                store(mixed, r, c, fma(load(mixed, r, c), gain, load(outputs, r, c)))
            for c in range(vectors.shape[1]):
                vectors[row, c] = mixed[r, c] * space[SCALE, c] + space[CENTER, c]
                finite &= abs(vectors[row, c]) < np.inf
            inputs[row, VECTOR_SIZE] = row_log_size(mixed, r, width)
            _standardize(inputs, row, constants, CONFIDENCE_RANGES, joined[r, width:])
            score = total(load(joined, r, width) * load(constants, SLOPES, 0))
            anchored = constants[OFFSETS, ANCHORING_SLOPE] * inputs[row, ANCHORING]
            score += constants[OFFSETS, INTERCEPT] + anchored
            confidence[row] = 1 / (1 + np.exp(-score))
            finite &= not np.isnan(score)
    return finite
