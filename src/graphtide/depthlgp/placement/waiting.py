"""Which waiting nodes a batch connects to a node that has a vector.

A waiting node's stored edges lead only to other waiting nodes. So they are followed only when a
batch gives their group a way out, and adding to a group that goes on waiting costs nothing.
"""

import numpy as np

from graphtide._core.arrays import Rows
from graphtide.depthlgp.solver.batch import components_of, distinct
from graphtide.depthlgp.state.snapshot import WAITING
from graphtide.depthlgp.state.state import State

NO_ROWS = np.zeros(0, np.int64)
_STEPS = 12  # Each step of a search is a look-up. Deeper groups are found among all that wait.


def woken_by(state: State, named: Rows, high: Rows, low: Rows, anchors: Rows) -> Rows:
    """Return the stored rows without a vector that new pairs, or new ``anchors``, may connect.

    ``named`` has all stored rows among them.
    """
    if state.has_vector(named).all():
        return NO_ROWS
    known, ends = len(state.ids), np.concatenate([high, low, anchors])
    lacking = ~state.has_vector(ends)
    # All nodes that have a vector count as one, which is numbered 0 and linked to the anchors.
    nodes, numbers = np.unique(np.append(-1, np.where(lacking, ends, -1)), return_inverse=True)
    first, second, third = np.split(numbers[1:], [len(high), 2 * len(high)])
    labels = components_of(np.append(first, third), np.append(second, 0 * third), len(nodes))
    reached, stored = labels == labels[0], (nodes >= 0) & (nodes < known)
    woken = _groups(state, nodes[reached & stored])
    # A woken group may pass the connection on through another part of the batch.
    return _groups(state, nodes[stored]) if np.isin(nodes[~reached], woken).any() else woken


def _groups(state: State, rows: Rows) -> Rows:
    """Return sorted rows that have no vector, and all that wait with them."""
    found = front = rows
    for _ in range(_STEPS):
        if len(front) == 0:
            return found
        front = np.setdiff1d(state.edges.entries(front).neighbors, found)
        found = distinct(found, front)
    waiting = distinct(np.flatnonzero(state.all_records()["status"] == WAITING), found)
    first, second = (np.searchsorted(waiting, end) for end in state.edges.entries(waiting)[:2])
    labels = components_of(first, second, len(waiting))
    return waiting[np.isin(labels, labels[np.searchsorted(waiting, rows)])]
