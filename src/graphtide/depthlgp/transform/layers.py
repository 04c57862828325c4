"""Kernels for the layers of a network.

They compute each row with the same operations in the same order, whatever else is in the batch.
BLAS does not, and it would bring a second thread pool.
"""

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Vectors, Weights
from graphtide._core.kernels import kernel
from graphtide._core.lanes import LANES, fma, load, maximum, singles, store, total
from graphtide.depthlgp.transform.network import LEAK, SIZE_FLOOR


@kernel
def affine(inputs: Matrix, count: int, matrix: Matrix, top: int, depth: int, out: Matrix) -> None:
    """Multiply ``count`` rows by the ``depth`` rows of a matrix from ``top`` on.

    The next row of the matrix, if there is one, is a bias.
    """
    # Four sums go side by side, since each must wait for its last term: those of four rows, and
    # for the rows left over, those of four sets of columns.
    last, biased = matrix.shape[1] - LANES, top + depth < len(matrix)
    bias = min(top + depth, len(matrix) - 1)
    for c in range(0, matrix.shape[1], LANES):
        for r in range(0, count - 3, 4):
            s0 = s1 = s2 = s3 = load(matrix, bias, c) * biased
            for k in range(depth):
                weights = load(matrix, top + k, c)
                s0, s1 = fma(inputs[r, k], weights, s0), fma(inputs[r + 1, k], weights, s1)
                s2, s3 = fma(inputs[r + 2, k], weights, s2), fma(inputs[r + 3, k], weights, s3)
            store(out, r, c, s0)
            store(out, r + 1, c, s1)
            store(out, r + 2, c, s2)
            store(out, r + 3, c, s3)
    for r in range(count - count % 4, count):
        for c in range(0, matrix.shape[1], 4 * LANES):
            c1, c2, c3 = min(c + LANES, last), min(c + 2 * LANES, last), min(c + 3 * LANES, last)
            s0, s1 = load(matrix, bias, c) * biased, load(matrix, bias, c1) * biased
            s2, s3 = load(matrix, bias, c2) * biased, load(matrix, bias, c3) * biased
            for k in range(top, top + depth):
                x = inputs[r, k - top]
                s0, s1 = fma(x, load(matrix, k, c), s0), fma(x, load(matrix, k, c1), s1)
                s2, s3 = fma(x, load(matrix, k, c2), s2), fma(x, load(matrix, k, c3), s3)
            store(out, r, c, s0)
            store(out, r, c1, s1)
            store(out, r, c2, s2)
            store(out, r, c3, s3)


@kernel
def multiply_features(
    start: int,
    stop: int,
    numbers: Matrix,
    terms: Rows,
    weights: Weights,
    matrix: Matrix,
    out: Matrix,
) -> None:
    """Multiply some `FeatureRows`, given as their three arrays, by a matrix."""
    depth = numbers.shape[1]
    affine(numbers[start:stop], stop - start, matrix[:depth], 0, depth, out[start:stop])
    for row in range(start, stop):
        for j in range(terms.shape[1]):
            if weights[row, j] != 0:
                k = terms[row, j]
                for c in range(0, out.shape[1], LANES):
                    store(out, row, c, fma(weights[row, j], load(matrix, k, c), load(out, row, c)))


@kernel
def activate(values: Matrix, count: int, out: Matrix) -> None:
    for r in range(count):
        for c in range(0, out.shape[1], LANES):
            store(out, r, c, maximum(load(values, r, c), load(values, r, c) * LEAK))


@kernel
def row_log_size(rows: Vectors, row: int, width: int) -> float:
    squares = singles(0)
    for c in range(0, width, LANES):
        squares = fma(load(rows, row, c), load(rows, row, c), squares)
    return np.log(total(squares) / width + SIZE_FLOOR)  # type: ignore[no-any-return]
