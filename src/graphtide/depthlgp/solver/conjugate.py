"""Conjugate gradients for the groups of a batch, sixteen dimensions side by side.

`solve` gives the equations. Neither B L B' nor N N is formed: members send their values along
their links, each slot scales its sum, and the members collect those sums again. Only the slots'
rows are visited out of order, so only they need the cache.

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
from graphtide.depthlgp.solver.groups import Groups
from graphtide.depthlgp.solver.table import ETA, ZETA, Tables, read, read_prior

MAX_ITERATIONS = 2000
_STIFF = 1e8  # A group with so large an entry on M's diagonal is left to `stiff`.
_MOST_GROWTH = 32  # By how much equations may magnify rounding errors, and be solved in float32.
_AHEAD = 32  # Rows that are asked for before they are needed.
_TILE = 64  # Members whose rows stay in the nearest cache while their links are followed.


class Work(NamedTuple):
    """Rows of lanes for one group: four for each member, one for each slot, and for each anchor.

    ``diagonal`` has the paths that return to a member, which M subtracts again. ``pivots`` is the
    preconditioner, and lacks them. Where little cancels, the two may be one array.
    """

    solution: Matrix
    residual: Matrix
    direction: Matrix
    diagonal: Matrix
    pivots: Matrix
    sums: Matrix
    scales: Matrix
    tile: Matrix

    @staticmethod
    def for_groups(groups: Groups, chosen: Mask, dtype: Any) -> "Work":
        """Return room for the largest of the chosen groups."""
        size, anchors = (np.diff(s)[chosen].max() for s in (groups.starts, groups.anchor_starts))
        shared = dtype == np.float32
        ends = np.cumsum([size, size, size, size, 0 if shared else size, size + anchors, anchors])
        # One allocation is large enough for huge pages sooner than several.
        work = Work._make(np.split(aligned_zeros(ends[-1] + _TILE, LANES, dtype), ends))
        return work._replace(pivots=work.diagonal) if shared else work


class Links(NamedTuple):
    """The links of one group, by member. Its slots are numbered from 0, members first.

    ``totals`` and ``counts`` hold the weight and the number of the links to each slot. ``slots``
    ends in some zeros, for looking ahead.
    """

    starts: Starts
    members: Rows
    slots: Rows
    weights: Weights
    totals: Weights
    counts: Counts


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
    unsolved: Mask,
    work: Work,
) -> float:
    """Solve what is ``unsolved`` of some groups and columns; return the worst relative residual.

    ``unsolved`` has a row for each group, and a column for each set of lanes. ``strengths`` has
    the type of ``work``.
    """
    worst, width = 0.0, strengths.shape[1]
    for group in range(first_group, last_group):
        start, stop = groups.starts[group], groups.starts[group + 1]
        links = links_of(groups, group)
        anchors = groups.anchors[groups.anchor_starts[group] : groups.anchor_starts[group + 1]]
        members, own = groups.members[start:stop], terms[start:stop]
        for column in range(first_column, last_column, LANES):
            if not unsolved[group, column // LANES]:
                continue
            eta, zeta = load(strengths, ETA, column), load(strengths, ZETA, column)
            _scale_anchors(anchors, tables, width, column, zeta, work.scales)
            _own_terms(own, members, prior, width, column, eta, zeta, work)
            largest, growth = _add_paths(links, eta, zeta, work)
            if largest > _STIFF or (growth > _MOST_GROWTH and strengths.itemsize == 4):
                continue
            for i in range(len(members) if given else 0):
                store(work.residual, i, 0, load(states, members[i], column))
            worst = max(worst, _iterate(links, eta, zeta, tolerance, work))
            for i in range(len(members)):
                prefetch(states, members[min(i + _AHEAD, len(members) - 1)], column)
                store(states, members[i], column, load(work.solution, i, 0))
            unsolved[group, column // LANES] = False
    return worst


@kernel
def links_of(groups: Groups, group: int) -> Links:
    start, stop = groups.starts[group], groups.starts[group + 1]
    first, last = groups.link_starts[start], groups.link_starts[stop]
    n_slots = stop - start + groups.anchor_starts[group + 1] - groups.anchor_starts[group]
    shift = len(groups.members) + groups.anchor_starts[group] - (stop - start)
    starts, weights = np.zeros(stop - start + 1, np.uint32), groups.link_weights[first:last]
    members, slots = np.zeros(last - first, np.uint32), np.zeros(last - first + _AHEAD, np.uint32)
    totals, counts = np.zeros(n_slots), np.zeros(n_slots, np.uint32)
    for i in range(stop - start):
        starts[i + 1] = groups.link_starts[start + i + 1] - first
        for link in range(starts[i], starts[i + 1]):
            members[link] = i
    for link in range(last - first):
        slot = groups.link_slots[first + link]
        slots[link] = slot - (start if slot < stop else shift)
        totals[slots[link]] += weights[link]
        counts[slots[link]] += 1
    return Links(starts, members, slots, weights, totals, counts)


@subroutine
def _scale_anchors(
    nodes: Rows, tables: Tables, width: int, column: int, zeta: Any, out: Matrix
) -> None:
    for k, node in enumerate(nodes):
        prefetch(tables[0], max(nodes[min(k + _AHEAD, len(nodes) - 1)], 0), 2 * width)
        weight = read(tables[0 if node >= 0 else 1], max(node, ~node), width, column)[2]
        store(out, k, 0, zeta * weight * weight)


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
    """Write b and M as if each member were lone. Put u in ``sums``, and B a in ``direction``."""
    for i in range(len(members)):
        for at in (column, width + column, 2 * width):
            prefetch(terms, min(i + _AHEAD, len(terms) - 1), at)
        own, right = read_prior(prior, members[i], column)
        first, second, degree, mass = read(terms, i, width, column)
        store(work.sums, i, 0, first)
        store(work.direction, i, 0, degree)
        store(work.residual, i, 0, right + (eta * first + zeta * second))
        store(work.diagonal, i, 0, own + eta * degree + zeta * mass)


@subroutine
def _add_paths(links: Links, eta: Any, zeta: Any, work: Work) -> tuple[float, float]:
    """Add what the links bring to b and to the diagonal. Return its largest entry, and the growth.

    Rounding errors grow by at most the size of a row's terms beside their sum. Long sums round
    more often, and so count for more.
    """
    starts, _, slots, weights, totals, counts = links
    size, largest, growth = len(starts) - 1, doubles(0), doubles(0)
    for i in range(size):
        right, grounded = doubles(load(work.residual, i, 0)), doubles(load(work.diagonal, i, 0))
        paths = returning = rounding = doubles(0)
        for link in range(starts[i], starts[i + 1]):
            ahead = min(slots[link + _AHEAD], size - 1)
            prefetch(work.sums, ahead, 0)
            prefetch(work.direction, ahead, 0)
            slot, weight = slots[link], weights[link]
            if slot < size:
                through = doubles(zeta) * weight
                right = fma(through, load(work.sums, slot, 0), right)
                grounded = fma(through, load(work.direction, slot, 0), grounded)
            else:
                through = doubles(load(work.scales, slot - size, 0)) * weight
            paths, returning = fma(through, totals[slot], paths), fma(through, weight, returning)
            length = counts[slot] + starts[i + 1] - starts[i]
            rounding = fma(through, totals[slot] * length / 16, rounding)
        direct = grounded + doubles(eta) * totals[i]
        store(work.residual, i, 0, right)
        store(work.pivots, i, 0, direct + (paths - returning))
        store(work.diagonal, i, 0, direct + paths)
        largest = maximum(largest, direct + paths)
        growth = maximum(growth, (direct + paths + rounding) / grounded)
    return total(largest) / LANES, total(growth) / LANES


@subroutine
def _iterate(links: Links, eta: Any, zeta: Any, tolerance: float, work: Work) -> float:
    """Run conjugate gradients from zero, and return the relative residual."""
    solution, residual, direction = work[:3]
    size, tiny = len(links.starts) - 1, np.finfo(solution.dtype).tiny / np.finfo(solution.dtype).eps
    energy = turn = step = eta * 0
    for i in range(size):
        r = load(residual, i, 0)
        energy = fma(r, r / load(work.pivots, i, 0), energy)
        store(solution, i, 0, 0)
        store(direction, i, 0, 0)
    initial, error = maximum(energy, tiny), 0.0
    for _ in range(MAX_ITERATIONS):
        curvature = _send(links, step, turn, work) - _scale_sums(links, eta, zeta, work)
        step, previous = energy / maximum(curvature, tiny), energy
        energy = _collect(links, step, work)
        error = np.sqrt(total(doubles(energy) / initial) / LANES)
        if error <= tolerance:
            break
        turn = energy / maximum(previous, tiny)
    for i in range(size):
        store(solution, i, 0, fma(step, load(direction, i, 0), load(solution, i, 0)))
    return error


@subroutine
def _send(links: Links, step: Any, turn: Any, work: Work) -> Any:
    """Take the last step, turn the direction p, and sum it at the slots. Return p' diagonal p."""
    solution, residual, direction, diagonal, pivots, sums, _, _ = work
    starts, members, slots, weights, totals, _ = links
    for slot in range(len(totals)):
        store(sums, slot, 0, 0)
    size, whole = len(starts) - 1, step * 0
    for top in range(0, size, _TILE):
        end, part = min(top + _TILE, size), step * 0
        for i in range(top, end):
            store(solution, i, 0, fma(step, load(direction, i, 0), load(solution, i, 0)))
            p = fma(turn, load(direction, i, 0), load(residual, i, 0) / load(pivots, i, 0))
            store(direction, i, 0, p)
            part = fma(load(diagonal, i, 0) * p, p, part)
        whole += part
        # One loop over the links of many members has no branch that is hard to predict.
        for link in range(starts[top], starts[end]):
            prefetch(sums, slots[link + _AHEAD], 0)
            p, slot = load(direction, members[link], 0), slots[link]
            store(sums, slot, 0, fma(p, weights[link], load(sums, slot, 0)))
    return whole


