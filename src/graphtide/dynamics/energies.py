"""Energies of a distribution on a graph's nodes. They can be added and scaled."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from graphtide._core.arrays import Values
from graphtide._core.checks import check_positive
from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.inputs import check_node_values, check_numbers, check_square


class Energy:
    """A weighted sum of energies. Build one with the constructors, ``+`` and ``*``.

    ``Energy()`` is zero, and so the start of a `sum`.

    >>> energy = 0.5 * Energy.porous_medium(2) + Energy.potential([0, 4])
    >>> energy([0.5, 0.5])
    2.25
    """

    def __init__(self) -> None:
        # Pairs of weight and exponent m, where m = 1 stands for the entropy.
        self._powers: tuple[tuple[float, float], ...] = ()
        self._potentials: tuple[Values, ...] = ()
        self._kernels: tuple[Sparse, ...] = ()

    @classmethod
    def _of(
        cls,
        powers: Iterable[tuple[float, float]] = (),
        potentials: Iterable[Values] = (),
        kernels: Iterable[Sparse] = (),
    ) -> "Energy":
        energy = cls()
        energy._powers, energy._potentials = tuple(powers), tuple(potentials)
        energy._kernels = tuple(kernels)
        return energy

    @classmethod
    def entropy(cls) -> "Energy":
        r""":math:`\sum_x \rho(x) \log \rho(x)`, whose flow is diffusion."""
        return cls._of(powers=[(1.0, 1.0)])

    @classmethod
    def porous_medium(cls, m: float = 2.0) -> "Energy":
        r""":math:`\frac1{m-1} \sum_x \rho(x)^m` for m > 1: diffusion that slows as mass thins."""
        if check_positive("m", m) <= 1:
            raise InputError(f"m is {m!r}; it must be above 1. For m = 1 use Energy.entropy().")
        return cls._of(powers=[(1.0, float(m))])

    @classmethod
    def potential(cls, values: ArrayLike) -> "Energy":
        r""":math:`\sum_x V(x) \rho(x)`, whose flow runs down V."""
        return cls._of(potentials=[check_numbers("potential", values).copy()])

    @classmethod
    def interaction(cls, kernel: Any) -> "Energy":
        r""":math:`\frac12 \sum_{x, y} K(x, y) \rho(x) \rho(y)`, for a sparse or dense K."""
        matrix = check_square("kernel", kernel)
        return cls._of(kernels=[(matrix + matrix.T) / 2])

    def __add__(self, other: "Energy") -> "Energy":
        if not isinstance(other, Energy):
            return NotImplemented
        return self._of(
            self._powers + other._powers,
            self._potentials + other._potentials,
            self._kernels + other._kernels,
        )

    def __mul__(self, factor: float) -> "Energy":
        factor = 0.0 if factor == 0 else check_positive("an energy's factor", factor)
        return self._of(
            ((factor * weight, m) for weight, m in self._powers),
            (factor * values for values in self._potentials),
            (factor * kernel for kernel in self._kernels),
        )

    __rmul__ = __mul__

    def __repr__(self) -> str:
        terms = [
            f"{weight:g} " + ("entropy" if m == 1 else f"porous_medium({m:g})")
            for weight, m in self._powers
        ]
        terms += ["potential"] * len(self._potentials) + ["interaction"] * len(self._kernels)
        return f"<Energy: {' + '.join(terms) or 0}>"

    def __call__(self, mass: ArrayLike) -> float:
        """Return the energy of a distribution. Negative mass has no internal energy."""
        rho = self.checked(mass)
        held = np.maximum(rho, 0)
        total = rho @ (self.field(rho) + sum(self._potentials)) / 2
        for weight, m in self._powers:
            total += weight * (special.xlogy(held, held) if m == 1 else held**m / (m - 1)).sum()
        return float(total)

    def variation(self, mass: ArrayLike) -> Values:
        r"""Return :math:`\partial E / \partial\rho`. A flow's velocity is minus its gradient."""
        rho = self.checked(mass)
        return np.asarray(self.field(rho) + self.pressure(rho, np.finfo(float).tiny))

    def checked(self, mass: ArrayLike) -> Values:
        rho = check_numbers("mass", mass)
        if rho.ndim != 1:
            raise InputError(f"mass has shape {rho.shape}; pass one distribution at a time.")
        for values in self._potentials:
            check_node_values("potential", values, len(rho))
        for kernel in self._kernels:
            if kernel.shape[0] != len(rho):
                raise InputError(
                    f"kernel has shape {kernel.shape} but mass has {len(rho):,} nodes; "
                    "pass one row and one column per node."
                )
        return rho

    def field(self, rho: Values) -> Values:
        """The variation of the potentials and interactions."""
        return sum([*self._potentials, *(k @ rho for k in self._kernels)], np.zeros_like(rho))

    def pressure(self, rho: Values, floor: float) -> Values:
        """The variation of the terms that depend on a node's own mass alone."""
        total, held = np.zeros_like(rho), np.maximum(rho, 0)
        for weight, m in self._powers:
            total += weight * (
                np.log(held + floor) + 1 if m == 1 else held ** (m - 1) * m / (m - 1)
            )
        return total

    def split_entropy(self) -> tuple[float, "Energy"]:
        """Return the entropy's weight, and the other terms."""
        others = [term for term in self._powers if term[1] != 1]
        rest = self._of(others, self._potentials, self._kernels)
        return sum(weight for weight, m in self._powers if m == 1), rest
