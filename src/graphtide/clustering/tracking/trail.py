"""What a fit leaves behind, so that the next can tell where the graph has changed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphtide._core.arrays import Mask, Rows, Values
from graphtide.clustering.graphs.affinity import Affinity, Links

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
        """Return a trail for clusters that left none. Their nodes' density serves as the sketch."""
        horizon, n = None if affinity.has_density else 1.0, len(affinity.sparsity)
        return cls(options, steps, horizon, np.zeros(0), affinity.sparsity, np.zeros(n))


def shaping_options(options: dict[str, Any], affinity: Affinity) -> dict[str, Any]:
    """Return the options under which clusters can be continued only if they are the same."""
    shaping = {name: options.get(name) for name in _SHAPING}
    return shaping | {"graph": type(affinity), "metric": getattr(affinity, "metric", None)}


def sketched(
    links: Links, nodes: Rows, earlier: Trail | None
) -> tuple[Values, Values, Values, Mask]:
    """Return the marks, sketches and unrest of a graph, and the nodes whose links have changed.

    ``nodes`` has each node's number in the ``earlier`` trail, or -1.
    """
    weights, n, known = links.weights, len(nodes), nodes >= 0
    n_marked = 0 if earlier is None else len(earlier.marks)
    marks = np.random.default_rng([n, n_marked]).standard_normal(n, np.float32)
    if earlier is not None and n_marked:
        marks[known] = earlier.marks[nodes[known]]
    lengths = np.sqrt(np.add.reduceat(weights.data**2, weights.indptr[:-1]))
    sketches = (weights @ marks / np.maximum(lengths, 1e-150)).astype(np.float32)
    if earlier is None:
        return marks, sketches, np.zeros(n, np.float32), ~known
    then, before = earlier.sketches[nodes], earlier.unrest[nodes]
    change = (sketches - then) ** 2 if n_marked else np.abs(links.sparsity - then)
    unrest = np.where(known & (before < NEW), np.minimum(before + change, 1), NEW)
    return marks, sketches, unrest.astype(np.float32), ~known | (change > _NOTICED)
