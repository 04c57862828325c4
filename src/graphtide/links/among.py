"""The nodes to which a call confines its candidates."""

import numpy as np

from graphtide._core.arrays import Mask, Rows
from graphtide._core.errors import InputError
from graphtide.links.signals.census import Census


class SameSideError(InputError):
    """All nodes that ask are on the side to which their candidates are confined."""


class Among:
    """``known`` marks those of the model's nodes that may be offered."""

    def __init__(self, census: Census, known: Mask) -> None:
        self.known, self.rows, self._census = known, np.flatnonzero(known), census
        self.sides = set(np.unique(census.sides[self.rows]).tolist())
        self.has_edges = bool(census.degrees[self.rows].any())
        self._popular: dict[tuple[int, int], Rows] = {}

    def popular(self, side: int, count: int) -> Rows:
        """Return ``count`` or more of them for nodes of a side, the most popular first."""
        key = side, 1 << count.bit_length()
        if key not in self._popular:
            rows = self.rows[self._census.sides[self.rows] != side] if side else self.rows
            self._popular[key] = self._census.popular_among(rows, key[1])
        return self._popular[key]
