"""Follows a small chain through doubling times, by squaring its transition matrix."""

import math
from dataclasses import dataclass

import numpy as np

from graphtide._core.arrays import Matrix, Values, Vectors
from graphtide._core.kernels import summing_kernel
from graphtide.clustering.flow.chain import Chain
from graphtide.clustering.graphs.affinity import components

_MOST_DOUBLINGS = 50
_FAINTEST = 1e-18  # Products of smaller numbers are subnormal, and slow.


@dataclass(frozen=True)
class Scan:
    """``overlaps[i, x, y]`` is the cosine between the laws from x and from y at ``times[i]``."""

    times: Values
    overlaps: list[Matrix]

    def time_at(self, position: Vectors) -> Values:
        """Return the times at fractional positions in `times`."""
        return np.asarray(self.times[0] * 2.0**position)

    def position_of(self, t: float) -> float:
        return math.log2(t / self.times[0])

    def nearest(self, t: float) -> int:
        """Return the position of the time that is closest to ``t``."""
        return int(np.clip(round(self.position_of(t)), 0, len(self.times) - 1))


def scan_times(chain: Chain, through: float | None = None) -> Scan:
    """Double the time until each component has mixed. The times include ``through``."""
    t = min(max(chain.time / 2, 2 / chain.clock), max(chain.time, 2.0))
    if through is not None:
        t = through / 2 ** max(0, round(math.log2(through / t)))
    part = components(chain.weights)
    together = part[:, None] == part
    laws, mass = _laws_at(chain, t), (chain.mass / chain.mass.sum()).astype(np.float32)
    rows, times = np.empty_like(laws), []
    overlaps: list[Matrix] = []
    while True:
        # Dividing by the mass that arrives makes a thin region count as much as a full one.
        _weigh_rows(laws, 1 / np.sqrt(mass @ laws + np.float32(1e-12)), rows)
        times.append(t)
        overlaps.append(rows @ rows.T)
        if len(times) >= _MOST_DOUBLINGS or not ((overlaps[-1] < 0.97) & together).any():
            return Scan(np.array(times), overlaps)
        laws, t = _squared(laws), 2 * t


def _laws_at(chain: Chain, t: float) -> Matrix:
    """Return exp(tQ) in single precision. Nothing is subtracted, so faint rates stay exact."""
    squarings = max(0, math.ceil(math.log2(t * chain.clock)) + 1)
    mean = np.float32(math.ldexp(t * chain.clock, -squarings))
    laws = np.eye(len(chain), dtype=np.float32)
    for count in range(6, 0, -1):  # Horner's rule for the Poisson sum over jumps.
        laws = chain.averaged(laws, 1) * (mean / count)
        laws.flat[:: len(chain) + 1] += 1
    _normalize(laws)
    for _ in range(squarings):
        laws = _squared(laws)
    return laws


def _squared(laws: Matrix) -> Matrix:
    result: Matrix = laws @ laws
    _normalize(result)
    return result


def coordinates(overlaps: Matrix, sizes: Values, most: int, seed: int) -> Vectors:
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


@summing_kernel
def _normalize(laws: Matrix) -> None:
    for row in laws:
        total = np.float32(0)
        for j in range(len(row)):
            total += row[j]
        factor = np.float32(1) / total
        for j in range(len(row)):
            row[j] = row[j] * factor if row[j] > np.float32(_FAINTEST) else np.float32(0)


@summing_kernel
def _weigh_rows(laws: Matrix, factors: Values, rows: Matrix) -> None:
    for i in range(len(laws)):
        law, row, square = laws[i], rows[i], np.float32(0)
        for j in range(len(row)):
            row[j] = law[j] * factors[j] if law[j] > np.float32(1e-12) else np.float32(0)
            square += row[j] * row[j]
        factor = np.float32(1) / np.sqrt(square)
        for j in range(len(row)):
            row[j] *= factor