@subroutine
def _scale_sums(links: Links, eta: Any, zeta: Any, work: Work) -> Any:
    """Turn each slot's sum into what it hands back. Return what that takes from p' M p."""
    size, taken = len(links.starts) - 1, eta * 0
    for i in range(size):
        inflow = load(work.sums, i, 0)
        outflow = fma(eta, load(work.direction, i, 0), zeta * inflow)
        store(work.sums, i, 0, outflow)
        taken = fma(inflow, outflow, taken)
    for slot in range(size, len(links.totals)):
        inflow = load(work.sums, slot, 0)
        outflow = load(work.scales, slot - size, 0) * inflow
        store(work.sums, slot, 0, outflow)
        taken = fma(inflow, outflow, taken)
    return taken


@subroutine
def _collect(links: Links, step: Any, work: Work) -> Any:
    """Take ``step`` times M p from the residual r, and return r' r / pivots."""
    _, residual, direction, diagonal, pivots, sums, _, product = work
    starts, members, slots, weights, _, _ = links
    size, whole = len(starts) - 1, step * 0
    for top in range(0, size, _TILE):
        end, part = min(top + _TILE, size), step * 0
        for i in range(top, end):
            store(product, i - top, 0, load(diagonal, i, 0) * load(direction, i, 0))
        for link in range(starts[top], starts[end]):
            prefetch(sums, slots[link + _AHEAD], 0)
            at, back = members[link] % _TILE, load(sums, slots[link], 0)
            store(product, at, 0, fma(back, -weights[link], load(product, at, 0)))
        for i in range(top, end):
            r = load(residual, i, 0) - step * load(product, i - top, 0)
            store(residual, i, 0, r)
            part = fma(r, r / load(pivots, i, 0), part)
        whole += part
    return whole
