"""Generators of Markov chains on a graph.

Entry (x, y) of a generator Q is the rate of jumps from x to y, and every row sums to 0.
"""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphtide._core.arrays import Values, Weights
from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse, entry_rows, off_diagonal, row_shares, with_entries
from graphtide.dynamics.gaussian import choose_delta, choose_epsilon, kernel_matrix, log_kernel_sums
from graphtide.dynamics.inputs import (
    check_bandwidth,
    check_beta,
    check_node_values,
    check_points,
    check_weights,
)


def coifman_lafon_generator(
    weights: Any, alpha: float = 0.5, *, epsilon: float | None = None
) -> Sparse:
    r"""Return :math:`(P_\alpha - I) / C`, the generator behind diffusion maps.

    :math:`P_\alpha` is the random walk on :math:`D^{-\alpha} W D^{-\alpha}`. C is 1, or
    :math:`\epsilon^2 / 2` if the bandwidth of a Gaussian graph is given. On points drawn from q
    the chain then tends to
    :math:`\partial_t\rho = \Delta\rho - 2(1-\alpha) \operatorname{div}(\rho \nabla\log q)`.

    >>> coifman_lafon_generator([[1, 3], [3, 1]]).toarray().tolist()
    [[-0.75, 0.75], [0.75, -0.75]]
    """
    walk = coifman_lafon_walk(check_weights(weights), check_alpha(alpha))
    speed = 1.0 if epsilon is None else 2 / check_bandwidth("epsilon", epsilon) ** 2
    return from_rates(walk * speed)


def matching_beta(alpha: float) -> float:
    r"""Return :math:`\beta = (2 - 2\alpha) / (3 - 2\alpha)`, for alpha up to 1.

    The Coifman-Lafon generator divided by :math:`3 - 2\alpha` has the same limit as the
    Fokker-Planck generator with this beta.

    >>> matching_beta(1), matching_beta(0.5)
    (0.0, 0.5)
    """
    if check_alpha(alpha) > 1:
        raise InputError(f"alpha is {alpha!r}; only an alpha of at most 1 has a beta in [0, 1].")
    return (2 - 2 * alpha) / (3 - 2 * alpha)


def drift_generator(weights: Any, potential: ArrayLike) -> Sparse:
    r"""Return the upwind drift :math:`Q_V(x, y) = (V(x) - V(y))_+ w(x, y)`: mass runs downhill.

    On a Gaussian graph of n points from q, :math:`Q_V / (n \epsilon^2 / 2)` tends to
    :math:`\partial_t\rho = \operatorname{div}(\rho q \nabla V)`.

    >>> drift_generator([[0, 2], [2, 0]], [3, 0]).toarray().tolist()
    [[-6.0, 6.0], [0.0, 0.0]]
    """
    w = check_weights(weights)
    v = check_node_values("potential", potential, w.shape[0])
    return from_rates(with_entries(w, w.data * np.maximum(v[entry_rows(w)] - v[w.indices], 0)))


