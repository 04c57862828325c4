"""Finding a store's nodes by id, and saying why one has no vector."""

import numpy as np

from graphtide._core.arrays import Mask, Rows
from graphtide._core.errors import shown
from graphtide.data.embedding import Embedding, UnknownIdError
from graphtide.data.ids import Ids
from graphtide.depthlgp.state.snapshot import REMOVED, WAITING
from graphtide.depthlgp.state.state import State


def placed_rows(state: State, wanted: Ids) -> Rows:
    """Return the row of each id, all of which must have a vector."""
    rows = state.ids.find(wanted)
    if (lacking := (rows < 0) | ~state.has_vector(np.maximum(rows, 0))).any():
        raise _no_vector(state, wanted, rows, lacking)
    return rows


def stored_vectors(state: State, wanted: Ids) -> Embedding:
    """Return the vectors of some ids, in their order and each once."""
    rows = placed_rows(state, wanted)
    return state.embedding(rows[np.sort(np.unique(rows, return_index=True)[1])])


def removable_rows(state: State, wanted: Ids) -> Rows:
    """Return the sorted rows of the ids that are not removed yet. All must be known."""
    rows = state.ids.find(wanted)
    if (rows < 0).any():
        raise _no_vector(state, wanted, rows, rows < 0)
    rows = np.unique(rows)
    return rows[state.records.take(rows)["status"] != REMOVED]  # type: ignore[no-any-return]


def _no_vector(state: State, wanted: Ids, rows: Rows, lacking: Mask) -> UnknownIdError:
    first = int(np.argmax(lacking))
    node = shown(wanted[first])
    if rows[first] < 0:
        return UnknownIdError(
            f"There is no node {node}; ids here look like {shown(state.ids.base[0])}."
        )
    if state.records.take(rows[first : first + 1])["status"][0] == WAITING:
        return UnknownIdError(f"{node} has no vector yet: it has no path to a known node.")
    return UnknownIdError(f"{node} was removed.")
