"""The kernel that applies g and the confidence to latent states."""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Matrix, Values, Vectors
from graphtide._core.kernels import kernel
from graphtide._core.lanes import LANES, fma, load, store, total
from graphtide.depthlgp.transform.age import aged
from graphtide.depthlgp.transform.inputs import (
    ANCHORING,
    LOG_DEGREE,
    REACH,
    STATE_SIZE,
    VECTOR_SIZE,
)
from graphtide.depthlgp.transform.known import CENTER, SCALE
from graphtide.depthlgp.transform.layers import activate, affine, row_log_size
from graphtide.depthlgp.transform.network import (
    FACTOR,
    GATE,
    HIGH,
    LOG_GAIN,
    LOW,
    MAX_LOG_GAIN,
    MEAN,
    Added,
)

TILE = 32

# Rows of `Network.constants`. All but the last have a column for each input.
NETWORK_RANGES = 0  # The four rows of `input_ranges` by which the network reads the inputs,
CONFIDENCE_RANGES = 4  # and the four by which the confidence does.
SLOPES = 8  # The confidence's coefficient for each standardised input.
OFFSETS = 9  # Its three other coefficients, in these columns:
INTERCEPT, ANCHORING_SLOPE, AGE_SLOPE = 0, 1, 2


class Network(NamedTuple):
    """Matrices are float32 and padded with zeros to whole lanes. Their last row is a bias.

    ``linear`` is I + W, and empty if g has none. If there is a ``basis``, ``linear`` is W, which
    reads z in that basis. ``first`` and ``last`` are the network's outer layers, empty if there is
    no network, and ``hidden`` holds the square ones between, stacked. ``constants`` has the rows
    named above, and ``space`` the centre and the scale of the user's vectors.
    """

    linear: Matrix
    basis: Matrix
    first: Matrix
    hidden: Matrix
    last: Matrix
    constants: Matrix
    space: Matrix


@kernel
def _standardize(inputs: Matrix, row: int, constants: Matrix, top: int, out: Matrix) -> None:
    for k in range(inputs.shape[1]):
        value = min(max(inputs[row, k], constants[top + LOW, k]), constants[top + HIGH, k])
        out[k] = (value - constants[top + MEAN, k]) * constants[top + FACTOR, k]


@kernel
def _add_rows(rows: Vectors, top: int, count: int, out: Vectors) -> None:
    for r in range(count):
        for c in range(0, out.shape[1], LANES):
            store(out, r, c, load(out, r, c) + load(rows, top + r, c))


@kernel
def finish_rows(
    start: int,
    stop: int,
    states: Vectors,
    inputs: Matrix,
    network: Network,
    added: Added,
    vectors: Vectors,
    confidence: Values,
) -> bool:
    """Apply g and the confidence's regression to some rows. Return whether all came out finite."""
    linear, basis, first, hidden, last, constants, space = network
    width, units, tile = states.shape[1], first.shape[1], min(stop - start, TILE)
    joined = np.empty((tile, width + inputs.shape[1]), np.float32)
    outputs = np.zeros((tile, width + LANES), np.float32)
    mixed = np.empty((tile, width), np.float32)
    active = np.empty((tile, units), np.float32)
    raw = np.empty((tile, units), np.float32)
    finite = True
    for top in range(start, stop, TILE):
        count = min(TILE, stop - top)
        for r in range(count):
            for c in range(0, width, LANES):
                store(joined, r, c, load(states, top + r, c))
                store(mixed, r, c, load(states, top + r, c))
            inputs[top + r, STATE_SIZE] = row_log_size(joined, r, width)
            _standardize(inputs, top + r, constants, NETWORK_RANGES, joined[r, width:])
        if units:
            affine(joined, count, first, 0, joined.shape[1], raw)
            for layer in range(0, len(hidden), units + 1):
                activate(raw, count, active)
                affine(active, count, hidden, layer, units, raw)
            activate(raw, count, active)
            affine(active, count, last, 0, units, outputs)
        if len(basis):
            reduced = np.empty((count, basis.shape[1]), np.float32)
            affine(joined, count, basis, 0, width, reduced)
            affine(reduced, count, linear, 0, basis.shape[1], mixed)
            _add_rows(states, top, count, mixed)
        elif len(linear):
            affine(joined, count, linear, 0, width, mixed)
        if len(added.mapped):
            _add_rows(added.mapped, top, count, mixed)
        for r in range(count):
            row = top + r
            log_gain = outputs[r, width + LOG_GAIN] if len(linear) else 0
            gain = np.exp(min(max(log_gain, -MAX_LOG_GAIN), MAX_LOG_GAIN))
            for c in range(0, width, LANES):
                store(mixed, r, c, fma(load(mixed, r, c), gain, load(outputs, r, c)))
            if len(added.means) and added.featured[row]:
                carried = width if added.lone[row] else added.carried
                for c in range(width):
                    gated = mixed[r, c] + outputs[r, width + GATE] * added.means[row, c]
                    mixed[r, c] = added.means[row, c] if c < carried else gated
            for c in range(vectors.shape[1]):
                vectors[row, c] = mixed[r, c] * space[SCALE, c] + space[CENTER, c]
                finite &= abs(vectors[row, c]) < np.inf
            inputs[row, VECTOR_SIZE] = row_log_size(mixed, r, width)
            _standardize(inputs, row, constants, CONFIDENCE_RANGES, joined[r, width:])
            score = np.float32(0)
            for c in range(0, inputs.shape[1], LANES):
                score += total(load(joined, r, width + c) * load(constants, SLOPES, c))
            anchoring, reach = inputs[row, ANCHORING], inputs[row, REACH]
            if len(added.means) and added.featured[row]:
                # Features do not age. They count here as one edge that is beyond doubt.
                degree = 0 if added.lone[row] else np.exp(inputs[row, LOG_DEGREE])
                anchoring = np.float32((1 + degree * anchoring) / (1 + degree))
                reach = np.float32((1 + degree * reach) / (1 + degree))
            score = aged(score, reach, constants[OFFSETS, AGE_SLOPE])
            anchored = constants[OFFSETS, ANCHORING_SLOPE] * anchoring
            score += constants[OFFSETS, INTERCEPT] + anchored
            confidence[row] = 1 / (1 + np.exp(-score))
            finite &= not np.isnan(score)
    return finite
