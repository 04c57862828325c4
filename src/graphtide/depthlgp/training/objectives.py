"""Losses on predicted vectors. Each returns its value and its gradient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Matrix, Rows, Values, Vectors
from graphtide.depthlgp.training.recipe import Recipe
from graphtide.depthlgp.training.sampling import Sample

_LINKS_PER_NODE = 4
_STRANGERS = 256
_SHARPNESS = 10.0
_FLOOR = 1e-12


class Targets(NamedTuple):
    """The user's vectors, the centre and scale that standardise them, and perhaps the result."""

    vectors: Vectors
    center: Values
    scale: float
    ready: Vectors | None = None

    def standardized(self, rows: Rows) -> Vectors:
        if self.ready is not None:
            return self.ready[rows]
        return (self.vectors[rows] - self.center) / self.scale


class Loss(NamedTuple):
    """A loss and its gradient. One with parameters of its own adds their rows and gradient."""

    value: float
    gradient: Vectors
    own: tuple[Rows, Matrix] | None = None


def unit_rows(rows: Vectors) -> tuple[Vectors, Matrix]:
    """Return rows of length one, and the lengths that they had, as a column."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) + _FLOOR)[:, None]
    return rows / lengths, lengths


def _through_unit(gradient: Vectors, unit: Vectors, lengths: Matrix) -> Vectors:
    return (gradient - unit * np.einsum("ij,ij->i", gradient, unit)[:, None]) / lengths  # type: ignore[no-any-return]


def squared_loss(predicted: Vectors, wanted: Vectors) -> tuple[float, Vectors]:
    error = predicted - wanted
    return float(np.mean(error**2)), error * (2 / error.size)


def cosine_loss(predicted: Vectors, wanted: Vectors) -> tuple[float, Vectors]:
    """One minus the mean cosine."""
    unit, lengths = unit_rows(predicted)
    pull = unit_rows(wanted)[0] / -len(unit)
    return 1 + float(np.vdot(unit, pull)), _through_unit(pull, unit, lengths)


class Links(NamedTuple):
    """Edges that hidden nodes were denied: ``rows[i]`` should be nearer ``partners[i]`` than any
    of the ``strangers``. Both hold vectors of length one.
    """

    rows: Rows
    partners: Vectors
    strangers: Vectors


def sum_by(rows: Rows, count: int, values: Matrix) -> Matrix:
    """Return ``count`` rows, with ``values[i]`` added into row ``rows[i]``."""
    ones = np.ones(len(rows), values.dtype)
    return sp.csc_array((ones, rows, np.arange(len(rows) + 1)), (count, len(rows))) @ values  # type: ignore[no-any-return]


def choice_loss(predicted: Vectors, links: Links) -> tuple[float, Vectors]:
    """The softmax loss of each node choosing its partner, by cosine, over the strangers."""
    rows, partners, strangers = links
    unit, lengths = unit_rows(predicted)
    rivals = np.exp(_SHARPNESS * (unit @ strangers.T))
    own = np.exp(_SHARPNESS * np.einsum("ij,ij->i", unit[rows], partners))[:, None]
    whole = own + rivals.sum(axis=1, keepdims=True)[rows]
    gradient = (rivals * sum_by(rows, len(unit), 1 / whole)) @ strangers
    gradient += sum_by(rows, len(unit), (own / whole - 1) * partners)
    gradient *= _SHARPNESS / len(rows)
    return float(np.mean(np.log(whole / own))), _through_unit(gradient, unit, lengths)


def ranking_loss(predicted: Vectors, links: Links) -> tuple[float, Vectors]:
    """A smooth 1 - AUC: how often one node's stranger has a higher cosine than another's partner.

    Comparing across nodes makes cosines mean the same for all of them.
    """
    rows, partners, strangers = links
    unit, lengths = unit_rows(predicted)
    others = np.roll(rows, 1)
    own = np.einsum("ij,ij->i", unit[rows], partners)[:, None]
    wrong = 1 / (1 + np.exp(_SHARPNESS * (own - (unit @ strangers.T)[others])))
    slope = wrong * (1 - wrong) * (_SHARPNESS / wrong.size)
    gradient = sum_by(others, len(unit), slope) @ strangers
    gradient -= sum_by(rows, len(unit), slope.sum(axis=1, keepdims=True) * partners)
    return float(wrong.mean()), _through_unit(gradient, unit, lengths)


def total_loss(
    predicted: Vectors, sample: Sample, targets: Targets, recipe: Recipe, rng: np.random.Generator
) -> tuple[float, Vectors]:
    """Return the recipe's weighted sum of losses for standardised predictions."""
    wanted = targets.standardized(sample.hidden)
    terms: list[tuple[float, Callable[..., tuple[float, Vectors]], Vectors, Vectors | Links]] = [
        (recipe.squared_loss, squared_loss, predicted, wanted),
        (recipe.cosine_loss, cosine_loss, predicted, wanted),
    ]
    rows, partners = sample.links
    if len(rows) and (recipe.choice_loss or recipe.ranking_loss):
        # Users rank links by the cosine of vectors as they are, not centred.
        shift = targets.center / targets.scale
        some = rng.permutation(len(rows))[: _LINKS_PER_NODE * len(predicted)]
        nodes = partners[some], rng.integers(len(targets.vectors), size=_STRANGERS)
        links = Links(rows[some], *(unit_rows(targets.standardized(n) + shift)[0] for n in nodes))
        terms.append((recipe.choice_loss, choice_loss, predicted + shift, links))
        terms.append((recipe.ranking_loss, ranking_loss, predicted + shift, links))
    value, gradient = 0.0, np.zeros_like(predicted)
    for weight, loss, *arguments in terms:
        if weight:
            term, slope = loss(*arguments)
            value, gradient = value + weight * term, gradient + weight * slope
    return value, gradient
