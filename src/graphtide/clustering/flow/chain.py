"""A Markov chain on a sparse graph, and its steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphtide._core.checks import Array
from graphtide._core.kernels import summing_kernel
from graphtide.dynamics.entries import Sparse, entry_rows


@dataclass(frozen=True)
class Chain:
    """A Markov chain on the edges of a symmetric graph."""

    weights: Sparse
    rates: Array  # One per stored weight, and 0 on the diagonal.
    sizes: Array  # The number of items in each state.
    mass: Array  # A law that has settled within each state's surroundings.
    time: float = 0.0  # When these states had formed.

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def rows(self) -> Array:
        return entry_rows(self.weights)

    @cached_property
    def volumes(self) -> Array:
        return np.bincount(self.rows, self.weights.data, len(self))

    @cached_property
    def exits(self) -> Array:
        return np.bincount(self.rows, self.rates, len(self))

    @cached_property
    def clock(self) -> float:
        """Above every exit rate, so that no state is sure to jump and nothing oscillates."""
        return 1.2 * float(self.exits.max()) or 1.0

    @cached_property
    def jump(self) -> tuple[Array, Array, Array, Array]:
        """The step I + Q / clock as kernels take it: the layout, its entries and the diagonal."""
        moves = (self.rates / self.clock).astype(np.float32)
        return *self.edges()[:2], moves, (1 - self.exits / self.clock).astype(np.float32)

    def averaged(self, values: Array, steps: int) -> Array:
        """Return what each state can expect of ``values``, rows of float32, after some steps."""
        values, spare = np.array(values, np.float32, order="C"), np.empty(values.shape, np.float32)
        for _ in range(steps):
            _average(*self.jump, values, spare)
            values, spare = spare, values
        return values

    def settled(self, steps: int) -> Array:
        """Return the mass after some steps."""
        indptr, indices, moves, stays = self.jump
        inward = sparse.csc_array((moves.astype(np.float64), indices, indptr), self.weights.shape)
        mass = self.mass
        for _ in range(steps):
            mass = inward @ mass + stays * mass
        return mass

    def matrix(self, values: Array) -> Sparse:
        layout = values, self.weights.indices, self.weights.indptr
        return sparse.csr_array(layout, self.weights.shape)

    def leaks(self, labels: Array) -> tuple[Array, Array]:
        """Return the weight that leaves each cluster, and its volume."""
        here, volumes = labels[self.rows], np.bincount(labels, self.volumes)
        crossing = self.weights.data * (here != labels[self.weights.indices])
        return np.bincount(here, crossing, len(volumes)), volumes

    def edges(self) -> tuple[Array, Array, Array]:
        """Return the graph as kernels take it."""
        indices = self.weights.indices.astype(np.int32, copy=False)
        return self.weights.indptr.astype(np.int32, copy=False), indices, self.weights.data


def start_chain(weights: Sparse, rates: Array, sizes: Array) -> Chain:
    rates = np.where(entry_rows(weights) == weights.indices, 0, rates)
    return Chain(weights, rates, sizes.astype(np.float64), weights.sum(axis=1))


@summing_kernel
def _average(
    indptr: Array, indices: Array, moves: Array, stays: Array, values: Array, out: Array
) -> None:
    for i in range(len(stays)):
        row = out[i]
        for c in range(len(row)):
            row[c] = stays[i] * values[i, c]
        for edge in range(indptr[i], indptr[i + 1]):
            other, chance = values[indices[edge]], moves[edge]
            for c in range(len(row)):
                row[c] += chance * other[c]
