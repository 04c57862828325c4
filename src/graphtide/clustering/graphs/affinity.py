"""The graph on which mass moves, and how new items attach to it.

Items are rows of the input. Nodes are the graph's: copies of a point share one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphtide._core.checks import Array
from graphtide.clustering.inputs import Items
from graphtide.dynamics.entries import Sparse, entry_rows, reciprocal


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
