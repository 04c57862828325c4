"""Gradient flows of energies in the Wasserstein geometries of a graph."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.integrate import solve_ivp

from graphtide._core.arrays import Values
from graphtide._core.errors import InputError
from graphtide.dynamics.calculus import Interpolation, check_interpolation, edge_mass
from graphtide.dynamics.energies import Energy
from graphtide.dynamics.entries import Sparse, sums_by
from graphtide.dynamics.inputs import check_mass, check_numbers, check_weights

_IMPLICIT_NODES = 5000  # Beyond this, factorising the Jacobian may fill in.
_EMPTY = 1e-14  # Mass below this share of the total counts as none.
_RAMP = 1e-8


def gradient_flow(
    weights: Any,
    energy: Energy,
    mass: ArrayLike,
    t: ArrayLike,
    *,
    interpolation: Interpolation = "upwind",
) -> Values:
    r"""Return the solution of :math:`\partial_t\rho = \operatorname{div}(\bar\rho\nabla E')`.

    E' is the energy's variation and :math:`\bar\rho` the mass on an edge. ``t`` is one time, or
    increasing times, which give one row each. The total mass is kept and the energy never rises.

    * ``"upwind"`` keeps mass non-negative and lets it reach empty nodes, but moving mass one way
      can cost more than moving it back, and diffusion is not linear.
    * ``"logarithmic"`` is symmetric and turns the entropy's flow into the heat equation, but a
      potential cannot move mass to an empty node.
    * ``"arithmetic"`` is symmetric and reaches empty nodes, but can make mass negative.

    >>> gradient_flow([[0, 1], [1, 0]], Energy.potential([1, 0]), [1, 0], 1).round(4).tolist()
    [0.3679, 0.6321]
    """
    if not isinstance(energy, Energy):
        raise InputError(
            f"energy is a {type(energy).__name__}; build it from Energy.entropy(), "
            "Energy.porous_medium(m), Energy.potential(values) and Energy.interaction(kernel)."
        )
    w, times = check_weights(weights), check_numbers("t", t)
    n = w.shape[0]
    rho = energy.checked(check_mass(mass, n))
    if times.ndim > 1 or not times.size or times.min() < 0 or (np.diff(times.ravel()) <= 0).any():
        raise InputError("t must be one time or a list of increasing times, none below 0.")
    flow = _Flow(w, energy, check_interpolation(interpolation), float(rho.sum()))
    if times.max() == 0 or flow.total == 0:
        return np.broadcast_to(rho, (*times.shape, n)).copy()
    method = {"method": "BDF", "jac": flow.jacobian} if n <= _IMPLICIT_NODES else {}
    span, tolerance = (0, times.max()), {"rtol": 1e-8, "atol": 1e-11 * flow.total}
    solution = solve_ivp(flow.rate, span, rho, t_eval=times.ravel(), **tolerance, **method)
    if not solution.success:
        raise InputError(
            f"the flow cannot be followed to t = {times.max():g} ({solution.message}) "
            "Try a shorter time, or upwind interpolation."
        )
    path = solution.y.T
    if interpolation != "arithmetic":  # Here only the solver's error can be negative.
        path = np.maximum(path, 0)
        path *= flow.total / path.sum(axis=1, keepdims=True)
    return np.asarray(path.reshape(*times.shape, n))


class _Flow:
    """The right-hand side, from one flux per undirected edge."""

    def __init__(
        self, weights: Sparse, energy: Energy, interpolation: Interpolation, total: float
    ) -> None:
        edges = sparse.triu(weights, k=1, format="coo")
        self.here, self.there, self.weights = edges.row, edges.col, edges.data
        self.n, self.interpolation, self.total = weights.shape[0], interpolation, total
        # The logarithmic mean times a difference of logs is a plain difference, even at 0.
        self.heat, self.energy = (
            energy.split_entropy() if interpolation == "logarithmic" else (0.0, energy)
        )

    def rate(self, _: float, rho: Values) -> Values:
        flux = self._flux(rho[self.here], rho[self.there], self._slope(rho))
        return sums_by(self.there, flux, self.n) - sums_by(self.here, flux, self.n)

    def jacobian(self, _: float, rho: Values) -> Sparse:
        """Differences along each edge. Interactions are held fixed, which keeps it sparse."""
        a, b, slope = rho[self.here], rho[self.there], self._slope(rho)
        da, db = (1e-7 * np.maximum(np.abs(end), 1e-12 * self.total) for end in (a, b))
        flux = self._flux(a, b, slope)
        by_a = (self._flux(a + da, b, slope) - flux) / da
        by_b = (self._flux(a, b + db, slope) - flux) / db
        rows = np.r_[self.there, self.there, self.here, self.here]
        columns = np.r_[self.here, self.there, self.here, self.there]
        return sparse.csc_array((np.r_[by_a, by_b, -by_a, -by_b], (rows, columns)), (self.n,) * 2)

    def _slope(self, rho: Values) -> Values:
        field = self.energy.field(rho)
        return np.asarray(field[self.here] - field[self.there])

    def _flux(self, a: Values, b: Values, slope: Values) -> Values:
        floor = _EMPTY * self.total
        velocity = slope + self.energy.pressure(a, floor) - self.energy.pressure(b, floor)
        carried = edge_mass(a, b, velocity, self.interpolation)
        if self.interpolation == "logarithmic":
            # That mean rises from 0 with infinite slope, which no solver can follow, and would
            # amplify rounding errors on empty nodes.
            carried *= np.clip(np.minimum(a, b) / (_RAMP * self.total) - 0.01, 0, 1)
        return np.asarray(self.weights * (carried * velocity + self.heat * (a - b)))
