"""Colours that readers with a colour-vision deficiency can tell apart."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from graphtide._core.arrays import Labels, Vectors

# Paul Tol's "muted" scheme.
PALETTE = (
    *("#332288", "#CC6677", "#117733", "#88CCEE", "#DDCC77"),
    *("#882255", "#44AA99", "#999933", "#AA4499"),
)
GREY = "#BBBBBB"
_MOST_PLACED = 500
_MOST_TRIED = 400


def middles(xy: Vectors, labels: Labels) -> dict[int, int]:
    """Return for each cluster, largest first, the row of a member where its members are thickest.

    A mean or a median would fall into the hole of a ring, or between the parts of a cluster.
    """
    order = np.argsort(labels, kind="stable")
    present, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    found = {}
    for at in np.argsort(-counts, kind="stable"):
        rows = order[starts[at] : starts[at] + counts[at]][:: 1 + counts[at] // _MOST_TRIED]
        reach = KDTree(xy[rows]).query(xy[rows], [1 + 2 * len(rows) // 5])[0]
        found[int(present[at])] = int(rows[reach.argmin()])
    return found


def spread_colors(xy: Vectors, middle_of: Mapping[int, int]) -> dict[int, int]:
    """Give each cluster a place in the palette, as far as can be from others of that colour."""
    places, colors = xy[list(middle_of.values())], np.arange(len(middle_of)) % len(PALETTE)
    for at in range(len(PALETTE), min(len(places), _MOST_PLACED)):
        gaps = np.full(len(PALETTE), np.inf)
        np.minimum.at(gaps, colors[:at], np.linalg.norm(places[:at] - places[at], axis=1))
        colors[at] = gaps.argmax()
    return dict(zip(middle_of, colors.tolist(), strict=True))
