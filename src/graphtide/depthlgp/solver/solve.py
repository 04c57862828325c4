"""The latent states of newcomers: Algorithm 1 of DepthLGP, from their edges alone.

For one group, let B hold its edges to known nodes, N the edges inside it, and L = diag(a^2).
With h, S, a and D from the node table, each latent dimension solves::

    d  = B a + N 1                    u = B (a h)
    d2 = B L (D + B'1) + N d          b = eta u + zeta (B L S + N u)
    M  = I + diag(eta d + zeta d2) - eta N - zeta (B L B' + N N)
    z  = M^-1 b

This equals the paper's dense formula on the known graph plus that group. For a lone newcomer M
is a number. Otherwise it is positive definite, and preconditioned conjugate gradients solve
sixteen dimensions side by side without forming B L B' or N N. They work in float64, because
heavy edges and hubs make the terms of M cancel.
"""

import warnings
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.checks import Array
from graphtide._core.kernels import inner_kernel, kernel, run_blocks, run_tasks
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
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.solver.groups import Groups
from graphtide.depthlgp.solver.table import Tables, read, write

TOLERANCE = 3e-8  # Keeps every state of a group of 10,000 within 1e-5 of the exact one.
MAX_ITERATIONS = 2000
_TASK_MEMBERS = 1024
_TINY = 1e-300
_AHEAD = 12  # Rows that are asked for before they are needed.
ETA, ZETA = 0, 1


class System(NamedTuple):
    """The equations M z = b of a batch. ``strengths`` has the rows eta and zeta."""

    batch: Batch
    groups: Groups
    tables: Tables
    strengths: Array


