"""Skip-gram with negative sampling, on shared vectors without locks.

The negatives are drawn once for each centre and shared by its window. The centre's row and the
negatives' rows then stay in the first-level cache, each context row is read once for all six
scores, and the six rows are written back once.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Keys, Matrix, Rows, Values, Vectors, Weights
from graphtide._core.kernels import kernel, readonly
from graphtide._core.lanes import (
    LANES,
    aligned_zeros,
    fma,
    load,
    padded,
    prefetch,
    singles,
    store,
    total,
)
from graphtide._core.random import below, uniform

NEGATIVES = 5
_RATE = 0.025
_FINAL_RATE = 1e-4
_CONTEXT_SHARE = 1 / 8
_TARGETS = NEGATIVES + 1
# The contexts of a window are alike, or even the same node, and are all scored before any step.
# Together they can overshoot, which ends in overflow, so the change of a score is capped.
_MOST_CHANGE = 1.0
_SIGMOID_RANGE = 8.0
_SIGMOID_STEPS = 1024
_SIGMOID = (1 / (1 + np.exp(-np.linspace(-1, 1, _SIGMOID_STEPS + 1) * _SIGMOID_RANGE))).astype("f")
_SIGMOID[[0, -1]] = 0, 1


class Alias(NamedTuple):
    """Walker's alias table, which draws from a fixed distribution in constant time."""

    keep: Values
    other: Rows


def make_alias(weights: Weights) -> Alias:
    keep = weights * (len(weights) / weights.sum())
    other = np.arange(len(weights), dtype=np.int32)
    _pair_up(keep, other, np.flatnonzero(keep < 1), np.flatnonzero(keep >= 1))
    return Alias(readonly(keep.astype(np.float32)), readonly(other))


@kernel
def _pair_up(keep: Values, other: Rows, small: Rows, large: Rows) -> None:
    donor = 0
    for needy in small:
        while donor < len(large):
            other[needy] = large[donor]
            keep[large[donor]] -= 1 - keep[needy]
            if keep[large[donor]] >= 1:
                break
            needy = large[donor]
            donor += 1


@kernel
def draw(table: Alias, state: Keys) -> int:
    position = uniform(state) * len(table.keep)
    slot = int(position)
    return slot if position - slot < table.keep[slot] else int(table.other[slot])


class Pace(NamedTuple):
    """The learning rate, and whether the nodes' vectors follow it or only their contexts do."""

    rate: float
    moves: bool


def pace_at(done: float, *, warm: bool) -> Pace:
    """Return the pace once the share ``done`` of the training is over.

    A warm start has vectors but no contexts. Those are learned first, or their early errors would
    push the vectors out of their space.
    """
    return Pace(_RATE + (_FINAL_RATE - _RATE) * done, not warm or done >= _CONTEXT_SHARE)


def initial_vectors(count: int, width: int, seed: int, start: Vectors | None = None) -> Vectors:
    """Return the rows of ``start``, or small random ones where it has none or zeros.

    They are padded with zeros, which training leaves at zero.
    """
    vectors = aligned_zeros(count, padded(width))
    np.random.default_rng(seed).random(dtype=np.float32, out=vectors)
    vectors -= 0.5
    vectors *= 2 / width
    vectors[:, width:] = 0
    if start is not None:
        np.copyto(vectors[:, :width], start, where=start.any(axis=1, keepdims=True))
    return vectors


@kernel
def sigmoid(score: float) -> float:
    position = (score + np.float32(_SIGMOID_RANGE)) * np.float32(
        _SIGMOID_STEPS / 2 / _SIGMOID_RANGE
    )
    return _SIGMOID[min(max(int(position + np.float32(0.5)), 0), _SIGMOID_STEPS)]  # type: ignore[no-any-return]


