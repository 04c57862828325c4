"""How far a revision should reach beyond the nodes that a batch names.

An inferred vector is roughly the mean of its neighbours', so it is out of date once they move,
even if its own edges stay. Left alone, it then misleads the next newcomers.
"""

import numpy as np

from graphtide._core.arrays import Rows, Values
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.snapshot import INFERRED
from graphtide.depthlgp.state.state import State

_HOPS = 3
_LEAST_MOVE = 0.015


def with_ripples(state: State, revised: Rows, ends: Rows) -> Rows:
    """Return the sorted rows ``revised``, and the inferred nodes that should move with them.

    ``ends`` has both ends of each new edge. A revised node is taken to move by the share of its
    edges that are new, and any other by the mean of its neighbours' moves. It is taken in if that
    is at least `_LEAST_MOVE`. The moves times the degrees never add up to more than they did a hop
    before, so each hop takes in at most 1 / `_LEAST_MOVE` edges for each new one, whatever the
    size of the graph.
    """
    gained = np.bincount(np.searchsorted(revised, ends[np.isin(ends, revised)]), None, len(revised))
    gained = np.maximum(gained, 1)  # The edges of a stale node changed in an earlier batch.
    front, moves = revised, gained / (_degrees(state, revised) + gained)
    for _ in range(_HOPS):
        nodes, neighbors, _, _ = state.edges.around(front)
        free = (state.records.take(neighbors)["status"] == INFERRED) & ~np.isin(neighbors, revised)
        reached, where = np.unique(neighbors[free], return_inverse=True)
        pushes = np.bincount(where, moves[np.searchsorted(front, nodes[free])])
        moves = pushes / np.maximum(_degrees(state, reached), 1)
        front, moves = reached[moves >= _LEAST_MOVE], moves[moves >= _LEAST_MOVE]
        if len(front) == 0:
            break
        revised = distinct(revised, front)
    return revised


def _degrees(state: State, rows: Rows) -> Values:
    return state.table.take(rows)[:, state.layout.degree]
