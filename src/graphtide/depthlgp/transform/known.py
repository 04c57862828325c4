"""What a node's vector says about it as a known node: its latent state, size and weight."""

import numpy as np
import scipy

from graphtide._core.arrays import Counts, Matrix, Values, Vectors, Weights
from graphtide.depthlgp.solver.table import Layout

CENTER, SCALE = 0, 1  # The rows of a `space`, which standardises the user's vectors.


def table_rows(vectors: Vectors, space: Matrix, layout: Layout) -> Matrix:
    """Return rows of the node table whose latent states are the standardised vectors."""
    rows = np.zeros((len(vectors), layout.columns), np.float32)
    rows[:, layout.size] = write_standardized(vectors, space, rows[:, : vectors.shape[1]])
    rows[:, layout.placed] = 1
    return rows


def write_standardized(vectors: Vectors, space: Matrix, out: Vectors) -> Values:
    """Write the standardised vectors to ``out``, and return their sizes as the table holds them."""
    np.subtract(vectors, space[CENTER], out=out)
    out /= space[SCALE]
    return 0.5 * np.log(np.einsum("ij,ij->i", out, out) / out.shape[1] + 1e-4)  # type: ignore[no-any-return]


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
