"""The graph on which mass moves, and how new items attach to it.

Items are rows of the input. Nodes are the graph's: copies of a point share one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphtide._core.arrays import Labels, Mask, Matrix, Rows, Values, Vectors, Weights
from graphtide.clustering.graphs.piles import Piles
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
    distances: Matrix | None = None  # Of fitted points to their neighbours.


@dataclass(frozen=True)
class Geometry:
    """What is known of the space that a graph's nodes lie in."""

    dimension: float | None = None  # The number of directions in which points spread, locally.
    heights: Values | None = None  # Of the nodes in the landscape, if the graph has a shape.
    wide: bool = False  # Whether points have so many dimensions that they may be an embedding.
    points: Vectors | None = None  # The nodes' coordinates, if borders may be made flat.

    def among(self, nodes: Rows) -> "Geometry":
        heights = None if self.heights is None else self.heights[nodes]
        points = None if self.points is None else self.points[nodes]
        return replace(self, heights=heights, points=points)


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
    def geometry(self, links: Links, potential: Values | None) -> Geometry:
        """Describe the nodes, given their own links and the user's potential, if any."""

    @abstractmethod
    def find(self, other: "Affinity") -> Rows | None:
        """Return each node's number in another graph without using ids, or None if it is unlike."""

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

    def network(self, weights: Sparse) -> Sparse:
        """Return the graph in which communities are sought."""
        return weights

    def piles(self, links: Links) -> Piles | None:
        """Return the small groups that lie far from all else, or None if those are rare."""
        return None

    def coordinates(self) -> Vectors | None:
        """Return the nodes' points as they were given, up to length under cosine."""
        return None


def components(weights: Sparse) -> Labels:
    """Label the components. Asking for strong ones spares SciPy a transposition."""
    return np.asarray(connected_components(weights, connection="strong")[1])
