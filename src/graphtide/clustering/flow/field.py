"""A graph and the forces on it, in the forms that the ways of cutting it need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphtide._core.arrays import Counts, Values
from graphtide.clustering.flow.chain import Chain, start_chain
from graphtide.clustering.flow.stability import Network
from graphtide.clustering.graphs.affinity import Affinity, Geometry, Links

_SETTLING_STEPS = 20


@dataclass(frozen=True)
class Field:
    affinity: Affinity
    links: Links
    given_beta: float | None = None
    potential: Values | None = None  # The user's, at each node.

    @property
    def beta(self) -> float:
        return self.affinity.usual_beta if self.given_beta is None else self.given_beta

    @property
    def heights(self) -> Values:
        """What mass runs down."""
        return self.affinity.sparsity if self.potential is None else self.potential

    @cached_property
    def copies(self) -> Counts:
        """The number of items in each node."""
        return np.bincount(self.affinity.node_of)

    @cached_property
    def geometry(self) -> Geometry:
        return self.affinity.geometry(self.links, self.potential)

    @cached_property
    def chain(self) -> Chain:
        weights = self.affinity.connected(self.links.weights)
        rates = self.affinity.rates(weights, self.heights, self.beta)
        return start_chain(weights, rates, self.copies)

    @cached_property
    def network(self) -> Network:
        """The mass that crosses each link in a step. Networks drift only when asked to."""
        weights = self.affinity.network(self.links.weights)
        asked = self.given_beta is not None or self.potential is not None
        if asked and self.beta > 0 and not self.affinity.has_density:
            chain = self.chain
            mass = (chain.mass + chain.settled(_SETTLING_STEPS)) / 2
            flux = chain.matrix(mass[chain.rows] * chain.rates)
            weights = flux + flux.T + 1e-9 * weights
        return Network.of(weights)
