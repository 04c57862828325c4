"""A model's edges, which change without writing to, or copying, their memory-mapped base."""

import threading

import numpy as np

from graphtide._core.arrays import Keys, Records, Rows, Starts, Times, Weights
from graphtide._core.kernels import kernel, readonly
from graphtide.data.entries import (
    Entries,
    EntryTable,
    first_at_least,
    from_higher_end,
    join_entries,
    pick,
    sort_entries,
    turned,
)
from graphtide.data.reading import Reading
from graphtide.data.rules import merge_roles
from graphtide.depthlgp.solver.batch import spans
from graphtide.depthlgp.state.change import EDGE
from graphtide.depthlgp.state.current import Current, RowCopies

_BLOCK = 1 << 16


class LayeredEdges:
    """A table of entries, and those that were set since. A weight of zero is no edge.

    Changes are kept as sorted runs, newest last. Runs of like length are merged, so a look-up
    searches a logarithmic number of them. Entries are returned sorted, with every column filled.
    """

    def __init__(self, base: EntryTable, reading: Reading) -> None:
        self._base = base.frozen()
        self._reading = reading
        self.timed = len(base.first_times) > 0  # Whether any edge of the base has a time.
        self.touched: list[Rows] = []  # For each `set`, the ends of its edges.
        self._runs: list[tuple[Keys, Entries]] = []
        self._unsorted: list[Records] = []
        self._copies: RowCopies | None = None
        self._lock = threading.RLock()  # Readers share the work that is put off until they come.

    def set(self, edges: Records) -> None:
        """Take `EDGE` rows. They are indexed by the next look-up, so this costs nothing."""
        if len(edges):
            self._unsorted.append(edges)
            self.touched.append(np.concatenate([edges["first"], edges["second"]]))

    def _indexed(self) -> list[tuple[Keys, Entries]]:
        with self._lock:
            if self._unsorted:
                rows = np.concatenate(self._unsorted)
                edges = Entries(*(rows[name] for name in EDGE.names or ()))
                edges = latest(from_higher_end(edges, self._reading.mirror))
                run = sort_entries(join_entries(edges, turned(edges, self._reading.mirror)))
                if self._copies:
                    self._copies.outdate(run.nodes)
                runs, run = self._runs.copy(), run.filled()
                while runs and runs[-1][1].size <= 2 * run.size:
                    run = latest(join_entries(runs.pop()[1], run))
                self._runs, self._unsorted = [*runs, (run.keys(), run)], []
            return self._runs

    def entries(self, rows: Rows) -> Entries:
        """Return all entries of sorted, distinct rows."""
        if len(rows) == 0:
            return self._base.entries(0, 0).filled()
        rows = rows.astype(np.int64, copy=False)
        stored = rows[rows < len(self._base.starts) - 1]
        base = self._stored(stored, self._base.starts[stored], self._base.starts[stored + 1])
        return self._overlaid(base, rows << 32, rows + 1 << 32)

    def between(self, pairs: Entries) -> Entries:
        """Return the entries, in any role, that join the same ends as some sorted ones."""
        pairs = pairs.take(pairs.opens(by_role=False)).filled()
        return self._overlaid(self._stored_between(pairs), pairs.keys(), pairs.keys() + 1)

    def around(self, rows: Rows) -> tuple[Rows, Rows, Weights, Times]:
        """Return each pair at sorted, distinct rows once: row, neighbour, weight and first time."""
        return merge_roles(self.entries(rows), self._reading.repeats)[:4]

    def _stored(self, nodes: Rows, starts: Starts, stops: Starts) -> Entries:
        positions, owners = spans(starts, stops)
        return Entries(nodes[owners], *pick(self._base[1:], positions)).filled()

    def _stored_between(self, pairs: Entries) -> Entries:
        starts, stops = _locate(*self._base[:2], pairs.nodes, pairs.neighbors)
        return self._stored(pairs.nodes, starts, stops)

    def _overlaid(self, base: Entries, low: Keys, high: Keys) -> Entries:
        """Lay over ``base`` the changes whose keys lie in some ranges."""
        parts = []
        for keys, run in self._indexed():
            starts, stops = np.searchsorted(keys, low), np.searchsorted(keys, high)
            if (stops > starts).any():
                parts.append(run.take(spans(starts, stops)[0]))
        if not parts:
            return base
        merged = latest(join_entries(base, *parts))
        return merged.take(merged.weights > 0)

    def _changed(self) -> Entries:
        """Return each edge that was set, at its higher end, as it was set last."""
        runs = (run.take(run.nodes > run.neighbors) for _, run in self._indexed())
        return latest(join_entries(self._base.entries(0, 0), *runs))

    def count(self) -> int:
        """Return the number of edges."""
        changed = self._changed()
        pairs = changed.take(changed.opens(by_role=False))
        gained = self.between(pairs).size - self._stored_between(pairs).size
        return len(self._base.neighbors) // 2 + gained

    def latest_time(self) -> float:
        """Return the latest time of an edge, or NaN. This reads the time of every edge."""
        changed = self._changed()
        times = np.array(self._stored_last_times())
        if len(times):  # What the base says of a pair that has changed no longer holds.
            for ends in (changed[:2], changed[1::-1]):
                times[spans(*_locate(*self._base[:2], *ends))[0]] = np.nan
        times = np.append(times, self.between(changed).last_times)
        return float(np.fmax.reduce(times, initial=np.nan))

    def _stored_last_times(self) -> Times:
        return self._base.last_times if len(self._base.last_times) else self._base.first_times

    def last_seen_before(self, time: float) -> Entries:
        """Return those edges, each at its higher end. This reads the time of every edge."""
        base = self._base
        old = np.flatnonzero(self._stored_last_times() < time)
        nodes = np.searchsorted(base.starts, old, side="right") - 1
        pairs, changed = Entries(nodes, base.neighbors[old]), self._changed()
        pairs = join_entries(
            pairs.take(nodes > pairs.neighbors), changed.take(changed.last_times < time)
        )
        found = self.between(sort_entries(Entries(pairs.nodes, pairs.neighbors)))
        return found.take(found.last_times < time)

    def table(self, rows: Rows, n_rows: int) -> EntryTable:
        """Return the present edges with ``rows[i]`` numbered i. The other rows must have none."""
        numbers = np.zeros(n_rows, np.int32)
        numbers[rows] = np.arange(len(rows))
        degrees, blocks = [np.zeros(1, np.int64)], []
        for start in range(0, len(rows), _BLOCK):
            block = np.sort(rows[start : start + _BLOCK])
            found = self.entries(block)
            found = found._replace(nodes=numbers[found.nodes], neighbors=numbers[found.neighbors])
            found = found.take(found.keys().argsort(kind="stable"))
            degrees.append(np.bincount(found.nodes - start, minlength=len(block)))
            blocks.append(found[1:])
        columns = (np.concatenate(column) for column in zip(*blocks, strict=True))
        return EntryTable(np.cumsum(np.concatenate(degrees)), *columns).trimmed()

    def current(self) -> Current:
        """Return the present entries for kernels. They hold until the next change."""
        with self._lock:
            runs = self._indexed()
            if self._copies is None or self._copies.wasteful:
                self._copies = RowCopies(self._base)
                for _, run in runs:
                    self._copies.outdate(run.nodes)
            return self._copies.renewed(self.entries)


