"""Hashes of rows, by which copies and fitted items are recognised."""

import numpy as np

from graphtide._core.arrays import Keys, Rows, Vectors
from graphtide.dynamics.entries import Sparse


def row_keys(points: Vectors) -> Keys:
    """Return a 64-bit hash of each row."""
    keys = np.empty(len(points), np.uint64)
    salt = _scrambled(np.arange(1, points.shape[1] + 1, dtype=np.uint64))
    for start in range(0, len(points), 2048):
        block = np.array(points[start : start + 2048], np.float64, order="C") + 0.0  # No -0.0.
        keys[start : start + 2048] = _scrambled(block.view(np.uint64) ^ salt).sum(axis=1)
    return keys


def sparse_row_keys(weights: Sparse) -> Keys:
    """Return a 64-bit hash of each row of a matrix of float64."""
    bits = weights.data.view(np.uint64) ^ _scrambled(
        weights.indices.astype(np.uint64) + np.uint64(1)
    )
    sums = np.r_[np.uint64(0), _scrambled(bits).cumsum(dtype=np.uint64)]
    return np.asarray(np.diff(sums[weights.indptr]))


def _scrambled(bits: Keys) -> Keys:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31))


def find_keys(keys: Keys, wanted: Keys) -> Rows:
    """Return the position of each wanted key, or -1."""
    if np.array_equal(keys, wanted):
        return np.arange(len(keys))
    order = np.argsort(keys, kind="stable")
    places = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)
