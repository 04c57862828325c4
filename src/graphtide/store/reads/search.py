"""Exact search by cosine over a snapshot and the changes made since, without merging them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Rows, Values
from graphtide._core.errors import InputError
from graphtide.data.convert import as_ids
from graphtide.data.embedding import Embedding
from graphtide.data.similarity import check_query, rows_among, top_cosines
from graphtide.depthlgp.solver.batch import distinct
from graphtide.depthlgp.state.state import State
from graphtide.store.reads.nodes import placed_rows

_NO_ROWS = np.zeros(0, np.int64)


class _Piece(NamedTuple):
    """Vectors as they were at some version, their sorted rows, and the positions outdated since."""

    vectors: Embedding
    rows: Rows | None  # None stands for 0, 1, 2...
    outdated: Rows

    def without(self, rows: Rows) -> "_Piece":
        if self.rows is None:
            found = rows[rows < len(self.vectors)]
        else:
            at = np.searchsorted(self.rows, rows)
            found = at[self.rows.take(at, mode="clip") == rows]
        return self._replace(outdated=np.concatenate([self.outdated, found]))


class _Pieces:
    """A state's vectors in a few pieces of falling size, so that a change copies little."""

    def __init__(self, state: State) -> None:
        self._latest = state.settings.version, [_Piece(state.base_embedding, None, _NO_ROWS)]

    def at(self, state: State) -> list[_Piece]:
        version, pieces = self._latest
        if version < state.version:
            moved, recorded = state.vectors.changed(version), state.records.changed(version)
            gone = distinct(moved, recorded[~state.has_vector(recorded)])
            pieces = [piece.without(gone) for piece in pieces]
            while (last := pieces[-1].rows) is not None and len(last) <= 2 * len(moved):
                moved = distinct(moved, np.delete(last, pieces.pop().outdated))
            if len(rows := moved[state.has_vector(moved)]):
                pieces.append(_Piece(state.embedding(rows), rows, _NO_ROWS))
            self._latest = state.version, pieces
        return pieces


class Search(NamedTuple):
    """A query that stays valid while the state changes."""

    pieces: list[_Piece]
    query: Values

    def best(self, k: int, among: str | Iterable[Any] | None) -> list[tuple[str, float]]:
        """Return the best ``k`` ids and their cosines."""
        among = among if among is None or isinstance(among, str) else list(among)
        found: list[tuple[str, float]] = []
        for part, _, outdated in self.pieces:
            allowed = rows_among(part.id_table, among)
            rows, cosines = top_cosines(
                part.searched, part.inverse_norms, self.query, k, among=allowed, exclude=outdated
            )
            ids = map(part.id_table.__getitem__, rows.tolist())
            found += zip(ids, cosines.tolist(), strict=True)
        return sorted(found, key=lambda pair: -pair[1])[:k]


def prepare_search(state: State, query: Any, *, exclude_neighbors: bool) -> Search:
    """Return the search for a vector, or for an id, which is then left out of the result."""
    exclude: Rows = _NO_ROWS
    if not isinstance(query, list) and np.ndim(query) == 0:
        exclude = placed_rows(state, as_ids([query]))
        query = state.vectors.take(exclude)
        if exclude_neighbors:
            exclude = np.append(exclude, state.edges.around(exclude)[1])
    elif exclude_neighbors:
        raise InputError("exclude_neighbors needs an id as the query, not a vector.")
    query = check_query(query, state.predictor.dimension)
    pieces = state.derived_from_base(_Pieces).at(state)
    return Search([piece.without(exclude) for piece in pieces], query)
