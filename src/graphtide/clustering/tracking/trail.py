"""What a fit leaves behind, so that the next can tell where the graph has changed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphtide._core.arrays import Mask, Rows, Values
from graphtide.clustering.graphs.affinity import Affinity
from graphtide.dynamics.entries import Sparse

NEW = 2.0  # The unrest of a node that no search has seen. That of others is at most 1.
_NOTICED = 1e-3
_SHAPING = ("n_clusters", "beta", "t", "n_neighbors", "epsilon", "delta")


@dataclass(frozen=True)
class Trail:
    """Each node has a random mark, and a sketch of its links: their sum over its neighbours' marks.

    The square of a sketch's change estimates the share of the node's links that have changed.
    """

    options: dict[str, Any]  # Those that shape the clusters.
    steps: float  # The time at which the hierarchy holds them.
    horizon: float | None  # The time whose stability communities have. Otherwise None.
    marks: Values
    sketches: Values
    unrest: Values  # How far each node's links have changed since a search last saw them.

    @classmethod
    def unknown(cls, options: dict[str, Any], steps: float, affinity: Affinity) -> Self:
        """Return the trail of clusters that left none. The next fit searches all of the graph."""
        nothing = np.zeros(0, np.float32)
        return cls(options, steps, None if affinity.has_density else 1.0, nothing, nothing, nothing)


def shaping_options(options: dict[str, Any], affinity: Affinity) -> dict[str, Any]:
    """Return the options under which clusters can be continued only if they are the same."""
    shaping = {name: options.get(name) for name in _SHAPING}
    return shaping | {"graph": type(affinity), "metric": getattr(affinity, "metric", None)}


def sketched(
    weights: Sparse, nodes: Rows, earlier: Trail | None
) -> tuple[Values, Values, Values, Mask]:
    """Return the marks, sketches and unrest of a graph, and the nodes whose links have changed.

    ``nodes`` has each node's number in the ``earlier`` trail, or -1.
    """
    n, known = len(nodes), nodes >= 0
    n_before = 0 if earlier is None else len(earlier.marks)
    marks = np.random.default_rng([n, n_before]).standard_normal(n, np.float32)
    recorded = earlier is not None and n_before > 0
    if earlier is not None and recorded:
        marks[known] = earlier.marks[nodes[known]]
    lengths = np.sqrt(np.add.reduceat(weights.data**2, weights.indptr[:-1]))
    sketches = (weights @ marks / np.maximum(lengths, 1e-300)).astype(np.float32)
    if earlier is None or not recorded:
        return marks, sketches, np.where(known, 1, NEW).astype(np.float32), np.ones(n, bool)
    change, before = (sketches - earlier.sketches[nodes]) ** 2, earlier.unrest[nodes]
    unrest = np.where(known & (before < NEW), np.minimum(before + change, 1), NEW)
    return marks, sketches, unrest.astype(np.float32), ~known | (change > _NOTICED)
