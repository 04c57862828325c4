"""A graph with text ids."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import scipy

from graphtide._core.arrays import Mask, Strings, Times
from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_choice
from graphtide._core.errors import InputError, counted
from graphtide._core.kernels import readonly
from graphtide.data.entries import Entries, EntryTable, at_both_ends
from graphtide.data.ids import Ids
from graphtide.data.inputs.edges import load_edges
from graphtide.data.numbering import number_nodes
from graphtide.data.prefixes import check_prefixes, on_first_side, prefix_graph
from graphtide.data.reading import Prefixes, Reading
from graphtide.data.rules import REPEATS, apply_rules, merge_roles
from graphtide.io.options import DEFAULTS, Choice, ReadOptions
from graphtide.io.records import EdgeList

if TYPE_CHECKING:
    import pandas as pd

_MOST_EDGES = 2**30 - 1  # Both ends of each must be numbered in 32 bits.


class Graph:
    """A graph that never changes. Its ids are sorted, so the order of rows does not matter.

    Parameters
    ----------
    edges
        A path, tuples ``(source, target[, weight[, time]])``, a pandas, Polars or Arrow table, a
        NetworkX or igraph graph, a SciPy sparse matrix, a (2, m) array or another `Graph`.
    source, target, weight, time
        Columns, by name or by position from 1, where the usual names do not settle it.
        ``weight=False`` and ``time=False`` ignore such a column.
    repeats
        An edge given several times keeps its largest weight (``"max"``) or their ``"sum"``.
    bipartite
        Prefixes for sources and targets, such as ``("user:", "item:")``.
    directed
        Tell an edge from its reverse.
    relation
        The column that says what kind each edge is. A pair may be linked by several kinds.

    >>> graph = Graph([("b", "a", 2.0), ("a", "b", 3.0), ("b", 7, 1.0)])
    >>> graph.ids.tolist(), graph.n_edges
    (['7', 'a', 'b'], 2)
    >>> graph.adjacency.toarray().tolist()
    [[0.0, 0.0, 1.0], [0.0, 0.0, 3.0], [1.0, 3.0, 0.0]]
    >>> Graph([("b", "a"), ("a", "b")], directed=True).n_edges
    2
    """

    id_table: Ids
    entries: EntryTable  # A weight is NaN where its rows gave none.
    reading: Reading
    sources: Mask | None  # Which nodes were sources, if none of them was a target too.

    def __init__(
        self,
        edges: Any,
        *,
        source: Choice = None,
        target: Choice = None,
        weight: Choice = None,
        time: Choice = None,
        repeats: str = "max",
        bipartite: Prefixes | None = None,
        directed: bool = False,
        relation: Choice = None,
    ) -> None:
        options = ReadOptions(
            source=source,
            target=target,
            weight=weight,
            time=time,
            relation=relation,
            directed=directed,
        )
        self.__setstate__(make_graph(edges, options, repeats, bipartite).__getstate__())

    @classmethod
    def from_parts(
        cls, ids: Ids, entries: EntryTable, reading: Reading, sources: Mask | None = None
    ) -> Self:
        """Wrap parts that already obey the rules, without a check or a copy."""
        self = cls.__new__(cls)
        self.__setstate__((ids, entries, reading, sources))
        return self

    def __getstate__(self) -> tuple[Any, ...]:
        return self.id_table, self.entries, self.reading, self.sources

    def __setstate__(self, parts: tuple[Any, ...]) -> None:
        self.id_table, entries, self.reading, self.sources = parts
        self.entries = entries.frozen()

    @property
    def ids(self) -> Strings:
        """The node ids, sorted by code point: the order of the adjacency matrix's rows."""
        return self.id_table.strings

    @property
    def n_nodes(self) -> int:
        return len(self.id_table)

    @property
    def n_edges(self) -> int:
        """The number of edges. A pair counts once for each direction and relation that it has."""
        return len(self.entries.neighbors) // 2

    @property
    def weighted(self) -> bool:
        return len(self.entries.weights) > 0

    @property
    def bipartite(self) -> Prefixes | None:
        return self.reading.prefixes

    @property
    def adjacency(self) -> scipy.sparse.csr_array:
        """The symmetric matrix of weights, read-only. Use ``.copy()`` for one you can change.

        It leaves direction and relations out: the edges of a pair are merged as repeats are.
        """
        view = object.__new__(scipy.sparse.csr_array)  # Its methods cannot alter the graph.
        vars(view).update(vars(self._matrix))
        return view

    @property
    def times(self) -> Times | None:
        """When each pair was first seen, aligned with ``adjacency.data``. NaN if never said."""
        return self._pairs.first_times if len(self._pairs.first_times) else None

    @property
    def last_times(self) -> Times | None:
        """As `times`, for when each pair was last seen."""
        return self._pairs.last_times if len(self._pairs.last_times) else self.times

    @cached_property
    def _pairs(self) -> EntryTable:
        if len(self.entries.roles) == 0:
            return self.entries
        merged = merge_roles(self.entries.entries(), self.reading.repeats)
        return EntryTable.of(merged, self.n_nodes).frozen()

    @cached_property
    def _matrix(self) -> scipy.sparse.csr_array:
        starts, neighbors, weights, *_ = self._pairs
        if len(weights) == 0:
            weights = np.ones(len(neighbors))
        elif np.isnan(weights).any():
            weights = np.nan_to_num(weights, nan=1.0)
        matrix = scipy.sparse.csr_array(
            (weights, neighbors, starts.astype(np.int32)), (self.n_nodes,) * 2
        )
        matrix.data, matrix.indices, matrix.indptr = map(
            readonly, (matrix.data, matrix.indices, matrix.indptr)
        )
        matrix.has_canonical_format = True
        return matrix

    def __repr__(self) -> str:
        edges = counted(self.n_edges, "directed edge" if self.reading.directed else "edge")
        kinds = f", {counted(n, 'relation')}" if (n := len(self.reading.relations)) else ""
        return f"<Graph: {counted(self.n_nodes, 'node')}, {edges}{kinds}>"

    def subgraph(self, pairs: Mask) -> Graph:
        """Keep the marked entries of `adjacency`, which must be symmetric, and their nodes."""
        entries = self.entries.entries()
        kept = entries.take(pairs[np.cumsum(entries.opens(by_role=False)) - 1])
        linked = np.bincount(kept.nodes, minlength=self.n_nodes) > 0
        nodes, numbers = np.flatnonzero(linked), (np.cumsum(linked) - 1).astype(np.int32)
        kept = kept._replace(nodes=numbers[kept.nodes], neighbors=numbers[kept.neighbors])
        table = EntryTable.of(kept, len(nodes))
        sources = None if self.sources is None else self.sources[nodes]
        share = None if sources is None or not len(nodes) else float(sources.mean())
        reading = replace(self.reading, source_share=share)
        return Graph.from_parts(self.id_table.take(nodes), table, reading, sources)

    def edge_list(self, *, as_given: bool = False) -> EdgeList:
        """Return each edge once, and the nodes that have none.

        ``as_given`` starts undirected edges at `sources`, where those are known.
        """
        entries, text, reading = self.entries.entries(), self.id_table.to_arrow(), self.reading
        sides = self.sources if as_given else None
        if reading.prefixes and any(reading.prefixes):
            sides = on_first_side(text, reading.prefixes)
        edges = _once(entries, reading.directed, sides)
        linked = np.diff(self.entries.starts) > 0
        weight, time, last_time = (column if len(column) else None for column in edges[2:5])
        return EdgeList(
            text.take(edges.nodes),
            text.take(edges.neighbors),
            weight,
            time,
            None if linked.all() else text.filter(pa.array(~linked)),
            directed=reading.directed,
            relation=reading.relations_of(edges.filled().roles) if reading.relations else None,
            last_time=last_time,
            time_kind=None if time is None else reading.time_kind,
        )

    def to_frame(self, *, last_time: bool = False) -> pd.DataFrame:
        """Return one row per edge: source, target, and relation, weight and time if it has them.

        ``time`` is when an edge was first seen. ``last_time`` adds when it was last seen.
        """
        edges = self.edge_list()
        columns = edges.columns()
        if last_time and edges.time is not None:
            columns["last_time"] = edges.time if edges.last_time is None else edges.last_time
        return pa.table(columns).to_pandas().copy()

    def save(self, path: PathLike, *, format: str | None = None) -> None:
        """Write the edges in the format that the extension names, or to stdout for ``"-"``.

        In a table, a node without edges is written as a self loop, which reads back as that node.
        """
        from graphtide.io.write import write_edges

        write_edges(path, self.edge_list(), format)


