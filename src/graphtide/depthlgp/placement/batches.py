"""Reading a batch as the fit's edges were read."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import pyarrow as pa

from graphtide._core.checks import check_choice
from graphtide._core.errors import InputError, listed, shown
from graphtide.data.graph import Graph, graph_of
from graphtide.data.ids import Ids
from graphtide.data.inputs.edges import load_edges
from graphtide.data.prefixes import prefix_batch, starts_with
from graphtide.data.reading import Reading
from graphtide.data.rules import REPEATS
from graphtide.depthlgp.state.features import encoder_of
from graphtide.depthlgp.state.state import State
from graphtide.io.cells.ids import ids_from_values
from graphtide.io.options import DEFAULTS, option
from graphtide.io.records import EdgeList, as_text

_SAMPLE = 100


def read_batch(state: State, edges: Any) -> EdgeList:
    """Return edges with their final ids. An `EdgeList` has them already."""
    if isinstance(edges, EdgeList):
        return edges
    return with_final_ids(state, load_batch(edges, state.reading))


def load_batch(edges: Any, reading: Reading, **options: Any) -> EdgeList | Graph:
    """Read rows, which needs no state. ``options`` of `read_graph` go before the fit's."""
    if isinstance(edges, Graph):
        return edges
    edges = [] if edges is None else list(edges) if isinstance(edges, Iterator) else edges
    given = {name: value for name, value in options.items() if value is not None}
    refused = {name for name, column in (reading.columns | given).items() if column is False}
    tuples = isinstance(edges, list | tuple) and not (edges and isinstance(edges[0], Mapping))
    moved = reading.from_tuples and reading.columns.keys() - {"relation"}
    if tuples and not moved and given.keys() <= refused <= {"weight", "time", "relation"}:
        return _from_tuples(edges, reading, refused)
    two_sided = reading.prefixes is not None
    return load_edges(edges, reading.batch_options(given), two_sided=two_sided)


def with_final_ids(state: State, loaded: EdgeList | Graph) -> EdgeList:
    """Give what `load_batch` has read the model's prefixes."""
    if isinstance(loaded, Graph):
        return _from_graph(state, loaded)
    _check_not_features(state, loaded)
    return _prefixed(state, loaded)


def _check_not_features(state: State, edges: EdgeList) -> None:
    """A table of ids and titles reads as edges too, and `add` would store a node for each title."""
    if not len(edges) or (encoder := encoder_of(state)) is None:
        return
    named = edges.chosen.get("target")
    title = as_text(edges.target[:1])[0].as_py() if named is None else named
    if title not in encoder.columns or state.reading.is_usual_target(str(title)):
        return
    if named is None:  # A header that was taken for data is the first edge, and names no node.
        left, right = state.prefixes or ("", "")
        ends = left + as_text(edges.source[:1])[0].as_py(), right + title
        if (state.ids.find(Ids.from_strings(ends)) >= 0).any():
            return
    raise InputError(
        f"The edges have the column {shown(title)}, which is one of the model's features. Give "
        f"such a table with {option('features')}; if it does hold edges, call its columns "
        "source and target."
    )


def merged_by(edges: EdgeList, reading: Reading, repeats: str | None) -> EdgeList:
    """Merge the rows of one batch by another rule than the model's."""
    if repeats is None or check_choice("repeats", repeats, REPEATS) == reading.repeats:
        return edges
    return graph_of(edges, replace(reading, repeats=repeats)).edge_list()


def _from_tuples(rows: Sequence[Any], reading: Reading, ignored: Set[str]) -> EdgeList:
    rows, relation = _without_relations(rows, reading)
    if ignored >= {"weight", "time"}:
        rows = [row[:2] if isinstance(row, tuple | list) else row for row in rows]
    changes: dict[str, Any] = {"relation": relation, **dict.fromkeys(ignored)}
    found = load_edges(rows, DEFAULTS)
    return replace(found, **changes) if ignored or reading.relations else found


def _without_relations(
    rows: Sequence[Any], reading: Reading
) -> tuple[Sequence[Any], pa.Array | None]:
    """Take each tuple's relation out. It stands where the model's own relations are found."""
    relations, usual = reading.relations, reading.columns.get("relation")
    if not (relations and rows and all(isinstance(row, tuple | list) for row in rows)):
        return rows, None
    if (width := min(map(len, rows))) < 3:
        return rows, None
    known = set(relations)
    found = {i: sum(str(row[i]) in known for row in rows[:_SAMPLE]) for i in range(1, width)}
    best = [i for i, count in found.items() if count == max(found.values())]
    if isinstance(usual, int) and usual - 1 in best:
        best = [usual - 1]
    elif not found[best[0]]:
        best = [2]
    if not found[best[0]] and not isinstance(rows[0][best[0]], str):
        return rows, None
    if len(best) > 1:
        raise InputError(
            f"edges, row 1: more than one value of {shown(rows[0])} could be the relation, "
            f"which is one of {listed(relations)}; give a table or dicts, with named columns."
        )
    at = best[0]
    names = ids_from_values([row[at] for row in rows], lambda i: f"edges, row {i + 1}", "relation")
    return [(*row[:at], *row[at + 1 :]) for row in rows], names


def _from_graph(state: State, graph: Graph) -> EdgeList:
    prefixes, found = state.reading.prefixes, graph.edge_list(as_given=True)
    if state.reading.directed and not graph.reading.directed and len(found):
        raise InputError(
            "The model is directed, but this Graph is not; make it with directed=True."
        )
    if not prefixes or graph.bipartite == prefixes:
        return found
    has_sides = graph.reading.directed or graph.sources is not None
    if has_sides and found.nodes is None and not any(graph.bipartite or ()):
        return _prefixed(state, found)
    if not starts_with(graph.id_table.to_arrow(), prefixes).all():
        raise InputError(
            f"This Graph does not say which of its nodes take the prefixes {listed(prefixes)}; "
            f"make it with bipartite={prefixes!r}, or give its edges as a table."
        )
    return found


def _prefixed(state: State, edges: EdgeList) -> EdgeList:
    if not (prefixes := state.reading.prefixes):
        return edges
    ids = state.ids
    return prefix_batch(
        edges, prefixes, lambda end: ids.find(Ids.from_arrow(end)) >= 0, ids.base[0]
    )
