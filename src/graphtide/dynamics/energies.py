"""Energies of a distribution on a graph's nodes. They can be added and scaled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from graphtide._checks import Array, check_positive
from graphtide._errors import InputError
from graphtide.dynamics.inputs import Sparse, check_node_values, check_numbers, check_square

EMPTY = 1e-14  # Mass below this share of the total counts as none.


@dataclass(frozen=True, eq=False)
class Energy:
    """A weighted sum of energies. Build one with the constructors, ``+`` and ``*``.

    >>> energy = 0.5 * Energy.porous_medium(2) + Energy.potential([0, 4])
    >>> energy([0.5, 0.5])
    2.25
    """

    # Pairs of weight and exponent m, where m = 1 stands for the entropy.
    _powers: tuple[tuple[float, float], ...] = ()
    _potentials: tuple[Array, ...] = ()
    _kernels: tuple[Sparse, ...] = ()

    @classmethod
    def entropy(cls) -> "Energy":
        r""":math:`\sum_x \rho(x) \log \rho(x)`, whose flow is diffusion."""
        return cls(_powers=((1.0, 1.0),))

    @classmethod
    def porous_medium(cls, m: float = 2.0) -> "Energy":
        r""":math:`\frac1{m-1} \sum_x \rho(x)^m` for m > 1: diffusion that slows as mass thins."""
        if check_positive("m", m) <= 1:
            raise InputError(f"m is {m!r}; it must be above 1. For m = 1 use Energy.entropy().")
        return cls(_powers=((1.0, float(m)),))

    @classmethod
    def potential(cls, values: ArrayLike) -> "Energy":
        r""":math:`\sum_x V(x) \rho(x)`, whose flow runs down V."""
        return cls(_potentials=(check_numbers("potential", values).copy(),))

    @classmethod
    def interaction(cls, kernel: Any) -> "Energy":
        r""":math:`\frac12 \sum_{x, y} K(x, y) \rho(x) \rho(y)`, for a sparse or dense K."""
        matrix = check_square("kernel", kernel)
        return cls(_kernels=((matrix + matrix.T) / 2,))

    def __add__(self, other: "Energy") -> "Energy":
        if not isinstance(other, Energy):
            return NotImplemented
        return Energy(
            self._powers + other._powers,
            self._potentials + other._potentials,
            self._kernels + other._kernels,
        )

    def __mul__(self, factor: float) -> "Energy":
        factor = 0.0 if factor == 0 else check_positive("an energy's factor", factor)
        return Energy(
            tuple((factor * weight, m) for weight, m in self._powers),
            tuple(factor * values for values in self._potentials),
            tuple(factor * kernel for kernel in self._kernels),
        )

    __rmul__ = __mul__

    def __call__(self, mass: ArrayLike) -> float:
        """Return the energy of a distribution. Negative mass has no internal energy."""
        rho = self._checked(mass)
        held = np.maximum(rho, 0)
        total = rho @ (self._field(rho) + sum(self._potentials)) / 2
        for weight, m in self._powers:
            total += weight * (special.xlogy(held, held) if m == 1 else held**m / (m - 1)).sum()
        return float(total)

    def variation(self, mass: ArrayLike) -> Array:
        r"""Return :math:`\partial E / \partial\rho`. A flow's velocity is minus its gradient."""
        rho = self._checked(mass)
        return np.asarray(self._field(rho) + self._pressure(rho, np.finfo(float).tiny))

    def _checked(self, mass: ArrayLike) -> Array:
        rho = check_node_values("mass", mass, np.size(mass))
        for values in self._potentials:
            check_node_values("potential", values, len(rho))
        for kernel in self._kernels:
            if kernel.shape[0] != len(rho):
                raise InputError(
                    f"kernel has shape {kernel.shape} but mass has {len(rho):,} nodes; "
                    "pass one row and one column per node."
                )
        return rho

    def _field(self, rho: Array) -> Array:
        """The variation of the potentials and interactions."""
        return sum([*self._potentials, *(k @ rho for k in self._kernels)], np.zeros_like(rho))

    def _pressure(self, rho: Array, floor: float) -> Array:
        """The variation of the terms that depend on a node's own mass alone."""
        total, held = np.zeros_like(rho), np.maximum(rho, 0)
        for weight, m in self._powers:
            total += weight * (
                np.log(held + floor) + 1 if m == 1 else held ** (m - 1) * m / (m - 1)
            )
        return total

    def _split_entropy(self) -> tuple[float, "Energy"]:
        """Return the entropy's weight, and the other terms."""
        rest = tuple(term for term in self._powers if term[1] != 1)
        return sum(weight for weight, m in self._powers if m == 1), replace(self, _powers=rest)
