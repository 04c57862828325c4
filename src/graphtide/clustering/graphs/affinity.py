"""The graph on which mass moves, and how new items attach to it.

Items are rows of the input. Nodes are the graph's: copies of a point share one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphtide._core.arrays import Labels, Mask, Rows, Values, Vectors, Weights
from graphtide.clustering.inputs import Items
from graphtide.data.ids import Ids
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.generators import walk_rates


@dataclass(frozen=True)
class Links:
    """Weights from some items to the nodes, and what is known about those items."""

    weights: Sparse
    sparsity: Values  # Minus the log density.
    same: Rows  # The node that each item is, or -1.
    among: Sparse = None  # Weights between the items, in a batch of edges.
    blank: Mask | None = None  # Items that are equally far from everything.


@dataclass(frozen=True)
class Geometry:
    """What is known of the space that a graph's nodes lie in."""

    dimension: float | None = None  # The number of directions in which points spread, locally.
    mesh: bool = False  # Whether a network may be one of neighbouring points.
    wide: bool = False  # Whether points have so many dimensions that they may be an embedding.
    points: Vectors | None = None  # The nodes' coordinates, if borders may be made flat.


@dataclass(kw_only=True)
class Affinity(ABC):
    """What a fit keeps of its graph."""

    usual_beta: ClassVar[float]
    has_density: ClassVar[bool] = False  # Whether a sparse item is a doubtful member.
    node_of: Rows
    sparsity: Values
    ids: Ids | None = None

    @abstractmethod
    def read(self, estimator: Any, x: Any) -> Items:
        """Check new input, which must be of the fitted kind."""

    @abstractmethod
    def link(self, items: Items, n_jobs: int) -> Links:
        """Return the links of new items."""

    @abstractmethod
    def geometry(self, weights: Sparse, *, by_density: bool) -> Geometry:
        """Describe the nodes. ``by_density`` is whether mass runs towards high density."""

    @property
    def time_unit(self) -> float:
        """The time that one step of `rates` stands for."""
        return 1.0

    @property
    def has_continuum_limit(self) -> bool:
        return False

    def rates(self, weights: Sparse, potential: Values, beta: float) -> Weights:
        """Return the rate along each stored weight."""
        return walk_rates(weights, potential, beta)

    def connected(self, weights: Sparse) -> Sparse:
        """Return the graph with faint links between components, if some are nearer than others."""
        return weights

    def coordinates(self) -> Vectors | None:
        """Return the nodes' points as they were given, up to length under cosine."""
        return None


def components(weights: Sparse) -> Labels:
    """Label the components. Asking for strong ones spares SciPy a transposition."""
    return np.asarray(connected_components(weights, connection="strong")[1])
