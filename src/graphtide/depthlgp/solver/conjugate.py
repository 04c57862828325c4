"""Conjugate gradients for the groups of a batch, sixteen dimensions side by side.

`solve` gives the equations. Neither B L B' nor N N is formed: each star sums its members' values,
scales the sum, and hands it back to them while their rows are still in the nearest cache.

The work has the precision of its arrays. Heavy edges and hubs make the terms of M cancel, so
equations that need more digits are left for a wider type.
"""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Counts, Mask, Matrix, Rows, Starts, Vectors, Weights
from graphtide._core.kernels import kernel, subroutine
from graphtide._core.lanes import (
    LANES,
    aligned_zeros,
    doubles,
    fma,
    load,
    maximum,
    prefetch,
    store,
    total,
)
from graphtide.depthlgp.solver.groups import AHEAD, Groups
from graphtide.depthlgp.solver.table import ETA, ZETA, Tables, read, read_prior

MAX_ITERATIONS = 2000
_STIFF = 1e8  # A group with so large an entry on M's diagonal is left to `stiff`.
_MOST_GROWTH = 32  # By how much equations may magnify rounding errors, and be solved in float32.
_HEAVY = 64  # A larger pivot counts no more, lest one member set the tolerance for all the others.
_RUN = 64  # Long sums are made of short ones, and so round less.


class Work(NamedTuple):
    """Rows of lanes for one group: six for each member, and one for each anchor.

    ``diagonal`` has the paths that return to a member, which M subtracts again. ``pivots`` is the
    preconditioner, and lacks them. The many small terms of ``coupling`` are summed apart from the
    diagonal's large one, which would round them away.
    """

    solution: Matrix
    residual: Matrix
    direction: Matrix
    coupling: Matrix
    diagonal: Matrix
    pivots: Matrix
    scales: Matrix

    @staticmethod
    def for_groups(groups: Groups, chosen: range, dtype: Any) -> "Work":
        """Return room for the largest of the chosen groups."""
        ends = slice(chosen.start, chosen.stop + 1)
        size, anchors = (np.diff(s[ends]).max() for s in (groups.starts, groups.anchor_starts))
        # One allocation is large enough for huge pages sooner than several.
        rows = aligned_zeros(6 * size + anchors, LANES, dtype)
        return Work._make(np.split(rows, size * np.arange(1, 7)))


class Stars(NamedTuple):
    """The stars of one group: where the links of its members' start, and those of its anchors'."""

    own: Starts
    shared: Starts
    members: Rows
    weights: Weights
    totals: Weights  # The weight of each member's star.


