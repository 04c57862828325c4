"""Follows a small chain through doubling times, by squaring its transition matrix."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphtide._checks import Array
from graphtide.clustering.affinity import unit_rows
from graphtide.clustering.lumping import Chain
from graphtide.dynamics.evolution import transition_matrix

_MOST_DOUBLINGS = 60


@dataclass(frozen=True)
class Scan:
    """``overlaps[i, x, y]`` is the cosine between the laws from x and from y at ``times[i]``."""

    times: Array
    overlaps: list[Array]

    def time_at(self, position: Array) -> Array:
        """Return the times at fractional positions in `times`."""
        return np.asarray(self.times[0] * 2.0**position)

    def position_of(self, t: float) -> float:
        return math.log2(t / self.times[0])


def scan_times(chain: Chain, through: float | None = None) -> Scan:
    """Double the time until each component has mixed. The times include ``through``."""
    rates = chain.matrix(chain.rates)
    t = max(chain.time / 2, 2 / chain.clock if len(chain) > 1 else 1.0)
    t = min(t, max(chain.time, 2.0))
    if through is not None:
        t = through / 2 ** max(0, round(math.log2(through / t)))
    part = connected_components(chain.weights, directed=False)[1]
    apart = part[:, None] != part
    laws, mass = transition_matrix(rates, t), chain.mass / chain.mass.sum()
    times, overlaps = [], []
    while True:
        # Dividing by the mass that arrives makes a thin region count as much as a full one.
        rows = unit_rows(laws / np.sqrt(mass @ laws + 1e-30))
        rows = np.where(rows < 1e-15, 0, rows).astype(np.float32)
        times.append(t)
        overlaps.append(rows @ rows.T)
        if len(times) >= _MOST_DOUBLINGS or ((overlaps[-1] > 0.97) | apart).all():
            return Scan(np.array(times), overlaps)
        before, laws, t = laws, laws @ laws, 2 * t
        laws /= laws.sum(axis=1, keepdims=True)
        laws[laws < 1e-100] = 0
        if len(times) > 30 and np.abs(laws - before).max() < 1e-13:  # Trapped for good.
            return Scan(np.array(times), overlaps)


def coordinates(overlaps: Array, sizes: Array, most: int, seed: int) -> Array:
    """Return the leading principal coordinates of rows with these inner products."""
    shares = (sizes / sizes.sum()).astype(np.float32)
    means, root = overlaps @ shares, np.sqrt(shares)
    centred = (overlaps - means - means[:, None] + means @ shares) * root * root[:, None]
    basis = np.random.default_rng(seed).standard_normal((len(sizes), most + 8), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(centred @ basis)[0]
    values, vectors = np.linalg.eigh(basis.T @ centred @ basis)
    axes = (basis @ vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :most]
    return np.asarray(axes / root[:, None], np.float32)
