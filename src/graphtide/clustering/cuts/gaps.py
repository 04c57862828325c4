"""Undoes cuts at chance gaps, which stop the flow along a curve or among a handful of points."""

from functools import cache

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from graphtide._core.arrays import Counts, Labels, Values, Vectors
from graphtide.clustering.flow.chain import Chain
from graphtide.clustering.flow.stability import renumbered
from graphtide.clustering.graphs.bridges import BRIDGE_WEIGHT
from graphtide.clustering.graphs.points import WIDE

_HANDFUL = 40
_THIN = 0.4  # The spread of a curve's points across it, over their spread along it.
_FEWEST = 6  # Points on each side of a border.
_MOST_ASTRAY = 0.1  # The share of them that may lie on the wrong side, along the curve.


def without_chance_gaps(points: Vectors, copies: Counts, labels: Labels, level: float) -> Labels:
    """Merge neighbouring clusters, the weakest border first, until chance explains none.

    A border stays if the chance of one as sparse, anywhere among the points, is under ``level``.
    """
    if len(points) > _HANDFUL and points.shape[1] > 1:
        return labels
    rows = np.arange(len(points)).repeat(copies // copies.min())
    alive = {name: rows[labels[rows] == name] for name in np.unique(labels).tolist()}
    means = {name: points[members].mean(axis=0) for name, members in alive.items()}

    @cache
    def chance(pair: tuple[int, int]) -> float:
        sides, axis = [points[alive[name]] for name in pair], means[pair[1]] - means[pair[0]]
        left, right = (np.sort(side @ axis) for side in sides)
        return _chance_on_line(left, right) if left[-1] < right[0] else _chance_in_plane(*sides)

    labels = labels.copy()
    while len(alive) > 1:
        middles = [means[name] for name in alive]
        near = np.array(list(alive))[KDTree(middles).query(middles, min(3, len(alive)))[1]]
        pairs = [(a, b) for a, row in zip(alive, near.tolist(), strict=True) for b in row if a != b]
        weakest = max(pairs, key=chance)
        if chance(weakest) * len(rows) < level:
            break
        name, members = max(means) + 1, np.concatenate([alive.pop(part) for part in weakest])
        alive[name], means[name], labels[members] = members, points[members].mean(axis=0), name
    return renumbered(labels)


def joined_along_curves(chain: Chain, points: Vectors, labels: Labels, level: float) -> Labels:
    """Merge the clusters that continue each other as one curve, if chance explains the border.

    They merge in pairs and are judged again, so that a crumb cannot join two that lie apart.
    """
    if len(points) <= _HANDFUL or not 1 < points.shape[1] < WIDE or not labels.any():
        return labels
    here, there = labels[chain.rows], labels[chain.weights.indices]
    k, crossing = int(labels.max()) + 1, here < there
    members = np.split(points[np.argsort(labels, kind="stable")], np.bincount(labels).cumsum()[:-1])
    pairs = here[crossing].astype(np.int64) * k + there[crossing]
    borders = np.column_stack(np.divmod(np.unique(pairs), k))
    touching = np.unique(pairs[chain.weights.data[crossing] > BRIDGE_WEIGHT])
    n_touched = np.bincount(np.concatenate(np.divmod(touching, k)), minlength=k)
    in_line = (n_touched[borders] <= 2).all(axis=1)  # A piece of a curve has none alongside.
    chances = [(_chance_on_curve(members[a], members[b]), a, b) for a, b in borders[in_line]]
    names, alone = np.arange(k), np.ones(k, bool)
    for chance, a, b in sorted(chances, reverse=True):
        if chance * len(points) >= level and alone[a] and alone[b]:
            names[b], alone[[a, b]] = a, False
    if alone.all():
        return labels
    return joined_along_curves(chain, points, renumbered(names[labels]), level)


def _chance_on_curve(first: Vectors, second: Vectors) -> float:
    """Return `_chance_on_line` for the longest straight stretch through a border, or else 0."""
    end = first[0]
    for side in (second, first, second):  # This leads to where the two come closest.
        end = side[np.linalg.norm(side - end, axis=1).argmin()]
    first, second = (x[np.linalg.norm(x - end, axis=1).argsort()] for x in (first, second))
    while min(len(first), len(second)) >= _FEWEST:
        axis = second.mean(axis=0) - first.mean(axis=0)
        axis /= np.linalg.norm(axis) or 1
        along, whole = np.transpose(
            [((x @ axis).var(), x.var(axis=0).sum()) for x in (first, second)]
        )
        if (whole - along).max() < _THIN**2 * along.max():
            places = np.r_[first, second] @ axis
            left, right = np.split(np.sort(places), [len(first)])
            astray = np.count_nonzero(places[: len(first)] > left[-1])
            in_turn = astray <= _MOST_ASTRAY * min(len(first), len(second))
            return _chance_on_line(left, right) if in_turn else 0.0
        most = max(len(first), len(second)) // 3
        first, second = first[:most], second[:most]
    return 0.0


def _chance_on_line(left: Values, right: Values) -> float:
    """Return the chance of so sparse a border between sorted places, were it as their middles are.

    Where points are scattered evenly, the ratio of two stretches' mean spacings has an F law.
    """
    trims = [(side, max(len(side) - 8, 0) // 4) for side in (left, right)]
    middles = [side[trim : len(side) - trim] for side, trim in trims]
    span, spacings = sum(np.ptp(middle) for middle in middles), sum(map(len, middles)) - 2
    if not span:
        return 0.0
    reach = np.unique(np.geomspace(1, max(min(len(left), len(right)) // 3, 1), 12).astype(int))
    counts, lengths = 2 * reach - 1, right[reach - 1] - left[-reach]
    ratios = (lengths / counts) / (span / spacings)
    return float(special.fdtrc(2 * counts, 2 * spacings, ratios).min())


def _chance_in_plane(first: Vectors, second: Vectors) -> float:
    """The same for clusters that overlap along the line, as rings do, by the areas left empty."""
    both, gap = np.r_[first, second], KDTree(first).query(second)[0].min()
    usual = np.mean(KDTree(both).query(both, [2])[0] ** 2)
    return float(special.fdtrc(2, 2 * len(both), gap**2 / usual)) if usual else 0.0
