"""The graph on which mass moves, and how new items attach to it.

Items are rows of the input. Nodes are the graph's: copies of a point share one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphtide._checks import Array
from graphtide.clustering.inputs import Items
from graphtide.dynamics.inputs import Sparse, entry_rows, reciprocal


@dataclass(frozen=True)
class Links:
    """Weights from some items to the nodes, and what is known about those items."""

    weights: Sparse
    sparsity: Array  # Minus the log density.
    same: Array  # The node that each item is, or -1.
    pull: Array | None = None  # A factor on each item's drift.


@dataclass(kw_only=True)
class Affinity:
    """What a fit keeps of its graph. Fields are arrays or JSON values, to be saved."""

    node_of: Array
    sparsity: Array

    @property
    def time_unit(self) -> float:
        """The time that one step of `rates` stands for."""
        return 1.0

    def link(self, items: Items, n_jobs: int) -> Links:
        """Return the links of new items."""
        raise NotImplementedError

    def rates(self, links: Links, rise: Array, beta: float) -> Array:
        """Return the rate along each link, given the ``rise`` of the potential along it."""
        walk = step_odds(links.weights, links.weights.data)
        return np.asarray(walk * (1 - beta - beta * np.expm1(np.minimum(rise, 0))))


def step_odds(layout: Sparse, values: Array) -> Array:
    """Return the entries of a matrix, each divided by its row's sum."""
    rows = entry_rows(layout)
    return np.asarray(values * reciprocal(np.bincount(rows, values, layout.shape[0]) * 1.0)[rows])


def components(weights: Sparse) -> Array:
    """Label the components. Asking for strong ones spares SciPy a transposition."""
    return np.asarray(connected_components(weights, connection="strong")[1])


def row_keys(points: Array) -> Array:
    """Return a 64-bit hash of each row, by which a fitted point is recognised."""
    keys = np.empty(len(points), np.uint64)
    salt = scrambled(np.arange(1, points.shape[1] + 1, dtype=np.uint64))
    for start in range(0, len(points), 2048):
        block = np.array(points[start : start + 2048], np.float64, order="C") + 0.0  # No -0.0.
        keys[start : start + 2048] = scrambled(block.view(np.uint64) ^ salt).sum(axis=1)
    return keys


def scrambled(bits: Array) -> Array:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31))


def find_keys(keys: Array, wanted: Array) -> Array:
    """Return the position of each wanted key, or -1."""
    if np.array_equal(keys, wanted):
        return np.arange(len(keys))
    order = np.argsort(keys, kind="stable")
    places = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)


def unit_rows(rows: Any) -> Array:
    """Return rows of length 1. Rows of zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return np.asarray(rows * reciprocal(lengths).astype(rows.dtype)[:, None])
