"""Mapping a new run's vectors into the space of an earlier run, for the models that use it."""

from collections.abc import Iterator

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Vectors
from graphtide.data.embedding import Embedding

_BLOCK = 16_384
_STIFFNESS = 0.3  # The pull towards a rotation, as a share of the mean variance of a dimension.


def map_into(new: Embedding, old: Embedding) -> Embedding:
    """Return all of ``new``, under the affine map that brings the ids it shares nearest ``old``.

    A rotation cannot follow a run that gives some directions more weight than the last did, and a
    classifier of the old vectors then misreads the new. Plain least squares can, but it flattens
    the directions that the old run lacks, which hold what is new in the graph. So this is a ridge
    regression that shrinks towards the best rotation, scaled to keep the spread of the old
    vectors. Both must have the same dimension, and share an id. A vector of zeros stands for
    none, and stays so.

    >>> old = Embedding(["a", "b", "c"], [[1, 0], [0, 2], [3, 3]])
    >>> new = Embedding(["a", "b", "c", "d"], [[0, 2], [4, 0], [6, 6], [2, 4]])
    >>> map_into(new, old)["d"].round(4).tolist()
    [2.0, 1.0]
    """
    rows = old.id_table.find(new.id_table)
    present = new.vectors.any(axis=1)
    shared = np.flatnonzero(present & (rows >= 0))
    width = new.vectors.shape[1]
    center, moments = _moments(new.vectors, old.vectors, shared, rows[shared])
    own, cross, other = moments[:width, :width], moments[:width, width:], moments[width:, width:]
    left, _, right = np.linalg.svd(cross)
    linear = left @ right
    if min(variance := own.trace(), wanted := other.trace()) > 0:
        pull = _STIFFNESS * variance / width
        rotation = linear * np.sqrt(wanted / variance)
        linear = np.linalg.solve(own + pull * np.eye(width), cross + pull * rotation)
        linear *= np.sqrt(wanted / np.vdot(linear, own @ linear))
    vectors = np.empty_like(new.vectors)
    for block in _blocks(len(vectors)):
        vectors[block] = (new.vectors[block] - center[:width]) @ linear + center[width:]
    vectors[~present] = 0
    return new.with_vectors(vectors)


def _moments(new: Vectors, old: Vectors, new_rows: Rows, old_rows: Rows) -> tuple[Matrix, Matrix]:
    """Return the mean and the scatter matrix of the pairs of rows, laid side by side."""

    def pairs() -> Iterator[Vectors]:
        for block in _blocks(len(new_rows)):
            yield np.hstack([new[new_rows[block]], old[old_rows[block]]], dtype=np.float64)

    width = 2 * new.shape[1]
    center, scatter = np.zeros(width), np.zeros((width, width))
    for block in pairs():
        center += block.sum(axis=0) / len(new_rows)
    for block in pairs():
        block -= center
        scatter += block.T @ block
    return center, scatter


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))
