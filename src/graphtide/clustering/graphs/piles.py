"""Finds piles: small groups of points that are far closer to each other than to anything else."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphtide._core.arrays import Labels, Mask, Matrix, Rows, Vectors
from graphtide.clustering.graphs.clumps import MOST, find_clumps
from graphtide.clustering.graphs.neighbors import nearest

_APART = 5.0  # The gap around a pile, over its radius.
_NEAR_COPIES = 30.0
_HANDFUL = 40
_LARGEST = 256  # A larger group may have a shape of its own.
_FEWEST = 20  # So few groups that have no neighbour outside are simply clusters.
_COMMON = 0.2  # The share of the points in piles from which piles matter.


class Piles(NamedTuple):
    heads: Rows  # The first point of each point's pile.
    are_copies: bool  # Whether they are so tight that their members are nearly the same point.

    @property
    def hold_most(self) -> bool:
        return bool(np.mean(np.bincount(self.heads)[self.heads] > 1) > MOST)


def find_piles(points: Vectors, distances: Matrix, near: Rows, order: int) -> Piles | None:
    """Return the piles, or None if they are rare. Where they leave many out, clumps will do."""
    piles = _far_apart(points, distances, near, order)
    if piles is not None and (piles.are_copies or piles.hold_most):
        return piles
    heads = find_clumps(points, distances, near, order)
    return piles if heads is None else Piles(heads, are_copies=False)


def _far_apart(points: Vectors, distances: Matrix, near: Rows, order: int) -> Piles | None:
    n, k = near.shape
    if k < 2:
        return None
    jumps = distances[:, 1:] > _APART * distances[:, :-1]
    before_jump = np.arange(k) < (k - 1 - jumps[:, ::-1].argmax(axis=1))[:, None]
    is_open = np.asarray(jumps.any(axis=1))
    closed = _linked(near, np.ones((n, k), bool))
    is_small = np.bincount(closed) <= _LARGEST
    is_closed = is_small[closed] & ~is_open & (is_small.sum() > _FEWEST or n <= _HANDFUL)
    if (is_open | is_closed).mean() < _COMMON:
        return None
    pile = _linked(near, before_jump & is_open[:, None] | is_closed[:, None])
    heads = np.unique(pile, return_index=True)[1]
    if len(heads) == 1:
        return None
    radii = np.zeros(len(heads))
    np.maximum.at(radii, pile, np.linalg.norm(points - points[heads[pile]], order, axis=1))
    gaps = nearest(points[heads], None, 1, order=order).distances[:, 0]
    # The usual gap counts, since among many piles a few lie close together by chance.
    gaps = np.maximum(gaps, np.median(gaps))
    is_pile = (_APART * radii < gaps) & (np.bincount(pile) > 1)
    if is_pile[pile].mean() < _COMMON:
        return None
    are_copies = np.median(radii[is_pile] / gaps[is_pile]) < 1 / _NEAR_COPIES
    return Piles(np.where(is_pile[pile], heads[pile], np.arange(n)), bool(are_copies))


def _linked(near: Rows, kept: Mask) -> Labels:
    starts = np.r_[0, kept.sum(axis=1).cumsum()]
    links = sparse.csr_array((np.ones(starts[-1], bool), near[kept], starts), (len(near),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])
