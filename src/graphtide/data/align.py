"""Rotating one embedding into the space of another."""

from typing import Any

import numpy as np

from graphtide._core.errors import InputError, counted, logger
from graphtide.data.convert import as_embedding
from graphtide.data.embedding import Embedding

_BLOCK = 16_384


def align(source: Any, target: Any) -> Embedding:
    """Return all of ``source``, rotated so that the ids it shares with ``target`` match best.

    Each run of an embedder has an orientation of its own. This finds the orthogonal matrix R that
    minimises the sum of |s R - t|^2 over shared ids, so lengths and cosines within ``source``
    stay as they are.

    >>> turned = align({"a": [0, 1], "b": [-2, 0], "c": [1, 1]}, {"a": [1, 0], "b": [0, 2]})
    >>> turned["c"].round(5).tolist()
    [1.0, -1.0]
    """
    moving, fixed = as_embedding(source), as_embedding(target)
    width, other = moving.vectors.shape[1], fixed.vectors.shape[1]
    if width != other:
        raise InputError(f"source has {width} dimensions and target has {other}; they must agree.")
    rows = fixed.id_table.find(moving.id_table)
    shared = np.flatnonzero(rows >= 0)
    if len(shared) == 0:
        raise InputError("source and target share no id, so nothing says how to rotate.")
    if len(shared) < width:
        logger.warning(
            "Only %s for %d dimensions, so part of the rotation is arbitrary.",
            counted(len(shared), "shared id"),
            width,
        )
    overlap = np.zeros((width, width))
    for block in np.split(shared, range(_BLOCK, len(shared), _BLOCK)):
        overlap += moving.vectors[block].T.astype(np.float64) @ fixed.vectors[rows[block]]
    left, _, right = np.linalg.svd(overlap)
    rotation, vectors = left @ right, np.empty_like(moving.vectors)
    for start in range(0, len(vectors), _BLOCK):
        vectors[start : start + _BLOCK] = moving.vectors[start : start + _BLOCK] @ rotation
    return moving.with_vectors(vectors)
