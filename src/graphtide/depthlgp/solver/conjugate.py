"""Conjugate gradients for the groups of a batch, sixteen dimensions side by side.

`solve` gives the equations. Neither B L B' nor N N is formed. The work is in float64, because
heavy edges and hubs make the terms of M cancel.
"""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Mask, Matrix, Rows, Starts, Vectors, Weights
from graphtide._core.kernels import inner_kernel, kernel
from graphtide._core.lanes import (
    LANES,
    doubles,
    fma,
    load,
    maximum,
    prefetch,
    store,
    total,
)
from graphtide.depthlgp.solver.groups import Groups
from graphtide.depthlgp.solver.table import ETA, ZETA, Tables, read, read_prior

MAX_ITERATIONS = 2000
_STIFF = 1e8  # A group with so large an entry on M's diagonal is left to `stiff`.
_TINY = 1e-300
_AHEAD = 12  # Rows that are asked for before they are needed.


class Work(NamedTuple):
    """One row of lanes for each member of a group, and in the last for each anchor."""

    solution: Matrix
    residual: Matrix
    direction: Matrix
    product: Matrix
    diagonal: Matrix
    inverse: Matrix
    anchor_weights: Matrix


class _Links(NamedTuple):
    """For each slot of one group, in CSR form, the members that link to it. Members come first."""

    starts: Starts
    members: Rows
    weights: Weights


@kernel
def solve_groups(
    first_group: int,
    last_group: int,
    first_column: int,
    last_column: int,
    terms: Matrix,
    groups: Groups,
    tables: Tables,
    strengths: Matrix,
    prior: Matrix,
    given: bool,
    tolerance: float,
    states: Vectors,
    stiff: Mask,
    work: Work,
) -> float:
    """Solve some groups in some dimensions, or mark them; return the worst relative residual."""
    worst, width = 0.0, strengths.shape[1]
    for group in range(first_group, last_group):
        start, stop = groups.starts[group], groups.starts[group + 1]
        links = links_by_slot(groups, group)
        anchors = groups.anchors[groups.anchor_starts[group] : groups.anchor_starts[group + 1]]
        for column in range(first_column, last_column, LANES):
            eta, zeta = load(strengths, ETA, column), load(strengths, ZETA, column)
            _read_weights(anchors, tables, width, column, work.anchor_weights)
            for p in range(start, stop):
                own, right = read_prior(prior, groups.members[p], column)
                store(work.diagonal, p - start, 0, own)
                store(work.residual, p - start, 0, right)
            _assemble(terms, start, stop - start, width, column, links, eta, zeta, work)
            largest = doubles(0)
            for p in range(stop - start):
                largest = maximum(largest, load(work.diagonal, p, 0))
            if total(largest) > LANES * _STIFF:
                stiff[group] = True
                break
            if given:
                for p in range(start, stop):
                    store(work.residual, p - start, 0, load(states, groups.members[p], column))
            worst = max(worst, _iterate(stop - start, links, eta, zeta, tolerance, work))
            for p in range(start, stop):
                store(states, groups.members[p], column, load(work.solution, p - start, 0))
    return worst


@kernel
def links_by_slot(groups: Groups, group: int) -> _Links:
    start, stop = groups.starts[group], groups.starts[group + 1]
    first, last = groups.link_starts[start], groups.link_starts[stop]
    n_slots = stop - start + groups.anchor_starts[group + 1] - groups.anchor_starts[group]
    shift = len(groups.members) + groups.anchor_starts[group] - (stop - start)
    ends = np.zeros(n_slots + 2, np.int64)
    members, weights = np.empty(last - first, np.int32), np.empty(last - first)
    for slot in groups.link_slots[first:last]:
        ends[slot - (start if slot < stop else shift) + 2] += 1
    for k in range(1, len(ends)):
        ends[k] += ends[k - 1]
    for p in range(start, stop):
        for link in range(groups.link_starts[p], groups.link_starts[p + 1]):
            slot = groups.link_slots[link]
            k = slot - (start if slot < stop else shift) + 1
            members[ends[k]], weights[ends[k]] = p - start, groups.link_weights[link]
            ends[k] += 1
    return _Links(ends[:-1], members, weights)


@inner_kernel
def _read_weights(nodes: Rows, tables: Tables, width: int, column: int, out: Matrix) -> None:
    for k, node in enumerate(nodes):
        prefetch(tables[0], max(nodes[min(k + _AHEAD, len(nodes) - 1)], 0), 2 * width)
        store(out, k, 0, read(tables[0 if node >= 0 else 1], max(node, ~node), width, column)[2])


