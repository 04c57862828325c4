"""A fitted model at one moment, as the plain arrays and settings that its folder holds."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Matrix, Records, Vectors
from graphtide._core.kernels import run_blocks
from graphtide.data.entries import Entries, EntryTable
from graphtide.data.ids import Ids
from graphtide.data.reading import Reading
from graphtide.data.rules import merge_roles
from graphtide.depthlgp.solver.table import Layout, add_neighbors
from graphtide.depthlgp.state.receipts import receipt_table
from graphtide.depthlgp.transform.predictor import Predictor
from graphtide.storage.history import NO_HISTORY
from graphtide.storage.packing import Arrays

# A waiting node has no path to a node with a vector yet. A removed one is only an id.
WAITING, GIVEN, INFERRED, REMOVED = range(4)

# `version` is that of the change that last set or removed the vector. An inferred node is
# `stale` if its edges have changed since.
RECORD = np.dtype(
    [
        ("version", "<i8"),
        ("confidence", "<f4"),
        ("cluster", "<i4"),
        ("status", "u1"),
        ("stale", "?"),
    ]
)


class Part(NamedTuple):
    """Something that a model keeps for another package, such as a clustering.

    Compaction renumbers the rows of nodes and leaves a part as it is, so a part holds ids.
    """

    values: dict[str, Any]  # What JSON can hold.
    arrays: Arrays


@dataclass(frozen=True)
class Settings:
    """The part of a model that its manifest holds."""

    options: dict[str, Any]  # Those of the estimator.
    embedder: dict[str, Any] | None  # Method and options, or None for another tool's vectors.
    estimator: str = "DepthLGP"  # Or "Node2VecPlusPlus", which is its own embedder.
    unit: float = 1.0  # The weight that counts as 1.
    weighted: bool = False
    reading: dict[str, Any] = field(default_factory=dict)  # A `Reading`.
    # Pairs of embedded nodes that were linked, and unlinked, since they were embedded.
    edges_gained: int = 0
    edges_lost: int = 0
    keeps_latent: bool = False  # Whether an added node's h is z, or its standardised vector.
    version: int = 0
    edited: bool = False  # Whether anything was added or removed since `fit`.
    space: int = 1
    oldest_version: int = 0  # The earliest version from which changes can still be listed.
    clusters: dict[str, Any] | None = None


@dataclass(frozen=True)
class Snapshot:
    """Nodes are rows. Those with a vector come first, and only they are in ``table``."""

    settings: Settings
    predictor: Predictor
    ids: Ids
    vectors: Vectors
    table: Matrix
    records: Records
    edges: EntryTable
    parts: dict[str, Part] = field(default_factory=dict)
    # Each has a row for each node. Rows past its end, and those of removed nodes, are zeros.
    node_arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    receipts: Arrays = field(default_factory=receipt_table)
    history: Records = field(default_factory=NO_HISTORY.copy)  # Empty until the model is saved.

    def with_settings(self, **changes: Any) -> Self:
        return replace(self, settings=replace(self.settings, **changes))


def compute_sums(snapshot: Snapshot, layout: Layout, n_jobs: int) -> None:
    """Set S, D and the degree of every row of the table, exactly, from the graph."""
    table, columns = snapshot.table, layout.sums
    repeats = Reading.from_json(snapshot.settings.reading).repeats

    def compute(start: int, stop: int) -> None:
        pairs = merge_roles(Entries(*snapshot.edges.entries(start, stop)[:3]), repeats).filled()
        rows = np.arange(start, stop)
        starts = np.searchsorted(pairs.nodes, np.arange(start, stop + 1))
        table[start:stop, columns] = 0
        table[start:stop, layout.degree] = np.diff(starts)
        weights = pairs.weights / snapshot.settings.unit
        add_neighbors(table, rows, starts, pairs.neighbors, weights, layout.width)

    run_blocks(compute, len(table), n_jobs=n_jobs)
