"""A Markov chain on a sparse graph, and its steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Counts, Labels, Rows, Starts, Values, Vectors, Weights
from graphtide._core.kernels import inner_kernel
from graphtide._core.lanes import LANES, aligned_zeros, fma, load, padded, prefetch, store
from graphtide.dynamics.entries import Sparse, entry_rows, sums_by, with_entries

_AHEAD = 24


@dataclass(frozen=True)
class Chain:
    """A Markov chain on the edges of a symmetric graph."""

    weights: Sparse
    rates: Weights  # One per stored weight, and 0 on the diagonal.
    sizes: Values  # The number of items in each state.
    mass: Values  # A law that has settled within each state's surroundings.
    time: float = 0.0  # When these states had formed.

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def rows(self) -> Rows:
        return entry_rows(self.weights)

    @cached_property
    def volumes(self) -> Values:
        return sums_by(self.rows, self.weights.data, len(self))

    @cached_property
    def exits(self) -> Values:
        return sums_by(self.rows, self.rates, len(self))

    @cached_property
    def clock(self) -> float:
        """Above every exit rate, so that no state is sure to jump and nothing oscillates."""
        return 1.2 * float(self.exits.max()) or 1.0

    @cached_property
    def jump(self) -> tuple[Starts, Rows, Weights, Values]:
        """The step I + Q / clock as kernels take it: the layout, its entries and the diagonal."""
        moves = (self.rates / self.clock).astype(np.float32)
        return *self.edges()[:2], moves, (1 - self.exits / self.clock).astype(np.float32)

    def averaged(self, values: Vectors, steps: int) -> Vectors:
        """Return what each state can expect of ``values``, rows of float32, after some steps."""
        width = values.shape[1]
        now, spare = (aligned_zeros(len(self), padded(width)) for _ in range(2))
        now[:, :width] = values
        for _ in range(steps):
            _average(*self.jump, now, spare)
            now, spare = spare, now
        return np.ascontiguousarray(now[:, :width])

    def settled(self, steps: int) -> Values:
        """Return the mass after some steps."""
        indptr, indices, moves, stays = self.jump
        inward = sparse.csc_array((moves.astype(np.float64), indices, indptr), self.weights.shape)
        mass = self.mass
        for _ in range(steps):
            mass = inward @ mass + stays * mass
        return mass

    def matrix(self, values: Weights) -> Sparse:
        layout = values, self.weights.indices, self.weights.indptr
        return sparse.csr_array(layout, self.weights.shape)

    def leaks(self, labels: Labels) -> tuple[Values, Values]:
        """Return the weight that leaves each cluster, and its volume."""
        here, volumes = labels[self.rows], sums_by(labels, self.volumes)
        crossing = self.weights.data * (here != labels[self.weights.indices])
        return sums_by(here, crossing, len(volumes)), volumes

    def among(self, states: Rows) -> "Chain":
        """Return the chain of some states, without the links to others."""
        places = self.matrix(np.arange(1.0, len(self.rates) + 1))[states][:, states]
        kept = places.data.astype(np.int64) - 1
        weights = with_entries(places, self.weights.data[kept])
        return start_chain(weights, self.rates[kept], self.sizes[states])

    def edges(self) -> tuple[Starts, Rows, Weights]:
        """Return the graph as kernels take it."""
        indices = self.weights.indices.astype(np.int32, copy=False)
        return self.weights.indptr.astype(np.int32, copy=False), indices, self.weights.data


def start_chain(weights: Sparse, rates: Weights, sizes: Values | Counts) -> Chain:
    rates = np.where(entry_rows(weights) == weights.indices, 0, rates)
    return Chain(weights, rates, sizes.astype(np.float64), weights.sum(axis=1))


@inner_kernel
def fetch_ahead(values: Vectors, indices: Rows, edge: int) -> None:
    """Ask for the start of the row that a later edge leads to, which may lie anywhere."""
    row = indices[min(edge + _AHEAD, len(indices) - 1)]
    prefetch(values, row, 0)
    prefetch(values, row, min(LANES, values.shape[1] - LANES))


@inner_kernel
def _average(
    indptr: Starts, indices: Rows, moves: Weights, stays: Values, values: Vectors, out: Vectors
) -> None:
    for i in range(len(stays)):
        for c in range(0, out.shape[1], LANES):
            store(out, i, c, load(values, i, c) * stays[i])
        for edge in range(indptr[i], indptr[i + 1]):
            fetch_ahead(values, indices, edge)
            j, chance = indices[edge], moves[edge]
            for c in range(0, out.shape[1], LANES):
                store(out, i, c, fma(load(values, j, c), chance, load(out, i, c)))
