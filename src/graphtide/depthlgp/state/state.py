"""A model in use: a snapshot, usually memory-mapped, and the changes made since."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Mask, Matrix, Records, Rows, Vectors
from graphtide._core.lanes import aligned_zeros
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.data.reading import Reading
from graphtide.depthlgp.solver.table import Layout, add_neighbors
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.edges import LayeredEdges
from graphtide.depthlgp.state.ids import LayeredIds
from graphtide.depthlgp.state.layered import Layered
from graphtide.depthlgp.state.log import Log
from graphtide.depthlgp.state.receipts import Receipts, renumbered
from graphtide.depthlgp.state.snapshot import (
    GIVEN,
    INFERRED,
    REMOVED,
    Part,
    Settings,
    Snapshot,
    compute_sums,
)
from graphtide.depthlgp.transform.age import add_support
from graphtide.storage.arrays import ArrayFile
from graphtide.storage.history import extended

_BLOCK = 1 << 16
T = TypeVar("T")


class State:
    """Reading is thread-safe; `apply` needs the state to itself."""

    def __init__(self, snapshot: Snapshot, file: ArrayFile | None = None) -> None:
        """``file`` is the one that the snapshot's arrays lie in, not yet checked."""
        self._base = snapshot
        self.files = [] if file is None else [file]  # The base's, then those of layers.
        self._guards = {} if file is None else file.guards()
        self.set_settings(snapshot.settings)
        self.predictor = snapshot.predictor
        self.version, self.history = snapshot.settings.version, snapshot.history
        self.layout = snapshot.predictor.layout
        self.ids = LayeredIds(snapshot.ids)
        self.table = Layered(snapshot.table, self._guards.get("table"))
        self.vectors = Layered(snapshot.vectors, self._guards.get("vectors"))
        self.records = Layered(snapshot.records, self._guards.get("records"))
        self.node_arrays = {
            name: Layered(array, self._guards.get(f"nodes/{name}"))
            for name, array in snapshot.node_arrays.items()
        }
        self.parts = dict(snapshot.parts)
        self.receipts = Receipts()
        self.receipts.lay(self.version, snapshot.receipts)
        # What each version brought: its first new row, the parts that it set, and its edges.
        self.first_rows: Log[int] = Log()
        self.part_names: Log[str] = Log()
        self.edge_rows: Log[Callable[[], Records]] = Log()
        self._derived: dict[Callable[[State], Any], Any] = {}
        self._derived_from_base: dict[Callable[[State], Any], Any] = {}

    @cached_property
    def base(self) -> Snapshot:
        """The model without its changes. The first use checks all of it."""
        for guard in self._guards.values():
            guard.check_all()
        return self._base

    @cached_property
    def edges(self) -> LayeredEdges:
        """The graph, which is checked on first use. Placing newcomers needs none of it."""
        for name, guard in self._guards.items():
            if name.startswith("edges/"):
                guard.check_all()
        edges = LayeredEdges(self._base.edges, self.reading)
        for read in self.edge_rows.after():
            edges.set(read())
        return edges

    def row_arrays(self) -> dict[str, Layered]:
        """Return all that has a row for each node, by its name on disk."""
        named = {f"nodes/{name}": array for name, array in self.node_arrays.items()}
        return {"table": self.table, "vectors": self.vectors, "records": self.records, **named}

    def row_array(self, name: str, like: NDArray[Any]) -> Layered:
        """Return one of `row_arrays`, which starts empty if it is new."""
        if name not in self.row_arrays():
            self.node_arrays[name.removeprefix("nodes/")] = Layered(like[:0].copy())
        return self.row_arrays()[name]

    def derived(self, compute: Callable[["State"], T]) -> T:
        """Return ``compute(self)``, which runs once for each version."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return self._derived[compute]  # type: ignore[no-any-return]

    def derived_from_base(self, compute: Callable[["State"], T]) -> T:
        """Return ``compute(self)``, which may read only the base's arrays and the parts."""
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
        return self.settings.edited

    @property
    def prefixes(self) -> tuple[str, str] | None:
        return self.reading.prefixes

    def has_vector(self, rows: Rows) -> Mask:
        if not self.changed:
            return rows < self.table.n_base
        return with_vector(self.records.take(rows))

    def all_records(self) -> Records:
        return self.records.between(0, len(self.ids))

    def check_rows(self, change: Change) -> None:
        """Raise if `apply` would meet a damaged row, so that such a change is never committed."""
        shifts = change.withdrawn, change.joined
        ends = [part[end] for part in shifts for end in ("target", "source")]
        self.table.layers(np.concatenate([change.cleared, *ends]))

    def apply(self, change: Change, n_jobs: int = 1) -> None:
        self.version += 1
        table, layout, version = self.table, self.layout, self.version
        if len(change.id_offsets) > 1:
            self.first_rows.add(version, len(self.ids))
            self.ids.extend(Ids(change.id_text, change.id_offsets))
        if len(edges := change.edges):
            self.edge_rows.add(version, lambda: edges)
            if "edges" in vars(self):
                self.edges.set(edges)
        if len(change.cleared):
            patch, slots = table.own(change.cleared, version)
            patch[slots[:, None], layout.sums] = 0
        self._shift(change.withdrawn, both_ways=False)
        table.put(change.removed, 0, version)
        if count := len(change.placed):
            vectors = change.vectors.reshape(count, -1)
            rows = self.predictor.table_rows(vectors)
            rows[:, layout.weight] = change.node_weights.reshape(count, -1)
            if change.latent.size:
                rows[:, layout.latent] = change.latent.reshape(count, -1)
            table.put(change.placed, rows, version)
            self.vectors.put(change.placed, vectors, version)
        self._shift(change.joined, both_ways=True, n_jobs=n_jobs)
        self.records.put(change.recorded, change.records, version)
        for name, (changed, values) in change.node_arrays.items():
            self.row_array(f"nodes/{name}", like=values).put(changed, values, version)
        for array in self.node_arrays.values():
            array.put(change.recorded[change.records["status"] == REMOVED], 0, version)
        self.set_parts(change.parts)
        if change.settings or (change.edits and not self.edited):
            edited = self.edited or change.edits
            self.set_settings(replace(self.settings, **{"edited": edited, **change.settings}))
        if change.receipt:
            self.receipts.add(change.receipt._replace(version=version))
        if change.stamp is not None:
            self.history = extended(self.history, version, change.stamp)
        self._derived = {}

    def set_settings(self, settings: Settings) -> None:
        self.settings, self.reading = settings, Reading.from_json(settings.reading)

    def set_parts(self, parts: Mapping[str, Part | None]) -> None:
        for name, part in parts.items():
            self.part_names.add(self.version, name)
            self.parts.pop(name, None)
            self.parts |= {name: part} if part else {}
            self._derived_from_base = {}

    def _shift(self, shifts: Records, *, both_ways: bool, n_jobs: int = 1) -> None:
        if len(shifts):
            ends = np.concatenate([shifts["target"], shifts["source"]], dtype=int)
            patch, slots = self.table.own(ends, self.version, n_jobs)
            targets, sources = slots[: len(shifts)], slots[len(shifts) :]
            if both_ways:
                add_support(patch, targets, sources, self.layout.width)
            shift_sums(patch, self.layout, targets, sources, shifts)
            if both_ways:
                shift_sums(patch, self.layout, sources, targets, shifts)

    @cached_property
    def base_embedding(self) -> Embedding:
        """The snapshot's vectors, not copied."""
        count = self.table.n_base
        ids, records = self.ids.base.first(count), self.records.base[:count]
        return self._labelled(ids, self.vectors.base, records, lambda rows: self.table.base[rows])

    def embedding(self, rows: Rows | None = None) -> Embedding:
        """Return the vectors of some rows, or of all that have one."""
        if rows is None and not self.changed:
            return self.base_embedding
        rows = np.flatnonzero(with_vector(self.all_records())) if rows is None else rows
        parts = self.ids.take(rows), self.vectors.take(rows), self.records.take(rows)
        return self._labelled(*parts, lambda some: self.table.take(rows[some]))

    def _labelled(
        self, ids: Ids, vectors: Vectors, records: Records, table_rows: Callable[[Rows], Matrix]
    ) -> Embedding:
        inferred = records["status"] == INFERRED
        clusters = records["cluster"].astype(np.int64) if self.settings.clusters else None
        keys = None
        if self.settings.options.get("objective") == "links" and inferred.any():
            # Those vectors are queries. The latent state says where such a node itself lies.
            keys, (center, scale) = np.array(vectors), self.predictor.network.space
            keys[inferred] = table_rows(np.flatnonzero(inferred))[:, : len(center)] * scale + center
        confidence = records["confidence"].copy()
        return Embedding.from_parts(ids, vectors, confidence, inferred, clusters, keys)

    def graph(self) -> Graph:
        """Return all nodes and edges, waiting ones included."""
        rows = np.flatnonzero(self.all_records()["status"] != REMOVED)
        rows = rows[self.ids.take(rows).order()]
        entries = self.edges.table(rows, len(self.ids))
        if self.settings.weighted and len(entries.weights) == 0:
            entries = entries._replace(weights=np.ones(len(entries.neighbors)))
        return Graph.from_parts(self.ids.take(rows), entries, self.reading)

    def snapshot(
        self, *, purge: bool = False, n_jobs: int = 1, room: Matrix | None = None
    ) -> Snapshot:
        """Fold the changes into new arrays. ``purge`` drops the ids of removed nodes.

        The table goes into ``room``, if given. That may begin with the base's, which it ruins.
        """
        for file in self.files:  # Damage since their first use would get a fresh checksum.
            file.verify()
        if not (self.changed or purge):
            return self.base
        records = self.all_records()
        placed = np.flatnonzero(with_vector(records))
        others = ~with_vector(records) & ~(purge & (records["status"] == REMOVED))
        rows = np.concatenate([placed, np.flatnonzero(others)])
        table = (
            aligned_zeros(len(placed), self.layout.columns) if room is None else room[: len(placed)]
        )
        vectors = np.empty((len(placed), self.predictor.dimension), np.float32)
        for start in range(0, len(placed), _BLOCK):
            block = slice(start, start + _BLOCK)
            table[block] = self.table.take(placed[block])
            vectors[block] = self.vectors.take(placed[block])
        numbers = np.full(len(self.ids), -1)
        numbers[rows] = np.arange(len(rows))
        snapshot = Snapshot(
            settings=replace(self.settings, version=self.version),
            predictor=self.predictor,
            ids=self.ids.take(rows),
            vectors=vectors,
            table=table,
            records=records[rows],
            edges=self.edges.table(rows, len(self.ids)),
            parts=dict(self.parts),
            node_arrays={name: array.take(rows) for name, array in self.node_arrays.items()},
            receipts=renumbered(self.receipts.table(), numbers),
            history=self.history,
        )
        # Taking nodes out of the sums leaves rounding residue, which ends here.
        compute_sums(snapshot, self.layout, n_jobs)
        return snapshot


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
