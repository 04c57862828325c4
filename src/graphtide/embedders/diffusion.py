"""Averaging vectors over neighbours, a block of columns at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from graphtide._core.arrays import Matrix, Rows, Starts, Values, Vectors
from graphtide._core.kernels import kernel, run_tasks
from graphtide._core.lanes import LANES, aligned_zeros, fma, load, singles, store, total

BLOCK = 4 * LANES  # Columns that advance together.
_OWN_SHARE = 0.25  # Without one, the two sides of a bipartite graph would only swap.
_ROUND = 4  # Passes between two whitenings.
_LENGTH = 3.0  # About that of a vector after node2vec's default walks.


def transitions(adjacency: sp.csr_array) -> sp.csr_array:
    """Return the random walk's transition matrix."""
    walk = adjacency / adjacency.data.max()
    np.maximum(walk.data, np.finfo(float).tiny, out=walk.data)  # No row may round to zeros.
    shares = walk.data / walk.sum(axis=1).repeat(np.diff(walk.indptr))
    return sp.csr_array((shares, walk.indices, walk.indptr), shape=walk.shape)


def multiplier(matrix: sp.csr_array, length: float = 0.0) -> Callable[[Matrix, Matrix], None]:
    """Return a function that writes ``matrix @ block`` to ``out``, both `BLOCK` columns wide.

    With a ``length``, it scales each row to that.
    """
    parts = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype("f")
    return lambda block, out: _multiply(*parts, block, out, length)


@kernel
def _multiply(
    indptr: Starts, indices: Rows, weights: Values, block: Matrix, out: Matrix, length: float
) -> None:
    for row in range(len(out)):
        s0 = s1 = s2 = s3 = singles(0)
        for edge in range(indptr[row], indptr[row + 1]):
            other, w = indices[edge], weights[edge]
            s0, s1 = fma(w, load(block, other, 0), s0), fma(w, load(block, other, LANES), s1)
            s2 = fma(w, load(block, other, 2 * LANES), s2)
            s3 = fma(w, load(block, other, 3 * LANES), s3)
        squares = total(fma(s0, s0, s1 * s1) + fma(s2, s2, s3 * s3)) if length else np.float32(0)
        scale = np.float32(length) / np.sqrt(squares) if squares else np.float32(1)
        store(out, row, 0, s0 * scale)
        store(out, row, LANES, s1 * scale)
        store(out, row, 2 * LANES, s2 * scale)
        store(out, row, 3 * LANES, s3 * scale)


def smooth(adjacency: sp.csr_array, vectors: Vectors, passes: int, n_jobs: int) -> None:
    """Move each vector most of the way to its neighbours' mean, ``passes`` times, in place.

    Averaging lets the longest vectors and the strongest directions take over. So each block of
    columns keeps one length throughout, and the vectors are whitened every few passes.
    """
    count = -(-vectors.shape[1] // BLOCK)
    own, length = sp.eye_array(len(vectors), format="csr"), _LENGTH / count**0.5
    rescale = multiplier(own, length)
    average = multiplier(_OWN_SHARE * own + (1 - _OWN_SHARE) * transitions(adjacency), length)

    def advance(columns: Vectors, steps: int) -> None:
        block, spare = (aligned_zeros(len(columns), BLOCK) for _ in range(2))
        used = slice(columns.shape[1])
        block[:, used] = columns
        for step in rescale, *[average] * steps:
            step(block, spare)
            block, spare = spare, block
        columns[:] = block[:, used]

    with threadpool_limits(1, "blas"):
        for done in range(0, passes, _ROUND):
            vectors -= np.full(len(vectors), 1 / len(vectors), np.float32) @ vectors
            if done:
                vectors[:] = vectors @ _whitening(vectors)
            task = partial(advance, steps=min(_ROUND, passes - done))
            run_tasks(task, np.array_split(vectors, count, axis=1), n_jobs=n_jobs)


def _whitening(centred: Vectors) -> Matrix:
    """Return the symmetric matrix that gives all directions one variance, but those of rounding."""
    variances, axes = np.linalg.eigh(centred.T @ centred)
    floor = max(1e-5 * variances[-1], 1e-30)
    return axes / np.sqrt(np.maximum(variances, floor)) @ axes.T  # type: ignore[no-any-return]
