"""What a node's vector says about it as a known node: its latent state, size and weight."""

import numpy as np
import scipy

from graphtide._core.arrays import Counts, Matrix, Values, Vectors, Weights
from graphtide._core.kernels import readonly, summing_kernel
from graphtide.depthlgp.solver.table import Layout

CENTER, SCALE = 0, 1  # The rows of a `space`, which standardises the user's vectors.
_NOWHERE = np.zeros((0, 0), np.float32)


def table_rows(vectors: Vectors, space: Matrix, layout: Layout) -> Matrix:
    """Return rows of the node table whose latent states are the standardised vectors."""
    rows = np.zeros((len(vectors), layout.columns), np.float32)
    rows[:, layout.size] = standardize(vectors, space, rows)
    rows[:, layout.placed] = 1
    return rows


def standardize(vectors: Vectors, space: Matrix, out: Matrix = _NOWHERE) -> Values:
    """Return the sizes of the standardised vectors, and begin the rows of ``out`` with those."""
    sizes = np.empty(len(vectors), np.float32)
    vectors, space = (readonly(np.ascontiguousarray(a, np.float32)) for a in (vectors, space))
    _standardize(vectors, space, out, sizes)
    return sizes


@summing_kernel
def _standardize(vectors: Vectors, space: Matrix, out: Matrix, sizes: Values) -> None:
    for row in range(len(vectors)):
        squares = np.float32(0)
        for c in range(vectors.shape[1]):
            value = (vectors[row, c] - space[CENTER, c]) / space[SCALE, c]
            squares += value * value
            if len(out):
                out[row, c] = value
        sizes[row] = 0.5 * np.log(squares / vectors.shape[1] + 1e-4)


def weight_inputs(degrees: Counts | Values | int, sizes: Values) -> Matrix:
    """Return 1, the log degree and the size of each node."""
    inputs = np.ones((len(sizes), 3), sizes.dtype)
    inputs[:, 1] = np.log(np.maximum(degrees, 1), dtype=sizes.dtype)
    inputs[:, 2] = sizes
    return inputs


def node_weights(inputs: Matrix, prior: Matrix, offsets: Matrix | float = 0.0) -> Weights:
    """Return a, the logistic function of `weight_inputs` times each row of ``prior``.

    Only training gives nodes ``offsets`` of their own.
    """
    return scipy.special.expit(inputs @ prior.T + offsets)  # type: ignore[no-any-return]