def latest(entries: Entries) -> Entries:
    """Sort filled entries. Of equal ones, only the last is kept."""
    keys = entries.keys()
    order = (
        np.lexsort((entries.roles, keys)) if entries.roles.any() else keys.argsort(kind="stable")
    )
    entries = entries.take(order)
    return entries.take(np.roll(entries.opens(), -1))


def _locate(starts: Starts, neighbors: Rows, nodes: Rows, wanted: Rows) -> tuple[Starts, Starts]:
    """Return where the entries of each node with a wanted neighbour start and stop in a table."""
    firsts, stops = np.zeros((2, len(nodes)), np.int64)
    _search_rows(starts, neighbors, readonly(nodes), readonly(wanted), firsts, stops)
    return firsts, stops


@kernel
def _search_rows(
    starts: Starts, neighbors: Rows, nodes: Rows, wanted: Rows, firsts: Starts, stops: Starts
) -> None:
    for i in range(len(nodes)):
        if nodes[i] < len(starts) - 1:
            start, stop = max(starts[nodes[i]], 0), min(starts[nodes[i] + 1], len(neighbors))
            firsts[i] = first_at_least(neighbors, start, stop, wanted[i])
            stops[i] = first_at_least(neighbors, firsts[i], stop, wanted[i] + 1)
