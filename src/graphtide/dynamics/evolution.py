"""The law of a Markov chain at a later time, and at rest."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse, special
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from sklearn.exceptions import ConvergenceWarning

from graphtide._core.arrays import Matrix, Values
from graphtide.dynamics.entries import Sparse, entry_rows
from graphtide.dynamics.generators import from_rates, random_walk
from graphtide.dynamics.inputs import check_generator, check_mass, check_time

DENSE_NODES = 4000  # No n x n array is formed beyond this.
_DENSE_SPEED = 30  # Of a dense product over a sparse one, per multiplication.
_MAX_STEPS = 5000
_MAX_KRYLOV = 120
_ELIMINATION_NODES = 600
_FACTOR_NODES = 5000


def evolve(generator: Any, mass: ArrayLike, t: float) -> Values:
    r"""Return :math:`\rho_t = \rho_0 e^{tQ}`, with the same total mass and nothing negative.

    ``mass`` is one distribution or several as rows. ``t`` may be any time, infinity included.

    >>> evolve([[-1, 1], [0, 0]], [1, 0], t=math.log(4)).round(6).tolist()
    [0.25, 0.75]
    """
    rates = check_generator(generator)
    n = rates.shape[0]
    rho, t = check_mass(mass, n), check_time(t, forever=True)
    columns = np.ascontiguousarray(np.atleast_2d(rho).T)
    steps = t * float(rates.sum(axis=1).max()) if rates.nnz else 0.0
    if steps == 0 or not rho.any():
        return rho.copy()
    dense_cost = n**3 * (math.log2(steps + 1) + 8) / _DENSE_SPEED
    sparse_cost = (steps + 20) * ((rates.nnz + 4 * n) * columns.shape[1] + 20_000)
    if math.isinf(steps):
        result = _at_rest(rates, columns)
    elif n <= DENSE_NODES and dense_cost < sparse_cost:
        result = transition_matrix(rates, t).T @ columns
    elif (summed := _sum_over_jumps(rates, columns, steps)) is not None:
        result = summed
    else:
        result = _shift_and_invert(rates, columns, t)
    return _with_totals(result, columns).T.reshape(rho.shape)


def steady_state(generator: Any, mass: ArrayLike | None = None) -> Values:
    r"""Return the law at rest, for which :math:`\rho Q = 0`.

    A chain with several traps has many such laws. This is the one reached from ``mass``, which
    is uniform by default.

    >>> steady_state([[-1, 1], [3, -3]]).round(6).tolist()
    [0.75, 0.25]
    """
    if mass is None:
        n = check_generator(generator).shape[0]
        mass = np.full(n, 1 / n)
    return evolve(generator, mass, math.inf)


def transition_matrix(rates: Sparse, t: float) -> Matrix:
    """Return exp(tQ) as a dense array, by squaring. Nothing is subtracted, so signs are safe."""
    steps = min(t * float(rates.sum(axis=1).max()), 1e300)
    if steps == 0:
        return np.eye(rates.shape[0])
    squarings = max(0, math.ceil(math.log2(steps)) + 2)
    jump, mean = _uniform_jump(rates), math.ldexp(steps, -squarings)
    if jump.nnz * _DENSE_SPEED > rates.shape[0] ** 2:
        jump = jump.toarray()
    term = np.eye(rates.shape[0])
    result = term.copy()
    for count in range(1, 12):
        term = jump @ term
        term *= mean / count
        result += term
    for _ in range(squarings):
        result /= result.sum(axis=1, keepdims=True)
        result[result < 1e-150] = 0  # Products of smaller numbers are subnormal, and slow.
        result = result @ result
    result /= result.sum(axis=1, keepdims=True)
    return result


def _uniform_jump(rates: Sparse, slack: float = 1.0) -> Sparse:
    """Return P with Q = c (P - I), where c is ``slack`` times the largest exit rate."""
    exits = rates.sum(axis=1)
    clock = slack * exits.max()
    return sparse.csr_array(rates / clock + sparse.diags_array(1 - exits / clock))


def _sum_over_jumps(rates: Sparse, columns: Matrix, steps: float) -> Matrix | None:
    """Average the laws after a Poisson number of jumps. None if that takes too many.

    However long the time, it stops when a further jump changes nothing.
    """
    slack = 1.0 if steps < 100 else 1.05  # A lazy chain cannot oscillate for ever.
    jump, mean = sparse.csr_array(_uniform_jump(rates, slack).T), steps * slack
    result, totals = np.zeros_like(columns), columns.sum(axis=0)
    left = 1.0
    for count in range(_MAX_STEPS):
        beyond = float(special.pdtrc(count, mean)) if mean < math.inf else 1.0
        result += (left - beyond) * columns
        left, before, columns = beyond, columns, jump @ columns
        if left < 1e-14 or (np.abs(columns - before).sum(axis=0) <= 1e-15 * totals).all():
            return np.asarray(result + left * columns)
    return None


def _shift_and_invert(rates: Sparse, columns: Matrix, t: float) -> Matrix:
    """Project on a Krylov space of (I - hQ)^-1, whose size does not grow with stiffness."""
    shift = t / 20
    if shift * rates.sum(axis=1).max() > 1e13:  # The identity would vanish in rounding.
        return _at_rest(rates, columns)
    n = rates.shape[0]
    solve = _solver(sparse.eye_array(n) - shift * from_rates(rates).T)
    result = np.zeros_like(columns)
    for column in np.flatnonzero(columns.any(axis=0)):
        norm = np.linalg.norm(columns[:, column])
        basis, small = np.zeros((_MAX_KRYLOV + 1, n)), np.zeros((_MAX_KRYLOV + 1, _MAX_KRYLOV))
        basis[0] = columns[:, column] / norm
        last = np.zeros(_MAX_KRYLOV)
        for size in range(1, _MAX_KRYLOV + 1):
            vector = solve(basis[size - 1])
            for _ in range(2):
                overlap = basis[:size] @ vector
                vector -= overlap @ basis[:size]
                small[:size, size - 1] += overlap
            small[size, size - 1] = length = np.linalg.norm(vector)
            with np.errstate(all="ignore"):  # An early projection may be unstable.
                exponent = t / shift * (np.eye(size) - np.linalg.inv(small[:size, :size]))
                weights = linalg.expm(exponent)[:, 0]
                change = np.linalg.norm(weights - last[:size]) / np.linalg.norm(weights)
            last[:size] = weights
            if change < 1e-10 or length < 1e-13:
                break
            basis[size] = vector / length
        else:
            warnings.warn(
                f"evolve: the result still changes by {change:.1e} after {_MAX_KRYLOV} solves; "
                "the tolerance is 1e-10. Evolve in several shorter times.",
                ConvergenceWarning,
                stacklevel=3,
            )
        result[:, column] = norm * (last[:size] @ basis[:size])
    return result


def _at_rest(rates: Sparse, columns: Matrix) -> Matrix:
    """Send the mass to the closed classes, and spread it over each by its stationary law."""
    n = rates.shape[0]
    # Large networks mix quickly and factorise badly; meshes do the opposite.
    if n > _FACTOR_NODES and (mixed := _sum_over_jumps(rates, columns, math.inf)) is not None:
        return mixed
    count, classes = connected_components(rates, connection="strong")
    source, target = classes[entry_rows(rates)], classes[rates.indices]
    leaks = np.zeros(count, bool)
    leaks[source[source != target]] = True
    passing, result = np.flatnonzero(leaks[classes]), columns.copy()
    if len(passing):
        walk = random_walk(rates)[passing]
        solve = _solver(sparse.eye_array(len(passing)) - walk[:, passing].T)
        result += walk.T @ solve(columns[passing])
        result[passing] = 0
    sizes = np.bincount(classes)
    members = np.split(np.argsort(classes, kind="stable"), sizes.cumsum())
    for closed in np.flatnonzero(~leaks & (sizes > 1)):
        nodes = members[closed]
        result[nodes] = np.outer(_stationary(rates[nodes][:, nodes]), result[nodes].sum(axis=0))
    return result


def _stationary(rates: Sparse) -> Values:
    """Return the stationary law of an irreducible chain."""
    n = rates.shape[0]
    law = np.ones(n)
    if n <= _ELIMINATION_NODES:
        # Grassmann, Taksar and Heyman's elimination is exact however deep the wells are.
        a = rates.toarray()
        for k in range(n - 1, 0, -1):
            a[:k, k] /= a[k, :k].sum()
            a[:k, :k] += np.outer(a[:k, k], a[k, :k])
        for k in range(1, n):
            law[k] = law[:k] @ a[:k, k]
            law[: k + 1] /= max(law[k], 1)
        return np.asarray(law / law.sum())
    transposed, pinned = sparse.csr_array(from_rates(rates).T), 0
    # Pinning a node of little mass is ill-conditioned, so the heaviest is pinned in a second pass.
    for _ in range(2):
        free = np.delete(np.arange(n), pinned)
        rows = transposed[free]
        law[pinned] = 1
        law[free] = _solver(rows[:, free])(-rows[:, [pinned]].toarray()[:, 0])
        pinned = int(np.abs(law).argmax())
        if abs(law[pinned]) < 1e3:
            break
    return np.asarray(np.maximum(law, 0) / np.maximum(law, 0).sum())


def _solver(matrix: Sparse) -> Callable[[Values], Values]:
    """Factorise a matrix: as a dense one if it is small and would fill in anyway."""
    n = matrix.shape[0]
    if n <= DENSE_NODES and matrix.nnz * 10 > n**2:
        return partial(linalg.lu_solve, linalg.lu_factor(matrix.toarray("F"), overwrite_a=True))
    return partial(splu(sparse.csc_array(matrix)).solve)


def _with_totals(result: Values, columns: Matrix) -> Matrix:
    """Remove what rounding has done to the signs and the totals."""
    result = np.maximum(result, 0)
    totals = result.sum(axis=0)
    return np.asarray(result * (columns.sum(axis=0) / np.where(totals > 0, totals, 1)))
