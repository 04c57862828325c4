"""Groups whose weights are so extreme that the terms of M cancel even in float64.

M is the matrix of an electrical network. Each member is tied to the ground, neighbours are tied
to each other, and the paths through one node are a star of ties around an extra point. Written
so, nothing is subtracted. A tie far stronger than the best path from its ends to the ground holds
them together whatever its strength, so it is capped. Conjugate gradients then run on what is
left, preconditioned by the tree of the strongest ties, at a pace that the weights do not affect.
"""

import heapq
from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Labels, Matrix, Rows, Starts, Values, Vectors, Weights
from graphtide._core.kernels import kernel
from graphtide.depthlgp.solver.conjugate import MAX_ITERATIONS
from graphtide.depthlgp.solver.groups import Groups
from graphtide.depthlgp.solver.table import ETA, ZETA, Layout, Tables, fetch

_CAP = 1e8
_WEAKEST = 1e-100


class Ties(NamedTuple):
    """Each point's ties to others, in CSR form. Members come first, then the stars' centres.

    In dimension k, a tie has the strength ``factors[tie] * scales[kinds[tie], k]``.
    """

    starts: Starts
    others: Rows
    factors: Weights
    kinds: Labels
    scales: Matrix


def solve_stiff(
    groups: Groups,
    group: int,
    terms: Matrix,
    tables: Tables,
    strengths: Matrix,
    prior: Matrix,
    right: Vectors | None,
    tolerance: float,
) -> tuple[Vectors, float]:
    """Return the states of a group's members, which have ``terms``, and the error that is left."""
    width, members = strengths.shape[1], slice(*groups.starts[group : group + 2])
    layout, rows = Layout.of(terms, width), groups.members[members]
    stars = groups.stars(group)
    (slots, linked), weights = np.array(stars.tocoo().coords, int), stars.data
    totals = stars.sum(axis=1)
    size, (eta, zeta) = len(rows), strengths[[ETA, ZETA]]
    inside = stars[:size]

    first, second, degree, mass = (terms[:, at].astype(float) for at in layout.parts)
    ground = eta * degree + zeta * (mass + inside @ degree)
    ground += prior[rows, :width] if len(prior) else 1
    if right is None:
        wanted = eta * first + zeta * (second + inside @ first)
        wanted += prior[rows, width:] if len(prior) else 0
    else:
        wanted = right[rows].astype(float)

    anchors = groups.anchors[slice(*groups.anchor_starts[group : group + 2])]
    scales = np.vstack(
        [eta, zeta, zeta * fetch(tables, anchors)[:, layout.weight].astype(float) ** 2]
    )
    arms, kinds = weights * totals[slots], np.maximum(slots - size + 2, 1)
    direct = slots < size
    points = np.concatenate([slots[direct], linked, size + slots])
    order = np.argsort(points, kind="stable")
    ties = Ties(
        starts=np.searchsorted(points[order], np.arange(size + len(totals) + 1)),
        others=np.concatenate([linked[direct], size + slots, linked])[order],
        factors=np.concatenate([weights[direct], arms, arms])[order],
        kinds=np.concatenate([0 * slots[direct], kinds, kinds])[order],
        scales=scales,
    )
    return wanted, _solve_dimensions(ties, ground, wanted, tolerance)


@kernel
def _solve_dimensions(ties: Ties, grounds: Matrix, right: Matrix, tolerance: float) -> float:
    """Replace each column of ``right`` by the solution."""
    size, count, worst = len(right), len(ties.starts) - 1, 0.0
    for k in range(right.shape[1]):
        ground, residual = np.full(count, _WEAKEST), np.zeros(count)
        for i in range(size):
            ground[i], residual[i] = grounds[i, k], right[i, k]
        strengths = np.empty(len(ties.others))
        for tie in range(len(strengths)):
            strengths[tie] = ties.factors[tie] * ties.scales[ties.kinds[tie], k]
        order, parents, to_parent = _strongest_tree(ties, strengths, ground)
        solution, error = _iterate(
            ties, strengths, ground, order, parents, to_parent, residual, tolerance
        )
        for i in range(size):
            right[i, k] = solution[i]
        worst = max(worst, error)
    return worst


@kernel
def _strongest_tree(ties: Ties, strengths: Weights, ground: Weights) -> tuple[Rows, Rows, Weights]:
    """Grow the tree from the ground by Prim's rule, and cap ``strengths`` in place.

    Return the points in the order reached, their parents, which are -1 for the ground, and the
    strength of each tie to a parent that is a point.
    """
    count = len(ground)
    order, parents = np.empty(count, np.int64), np.empty(count, np.int64)
    to_parent, narrowest, reached = np.zeros(count), np.zeros(count), 0
    heap = [(-ground[point], point, -1) for point in range(count)]
    heapq.heapify(heap)
    while reached < count:
        negated, point, parent = heapq.heappop(heap)
        if narrowest[point] > 0:
            continue
        narrowest[point] = -negated if parent < 0 else min(-negated, narrowest[parent])
        to_parent[point] = 0 if parent < 0 else min(-negated, _CAP * narrowest[point])
        order[reached], parents[point] = point, parent
        reached += 1
        for tie in range(ties.starts[point], ties.starts[point + 1]):
            if narrowest[ties.others[tie]] == 0 and strengths[tie] > ground[ties.others[tie]]:
                heapq.heappush(heap, (-strengths[tie], ties.others[tie], point))
    for point in range(count):
        for tie in range(ties.starts[point], ties.starts[point + 1]):
            limit = _CAP * min(narrowest[point], narrowest[ties.others[tie]])
            strengths[tie] = min(strengths[tie], limit)
    return order, parents, to_parent


@kernel
def _iterate(
    ties: Ties,
    strengths: Weights,
    ground: Weights,
    order: Rows,
    parents: Rows,
    to_parent: Weights,
    residual: Values,
    tolerance: float,
) -> tuple[Values, float]:
    """Return the solution, and the largest correction still due beside the largest state."""
    count, pivots, energy, error = len(ground), ground.copy(), 0.0, 0.0
    for point in order[::-1]:  # Eliminate the leaves first. Ties in series need no subtraction.
        below = pivots[point]
        pivots[point] += to_parent[point]
        if parents[point] >= 0:
            pivots[parents[point]] += below * (to_parent[point] / pivots[point])
    solution, direction, product = np.zeros(count), np.zeros(count), np.empty(count)
    for _ in range(MAX_ITERATIONS):
        due = residual.copy()
        for point in order[::-1]:
            due[point] /= pivots[point]
            if parents[point] >= 0:
                due[parents[point]] += to_parent[point] * due[point]
        previous, energy, largest, error = energy, 0.0, _WEAKEST, 0.0
        for point in order:
            if parents[point] >= 0:
                due[point] += to_parent[point] / pivots[point] * due[parents[point]]
            energy += due[point] * residual[point]
            largest, error = max(largest, abs(solution[point])), max(error, abs(due[point]))
        error /= largest
        if error <= tolerance:
            break
        turn, curvature = energy / previous if previous else 0.0, 0.0
        for point in range(count):
            direction[point] = due[point] + turn * direction[point]
        for point in range(count):
            product[point] = ground[point] * direction[point]
            for tie in range(ties.starts[point], ties.starts[point + 1]):
                product[point] += strengths[tie] * (direction[point] - direction[ties.others[tie]])
            curvature += direction[point] * product[point]
        for point in range(count):
            solution[point] += energy / curvature * direction[point]
            residual[point] -= energy / curvature * product[point]
    return solution, error
