"""Gradients through the solver.

With lambda = M^-1 dLoss/dz, a change in any parameter changes the loss by lambda' (db - dM z).
So the gradient costs one more solve and one pass over the edges.
"""

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Starts, Vectors, Weights
from graphtide._core.kernels import kernel
from graphtide._core.lanes import LANES, doubles, fma, load, store, total
from graphtide.depthlgp.solver.batch import Batch, among_newcomers
from graphtide.depthlgp.solver.solve import System, solve
from graphtide.depthlgp.solver.table import ETA, MASS, WEIGHT, ZETA, Layout, accumulate, read


def solve_backward(
    system: System, layout: Layout, states: Vectors, gradient: Vectors, *, tolerance: float
) -> tuple[Matrix, Matrix, Vectors]:
    """Turn the gradient for z into gradients for the node table, for eta and zeta, and for b.

    ``states`` is the solution z, and the system has a single table.
    """
    batch, groups, (table, _), strengths, _ = system
    adjoint = solve(system, gradient, tolerance=tolerance)
    inside = among_newcomers(batch).astype(states.dtype)
    both = adjoint * states
    near, near_both = inside @ adjoint, inside @ both

    d_table, d_strengths = np.zeros_like(table), np.zeros_like(strengths)
    _through_known_edges(
        batch, table, strengths, states, adjoint, near, near_both, d_table, d_strengths
    )

    degrees, near_states = inside.sum(axis=1)[:, None], inside @ states
    d_strengths[ETA] += (adjoint * near_states - degrees * both).sum(axis=0)
    d_strengths[ZETA] += (near * near_states - degrees * near_both).sum(axis=0)

    # Paths from one member of a group to another, through a known node.
    shared = groups.shared().astype(states.dtype)
    spread = (shared @ adjoint[groups.members]) * (shared @ states[groups.members])
    spread -= shared.sum(axis=1)[:, None] * (shared @ both[groups.members])
    weights = table[groups.anchors, layout.weight]
    d_strengths[ZETA] += (weights**2 * spread).sum(axis=0)
    d_weights = 2 * weights * spread * strengths[ZETA].astype(states.dtype)
    if not layout.per_dimension:
        d_weights = d_weights.sum(axis=1, keepdims=True)
    np.add.at(d_table[:, layout.weight], groups.anchors, d_weights)
    return d_table, d_strengths, adjoint


@kernel
def _through_known_edges(
    batch: Batch,
    table: Matrix,
    strengths: Matrix,
    states: Vectors,
    adjoint: Vectors,
    near: Vectors,
    near_both: Vectors,
    d_table: Matrix,
    d_strengths: Matrix,
) -> None:
    """Add the terms that belong to one edge between a newcomer and a known node."""
    width = strengths.shape[1]
    per_dimension = table.shape[1] > 2 * width + LANES
    for row in range(len(states)):
        for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
            node, w = batch.old_nodes[edge], batch.old_weights[edge]
            d_weight = d_mass = doubles(0)
            for c in range(0, width, LANES):
                eta, zeta = load(strengths, ETA, c), load(strengths, ZETA, c)
                h, sums, a, mass = read(table, node, width, c)
                z, lam = load(states, row, c), doubles(load(adjoint, row, c)) * w
                lam_near = doubles(load(near, row, c)) * w
                first = lam * (h - z)
                second = lam * (sums - mass * z)
                third = lam_near * h - load(near_both, row, c) * w
                pull = zeta * a * a * lam
                store(d_strengths, ETA, c, fma(a, first, load(d_strengths, ETA, c)))
                store(d_strengths, ZETA, c, fma(a, a * second + third, load(d_strengths, ZETA, c)))
                store(d_table, node, c, fma(a, eta * lam + zeta * lam_near, load(d_table, node, c)))
                store(d_table, node, width + c, load(d_table, node, width + c) + pull)
                change = eta * first + zeta * (2 * a * second + third)
                if per_dimension:
                    accumulate(d_table, node, width, c, change, WEIGHT)
                    accumulate(d_table, node, width, c, 0 - pull * z, MASS)
                else:
                    d_weight, d_mass = d_weight + change, d_mass - pull * z
            d_table[node, 2 * width + WEIGHT] += total(d_weight)
            d_table[node, 2 * width + MASS] += total(d_mass)


@kernel
def add_neighbors_backward(
    table: Matrix,
    starts: Starts,
    neighbors: Rows,
    weights: Weights,
    width: int,
    d_table: Matrix,
) -> None:
    """Pass the gradients for S and D of the first rows on to their neighbours' h and a."""
    per_dimension = table.shape[1] > 2 * width + LANES
    for row in range(len(starts) - 1):
        for edge in range(starts[row], starts[row + 1]):
            node, w = neighbors[edge], weights[edge]
            d_weight = doubles(0)
            for c in range(0, width, LANES):
                h, _, a, _ = read(table, node, width, c)
                _, d_sums, _, d_mass = read(d_table, row, width, c)
                store(d_table, node, c, fma(a * w, d_sums, load(d_table, node, c)))
                if per_dimension:
                    accumulate(d_table, node, width, c, (h * d_sums + d_mass) * w, WEIGHT)
                else:
                    d_weight = fma(h, d_sums, d_weight)
            d_mass = d_table[row, 2 * width + MASS]
            d_table[node, 2 * width + WEIGHT] += w * (total(d_weight) + d_mass)
