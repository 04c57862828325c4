"""Sampling by particles that jump with a generator's rates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from graphtide._core.arrays import Rows
from graphtide._core.checks import check_seed
from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.generators import random_walk
from graphtide.dynamics.inputs import check_generator, check_time

MAX_JUMPS = 1_000_000


def sample_particles(generator: Any, start: ArrayLike, t: float, *, random_state: Any = 0) -> Rows:
    """Return the node at which each particle sits at time ``t``.

    ``start`` holds each particle's first node, as a row number. A particle at x waits an
    exponential time of rate -Q(x, x) and jumps to y with odds Q(x, y), so the result is an exact
    sample of the evolved law. Over a million jumps a particle are refused.

    >>> sample_particles([[-1, 1], [0, 0]], [0, 0, 1], t=100).tolist()
    [1, 1, 1]
    """
    rates, t = check_generator(generator), check_time(t)
    n, exits = rates.shape[0], rates.sum(axis=1)
    nodes = np.asarray(start)
    whole = nodes.dtype.kind in "iu" or nodes.size == 0
    if nodes.ndim != 1 or not whole or ((nodes < 0) | (nodes >= n)).any():
        raise InputError(f"start must list one node per particle, each from 0 to {n - 1:,}.")
    nodes = nodes.astype(np.int64)
    if (jumps_each := t * _lasting_rate(rates, nodes)) > MAX_JUMPS:
        raise InputError(
            f"t is {t:g}, about {jumps_each:.1e} jumps a particle; the limit is "
            f"{MAX_JUMPS:,}. Draw from evolve(generator, mass, t) instead."
        )
    walk = random_walk(rates)
    odds = np.r_[0, walk.data.cumsum()]
    random = np.random.default_rng(check_seed(random_state))
    moving, left = np.arange(len(nodes)), np.full(len(nodes), t)
    while len(moving):
        rate, wait = exits[nodes[moving]], random.standard_exponential(len(moving))
        jumps = wait < rate * left
        moving, left = moving[jumps], left[jumps] - wait[jumps] / rate[jumps]
        first, stop = walk.indptr[nodes[moving]], walk.indptr[nodes[moving] + 1]
        entry = np.searchsorted(odds, odds[first] + random.random(len(moving)), side="right") - 1
        nodes[moving] = walk.indices[np.minimum(entry, stop - 1)]
    return nodes


def _lasting_rate(rates: Sparse, start: Rows) -> float:
    """Return the usual exit rate where particles can arrive and then never come to rest."""
    exits = rates.sum(axis=1)
    restless = _reached(rates, start) & ~_reached(rates.T, np.flatnonzero(exits == 0))
    return float(np.median(exits[restless])) if restless.any() else 0.0


def _reached(rates: Sparse, sources: Rows) -> Rows:
    if not len(sources):
        return np.zeros(rates.shape[0], bool)
    hops = dijkstra(
        sparse.csr_matrix(rates), indices=np.unique(sources), unweighted=True, min_only=True
    )
    return np.asarray(np.isfinite(hops))
