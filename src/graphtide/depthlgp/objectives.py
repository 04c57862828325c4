"""Losses on predicted vectors. Each returns its value and its gradient."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._checks import Array
from graphtide.depthlgp.recipe import Recipe
from graphtide.depthlgp.sampling import Sample

_LINKS_PER_NODE = 4
_FLOOR = 1e-12


class Targets(NamedTuple):
    """The user's vectors, and the centre and scale that standardise them."""

    vectors: Array
    center: Array
    scale: float

    def standardized(self, rows: Array | slice) -> Array:
        return (self.vectors[rows] - self.center) / self.scale  # type: ignore[no-any-return]


def unit_rows(rows: Array) -> tuple[Array, Array]:
    """Return rows of length one, and the lengths that they had, as a column."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) + _FLOOR)[:, None]
    return rows / lengths, lengths


def _through_unit(gradient: Array, unit: Array, lengths: Array) -> Array:
    return (gradient - unit * np.einsum("ij,ij->i", gradient, unit)[:, None]) / lengths  # type: ignore[no-any-return]


def squared_loss(predicted: Array, wanted: Array) -> tuple[float, Array]:
    error = predicted - wanted
    return float(np.mean(error**2)), error * (2 / error.size)


def cosine_loss(predicted: Array, wanted: Array) -> tuple[float, Array]:
    """One minus the mean cosine."""
    unit, lengths = unit_rows(predicted)
    pull = unit_rows(wanted)[0] / -len(unit)
    return 1 + float(np.vdot(unit, pull)), _through_unit(pull, unit, lengths)


def link_loss(
    predicted: Array, rows: Array, partners: Array, strangers: Array, temperature: float
) -> tuple[float, Array]:
    """Softmax loss of each ``predicted[rows[i]]`` choosing ``partners[i]`` over the strangers."""
    unit, lengths = unit_rows(predicted)
    partners, strangers = unit_rows(partners)[0], unit_rows(strangers)[0]
    rivals = np.exp(temperature * (unit @ strangers.T))
    own = np.exp(temperature * np.einsum("ij,ij->i", unit[rows], partners))
    whole = own + rivals.sum(axis=1)[rows]
    by_row = sp.csr_array(
        (np.full(len(rows), temperature / len(rows), unit.dtype), (rows, np.arange(len(rows)))),
        (len(unit), len(rows)),
    )
    gradient = (rivals * (by_row @ (1 / whole))[:, None]) @ strangers
    gradient += by_row @ ((own / whole - 1)[:, None] * partners)
    return float(np.mean(np.log(whole / own))), _through_unit(gradient, unit, lengths)


def ranking_loss(
    predicted: Array, rows: Array, partners: Array, strangers: Array, temperature: float
) -> tuple[float, Array]:
    unit, lengths = unit_rows(predicted)
    partners, strangers = unit_rows(partners)[0], unit_rows(strangers)[0]
    own = np.einsum("ij,ij->i", unit[rows], partners)
    rivals = unit @ strangers.T
    import os
    mode = os.environ.get("RANK", "pool")
    other = np.roll(rows, len(rows) // 2) if False else rows
    if mode == "pool":
        other = rows[(np.arange(len(rows)) * 7919 + 13) % len(rows)]
    margins = np.exp(temperature * (rivals[other] - own[:, None]))
    p = margins / (1 + margins)
    if os.environ.get("SIG"):
        value, slope = p.mean(), 4 * p * (1 - p)
    else:
        value, slope = np.log1p(margins).mean(), p
    slope = slope * (temperature / slope.size)
    def by(r):
        return sp.csr_array((np.ones(len(r), unit.dtype), (r, np.arange(len(r)))), (len(unit), len(r)))
    gradient = (by(other) @ slope) @ strangers - by(rows) @ (slope.sum(axis=1)[:, None] * partners)
    return float(value), _through_unit(gradient, unit, lengths)


def total_loss(
    predicted: Array, sample: Sample, targets: Targets, recipe: Recipe, rng: np.random.Generator
) -> tuple[float, Array]:
    """Return the recipe's weighted sum of losses for standardised predictions."""
    wanted = targets.standardized(sample.hidden)
    terms = [
        (recipe.squared_loss, squared_loss(predicted, wanted)),
        (recipe.cosine_loss, cosine_loss(predicted, wanted)),
    ]
    rows, partners = sample.links
    if recipe.link_loss and len(rows):
        # Users rank links by the cosine of vectors as they are, not centred.
        shift = targets.center / targets.scale
        some = rng.permutation(len(rows))[: _LINKS_PER_NODE * len(predicted)]
        strangers = rng.integers(len(targets.vectors), size=recipe.strangers)
        ends = (targets.standardized(nodes) + shift for nodes in (partners[some], strangers))
        import os
        f = ranking_loss if os.environ.get("RANK") else link_loss
        link = f(predicted + shift, rows[some], *ends, recipe.temperature)
        terms.append((recipe.link_loss, link))
        if recipe.soft:
            ends = (targets.standardized(nodes) + shift for nodes in (partners[some], strangers))
            terms.append((recipe.soft, link_loss(predicted + shift, rows[some], *ends, 10.0)))
    value = sum(weight * loss for weight, (loss, _) in terms)
    return value, np.sum([weight * gradient for weight, (_, gradient) in terms], axis=0)
