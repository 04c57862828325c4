"""A model in use: a snapshot, usually memory-mapped, and the changes made since."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import (
    Mask,
    Matrix,
    Records,
    Rows,
    Starts,
    Times,
    Vectors,
    Weights,
)
from graphtide._core.lanes import aligned_zeros
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.depthlgp.solver.table import Layout, add_neighbors
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.edges import LayeredEdges
from graphtide.depthlgp.state.layered import Layered, LayeredIds
from graphtide.depthlgp.state.snapshot import GIVEN, INFERRED, REMOVED, Snapshot, compute_sums

_BLOCK = 1 << 16
T = TypeVar("T")


class State:
    """Reading is thread-safe; `apply` needs the state to itself."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.base = snapshot
        self.settings, self.predictor = snapshot.settings, snapshot.predictor
        self.version = snapshot.settings.version
        self.layout = snapshot.predictor.layout
        self.ids = LayeredIds(snapshot.ids)
        self.table = Layered(snapshot.table)
        self.vectors = Layered(snapshot.vectors)
        self.records = Layered(snapshot.records)
        self.edges = LayeredEdges(
            snapshot.starts, snapshot.neighbors, snapshot.weights, snapshot.times
        )
        self._derived: dict[Callable[[State], Any], Any] = {}
        self._derived_from_base: dict[Callable[[State], Any], Any] = {}

    def derived(self, compute: Callable[["State"], T]) -> T:
        """Return ``compute(self)``, which runs once for each version."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return self._derived[compute]  # type: ignore[no-any-return]

    def derived_from_base(self, compute: Callable[["State"], T]) -> T:
        """Return ``compute(self)``, which runs once, so it must read only `base`."""
        if compute not in self._derived_from_base:
            self._derived_from_base[compute] = compute(self)
        return self._derived_from_base[compute]  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, tuple[Snapshot]]:
        return _restore, (self.snapshot(),)

    @property
    def changed(self) -> bool:
        return self.version != self.settings.version

    @property
    def edited(self) -> bool:
        return self.changed or self.settings.edited

    @property
    def prefixes(self) -> tuple[str, str] | None:
        pair = self.settings.bipartite
        return (pair[0], pair[1]) if pair else None

    def has_vector(self, rows: Rows) -> Mask:
        if not self.changed:
            return rows < len(self.table.base)
        references = self.table.references(rows)
        over = self.table.patch[np.maximum(~references, 0), self.layout.placed]
        return (references >= 0) | (over > 0)  # type: ignore[no-any-return]

    def all_records(self) -> Records:
        return self.records.between(0, len(self.ids))

    def apply(self, change: Change, n_jobs: int = 1) -> None:
        table, layout = self.table, self.layout
        if len(change.id_offsets) > 1:
            self.ids.extend(Ids(change.id_text, change.id_offsets))
        if len(edges := change.edges):
            self.edges.set(edges["first"], edges["second"], edges["weight"], edges["time"])
        if len(change.cleared):
            slots = table.own(change.cleared)
            table.patch[slots[:, None], layout.sums] = 0
        self._shift(change.withdrawn, both_ways=False)
        if len(change.removed):
            table.put(change.removed, 0)
        if count := len(change.placed):
            vectors = change.vectors.reshape(count, -1)
            rows = self.predictor.table_rows(vectors)
            rows[:, layout.weight] = change.node_weights.reshape(count, -1)
            if change.latent.size:
                rows[:, layout.latent] = change.latent.reshape(count, -1)
            table.put(change.placed, rows)
            self.vectors.put(change.placed, vectors)
        self._shift(change.joined, both_ways=True, n_jobs=n_jobs)
        self.records.put(change.recorded, change.records)
        self.version += 1
        self._derived = {}

    def _shift(self, shifts: Records, *, both_ways: bool, n_jobs: int = 1) -> None:
        if len(shifts):
            ends = np.concatenate([shifts["target"], shifts["source"]], dtype=int)
            slots = self.table.own(ends, n_jobs)
            targets, sources = slots[: len(shifts)], slots[len(shifts) :]
            shift_sums(self.table.patch, self.layout, targets, sources, shifts)
            if both_ways:
                shift_sums(self.table.patch, self.layout, sources, targets, shifts)

    @cached_property
    def base_embedding(self) -> Embedding:
        """The snapshot's vectors, not copied."""
        count = len(self.table.base)
        return self._labelled(
            self.base.ids.first(count), self.vectors.base, self.records.base[:count]
        )

    def embedding(self, rows: Rows | None = None) -> Embedding:
        """Return the vectors of some rows, or of all that have one."""
        if rows is None and not self.changed:
            return self.base_embedding
        rows = np.flatnonzero(with_vector(self.all_records())) if rows is None else rows
        return self._labelled(self.ids.take(rows), self.vectors.take(rows), self.records.take(rows))

    def _labelled(self, ids: Ids, vectors: Vectors, records: Records) -> Embedding:
        inferred = records["status"] == INFERRED
        clusters = records["cluster"].astype(np.int64) if self.settings.clusters else None
        return Embedding.from_parts(ids, vectors, records["confidence"].copy(), inferred, clusters)

    def graph(self) -> Graph:
        """Return all nodes and edges, waiting ones included."""
        rows = np.flatnonzero(self.all_records()["status"] != REMOVED)
        rows = rows[self.ids.take(rows).order()]
        starts, neighbors, weights, times = self._adjacency(rows)
        data = weights if len(weights) else np.ones(len(neighbors))
        return Graph.from_parts(
            self.ids.take(rows),
            sp.csr_array((data, neighbors, starts.astype(np.int32)), (len(rows), len(rows))),
            # A graph has a time for every edge or for none. Untimed edges count as the oldest.
            times=np.nan_to_num(times, nan=float(np.nanmin(times))) if len(times) else None,
            weighted=self.settings.weighted or len(weights) > 0,
            bipartite=self.prefixes,
        )

    def snapshot(self, *, purge: bool = False, n_jobs: int = 1) -> Snapshot:
        """Fold the changes into new arrays. ``purge`` drops the ids of removed nodes."""
        if not (self.changed or purge):
            return self.base
        records = self.all_records()
        placed = np.flatnonzero(with_vector(records))
        others = ~with_vector(records) & ~(purge & (records["status"] == REMOVED))
        rows = np.concatenate([placed, np.flatnonzero(others)])
        table = aligned_zeros(len(placed), self.layout.columns)
        vectors = np.empty((len(placed), self.vectors.base.shape[1]), np.float32)
        for start in range(0, len(placed), _BLOCK):
            block = slice(start, start + _BLOCK)
            table[block] = self.table.take(placed[block])
            vectors[block] = self.vectors.take(placed[block])
        starts, neighbors, weights, times = self._adjacency(rows)
        snapshot = replace(
            self.base.with_settings(version=self.version, edited=self.edited),
            ids=self.ids.take(rows),
            vectors=vectors,
            table=table,
            records=records[rows],
            starts=starts,
            neighbors=neighbors,
            weights=weights,
            times=times,
        )
        # Taking nodes out of the sums leaves rounding residue, which ends here.
        compute_sums(snapshot, self.layout, n_jobs)
        return snapshot

    def _adjacency(self, rows: Rows) -> tuple[Starts, Rows, Weights, Times]:
        """Return the edges as a snapshot holds them, with ``rows[i]`` numbered i."""
        numbers = np.zeros(len(self.ids), np.int32)
        numbers[rows] = np.arange(len(rows))
        blocks = []
        for start in range(0, len(rows), _BLOCK):
            first, second, weights, times = self.edges.around(np.sort(rows[start : start + _BLOCK]))
            first, second = numbers[first], numbers[second]
            order = np.argsort(first.astype(np.int64) << 32 | second, kind="stable")
            degrees = np.bincount(first - start, minlength=min(_BLOCK, len(rows) - start))
            blocks.append((degrees, second[order], weights[order], times[order]))
        degrees, neighbors, weights, times = map(np.concatenate, zip(*blocks, strict=True))
        return (
            np.concatenate([[0], np.cumsum(degrees)]),
            neighbors,
            np.zeros(0) if (weights == 1).all() else weights,
            np.zeros(0) if np.isnan(times).all() else times,
        )


def _restore(snapshot: Snapshot) -> State:
    return State(replace(snapshot, predictor=snapshot.predictor.frozen()))


def with_vector(records: Records) -> Mask:
    return (records["status"] == GIVEN) | (records["status"] == INFERRED)  # type: ignore[no-any-return]


def shift_sums(
    table: Matrix, layout: Layout, targets: Rows, sources: Rows, shifts: Records
) -> None:
    """Apply ``shifts`` to a table in which their ends are the rows ``targets`` and ``sources``."""
    starts, weights = np.arange(len(targets) + 1), shifts["weight"].copy()
    add_neighbors(table, targets, starts, sources, weights, layout.width)
    np.add.at(table[:, layout.degree], targets, shifts["count"])
