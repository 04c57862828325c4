"""Keeping a scene in step with a state that changes."""

import threading
from dataclasses import replace

import numpy as np

from graphtide._core.arrays import Labels, Rows
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.data.prefixes import on_first_side
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.current import Current
from graphtide.depthlgp.state.layered import with_room
from graphtide.depthlgp.state.state import State
from graphtide.links.ranker import PART, SIDES, Ranker, declared_sides, survey
from graphtide.links.scene import Scene
from graphtide.links.signals.census import Census
from graphtide.links.signals.sides import SOURCES, TARGETS, UNKNOWN, by_initials, spread


class Follower:
    """Keeps the sides and the census in step with a state, looking only at what has changed."""

    def __init__(self, state: State, surveyed: tuple[Ranker, Labels | None] | None = None) -> None:
        if surveyed is None and PART in state.parts:
            array = state.node_arrays.get(SIDES)
            stored = array.between(0, len(state.ids)) if array else None
            surveyed = (
                Ranker.from_part(state.parts[PART]),
                stored,
            )
        self.ranker, sides = surveyed or survey(state, seed=0)
        self._sides = np.zeros(0, np.int8) if sides is None else np.array(sides)
        self._census: Census | None = None
        self._n_nodes = self._n_changes = 0
        self._lock = threading.Lock()

    def scene(self, state: State) -> Scene:
        with self._lock:
            edges, count = state.edges.current(), len(state.ids)
            changes = state.edges.touched[self._n_changes :] if self._census else []
            rows = np.arange(self._n_nodes, count)
            rows = distinct(rows, *changes) if changes else rows
            self._sides = with_room(self._sides, count)
            sides = self._sides[:count]
            if self.ranker.two_sided:
                reached = self._find_sides(state, edges, rows[sides[rows] == UNKNOWN])
                rows = distinct(rows, reached) if self._census else rows
            if self._census is None:
                self._census = Census(edges, sides, self.ranker.pace)
            elif len(rows):  # A second reader of one version must leave it alone.
                self._census.update(edges, sides, rows)
            self._n_nodes, self._n_changes = count, len(state.edges.touched)
            return Scene(state, self.ranker, edges, self._census)

    def _find_sides(self, state: State, edges: Current, rows: Rows) -> Rows:
        """Give sides to rows that lack one. Return any other rows that got one on the way."""
        sides = self._sides[: len(state.ids)]
        reached = rows[:0] if declared_sides(state) else spread(edges, sides, rows)
        rows = rows[sides[rows] == UNKNOWN]
        sides[rows] = sides_of_ids(state, self.ranker, state.ids.take(rows))
        return reached


def sides_of_ids(state: State, ranker: Ranker, ids: Ids) -> Labels:
    """Return the side that each id's spelling shows, or 0."""
    if prefixes := declared_sides(state):
        return np.where(on_first_side(ids.to_arrow(), prefixes), SOURCES, TARGETS).astype(np.int8)
    return by_initials(ids, ranker.initials)


def graph_with_sides(state: State) -> Graph:
    """Return the present graph, read so that a new fit takes the same side for the sources."""
    graph = state.graph()
    if SIDES not in state.node_arrays:
        return graph
    sides = current_scene(state).census.sides
    share = float(np.sum(sides == SOURCES) / max(int(np.count_nonzero(sides)), 1))
    return Graph.from_parts(
        graph.id_table, graph.entries, replace(graph.reading, source_share=share)
    )


def current_scene(state: State) -> Scene:
    return state.derived(_scene)


def _scene(state: State) -> Scene:
    return state.derived_from_base(Follower).scene(state)
