"""Skip-gram with negative sampling, on shared vectors without locks.

A step moves one centre against its whole window and 16 negatives, which are weighted to count as
five for each context. In expectation that is word2vec's gradient, for under half of the arithmetic.
Each step draws five negatives and keeps the others from the last step, so they are in cache.
"""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Values, Vectors, Weights
from graphtide._core.kernels import inner_kernel, kernel, readonly, subroutine
from graphtide._core.lanes import (
    LANES,
    aligned_zeros,
    fma,
    load,
    maximum,
    padded,
    prefetch_to_write,
    singles,
    store,
    total,
    totals,
)

NEGATIVES = 5
_SCORED = 16  # Negatives in a step. With eight, the vectors of a dense graph are noisier.
_RATE = 0.025
_FINAL_RATE = 1e-4
_CONTEXT_SHARE = 1 / 8
_TASK_SIZE = 2**26  # Rows x dimensions: a hundredth of a second or two.
_SURE = 100  # A score at which the sigmoid is flat.
_STEPS, _LABELS, _CENTRE = range(3)  # The rows of the working space.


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


def draw(table: Alias, count: int, rng: np.random.Generator) -> Rows:
    slots = rng.integers(len(table.keep), size=count, dtype=np.int32)
    others = table.other.take(slots)
    return others + (slots - others) * (rng.random(count, np.float32) < table.keep.take(slots))


class Pace(NamedTuple):
    """The learning rate, and whether the nodes' vectors follow it or only their contexts do.

    The contexts of a window are alike, or even the same node, and are all scored before any moves.
    Together they can overshoot, which ends in overflow, so ``most`` caps the change of a score.
    """

    rate: float
    most: float
    moves: bool


def pace_at(done: float, effort: float, *, warm: bool) -> Pace:
    """Return the pace once the share ``done`` of the training is over.

    ``effort`` is its length as a share of what the usual rate needs. A shorter training takes
    longer steps, or it would end half way. They are noisier, so they make up for only part of it.

    A warm start has vectors but no contexts. Those are learned first, or their early errors would
    push the vectors out of their space.
    """
    haste = min(effort, 1) ** -0.75
    rate = haste * _RATE * (1 - done) + _FINAL_RATE * done
    return Pace(rate, min(haste / 2, 1.0), not warm or done >= _CONTEXT_SHARE)


