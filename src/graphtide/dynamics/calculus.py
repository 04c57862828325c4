"""Calculus on a weighted graph.

A function has one value per node. A field has one value per ordered pair of neighbours, and is
a sparse matrix whose entry (x, y) points from x to y.
"""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphtide._core.arrays import Values
from graphtide._core.checks import check_choice
from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse, entry_rows, off_diagonal, with_entries
from graphtide.dynamics.inputs import check_mass, check_node_values, check_square, check_weights

Interpolation = Literal["arithmetic", "logarithmic", "upwind"]


def gradient(weights: Any, function: ArrayLike) -> Sparse:
    r"""Return the field :math:`\nabla\phi(x, y) = \phi(y) - \phi(x)` on the edges.

    >>> gradient([[0, 2], [2, 0]], [1, 4]).toarray().tolist()
    [[0.0, 3.0], [-3.0, 0.0]]
    """
    w = check_weights(weights)
    values = check_node_values("function", function, w.shape[0])
    return with_entries(w, values[w.indices] - values[entry_rows(w)])


def divergence(weights: Any, field: Any) -> Values:
    r"""Return :math:`\operatorname{div} v(x) = \frac12 \sum_y (v(x, y) - v(y, x)) w(x, y)`."""
    w = check_weights(weights)
    return _net_outflow(w.multiply(_check_field(field, w)))


def laplacian(weights: Any) -> Sparse:
    r"""Return :math:`D - W`, which is minus the divergence of the gradient.

    >>> laplacian([[0, 2], [2, 0]]).toarray().tolist()
    [[2.0, -2.0], [-2.0, 2.0]]
    """
    w = off_diagonal(check_weights(weights))
    return sparse.csr_array(sparse.diags_array(w.sum(axis=1)) - w)


def continuity(
    weights: Any, mass: ArrayLike, velocity: Any, *, interpolation: Interpolation = "upwind"
) -> Values:
    r"""Return :math:`\partial_t \rho = -\operatorname{div}(\bar\rho v)`.

    :math:`\bar\rho` is the mass on an edge: the arithmetic or logarithmic mean of its two ends,
    or under upwinding the mass at the end that the velocity leaves.
    """
    flux, _ = _flux(weights, mass, velocity, interpolation)
    return -_net_outflow(flux)


def action(
    weights: Any, mass: ArrayLike, velocity: Any, *, interpolation: Interpolation = "upwind"
) -> float:
    r"""Return :math:`\frac12 \sum_{x, y} v(x, y)^2 w(x, y) \bar\rho(x, y)`.

    Its integral over time is the action of a path. Along a gradient flow it is the rate at
    which the energy falls. Under upwinding it is :math:`\sum_{x, y} v_+^2 w \rho(x)` for an
    antisymmetric field.
    """
    flux, field = _flux(weights, mass, velocity, interpolation)
    return float(flux.multiply(field).sum()) / 2


def check_interpolation(interpolation: Interpolation) -> Interpolation:
    return check_choice("interpolation", interpolation, get_args(Interpolation))


def edge_mass(
    here: Values, there: Values, velocity: Values, interpolation: Interpolation
) -> Values:
    """Return the mass on edges, from the masses at their two ends."""
    if interpolation == "arithmetic":
        return np.asarray((here + there) / 2)
    if interpolation == "upwind":
        return np.where(velocity >= 0, here, there)
    low, high = np.minimum(here, there), np.maximum(here, there)
    mean = np.zeros_like(low)
    filled = low > 0
    gap = np.log(high[filled]) - np.log(low[filled])
    # This form of (high - low) / gap loses no digits when the ends are nearly equal.
    mean[filled] = high[filled] * np.divide(
        -np.expm1(-gap), gap, out=np.ones_like(gap), where=gap > 0
    )
    return np.asarray(mean)


def _flux(
    weights: Any, mass: ArrayLike, velocity: Any, interpolation: Interpolation
) -> tuple[Sparse, Sparse]:
    w = check_weights(weights)
    rho = check_mass(check_node_values("mass", mass, w.shape[0]), w.shape[0])
    field = _check_field(velocity, w)
    carried = sparse.csr_array(w.multiply(field))
    ends = rho[entry_rows(carried)], rho[carried.indices]
    on_edges = edge_mass(*ends, carried.data, check_interpolation(interpolation))
    return with_entries(carried, carried.data * on_edges), field


def _net_outflow(flux: Sparse) -> Values:
    return np.asarray((flux.sum(axis=1) - flux.sum(axis=0)) / 2)


def _check_field(field: Any, weights: Sparse) -> Sparse:
    matrix = check_square("the field", field)
    if matrix.shape != weights.shape:
        raise InputError(
            f"the field has shape {matrix.shape} but the weights have {weights.shape}; "
            "pass one value per ordered pair of nodes."
        )
    return matrix