def solve(
    system: System, right: Array | None = None, *, tolerance: float = TOLERANCE, n_jobs: int = 1
) -> Array:
    """Return z, or M^-1 ``right``. A group's rows depend on nothing outside the group."""
    batch, groups, tables, strengths = system
    count, width = len(batch.old_starts) - 1, strengths.shape[1]
    given = right is not None
    states = np.empty((count, width), tables[0].dtype)
    if right is not None:
        states[:] = right
    lone = np.ones(count, bool)
    lone[groups.members] = False
    rows = np.flatnonzero(lone)
    run_blocks(solve_lone, len(rows), rows, batch, tables, strengths, given, states, n_jobs=n_jobs)

    terms = np.empty((len(groups.members), tables[0].shape[1]), states.dtype)
    arguments = groups.members, batch, tables, width, terms
    run_blocks(_gather_terms, len(terms), *arguments, n_jobs=n_jobs)

    def solve_groups(task: tuple[int, int, int, int]) -> float:
        first, last, _, _ = task
        size = int(np.diff(groups.starts[first : last + 1]).max())
        anchors = int(np.diff(groups.anchor_starts[first : last + 1]).max())
        rows = (aligned_zeros(size, LANES, float) for _ in range(6))
        work = _Work._make([*rows, aligned_zeros(anchors, LANES, states.dtype)])
        return _solve_groups(*task, terms, *system[1:], given, tolerance, states, work)

    threads = n_jobs if len(groups.members) > _TASK_MEMBERS else 1
    residual = max(run_tasks(solve_groups, _tasks(groups, width), n_jobs=threads), default=0.0)
    if residual > tolerance:
        from sklearn.exceptions import ConvergenceWarning

        message = (
            f"conjugate gradients stopped after {MAX_ITERATIONS} iterations with a residual of "
            f"{residual:.1e}, above {tolerance:.0e}; some edge weights may be extreme."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return states


def _tasks(groups: Groups, width: int) -> list[tuple[int, int, int, int]]:
    """Return ranges of groups and of columns: small groups go together, large ones are split."""
    n_groups = len(groups.starts) - 1
    if len(groups.members) <= _TASK_MEMBERS:
        return [(0, n_groups, 0, width)] if n_groups else []
    large = np.flatnonzero(np.diff(groups.starts) > _TASK_MEMBERS)
    tasks = [(g, g + 1, c, c + LANES) for g in large.tolist() for c in range(0, width, LANES)]
    filled = np.flatnonzero(np.diff(groups.starts // _TASK_MEMBERS)) + 1
    cuts = np.unique(np.concatenate([[0, n_groups], filled, large])).tolist()
    split = set(large.tolist())
    return tasks + [(a, b, 0, width) for a, b in pairwise(cuts) if a not in split]


class _Work(NamedTuple):
    """One row of lanes for each member of a group, and in the last for each anchor."""

    solution: Array
    residual: Array
    direction: Array
    product: Array
    diagonal: Array
    inverse: Array
    anchor_weights: Array


class _Links(NamedTuple):
    """For each slot of one group, in CSR form, the members that link to it. Members come first."""

    starts: Array
    members: Array
    weights: Array


@kernel
def _known_terms(
    batch: Batch, tables: Tables, row: int, width: int, column: int
) -> tuple[Any, Any, Any, Any]:
    """Return a newcomer's entries of B (a h), B L S, B a and B L D."""
    base, over = tables
    first = second = degree = mass = doubles(0)
    for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
        node = batch.old_nodes[edge]
        if node >= 0:
            latent, sums, weight, masses = read(base, node, width, column)
        else:
            latent, sums, weight, masses = read(over, ~node, width, column)
        once = weight * batch.old_weights[edge]
        twice = once * weight
        first, second = fma(once, latent, first), fma(twice, sums, second)
        degree, mass = degree + once, fma(twice, masses, mass)
    return first, second, degree, mass


@kernel
def _prefetch_neighbors(batch: Batch, table: Array, row: int, width: int, column: int) -> None:
    for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
        node = max(batch.old_nodes[edge], 0)
        prefetch(table, node, column)
        prefetch(table, node, width + column)
        prefetch(table, node, 2 * width)


@kernel
def solve_lone(
    start: int,
    stop: int,
    rows: Array,
    batch: Batch,
    tables: Tables,
    strengths: Array,
    given: bool,
    states: Array,
) -> None:
    """Solve for ``rows[start:stop]``. If ``given``, ``states`` holds the right-hand side."""
    width = strengths.shape[1]
    for i in range(start, stop):
        row = rows[i]
        for column in range(0, width, LANES):
            _prefetch_neighbors(batch, tables[0], rows[min(i + 1, stop - 1)], width, column)
            eta, zeta = load(strengths, ETA, column), load(strengths, ZETA, column)
            first, second, degree, mass = _known_terms(batch, tables, row, width, column)
            right = doubles(load(states, row, column)) if given else eta * first + zeta * second
            store(states, row, column, right / (1 + eta * degree + zeta * mass))


@kernel
def _gather_terms(
    start: int, stop: int, members: Array, batch: Batch, tables: Tables, width: int, terms: Array
) -> None:
    """Write the members' `_known_terms` as rows of a node table, in place of h, S, a and D.

    Groups are solved a few dimensions at a time, and would otherwise fetch each neighbour anew
    for each few. These terms take no part in what cancels, so float32 holds them well enough.
    """
    for p in range(start, stop):
        for column in range(0, width, LANES):
            _prefetch_neighbors(batch, tables[0], members[min(p + 1, stop - 1)], width, column)
            write(terms, p, width, column, _known_terms(batch, tables, members[p], width, column))


@kernel
def _solve_groups(
    first_group: int,
    last_group: int,
    first_column: int,
    last_column: int,
    terms: Array,
    groups: Groups,
    tables: Tables,
    strengths: Array,
    given: bool,
    tolerance: float,
    states: Array,
    work: _Work,
) -> float:
    """Solve some groups in some dimensions, and return the worst relative residual."""
    worst, width = 0.0, strengths.shape[1]
    for group in range(first_group, last_group):
        start, stop = groups.starts[group], groups.starts[group + 1]
        links = _links_by_slot(groups, group)
        anchors = groups.anchors[groups.anchor_starts[group] : groups.anchor_starts[group + 1]]
        for column in range(first_column, last_column, LANES):
            eta, zeta = load(strengths, ETA, column), load(strengths, ZETA, column)
            _read_weights(anchors, tables, width, column, work.anchor_weights)
            _assemble(terms, start, stop - start, width, column, links, eta, zeta, work)
            if given:
                for p in range(start, stop):
                    store(work.residual, p - start, 0, load(states, groups.members[p], column))
            worst = max(worst, _iterate(stop - start, links, eta, zeta, tolerance, work))
            for p in range(start, stop):
                store(states, groups.members[p], column, load(work.solution, p - start, 0))
    return worst


@kernel
def _links_by_slot(groups: Groups, group: int) -> _Links:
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
def _read_weights(nodes: Array, tables: Tables, width: int, column: int, out: Array) -> None:
    for k, node in enumerate(nodes):
        prefetch(tables[0], max(nodes[min(k + _AHEAD, len(nodes) - 1)], 0), 2 * width)
        store(out, k, 0, read(tables[0 if node >= 0 else 1], max(node, ~node), width, column)[2])


@inner_kernel
def _assemble(
    terms: Array,
    start: int,
    size: int,
    width: int,
    column: int,
    links: _Links,
    eta: Any,
    zeta: Any,
    work: _Work,
) -> None:
    """Put b in ``residual``, 1 + eta d + zeta d2 in ``diagonal``, 1 / diag(M) in ``inverse``."""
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
        store(residual, i, 0, eta * first + zeta * second)
        store(diagonal, i, 0, 1 + eta * degree + zeta * mass)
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
def _iterate(size: int, links: _Links, eta: Any, zeta: Any, tolerance: float, work: _Work) -> float:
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
