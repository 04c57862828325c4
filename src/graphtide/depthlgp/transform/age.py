"""Age: how little of the graph around a newcomer the embedder saw.

An embedded node is *fresh* by the share of its edges that the embedder saw, and an inferred node
not at all. A node's *support* is the mean freshness of its neighbours. Its *reach* looks a step
further: it is the mean of each inferred neighbour's support, and of each embedded one's squared
freshness, since the far ends of its old edges are taken to be as fresh as itself. Its *age* is
1 - sqrt(reach).
"""

import numpy as np

from graphtide._core.arrays import Matrix, Rows
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.depthlgp.solver.table import DEGREE, SEEN, SUPPORTED


@inner_kernel
def lent_by(table: Matrix, row: int, width: int, coming: float) -> tuple[float, float]:
    """Return what a known node adds to a neighbour's support and reach, with ``coming`` edges."""
    degree, seen = table[row, 2 * width + DEGREE], table[row, 2 * width + SEEN]
    fresh = min(seen, degree) / (max(seen, degree) + coming)
    if seen:
        return fresh, fresh * fresh
    return 0.0, min(table[row, 2 * width + SUPPORTED], degree) / (degree + coming)


@inner_kernel
def aged(score: np.float32, reach: float, slope: float) -> np.float32:
    """Return the confidence regression's ``score``, which is 0 on average, at a newcomer's age.

    The regression was fitted where the embedder saw everything, so it is believed less with age.
    A few new edges hardly move a neighbourhood, so the penalty starts slowly. A model of format 1
    has no ``slope``, and did not record what its embedder saw.
    """
    age = 1 - np.sqrt(reach) if slope else 0.0
    return np.float32(score * (1 - age) + slope * age * age)


@kernel
def add_support(table: Matrix, first: Rows, second: Rows, width: int) -> None:
    """Credit each end that has just been placed, and has no degree yet, with its other end."""
    for edge in range(len(first)):
        for own, other in ((first[edge], second[edge]), (second[edge], first[edge])):
            if table[own, 2 * width + DEGREE] == 0:
                table[own, 2 * width + SUPPORTED] += lent_by(table, other, width, 1.0)[0]
