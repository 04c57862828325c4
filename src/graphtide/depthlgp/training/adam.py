"""Adam, for whole arrays and for a few rows of a large one."""

import numpy as np

from graphtide._core.arrays import Counts, Matrix, Rows, Values, Vectors
from graphtide._core.kernels import summing_kernel

_FIRST, _SECOND, _FLOOR = 0.9, 0.99, 1e-10


class Adam:
    """Updates one array in place."""

    def __init__(self, values: Matrix, rate: float) -> None:
        self.values, self.rate, self.steps = values, rate, 0
        self.first, self.second = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Vectors, pace: float = 1.0) -> None:
        self.steps += 1
        self.first += (1 - _FIRST) * (gradient - self.first)
        self.second += (1 - _SECOND) * (gradient**2 - self.second)
        size = pace * self.rate * (1 - _SECOND**self.steps) ** 0.5 / (1 - _FIRST**self.steps)
        self.values -= size * self.first / (np.sqrt(self.second) + _FLOOR)


class RowAdam:
    """Updates the first columns of the rows that a step touched.

    It keeps no momentum and one second moment for each row, so it needs almost no memory.
    """

    def __init__(self, values: Matrix, width: int, rate: float) -> None:
        self.values, self.width, self.rate, self.steps = values, width, rate, 0
        self.second = np.zeros(len(values))
        self.seen = np.zeros(len(values), np.int32)

    def step(self, rows: Rows, gradient: Vectors, pace: float = 1.0) -> None:
        self.steps += 1
        state = self.second, self.seen, self.steps
        _step_rows(self.values, rows, gradient, self.width, pace * self.rate, *state)


@summing_kernel
def _step_rows(
    values: Matrix,
    rows: Rows,
    gradient: Vectors,
    width: int,
    rate: float,
    second: Values,
    seen: Counts,
    step: int,
) -> None:
    unbiased = 1 - _SECOND**step
    for i, row in enumerate(rows):
        square = np.float32(0)
        for c in range(width):
            square += gradient[i, c] * gradient[i, c]
        # The steps that left this row alone had a gradient of zero.
        second[row] = second[row] * _SECOND ** (step - seen[row]) + (1 - _SECOND) * square / width
        seen[row] = step
        size = np.float32(rate / (np.sqrt(second[row] / unbiased) + _FLOOR))
        for c in range(width):
            values[row, c] -= size * gradient[i, c]
