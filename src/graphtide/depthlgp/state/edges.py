"""A model's edges, which change without writing to, or copying, their memory-mapped base."""

import numpy as np

from graphtide._core.arrays import (
    Rows,
    Starts,
    Times,
    Values,
    Weights,
)
from graphtide._core.kernels import kernel, readonly
from graphtide.depthlgp.solver.batch import spans

_LOW = 0xFFFFFFFF


class LayeredEdges:
    """A symmetric CSR matrix, and the weights set since. A weight of zero is no edge.

    Changes are kept as sorted runs of (row, column) keys, newest last, and runs of like length
    are merged, so a look-up searches a logarithmic number of them.
    """

    def __init__(self, starts: Starts, neighbors: Rows, weights: Weights, times: Times) -> None:
        """``weights`` is empty if all are 1, and ``times`` if there are none."""
        self._starts, self._neighbors = readonly(starts), readonly(neighbors)
        self._values = weights, times
        self._runs: list[tuple[Rows, Values]] = []
        self._unsorted: list[tuple[Rows, Rows, Weights, Times]] = []

    def set(self, first: Rows, second: Rows, weights: Weights, times: Times) -> None:
        self._unsorted.append((first, second, weights, times))

    def sort(self) -> None:
        """Index the latest changes. Look-ups do it when needed, so adding edges costs nothing."""
        if not (unsorted := self._unsorted):
            return
        first, second, *values = map(np.concatenate, zip(*unsorted, strict=True))
        first, second = first.astype(np.int64), second.astype(np.int64)
        keys = np.column_stack([first << 32 | second, second << 32 | first]).ravel()
        runs = [*self._runs, _latest([(keys, np.column_stack(values).repeat(2, axis=0))])]
        while len(runs) > 1 and len(runs[-2][0]) <= 2 * len(runs[-1][0]):
            runs[-2:] = [_latest(runs[-2:])]
        self._runs, self._unsorted = runs, []

    def count(self) -> int:
        """Return the number of edges, each counted once."""
        self.sort()
        entries = len(self._neighbors)
        if self._runs:
            keys, values = _latest(self._runs)
            stored = _locate(self._starts, self._neighbors, keys >> 32, keys & _LOW) >= 0
            entries += int(np.count_nonzero(values[:, 0]) - np.count_nonzero(stored))
        return entries // 2

    def _base_values(self, edges: Rows) -> Values:
        values = np.full((len(edges), 2), [1, np.nan])
        for column, stored in enumerate(self._values):
            if len(stored):
                values[:, column] = stored[edges]
        return values

    def between(self, first: Rows, second: Rows) -> tuple[Weights, Times]:
        """Return the weight and the time of each pair."""
        self.sort()
        values = np.full((len(first), 2), [0, np.nan])
        edges = _locate(self._starts, self._neighbors, first, second)
        values[edges >= 0] = self._base_values(edges[edges >= 0])
        wanted = first << 32 | second
        for keys, changed in self._runs:
            if len(keys):
                at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
                hit = keys[at] == wanted
                values[hit] = changed[at[hit]]
        return values[:, 0], values[:, 1]

    def around(self, rows: Rows) -> tuple[Rows, Rows, Weights, Times]:
        """Return all edges of sorted, distinct rows: row, neighbour, weight and time."""
        self.sort()
        starts, neighbors = self._starts, self._neighbors
        stored = rows[rows < len(starts) - 1]
        edges, owners = spans(starts[stored], starts[stored + 1])
        parts = [(stored[owners] << 32 | neighbors[edges], self._base_values(edges))]
        for keys, changed in self._runs:
            edges = spans(np.searchsorted(keys, rows << 32), np.searchsorted(keys, rows + 1 << 32))[
                0
            ]
            parts.append((keys[edges], changed[edges]))
        keys, values = _latest(parts) if self._runs else parts[0]
        live = values[:, 0] > 0
        keys = keys[live]
        return keys >> 32, keys & _LOW, values[live, 0], values[live, 1]


def _latest(runs: list[tuple[Rows, Values]]) -> tuple[Rows, Values]:
    """Merge runs into one, in which each key has the value that it was given last."""
    keys, values = map(np.concatenate, zip(*runs, strict=True))
    order = np.argsort(keys, kind="stable")
    order = order[np.diff(keys[order], append=-1) != 0]
    return keys[order], values[order]


@kernel
def _locate(starts: Starts, neighbors: Rows, first: Rows, second: Rows) -> Rows:
    """Return the position of each pair in a CSR matrix, or -1."""
    edges = np.full(len(first), -1)
    for i in range(len(first)):
        if first[i] < len(starts) - 1:
            low, high = max(starts[first[i]], 0), min(starts[first[i] + 1], len(neighbors))
            while low < high:
                middle = (low + high) >> 1
                if neighbors[middle] == second[i]:
                    edges[i] = middle
                    break
                if neighbors[middle] < second[i]:
                    low = middle + 1
                else:
                    high = middle
    return edges
