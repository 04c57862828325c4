"""Age: how little of the graph around a newcomer the embedder saw.

An embedded node is *fresh* by the share of its edges that the embedder saw, and an inferred node
not at all. A node's *support* is the mean freshness of its neighbours. Its *reach* looks a step
further: it is the mean of each inferred neighbour's support, and of each embedded one's squared
freshness, since the far ends of its old edges are taken to be as fresh as itself.
"""

import numpy as np

from graphtide._core.arrays import Matrix, Rows
from graphtide._core.kernels import inner_kernel, kernel
from graphtide.depthlgp.solver.table import DEGREE, SEEN, SUPPORTED

_DEGREE_SCALE = 6.0


@inner_kernel
def lent_by(table: Matrix, row: int, width: int, coming: float) -> tuple[float, float]:
    """Return what a known node adds to a neighbour's support and reach, with ``coming`` edges."""
    degree, seen = table[row, 2 * width + DEGREE], table[row, 2 * width + SEEN]
    fresh = min(seen, degree) / (max(seen, degree) + coming)
    if seen:
        return fresh, fresh * fresh
    return 0.0, min(table[row, 2 * width + SUPPORTED], degree) / (degree + coming)


@inner_kernel
def age(reach: float, log_degree: float) -> float:
    """Return 0 where the embedder saw everything, and 1 or more where it saw nothing.

    A few new edges hardly move a neighbourhood, so age starts slowly. It counts for more in a node
    with many edges, which a new run would give a place of its own.
    """
    return (1 - np.sqrt(reach)) ** 2 * (1 + log_degree / _DEGREE_SCALE)  # type: ignore[no-any-return]


@kernel
def add_support(table: Matrix, first: Rows, second: Rows, width: int) -> None:
    """Credit each end that has just been placed, and has no degree yet, with its other end."""
    for edge in range(len(first)):
        for own, other in ((first[edge], second[edge]), (second[edge], first[edge])):
            if table[own, 2 * width + DEGREE] == 0:
                table[own, 2 * width + SUPPORTED] += lent_by(table, other, width, 1.0)[0]