@inner_kernel
def _assemble(
    terms: Matrix,
    start: int,
    size: int,
    width: int,
    column: int,
    links: _Links,
    eta: Any,
    zeta: Any,
    work: Work,
) -> None:
    """Add b to ``residual`` and eta d + zeta d2 to ``diagonal``; put 1 / diag(M) in ``inverse``."""
    _, residual, degrees, firsts, diagonal, inverse, anchor_weights = work
    starts, members, weights = links
    for i in range(size):
        ahead = min(start + i + _AHEAD, len(terms) - 1)
        for at in (column, width + column, 2 * width):
            prefetch(terms, ahead, at)
        first, second, degree, mass = read(terms, start + i, width, column)
        for link in range(starts[i], starts[i + 1]):
            degree += weights[link]
        store(degrees, i, 0, degree)
        store(firsts, i, 0, first)
        store(residual, i, 0, load(residual, i, 0) + (eta * first + zeta * second))
        store(diagonal, i, 0, load(diagonal, i, 0) + eta * degree + zeta * mass)
        store(inverse, i, 0, load(diagonal, i, 0))
    for slot in range(len(starts) - 1):
        if slot < size:
            scale, degree, first = zeta, load(degrees, slot, 0), load(firsts, slot, 0)
        else:
            weight = load(anchor_weights, slot - size, 0)
            scale, degree, first = zeta * weight * weight, doubles(0), doubles(0)
            for link in range(starts[slot], starts[slot + 1]):
                degree += weights[link]
        for link in range(starts[slot], starts[slot + 1]):
            i, through = members[link], scale * weights[link]
            others = maximum(degree - weights[link], 0)
            store(residual, i, 0, fma(through, first, load(residual, i, 0)))
            store(diagonal, i, 0, fma(through, degree, load(diagonal, i, 0)))
            store(inverse, i, 0, fma(through, others, load(inverse, i, 0)))
    for i in range(size):
        store(inverse, i, 0, 1 / load(inverse, i, 0))


@inner_kernel
def _iterate(size: int, links: _Links, eta: Any, zeta: Any, tolerance: float, work: Work) -> float:
    """Run conjugate gradients from zero, and return the relative residual."""
    solution, residual, direction, product, diagonal, inverse, anchor_weights = work
    starts, members, weights = links
    energy, turn, step = doubles(0), doubles(0), doubles(0)
    for i in range(size):
        r = load(residual, i, 0)
        energy = fma(r * r, load(inverse, i, 0), energy)
        store(solution, i, 0, 0)
        store(direction, i, 0, 0)
    initial, error = maximum(energy, _TINY), 0.0
    for _ in range(MAX_ITERATIONS):
        for i in range(size):
            store(solution, i, 0, fma(step, load(direction, i, 0), load(solution, i, 0)))
            p = fma(turn, load(direction, i, 0), load(residual, i, 0) * load(inverse, i, 0))
            store(direction, i, 0, p)
            store(product, i, 0, load(diagonal, i, 0) * p)
        # A slot hands its sum straight back to its members, so only their rows need the cache.
        for slot in range(len(starts) - 1):
            inflow = doubles(0)
            for link in range(starts[slot], starts[slot + 1]):
                inflow = fma(load(direction, members[link], 0), -weights[link], inflow)
            if slot < size:
                store(product, slot, 0, fma(eta, inflow, load(product, slot, 0)))
                inflow *= zeta
            else:
                weight = load(anchor_weights, slot - size, 0)
                inflow *= zeta * weight * weight
            for link in range(starts[slot], starts[slot + 1]):
                i = members[link]
                store(product, i, 0, fma(inflow, weights[link], load(product, i, 0)))
        curvature = doubles(0)
        for i in range(size):
            curvature = fma(load(direction, i, 0), load(product, i, 0), curvature)
        step, previous, energy = energy / maximum(curvature, _TINY), energy, doubles(0)
        for i in range(size):
            r = load(residual, i, 0) - step * load(product, i, 0)
            store(residual, i, 0, r)
            energy = fma(r * r, load(inverse, i, 0), energy)
        error = np.sqrt(total(energy / initial) / LANES)
        if error <= tolerance:
            break
        turn = energy / maximum(previous, _TINY)
    for i in range(size):
        store(solution, i, 0, fma(step, load(direction, i, 0), load(solution, i, 0)))
    return error
