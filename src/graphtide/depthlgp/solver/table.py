"""The node table: all that the solver needs to know about a known node, in one row.

With w the padded width of the latent space, the row of node v holds::

    [0, w)        h_v, its latent state
    [w, 2w)       S_v, the sum of A_vu a_u h_u over its neighbours u
    2w + WEIGHT   a_v, its node weight
    2w + MASS     D_v, the sum of A_vu a_u
    2w + DEGREE   the number of its neighbours
    2w + SIZE     the logarithm of the root mean square of its standardised vector
    2w + PLACED   1, or 0 in the row of a node that has no vector
    2w + SEEN     its degree when it was embedded, or 0 if it was inferred
    2w + SUPPORTED  if it was inferred, the sum of its neighbours' freshness then

If node weights differ by dimension, a_v and D_v follow instead, w columns each. The sums are
why prediction never reads a neighbour's neighbours, and why a hub costs what a leaf costs.

Kernels read a pair of tables, so that a few changed rows can lie over a memory map. A
*reference* r is row r of the first table or, if negative, row ~r of the second.
"""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Matrix, Rows, Starts, Weights
from graphtide._core.kernels import inner_kernel, kernel, readonly
from graphtide._core.lanes import LANES, doubles, fma, load, prefetch, store, total

WEIGHT, MASS, DEGREE, SIZE, PLACED, SEEN, SUPPORTED = range(7)
ETA, ZETA = 0, 1  # The rows of the strengths, which have a column for each dimension.

Tables = tuple[Matrix, Matrix]


class Layout(NamedTuple):
    """The columns of a node table."""

    width: int
    per_dimension: bool

    @classmethod
    def of(cls, table: Matrix, width: int) -> "Layout":
        return cls(width, per_dimension=table.shape[1] > 2 * width + LANES)

    @property
    def columns(self) -> int:
        return (4 if self.per_dimension else 2) * self.width + LANES

    @property
    def latent(self) -> slice:
        return slice(0, self.width)

    @property
    def weight(self) -> slice:
        start = 2 * self.width + (LANES if self.per_dimension else WEIGHT)
        return slice(start, start + (self.width if self.per_dimension else 1))

    @property
    def parts(self) -> tuple[slice, slice, slice, slice]:
        """The columns of h, S, a and D."""
        weight = self.weight
        mass = slice(weight.stop, 2 * weight.stop - weight.start)
        return self.latent, slice(self.width, 2 * self.width), weight, mass

    @property
    def degree(self) -> int:
        return 2 * self.width + DEGREE

    @property
    def size(self) -> int:
        return 2 * self.width + SIZE

    @property
    def seen(self) -> int:
        return 2 * self.width + SEEN

    @property
    def placed(self) -> int:
        return 2 * self.width + PLACED

    @property
    def sums(self) -> Rows:
        """The columns that add up over a node's neighbours: S, D and the degree."""
        w = self.width
        return np.r_[w : 2 * w, 2 * w + MASS, 2 * w + DEGREE, 3 * w + LANES : self.columns]  # type: ignore[no-any-return]


def alone(table: Matrix) -> Tables:
    """Return ``table`` with nothing lying over it."""
    return readonly(table), readonly(table[:0])


def fetch(tables: Tables, references: Rows) -> Matrix:
    """Return a copy of the rows referred to."""
    rows, over = np.empty((len(references), tables[0].shape[1]), tables[0].dtype), references < 0
    rows[~over], rows[over] = tables[0][references[~over]], tables[1][~references[over]]
    return rows


@kernel
def read(table: Matrix, row: int, width: int, column: int) -> tuple[Any, Any, Any, Any]:
    """Return a node's h, S, a and D as lanes, for the dimensions from ``column`` on."""
    if table.shape[1] > 2 * width + LANES:
        weight = doubles(load(table, row, 2 * width + LANES + column))
        mass = doubles(load(table, row, 3 * width + LANES + column))
    else:
        weight = doubles(table[row, 2 * width + WEIGHT])
        mass = doubles(table[row, 2 * width + MASS])
    return load(table, row, column), load(table, row, width + column), weight, mass


@inner_kernel
def read_prior(prior: Matrix, row: int, column: int) -> tuple[Any, Any]:
    """Return a newcomer's own part of M's diagonal, and of b. Without rows they are 1 and 0."""
    if len(prior) == 0:
        return doubles(1), doubles(0)
    width = prior.shape[1] // 2
    return doubles(load(prior, row, column)), doubles(load(prior, row, width + column))


@kernel
def write(table: Matrix, row: int, width: int, column: int, parts: Any) -> None:
    """Store what `read` returns."""
    latent, sums, weight, mass = parts
    store(table, row, column, latent)
    store(table, row, width + column, sums)
    if table.shape[1] > 2 * width + LANES:
        store(table, row, 2 * width + LANES + column, weight)
        store(table, row, 3 * width + LANES + column, mass)
    else:  # All lanes are equal.
        table[row, 2 * width + WEIGHT] = total(weight) / LANES
        table[row, 2 * width + MASS] = total(mass) / LANES


@kernel
def accumulate(table: Matrix, row: int, width: int, column: int, amount: Any, at: int) -> None:
    """Add lanes to a node's a (``at`` is WEIGHT) or D (MASS), where they differ by dimension."""
    column += (2 + at) * width + LANES
    store(table, row, column, load(table, row, column) + amount)


@kernel
def add_neighbors(
    table: Matrix, rows: Rows, starts: Starts, neighbors: Rows, weights: Weights, width: int
) -> None:
    """Add to S and D of ``rows[i]`` the rows ``neighbors[starts[i]:starts[i + 1]]``.

    A negative weight takes a neighbour out again.
    """
    per_dimension = table.shape[1] > 2 * width + LANES
    for i, row in enumerate(rows):
        later = min(i + 2, len(rows) - 1)
        coming = range(starts[later], min(starts[later] + 8, starts[later + 1]))
        prefetch(table, rows[later], 2 * width)
        for edge in coming:
            prefetch(table, neighbors[edge], 2 * width)
        for column in range(0, width, LANES):
            prefetch(table, rows[later], width + column)
            for edge in coming:
                prefetch(table, neighbors[edge], column)
            sums, masses = doubles(load(table, row, width + column)), doubles(0)
            for edge in range(starts[i], starts[i + 1]):
                latent, _, weight, _ = read(table, neighbors[edge], width, column)
                sums = fma(weight * weights[edge], latent, sums)
                masses = fma(weight, weights[edge], masses)
            store(table, row, width + column, sums)
            if per_dimension:
                accumulate(table, row, width, column, masses, MASS)
        mass = np.float64(table[row, 2 * width + MASS])
        for edge in range(starts[i], starts[i + 1]):
            mass += weights[edge] * table[neighbors[edge], 2 * width + WEIGHT]
        table[row, 2 * width + MASS] = mass