@kernel
def update(
    inputs: Vectors,
    outputs: Vectors,
    contexts: Rows,
    count: int,
    targets: Rows,
    pace: Pace,
    steps: Matrix,
) -> None:
    """Take one gradient step for ``contexts[:count]`` against a centre and five negatives.

    ``targets`` holds those six rows of ``outputs``, and ``steps`` is working space of shape
    (count, 6) or more.
    """
    t0, t1, t2, t3, t4, t5 = targets[0], targets[1], targets[2], targets[3], targets[4], targets[5]
    for i in range(count):
        s0 = s1 = s2 = s3 = s4 = s5 = singles(0)
        for c in range(0, inputs.shape[1], LANES):
            x = load(inputs, contexts[i], c)
            s0, s1 = fma(x, load(outputs, t0, c), s0), fma(x, load(outputs, t1, c), s1)
            s2, s3 = fma(x, load(outputs, t2, c), s2), fma(x, load(outputs, t3, c), s3)
            s4, s5 = fma(x, load(outputs, t4, c), s4), fma(x, load(outputs, t5, c), s5)
        steps[i, 0], steps[i, 1], steps[i, 2] = total(s0), total(s1), total(s2)
        steps[i, 3], steps[i, 4], steps[i, 5] = total(s3), total(s4), total(s5)
    squares = singles(0)
    for c in range(0, inputs.shape[1], LANES):
        x, y = load(inputs, contexts[0], c), load(outputs, t0, c)
        squares = fma(x, x, fma(y, y, squares))
    limit = np.float32(_MOST_CHANGE) / total(squares)
    for k in range(_TARGETS):
        label, whole = np.float32(k == 0), np.float32(0)
        rate = np.float32(0 if k and targets[k] == t0 else pace.rate)
        for i in range(count):
            steps[i, k] = rate * (label - sigmoid(steps[i, k]))
            whole += steps[i, k]
        if abs(whole) > limit:
            for i in range(count):
                steps[i, k] *= limit / abs(whole)
    for c in range(0, inputs.shape[1], LANES):
        # Six rows fill the registers, so each direction gets a loop of its own.
        s0 = s1 = s2 = s3 = s4 = s5 = singles(0)
        for i in range(count):
            x = load(inputs, contexts[i], c)
            s0, s1, s2 = fma(steps[i, 0], x, s0), fma(steps[i, 1], x, s1), fma(steps[i, 2], x, s2)
            s3, s4, s5 = fma(steps[i, 3], x, s3), fma(steps[i, 4], x, s4), fma(steps[i, 5], x, s5)
        y0, y1, y2 = load(outputs, t0, c), load(outputs, t1, c), load(outputs, t2, c)
        y3, y4, y5 = load(outputs, t3, c), load(outputs, t4, c), load(outputs, t5, c)
        store(outputs, t1, c, y1 + s1)
        store(outputs, t2, c, y2 + s2)
        store(outputs, t3, c, y3 + s3)
        store(outputs, t4, c, y4 + s4)
        store(outputs, t5, c, y5 + s5)
        store(outputs, t0, c, y0 + s0)
        for i in range(count if pace.moves else 0):
            x = fma(steps[i, 0], y0, load(inputs, contexts[i], c))
            x = fma(steps[i, 3], y3, fma(steps[i, 2], y2, fma(steps[i, 1], y1, x)))
            store(inputs, contexts[i], c, fma(steps[i, 5], y5, fma(steps[i, 4], y4, x)))


@kernel
def train_walks(
    inputs: Vectors,
    outputs: Vectors,
    walks: Rows,
    window: int,
    noise: Alias,
    pace: Pace,
    state: Keys,
) -> None:
    """Train on each position of each walk, with a window of random reach up to ``window``."""
    length = walks.shape[1]
    contexts = np.empty(2 * window, np.int32)
    steps = np.empty((2 * window, _TARGETS), np.float32)
    targets = np.empty(_TARGETS, np.int32)
    coming = np.empty(_TARGETS, np.int32)
    for k in range(1, _TARGETS):
        coming[k] = draw(noise, state)
    for i in range(len(walks)):
        for centre in range(length):
            targets[0] = walks[i, centre]
            for k in range(1, _TARGETS):
                targets[k], coming[k] = coming[k], draw(noise, state)
            coming[0] = walks[i, min(centre + 1, length - 1)]
            for c in range(0, inputs.shape[1], LANES):
                prefetch(inputs, walks[i, min(centre + window + 1, length - 1)], c)
                for k in range(_TARGETS):
                    prefetch(outputs, coming[k], c)
            reach, count = 1 + below(state, window), np.int64(0)
            for position in range(max(centre - reach, 0), min(centre + reach + 1, length)):
                if position != centre:
                    contexts[count] = walks[i, position]
                    count += 1
            update(inputs, outputs, contexts, count, targets, pace, steps)  # type: ignore[arg-type]