def task_size(walks: int, steps: int, contexts: int, width: int) -> int:
    """Return how many of the ``walks``, of ``steps`` centres each, to train on in one task.

    The rate falls from task to task, so even a tiny graph gets a few dozen. Short vectors count as
    longer, since the task's random draws take memory too.
    """
    return max(min(_TASK_SIZE // (steps * (contexts + _SCORED) * max(width, 64)), walks // 32), 1)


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


def train_walks(
    inputs: Vectors,
    outputs: Vectors,
    walks: Rows,
    reaches: Rows,
    noise: Alias,
    pace: Pace,
    rng: np.random.Generator,
) -> None:
    """Train each ``walks[i, j]`` that has a reach on the nodes up to ``reaches[i, j]`` from it."""
    negatives = draw(noise, (reaches.size + 1) * NEGATIVES + _SCORED, rng)
    rows = np.zeros(padded(_SCORED + 2 * int(reaches.max())) + LANES, np.int32)
    work = aligned_zeros(3, max(len(rows), inputs.shape[1]))
    work[_LABELS, _SCORED:] = 1
    _train(inputs, outputs, walks, reaches, negatives, pace, rows, work)


@inner_kernel
def _train(
    inputs: Vectors,
    outputs: Vectors,
    walks: Rows,
    reaches: Rows,
    negatives: Rows,
    pace: Pace,
    rows: Rows,
    work: Matrix,
) -> None:
    last, first, widest = walks.shape[1] - 1, 0, 0
    for i in range(len(walks)):
        for j in range(reaches.shape[1]):
            for k in range(_SCORED):
                rows[k] = negatives[first + k]
            centre, reach, count = walks[i, j], reaches[i, j], np.int64(_SCORED)
            widest = max(widest, reach)
            for position in range(max(j - reach, 0), min(j + reach, last) + 1):
                rows[count] = walks[i, position]
                count += position != j
            for c in range(0, inputs.shape[1], LANES):
                prefetch_to_write(outputs, walks[i, min(j + widest + 1, last)], c)
                store(work, _CENTRE, c, load(inputs, centre, c))
            first += NEGATIVES
            coming = negatives[first + _SCORED : first + _SCORED + NEGATIVES]
            _score(outputs, rows, count, work, coming)
            for k in range(_SCORED):  # A negative is void if it is the centre or its own context.
                if rows[k] == centre or rows[k] == rows[_SCORED + k * (count - _SCORED) // _SCORED]:
                    work[_STEPS, k] = -_SURE
            for c in range(0, inputs.shape[1], LANES):
                prefetch_to_write(inputs, walks[i, min(j + 2, last)], c)
            _size_steps(outputs, rows, count, work, pace)
            _move(inputs, outputs, centre, rows, count, work, pace, coming)


@subroutine
def _score(outputs: Vectors, rows: Rows, count: np.int64, work: Matrix, coming: Rows) -> None:
    """Multiply the centre by ``outputs[rows[:count]]``, four at a time.

    Here and in `_move`, the rows of ``coming`` are asked for a few lines at a time. Asked for all
    at once, they would fill the processor's queue of misses, and it would wait.
    """
    for k in range(0, count, 4):
        s0 = s1 = s2 = s3 = singles(0)
        r0, r1, r2, r3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        wanted = coming[min(k // 12, 1)]
        for c in range(0, outputs.shape[1], LANES):
            prefetch_to_write(outputs, wanted, c)
            x = load(work, _CENTRE, c)
            s0, s1 = fma(x, load(outputs, r0, c), s0), fma(x, load(outputs, r1, c), s1)
            s2, s3 = fma(x, load(outputs, r2, c), s2), fma(x, load(outputs, r3, c), s3)
        store(work, _STEPS, k, totals((s0, s1, s2, s3)))
    store(work, _STEPS, count, _SURE)  # The spare lanes become contexts with nothing to learn.


@subroutine
def _size_steps(outputs: Vectors, rows: Rows, count: np.int64, work: Matrix, pace: Pace) -> None:
    """Turn scores into steps: pulls for the contexts, and pushes for the negatives."""
    squares = pulls = pushes = singles(0)
    for c in range(0, outputs.shape[1], LANES):
        x, y = load(work, _CENTRE, c), load(outputs, rows[_SCORED], c)
        squares = fma(x, x, fma(y, y, squares))
    for k in range(0, count, LANES):
        errors = load(work, _LABELS, k) - _sigmoid(load(work, _STEPS, k))
        store(work, _STEPS, k, errors)
        pulls += maximum(errors, 0)
        pushes += maximum(0 - errors, 0)
    limit = pace.most / total(squares)
    pull = min(pace.rate, limit / total(pulls))
    push = min(pace.rate * NEGATIVES / _SCORED * (count - _SCORED), limit / total(pushes))
    for k in range(0, count, LANES):
        errors = load(work, _STEPS, k)
        store(work, _STEPS, k, maximum(errors, 0) * pull - maximum(0 - errors, 0) * push)


@subroutine
def _sigmoid(scores: Any) -> Any:
    """Return 1 / (1 + exp(-scores)) to 0.0001, with exp(16 t) as a cubic to the 16th power."""
    t = maximum(scores * (-1 / 16), -1)
    power = fma(fma(fma(t, 1 / 6, 1 / 2), t, 1), t, 1)
    for _ in range(4):
        power *= power
    return 1 / (1 + power)


@subroutine
def _move(
    inputs: Vectors,
    outputs: Vectors,
    centre: int,
    rows: Rows,
    count: np.int64,
    work: Matrix,
    pace: Pace,
    coming: Rows,
) -> None:
    """Move each row along the centre, and the centre along each row."""
    for k in range(0, count, 4):
        r0, r1, r2, r3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        g0, g1 = work[_STEPS, k], work[_STEPS, k + 1]
        g2, g3 = work[_STEPS, k + 2], work[_STEPS, k + 3]
        wanted = coming[min(k // 8 + 2, NEGATIVES - 1)]
        for c in range(0, outputs.shape[1], LANES):
            prefetch_to_write(outputs, wanted, c)
            x = load(work, _CENTRE, c)
            change = _add(outputs, r0, c, g0, x) * g0
            change = fma(_add(outputs, r1, c, g1, x), g1, change)
            change = fma(_add(outputs, r2, c, g2, x), g2, change)
            change = fma(_add(outputs, r3, c, g3, x), g3, change)
            if pace.moves:
                store(inputs, centre, c, load(inputs, centre, c) + change)


@subroutine
def _add(vectors: Vectors, row: int, column: int, step: float, lanes: Any) -> Any:
    """Add ``step * lanes`` in place, and return what was there."""
    before = load(vectors, row, column)
    store(vectors, row, column, fma(step, lanes, before))
    return before
