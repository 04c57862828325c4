"""Each function must do as a kernel just what it does under Numba's own compiler."""

import numba
import numpy as np
import pytest

from graphtide._core.kernels import kernel


def extremes(a, b):
    return min(a, b), max(a, b), max(b, a), min(b, a, 3), int(b)


def items(matrix, flags, row, column):
    matrix[row, column] += 0.5
    matrix[-1, 0] = row
    flags[column] = matrix[row, -2]
    flags[0] = not flags[column]
    return matrix[row, column], matrix[0][row], flags[-1], matrix.T[column, row]


def arrays(rows, like):
    spoiled = np.empty((rows, 3), like.dtype)
    spoiled[:] = 7
    return spoiled.sum(), np.zeros((rows, 3), like.dtype), np.zeros(rows + 1, np.bool_)


def outcome(function, arguments):
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
    return repr((function(*copies), copies, function.nopython_signatures[0].return_type))


MATRIX, FLAGS = np.arange(1200, dtype=np.float32).reshape(4, 300), np.zeros(300, bool)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (extremes, (np.nan, np.float32(-2.5))),
        (extremes, (np.uint32(4_000_000_000), np.int32(-7))),
        (arrays, (np.int32(2), MATRIX)),
        (items, (MATRIX, FLAGS, np.int32(-3), np.uint8(243))),
    ],
)
def test_a_shortcut_gives_numbas_values_and_types(function, arguments):
    ours = kernel(function)
    ours._cache.load_overload = lambda *_: None  # The cache does not see changes to tests.
    with np.printoptions(threshold=10_000):
        assert outcome(ours, arguments) == outcome(numba.njit(function), arguments)
