"""The latent states of newcomers: Algorithm 1 of DepthLGP, from their edges alone.

For one group, let B hold its edges to known nodes, N the edges inside it, and L = diag(a^2).
With h, S, a and D from the node table, each latent dimension solves::

    d  = B a + N 1                    u = B (a h)
    d2 = B L (D + B'1) + N d          b = eta u + zeta (B L S + N u)
    M  = I + diag(eta d + zeta d2) - eta N - zeta (B L B' + N N)
    z  = M^-1 b

This equals the paper's dense formula on the known graph plus that group. For a lone newcomer M
is a number. Otherwise it is positive definite, and `conjugate` solves it, or `stiff`.
"""

import warnings
from functools import cache
from itertools import pairwise
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Vectors
from graphtide._core.kernels import kernel, run_blocks, run_tasks
from graphtide._core.lanes import LANES, doubles, fma, load, prefetch, store
from graphtide.depthlgp.solver.batch import Batch, distinct
from graphtide.depthlgp.solver.conjugate import MAX_ITERATIONS, Work, solve_groups
from graphtide.depthlgp.solver.groups import Groups
from graphtide.depthlgp.solver.stiff import solve_stiff
from graphtide.depthlgp.solver.table import ETA, ZETA, Tables, read, read_prior, write

TOLERANCE = 3e-8  # Keeps every state of a group of 10,000 within 1e-5 of the exact one.
_TASK_MEMBERS = 1024


class System(NamedTuple):
    """The equations M z = b of a batch. ``strengths`` has the rows eta and zeta.

    ``prior`` has a row for each newcomer: what stands in M for the identity, then what is added
    to b. None means ones and zeros.
    """

    batch: Batch
    groups: Groups
    tables: Tables
    strengths: Matrix
    prior: Matrix | None = None