def _once(entries: Entries, directed: bool, first_side: Mask | None) -> Entries:
    """Return each edge at its source, at its end on the first side, or else at its lower end."""
    if directed:
        return entries.take(entries.roles % 2 == 0)
    edges = entries.take(entries.nodes < entries.neighbors)
    if first_side is None:
        return edges
    low, high = edges.nodes, edges.neighbors
    turn = first_side[high] & ~first_side[low]
    return edges._replace(nodes=np.where(turn, high, low), neighbors=np.where(turn, low, high))


def make_graph(edges: Any, options: ReadOptions, repeats: str, bipartite: object) -> Graph:
    """Read edges, number their ids and apply the input rules. A `Graph` is returned as it is."""
    check_choice("repeats", repeats, REPEATS)
    prefixes = check_prefixes(bipartite)
    options = DEFAULTS if options == DEFAULTS else options
    if isinstance(edges, Graph):
        if options not in (DEFAULTS, ReadOptions(directed=edges.reading.directed)):
            raise InputError("A Graph has no columns or direction to choose; pass its edges.")
        return edges
    given = load_edges(edges, options, two_sided=prefixes is not None)
    given = prefix_graph(given, prefixes) if prefixes else given
    from_tuples = isinstance(edges, list | tuple) and not given.chosen
    others = {"from_tuples": from_tuples, "repeats": repeats, "prefixes": prefixes}
    return graph_of(given, Reading.of(given, options, **others))


def graph_of(edges: EdgeList, reading: Reading) -> Graph:
    """Return the graph of edges whose ids are final."""
    if len(edges) > _MOST_EDGES:
        raise InputError(f"There are {len(edges):,} edges; the most is {_MOST_EDGES:,}.")
    columns = [edges.source, edges.target] + ([] if edges.nodes is None else [edges.nodes])
    ids, ends = number_nodes(columns)
    sources = np.zeros(len(ids), bool)
    sources[ends[0]] = True
    apart = len(edges) > 0 and not sources[ends[1]].any()
    # The ends are popped so that their memory is free before the table is built.
    table = at_both_ends(
        apply_rules(edges, ends.pop(0), ends.pop(0), reading), len(ids), reading.mirror
    )
    if not apart:
        return Graph.from_parts(ids, table, reading)
    return Graph.from_parts(
        ids, table, replace(reading, source_share=float(sources.mean())), sources
    )