@kernel
def solve_groups(
    task: tuple[int, int, int],
    terms: Matrix,
    groups: Groups,
    tables: Tables,
    strengths: Matrix,
    prior: Matrix,
    given: bool,
    tolerance: float,
    states: Vectors,
    unsolved: Mask,
    work: Work,
) -> float:
    """Solve what is ``unsolved`` of some groups, and return the worst relative residual.

    ``task`` is the first group and a range of columns. From that group on, ``terms`` has a row for
    each member, and ``unsolved`` one for each group, with a column for each set of lanes.
    ``strengths`` has the type of ``work``.
    """
    worst, width = 0.0, strengths.shape[1]
    for group, pending in enumerate(unsolved, task[0]):
        start, stop = groups.starts[group], groups.starts[group + 1]
        first, last = groups.anchor_starts[group], groups.anchor_starts[group + 1]
        shared = groups.link_starts[len(groups.members) + first : len(groups.members) + last + 1]
        own, totals = groups.link_starts[start : stop + 1], groups.totals[start:stop]
        stars = Stars(own, shared, groups.link_members, groups.link_weights, totals)
        members, rows = groups.members[start:stop], terms[start - groups.starts[task[0]] :]
        for column in range(task[1], task[2], LANES):
            if not pending[column // LANES]:
                continue
            eta, zeta = load(strengths, ETA, column), load(strengths, ZETA, column)
            _own_terms(rows, members, prior, width, column, eta, zeta, work)
            _through_anchors(stars, groups.anchors[first:last], tables, width, column, zeta, work)
            largest, growth = _through_members(stars, groups.longest[start:stop], eta, zeta, work)
            if largest > _STIFF or (growth > _MOST_GROWTH and strengths.itemsize == 4):
                continue
            for i in range(len(members) if given else 0):
                store(work.residual, i, 0, load(states, members[i], column))
            worst = max(worst, _iterate(stars, eta, zeta, tolerance, work))
            for i in range(len(members)):
                prefetch(states, members[min(i + AHEAD, len(members) - 1)], column)
                store(states, members[i], column, load(work.solution, i, 0))
            pending[column // LANES] = False
    return worst


@subroutine
def _own_terms(
    terms: Matrix,
    members: Rows,
    prior: Matrix,
    width: int,
    column: int,
    eta: Any,
    zeta: Any,
    work: Work,
) -> None:
    """Write b and M as if each member were lone. Put u in ``solution``, B a in ``direction``."""
    for i in range(len(members)):
        for at in (column, width + column, 2 * width):
            prefetch(terms, min(i + AHEAD, len(terms) - 1), at)
        own, right = read_prior(prior, members[i], column)
        first, second, degree, mass = read(terms, i, width, column)
        store(work.solution, i, 0, first)
        store(work.direction, i, 0, degree)
        store(work.residual, i, 0, right + (eta * first + zeta * second))
        store(work.diagonal, i, 0, own + eta * degree + zeta * mass)
        store(work.coupling, i, 0, 0)
        store(work.pivots, i, 0, 0)


@subroutine
def _through_anchors(
    stars: Stars, anchors: Rows, tables: Tables, width: int, column: int, zeta: Any, work: Work
) -> None:
    """Scale the anchors, and sum their paths: all in ``coupling``, onward ones in ``pivots``."""
    _, starts, members, weights, _ = stars
    for k, node in enumerate(anchors):
        prefetch(tables[0], max(anchors[min(k + AHEAD, len(anchors) - 1)], 0), 2 * width)
        weight = read(tables[0 if node >= 0 else 1], max(node, ~node), width, column)[2]
        store(work.scales, k, 0, zeta * weight * weight)
        scale, whole = load(work.scales, k, 0), 0.0
        for link in range(starts[k], starts[k + 1]):
            whole += weights[link]
        for link in range(starts[k], starts[k + 1]):
            i, through = members[link], scale * weights[link]
            store(work.coupling, i, 0, fma(through, whole, load(work.coupling, i, 0)))
            store(work.pivots, i, 0, fma(through, whole - weights[link], load(work.pivots, i, 0)))


@subroutine
def _through_members(
    stars: Stars, longest: Counts, eta: Any, zeta: Any, work: Work
) -> tuple[float, float]:
    """Complete b and the diagonal. Return its largest entry, and the growth.

    Rounding errors grow by at most the size of a row's terms beside their sum. Long sums round
    more often, and so count for more.
    """
    starts, _, members, weights, totals = stars
    largest = growth = doubles(0)
    for i in range(len(longest)):
        first = degree = doubles(0)
        onward = returning = 0.0
        for link in range(starts[i], starts[i + 1]):
            prefetch(work.solution, members[link + AHEAD], 0)
            prefetch(work.direction, members[link + AHEAD], 0)
            other, weight = members[link], weights[link]
            first = fma(doubles(weight), load(work.solution, other, 0), first)
            degree = fma(doubles(weight), load(work.direction, other, 0), degree)
            onward, returning = onward + weight * totals[other], returning + weight * weight
        grounded = fma(zeta, degree, load(work.diagonal, i, 0))
        direct = fma(doubles(eta), totals[i], grounded)
        paths = fma(doubles(zeta), onward, load(work.coupling, i, 0))
        others = fma(doubles(zeta), onward - returning, load(work.pivots, i, 0))
        store(work.residual, i, 0, fma(zeta, first, load(work.residual, i, 0)))
        store(work.pivots, i, 0, direct + others)
        store(work.diagonal, i, 0, direct + paths)
        largest = maximum(largest, direct + paths)
        growth = maximum(growth, fma(paths, 1 + longest[i] / 16, direct) / grounded)
    return total(largest) / LANES, total(growth) / LANES


@subroutine
def _iterate(stars: Stars, eta: Any, zeta: Any, tolerance: float, work: Work) -> float:
    """Run conjugate gradients from zero, and return the relative residual."""
    solution, residual, direction, coupling, diagonal, pivots, _ = work
    if pivots.itemsize == 4:  # Little cancels, so the diagonal serves, and less must be read.
        pivots = diagonal
    size, tiny = len(stars.own) - 1, np.finfo(solution.dtype).tiny / np.finfo(solution.dtype).eps
    zero = turn = step = energy = initial = eta * 0
    for i in range(size):
        r, pivot = load(residual, i, 0), load(pivots, i, 0)
        energy = fma(r, r / pivot, energy)
        initial = fma(r, r / (pivot * maximum(pivot * (1 / _HEAVY), 1)), initial)
        store(solution, i, 0, 0)
        store(direction, i, 0, 0)
        store(coupling, i, 0, 0)
    initial, error = maximum(initial, tiny), 0.0
    for _ in range(MAX_ITERATIONS):
        curvature = zero
        for top in range(0, size, _RUN):
            part = zero
            for i in range(top, min(top + _RUN, size)):
                store(solution, i, 0, fma(step, load(direction, i, 0), load(solution, i, 0)))
                p = fma(turn, load(direction, i, 0), load(residual, i, 0) / load(pivots, i, 0))
                store(direction, i, 0, p)
                part = fma(load(diagonal, i, 0) * p, p, part)
            curvature += part
        curvature -= _couple(stars, eta, zeta, work)
        step, previous = energy / maximum(curvature, tiny), energy
        energy = _descend(size, step, pivots, work)
        error = np.sqrt(total(doubles(energy) / initial) / LANES)
        if error <= tolerance:
            break
        turn = energy / maximum(previous, tiny)
    for i in range(size):
        store(solution, i, 0, fma(step, load(direction, i, 0), load(solution, i, 0)))
    return error


@subroutine
def _couple(stars: Stars, eta: Any, zeta: Any, work: Work) -> Any:
    """Add to ``coupling`` what the stars take from M p, and return what they take from p' M p."""
    taken = eta * 0
    for i in range(len(stars.own) - 1):
        inflow = _gather(stars, stars.own[i], stars.own[i + 1], eta * 0, work)
        outflow = fma(eta, load(work.direction, i, 0), zeta * inflow)
        _hand_back(stars, stars.own[i], stars.own[i + 1], outflow, work)
        taken = fma(inflow, outflow, taken)
    for k in range(len(stars.shared) - 1):
        inflow = _gather(stars, stars.shared[k], stars.shared[k + 1], eta * 0, work)
        outflow = load(work.scales, k, 0) * inflow
        _hand_back(stars, stars.shared[k], stars.shared[k + 1], outflow, work)
        taken = fma(inflow, outflow, taken)
    return taken


@subroutine
def _gather(stars: Stars, first: int, last: int, inflow: Any, work: Work) -> Any:
    for link in range(first, last):
        prefetch(work.direction, stars.members[link + AHEAD], 0)
        prefetch(work.coupling, stars.members[link + AHEAD], 0)
        inflow = fma(load(work.direction, stars.members[link], 0), stars.weights[link], inflow)
    return inflow


@subroutine
def _hand_back(stars: Stars, first: int, last: int, outflow: Any, work: Work) -> None:
    for link in range(first, last):
        i = stars.members[link]
        store(work.coupling, i, 0, fma(outflow, stars.weights[link], load(work.coupling, i, 0)))


@subroutine
def _descend(size: int, step: Any, pivots: Matrix, work: Work) -> Any:
    """Take ``step`` times M p from the residual r, and return r' r / pivots."""
    energy = step * 0
    for top in range(0, size, _RUN):
        part = step * 0
        for i in range(top, min(top + _RUN, size)):
            own = load(work.diagonal, i, 0) * load(work.direction, i, 0)
            r = fma(step, load(work.coupling, i, 0) - own, load(work.residual, i, 0))
            store(work.residual, i, 0, r)
            store(work.coupling, i, 0, 0)
            part = fma(r, r / load(pivots, i, 0), part)
        energy += part
    return energy