def fokker_planck_generator(
    points: ArrayLike,
    beta: float = 0.5,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    density: ArrayLike | None = None,
    potential: ArrayLike | None = None,
) -> Sparse:
    r"""Return :math:`Q_\beta`, from pure diffusion at beta = 0 to graph mean shift at 1.

    .. math:: Q_\beta = (1-\beta) \frac{P_1 - I}{\epsilon^2/2} + \beta \frac{Q_V}{n\epsilon^2/2},
              \qquad V = 1 / \hat q

    It tends to :math:`\partial_t\rho = (1-\beta)\Delta\rho + \beta\operatorname{div}(\rho\nabla U)`
    with :math:`U = -\log q`. ``density`` gives q at the points, in place of the estimate of
    bandwidth ``delta``. ``potential`` gives another U; the drift's rates are then
    :math:`(1 - e^{U(y) - U(x)})_+ w(x, y) / \hat q(x)`, which is :math:`Q_V` for the default U.

    >>> q = fokker_planck_generator([0, 1, 1.5, 4], 0.5, epsilon=1, delta=1)
    >>> q.toarray()[0].round(4).tolist()
    [-0.5231, 0.3395, 0.1832, 0.0004]
    """
    x, beta = check_points("points", points), check_beta(beta)
    n, dimension = x.shape
    epsilon = choose_epsilon(x, epsilon)
    weights = kernel_matrix(x, epsilon)
    log_q: Values = np.zeros(n)
    u = log_q
    if beta > 0:
        # The log of n q over the kernel's peak. Logs, since peaks overflow in high dimension.
        if density is None:
            delta = choose_delta(x, delta)
            log_q = log_kernel_sums(x, delta, x) + dimension * math.log(epsilon / delta)
        else:
            q = check_node_values("density", density, n)
            if q.min() <= 0:
                raise InputError(f"density holds {q.min():g}; it must be above 0 at every point.")
            log_q = np.log(n * q) + dimension * math.log(math.sqrt(2 * math.pi) * epsilon)
        if log_q.min() < -200:
            raise InputError(
                f"the drift's rates overflow: in {dimension} dimensions the density is too low for "
                f"epsilon = {epsilon:g}. Give a delta closer to epsilon."
            )
        u = -log_q if potential is None else check_node_values("potential", potential, n)
    return from_rates(with_entries(weights, kernel_rates(weights, log_q, u, beta) * 2 / epsilon**2))


def kernel_rates(weights: Sparse, log_density: Values, potential: Values, beta: float) -> Weights:
    """Return the rate of `fokker_planck_generator` along each stored weight, per step."""
    diffusion = row_shares(weights, weights.data / weights.sum(axis=1)[weights.indices])
    drift = weights.data * np.exp(-log_density)[entry_rows(weights)]
    return np.asarray((1 - beta) * diffusion + beta * drift * _downhill(weights, potential))


def walk_rates(weights: Sparse, potential: Values, beta: float) -> Weights:
    """Return `kernel_rates` for a graph without a bandwidth, where the walk carries both terms."""
    return row_shares(weights, weights.data) * (1 - beta + beta * _downhill(weights, potential))


def _downhill(weights: Sparse, potential: Values) -> Weights:
    """Return (1 - exp(U(y) - U(x)))+ for each stored weight: 0 uphill, and 1 down a cliff."""
    rise = potential[weights.indices] - potential[entry_rows(weights)]
    return np.asarray(-np.expm1(np.minimum(rise, 0)))


def check_alpha(alpha: object) -> float:
    if isinstance(alpha, Real) and math.isfinite(alpha):
        return float(alpha)
    raise InputError(f"alpha is {alpha!r}; it must be a finite number, usually from 0 to 1.")


def coifman_lafon_walk(weights: Sparse, alpha: float, degrees: Values | None = None) -> Sparse:
    """Return P_alpha. Rows may be other nodes than the columns, whose ``degrees`` are given."""
    degrees = weights.sum(axis=1) if degrees is None else degrees
    logs = -alpha * np.log(np.where(degrees > 0, degrees, 1))[weights.indices]
    # A row's own factor cancels, so each is scaled to keep an extreme alpha from overflowing.
    rows = entry_rows(weights)
    largest = np.full(weights.shape[0], -np.inf)
    np.maximum.at(largest, rows, logs)
    return random_walk(with_entries(weights, weights.data * np.exp(logs - largest[rows])))


def random_walk(weights: Sparse) -> Sparse:
    """Return the weights with each row divided by its sum."""
    return with_entries(weights, row_shares(weights, weights.data))


def from_rates(rates: Sparse) -> Sparse:
    """Return the generator with these rates off its diagonal."""
    jumps = off_diagonal(rates)
    return sparse.csr_array(jumps - sparse.diags_array(jumps.sum(axis=1)))