def solve(
    system: System, right: Vectors | None = None, *, tolerance: float = TOLERANCE, n_jobs: int = 1
) -> Vectors:
    """Return z, or M^-1 ``right``. A group's rows depend on nothing outside the group."""
    batch, groups, tables, strengths, prior = system
    count, width = len(batch.old_starts) - 1, strengths.shape[1]
    given = right is not None
    states = np.empty((count, width), tables[0].dtype)
    prior = states[:0] if prior is None else prior
    if right is not None:
        states[:] = right
    lone = np.ones(count, bool)
    lone[groups.members] = False
    rows = np.flatnonzero(lone)
    run_blocks(
        solve_lone, len(rows), rows, batch, tables, strengths, prior, given, states, n_jobs=n_jobs
    )
    if len(groups.members) == 0:
        return states

    def solve_range(chosen: range, n_jobs: int = 1) -> float:
        return _solve_range(system._replace(prior=prior), chosen, right, tolerance, states, n_jobs)

    large, small = _ranges(groups)
    residuals = [solve_range(chosen, n_jobs) for chosen in large]
    if (residual := max(residuals + run_tasks(solve_range, small, n_jobs=n_jobs))) > tolerance:
        from sklearn.exceptions import ConvergenceWarning

        message = (
            f"conjugate gradients stopped after {MAX_ITERATIONS} iterations with a residual of "
            f"{residual:.1e}, above {tolerance:.0e}; some edge weights may be extreme."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return states


def _ranges(groups: Groups) -> tuple[list[range], list[range]]:
    """Return the large groups, each alone, and the small ones, which go together."""
    n_groups = len(groups.starts) - 1
    if len(groups.members) <= _TASK_MEMBERS:
        return [], [range(n_groups)]
    large = np.flatnonzero(np.diff(groups.starts) > _TASK_MEMBERS)
    filled = np.flatnonzero(np.diff(groups.starts // _TASK_MEMBERS)) + 1
    cuts = distinct(np.array([0, n_groups]), filled, large, large + 1).tolist()
    alone = {group: range(group, group + 1) for group in large.tolist()}
    return [*alone.values()], [range(a, b) for a, b in pairwise(cuts) if a not in alone]


def _solve_range(
    system: System,
    chosen: range,
    right: Vectors | None,
    tolerance: float,
    states: Vectors,
    n_jobs: int,
) -> float:
    """Write the states of some groups, each in the cheapest way that is exact enough for it.

    Return the worst relative residual.
    """
    batch, groups, tables, strengths, prior = system
    assert prior is not None
    starts, width = groups.starts[chosen.start : chosen.stop + 1], strengths.shape[1]
    members = groups.members[starts[0] : starts[-1]]
    terms = np.empty((len(members), tables[0].shape[1]), states.dtype)
    arguments = members, batch, tables, width, terms
    run_blocks(_gather_terms, len(terms), *arguments, n_jobs=n_jobs, block=2 * _TASK_MEMBERS)
    unsolved = np.ones((len(chosen), width // LANES), bool)
    large = starts[1] - starts[0] > _TASK_MEMBERS

    def solve_in(dtype: Any) -> list[float]:
        work_of = cache(lambda _thread: Work.for_groups(groups, chosen, dtype))
        equations = terms, groups, tables, strengths.astype(dtype), prior, right is not None

        def solve_columns(first: int, last: int) -> float:
            task, work = (chosen.start, first, last), work_of(get_ident())
            return solve_groups(task, *equations, tolerance, states, unsolved, work)

        return run_blocks(solve_columns, width, n_jobs=n_jobs, block=LANES if large else width)

    # A large group waits for memory, and float32 halves what it reads.
    residuals = solve_in(states.dtype) if large else []
    residuals += solve_in(np.float64) if unsolved.any() else []
    for k in np.flatnonzero(unsolved.any(axis=1)).tolist():
        own = slice(*starts[k : k + 2] - starts[0])
        equations = terms[own], tables, strengths, prior, right
        states[members[own]], error = solve_stiff(groups, chosen[k], *equations, tolerance)
        residuals.append(error)
    return max(residuals)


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
def _prefetch_neighbors(batch: Batch, table: Matrix, row: int, width: int, column: int) -> None:
    for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
        node = max(batch.old_nodes[edge], 0)
        prefetch(table, node, column)
        prefetch(table, node, width + column)
        prefetch(table, node, 2 * width)


@kernel
def solve_lone(
    start: int,
    stop: int,
    rows: Rows,
    batch: Batch,
    tables: Tables,
    strengths: Matrix,
    prior: Matrix,
    given: bool,
    states: Vectors,
) -> None:
    """Solve for ``rows[start:stop]``. If ``given``, ``states`` holds the right-hand side."""
    width = strengths.shape[1]
    for i in range(start, stop):
        row = rows[i]
        for column in range(0, width, LANES):
            if i + 1 < stop:
                _prefetch_neighbors(batch, tables[0], rows[i + 1], width, column)
            eta, zeta = load(strengths, ETA, column), load(strengths, ZETA, column)
            first, second, degree, mass = _known_terms(batch, tables, row, width, column)
            own, right = read_prior(prior, row, column)
            right += eta * first + zeta * second
            right = doubles(load(states, row, column)) if given else right
            store(states, row, column, right / (own + eta * degree + zeta * mass))


@kernel
def _gather_terms(
    start: int, stop: int, members: Rows, batch: Batch, tables: Tables, width: int, terms: Matrix
) -> None:
    """Write the members' `_known_terms` as rows of a node table, in place of h, S, a and D.

    Groups are solved a few dimensions at a time, and would otherwise fetch each neighbour anew
    for each few. These terms take no part in what cancels, so float32 holds them well enough.
    """
    for p in range(start, stop):
        for column in range(0, width, LANES):
            _prefetch_neighbors(batch, tables[0], members[min(p + 1, stop - 1)], width, column)
            write(terms, p, width, column, _known_terms(batch, tables, members[p], width, column))
