"""Shrinks a chain by lumping states whose futures have become alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Mask, Rows, Starts, Values, Vectors, Weights
from graphtide._core.kernels import kernel, summing_kernel
from graphtide.clustering.flow.chain import Chain, fetch_ahead
from graphtide.data.similarity import inverse_norms
from graphtide.dynamics.entries import sums_by

_COLUMNS = 32
_STEPS = 6
_MOST_STEPS = 48
_SHRINK = 0.6  # The largest share of the states that one round may remove.
# In many dimensions links dwindle slowly, so a chain with more is kept only if it is far smaller.
_LARGE = 1_000_000


@dataclass(frozen=True)
class Ladder:
    """Ever smaller chains. ``maps[i]`` sends the states of chain i to those of chain i + 1."""

    chains: list[Chain]
    maps: list[Rows]

    @cached_property
    def state_of(self) -> Rows:
        """The last chain's state for each state of the first."""
        states = np.arange(len(self.chains[-1]))
        for lumps in reversed(self.maps):
            states = states[lumps]
        return states


def lump(chain: Chain, n_states: int, least_overlap: float, seed: int) -> Ladder:
    """Lump neighbours in rounds, until ``n_states`` are left or no edge is.

    Each round advances a random sketch of the rows of exp(tQ) by a few sparse products, and
    joins states to the neighbour that costs least by Ward's criterion. Lumps leave more slowly
    than their members, so the same few products reach a longer time in every round.
    """
    chains, maps = [chain], []
    random, steps = np.random.default_rng(seed), _STEPS
    while (n := len(chain)) > n_states:
        mass = chain.settled(steps)
        mass = np.maximum(mass / mass.mean(), 1e-12)
        sketch = random.random((n, _COLUMNS), np.float32) - np.float32(0.5)
        sketch = chain.averaged(sketch / np.sqrt(mass, dtype=np.float32)[:, None], steps)
        sketch *= inverse_norms(sketch)[:, None]
        least = least_overlap if steps < _MOST_STEPS else -2.0
        partner, cost = np.full(n, -1), np.full(n, np.inf)
        _find_partners(*chain.edges()[:2], sketch, chain.sizes, least, partner, cost)
        willing = np.argsort(cost, kind="stable")[: np.count_nonzero(partner >= 0)]
        if not len(willing) and steps >= _MOST_STEPS:
            break
        time = max(steps / chain.clock, 1.25 * chain.time)
        steps = min(2 * steps, _MOST_STEPS) if 5 * len(willing) < n else _STEPS
        if len(willing):
            roots = joined(willing, partner, min(n - n_states, int(_SHRINK * n)))
            maps.append((np.cumsum(roots == np.arange(n)) - 1)[roots])
            chain = _contract(chain, maps[-1], mass, time)
            chains.append(chain)
            if len(maps) > 1 and len(chains[-2].rates) > max(_LARGE, len(chains[-3].rates) / 3):
                maps[-2:], chains[-2:] = [maps[-1][maps[-2]]], [chain]
    return Ladder(chains, maps)


def joined(order: Rows, partner: Rows, most: int) -> Rows:
    """Let up to ``most`` states that are still alone join their partners, and return the roots."""
    roots = np.arange(len(partner))
    _join(order, partner, most, roots, np.ones(len(partner), bool))
    return roots


def _contract(chain: Chain, lumps: Rows, mass: Values, time: float) -> Chain:
    """Return the chain of the lumps, whose rates are their members' averaged by mass."""
    sizes, total, entries = (
        sums_by(lumps, chain.sizes),
        sums_by(lumps, mass),
        len(chain.rates),
    )
    indptr, indices = np.zeros(len(sizes) + 1, np.int64), np.empty(entries, np.int32)
    weights, rates = np.zeros(entries), np.zeros(entries)
    members, slots = np.argsort(lumps, kind="stable"), np.full(len(sizes), -1)
    old = *chain.edges(), chain.rates, members, lumps, mass / total[lumps]
    _add_rows(*old, slots, indptr, indices, weights, rates)
    used = indptr[-1]
    layout = weights[:used].copy(), indices[:used].copy(), indptr.astype(np.int32)
    return Chain(
        sparse.csr_array(layout, (len(sizes),) * 2), rates[:used].copy(), sizes, total, time
    )


@summing_kernel
def _find_partners(
    indptr: Starts,
    indices: Rows,
    rows: Vectors,
    sizes: Values,
    least: float,
    partner: Rows,
    cost: Values,
) -> None:
    for i in range(len(sizes)):
        for edge in range(indptr[i], indptr[i + 1]):
            fetch_ahead(rows, indices, edge)
            j, overlap = indices[edge], np.float32(0)
            for c in range(rows.shape[1]):
                overlap += rows[i, c] * rows[j, c]
            ward = (1.001 - overlap) * sizes[i] * sizes[j] / (sizes[i] + sizes[j])
            if j != i and overlap > least and ward < cost[i]:
                partner[i], cost[i] = j, ward


@kernel
def _join(order: Rows, partner: Rows, most: int, roots: Rows, alone: Mask) -> None:
    for i in order:
        if alone[i] and most > 0:
            roots[i] = roots[partner[i]]
            alone[i] = alone[partner[i]] = False
            most -= 1


@kernel
def _add_rows(
    indptr: Starts,
    indices: Rows,
    weights: Weights,
    rates: Weights,
    members: Rows,
    lumps: Rows,
    shares: Values,
    slots: Rows,
    new_indptr: Starts,
    new_indices: Rows,
    new_weights: Weights,
    new_rates: Weights,
) -> None:
    # Members come lump by lump. A slot from before the lump's first entry is stale.
    used = 0
    for i in members:
        here = lumps[i]
        for edge in range(indptr[i], indptr[i + 1]):
            there = lumps[indices[edge]]
            if slots[there] < new_indptr[here]:
                slots[there], new_indices[used] = used, there
                used += 1
            new_weights[slots[there]] += weights[edge]
            if there != here:
                new_rates[slots[there]] += shares[i] * rates[edge]
        new_indptr[here + 1] = used
