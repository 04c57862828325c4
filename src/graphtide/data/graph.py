"""An undirected graph with text ids."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphtide._core.arrays import (
    Mask,
    Rows,
    Strings,
    Times,
)
from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_choice
from graphtide._core.errors import InputError, counted
from graphtide._core.kernels import readonly
from graphtide.data.entries import at_both_ends
from graphtide.data.ids import Ids
from graphtide.data.inputs.edges import Prefixes, check_prefixes, load_edges
from graphtide.data.numbering import number_nodes
from graphtide.data.rules import REPEATS, apply_rules
from graphtide.io.options import DEFAULTS, Choice, ReadOptions
from graphtide.io.records import EdgeList

if TYPE_CHECKING:
    import pandas as pd

_MOST_EDGES = 2**30 - 1  # Both ends of each must be numbered in 32 bits.


class Graph:
    """An undirected graph that never changes. Its ids are sorted, so row order does not matter.

    Parameters
    ----------
    edges
        A path, tuples ``(source, target[, weight[, time]])``, a pandas, Polars or Arrow table, a
        NetworkX or igraph graph, a SciPy sparse matrix, a (2, m) array or another `Graph`.
    source, target, weight, time
        Columns, by name or by position from 1, where the usual names do not settle it.
        ``weight=False`` and ``time=False`` ignore such a column.
    repeats
        A pair given several times keeps its largest weight (``"max"``) or their ``"sum"``.
    bipartite
        Prefixes for sources and targets, such as ``("user:", "item:")``.

    >>> graph = Graph([("b", "a", 2.0), ("a", "b", 3.0), ("b", 7, 1.0)])
    >>> graph.ids.tolist(), graph.n_edges
    (['7', 'a', 'b'], 2)
    >>> graph.adjacency.toarray().tolist()
    [[0.0, 0.0, 1.0], [0.0, 0.0, 3.0], [1.0, 3.0, 0.0]]
    """

    id_table: Ids
    _adjacency: sparse.csr_array
    times: Times | None  # The earliest time of each pair, aligned with adjacency.data.
    weighted: bool
    unweighted: Mask | None  # Entries that show 1.0 because their rows gave no weight.
    bipartite: Prefixes | None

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
    ) -> None:
        options = ReadOptions(source=source, target=target, weight=weight, time=time)
        if isinstance(edges, Graph) and options != DEFAULTS:
            raise InputError("A Graph has no columns to choose; pass graph.to_frame().")
        self.__setstate__(vars(make_graph(edges, options, repeats, bipartite)))

    @classmethod
    def from_parts(
        cls,
        ids: Ids,
        adjacency: sparse.csr_array,
        *,
        times: Times | None = None,
        weighted: bool = False,
        bipartite: Prefixes | None = None,
        unweighted: Mask | None = None,
    ) -> Self:
        """Wrap parts that already obey the rules, without a check or a copy."""
        self = cls.__new__(cls)
        parts = {"id_table": ids, "_adjacency": adjacency, "times": times, "weighted": weighted}
        self.__setstate__(parts | {"bipartite": bipartite, "unweighted": unweighted})
        return self

    def __setstate__(self, parts: dict[str, Any]) -> None:
        for name, part in parts.items():
            setattr(self, name, readonly(part) if isinstance(part, np.ndarray) else part)

    @property
    def ids(self) -> Strings:
        """The node ids, sorted by code point: the order of the adjacency matrix's rows."""
        return self.id_table.strings

    @property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric matrix of weights, read-only. Use ``.copy()`` for one you can change."""
        return _frozen(self._adjacency)

    @property
    def n_nodes(self) -> int:
        return len(self.id_table)

    @property
    def n_edges(self) -> int:
        """The number of linked pairs, each counted once."""
        return len(self._adjacency.indices) // 2

    def __repr__(self) -> str:
        return f"<Graph: {counted(self.n_nodes, 'node')}, {counted(self.n_edges, 'edge')}>"

    def edge_list(self) -> EdgeList:
        """Return each edge once, and the nodes that have none."""
        matrix, text = self._adjacency, self.id_table.to_arrow()
        degrees = np.diff(matrix.indptr)
        rows = np.repeat(np.arange(self.n_nodes, dtype=np.int32), degrees)
        upper = rows < matrix.indices
        source, target = rows[upper], matrix.indices[upper]
        if self.bipartite and any(self.bipartite):
            source, target = self._by_side(source, target)
        weight = matrix.data[upper] if self.weighted else None
        if weight is not None and self.unweighted is not None:
            weight[self.unweighted[upper]] = np.nan
        time = None if self.times is None else self.times[upper]
        alone = None if degrees.all() else text.filter(pa.array(degrees == 0))
        return EdgeList(text.take(source), text.take(target), weight, time, alone)

    def _by_side(self, source: Rows, target: Rows) -> tuple[Rows, Rows]:
        """Turn edges so that they start on the side of the first prefix."""
        import pyarrow.compute as pc

        left, right = self.bipartite or ("", "")
        longer = max(left, right, key=len)
        on_left = np.asarray(pc.starts_with(self.id_table.to_arrow(), longer)) == (longer == left)
        turn = on_left[target] & ~on_left[source]
        return np.where(turn, target, source), np.where(turn, source, target)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per edge: source, target, and weight and time if the graph has them."""
        return pa.table(self.edge_list().columns()).to_pandas().copy()

    def save(self, path: PathLike, *, format: str | None = None) -> None:
        """Write the edges in the format that the extension names, or to stdout for ``"-"``.

        In a table, a node without edges is written as a self loop, which reads back as that node.
        """
        from graphtide.io.write import write_edges

        write_edges(path, self.edge_list(), format)


def make_graph(edges: Any, options: ReadOptions, repeats: str, bipartite: object) -> Graph:
    """Read edges, number their ids and apply the input rules. A `Graph` is returned as it is."""
    check_choice("repeats", repeats, REPEATS)
    prefixes = check_prefixes(bipartite)
    if isinstance(edges, Graph):
        return edges
    given = load_edges(edges, DEFAULTS if options == DEFAULTS else options, prefixes)
    if len(given) > _MOST_EDGES:
        raise InputError(f"There are {len(given):,} edges; the most is {_MOST_EDGES:,}.")
    columns = [given.source, given.target] + ([] if given.nodes is None else [given.nodes])
    ids, ends = number_nodes(columns)
    table = at_both_ends(apply_rules(given, ends.pop(0), ends.pop(0), repeats), len(ids))
    weights = table.weights if len(table.weights) else np.ones(len(table.neighbors))
    blank = np.isnan(weights)
    weights[blank] = 1
    return Graph.from_parts(
        ids,
        sparse.csr_array(
            (weights, table.neighbors, table.starts.astype(np.int32)), (len(ids),) * 2
        ),
        times=None if given.time is None else table.times,
        weighted=given.weight is not None or len(table.weights) > 0,
        bipartite=prefixes,
        unweighted=blank if blank.any() else None,
    )


def _frozen(matrix: sparse.csr_array) -> sparse.csr_array:
    """Return a new matrix over read-only views, so that no method of it can alter the graph."""
    view = sparse.csr_array.__new__(sparse.csr_array)
    view.__dict__.update(matrix.__dict__)
    view.data, view.indices, view.indptr = map(
        readonly, (matrix.data, matrix.indices, matrix.indptr)
    )
    view.has_canonical_format = True
    return view
