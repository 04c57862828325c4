"""Exact search by cosine over a snapshot and the changes made since, without merging them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Rows, Values
from graphtide._core.errors import InputError
from graphtide.data.convert import as_ids
from graphtide.data.embedding import Embedding
from graphtide.data.similarity import check_query, rows_among, top_cosines
from graphtide.depthlgp.state.state import State, with_vector
from graphtide.store.nodes import placed_rows


class Searchable(NamedTuple):
    """The snapshot's vectors, the rows of those that are outdated, and the vectors set since."""

    base: Embedding
    outdated: Rows
    recent: Embedding
    recent_rows: Rows


def _searchable(state: State) -> Searchable:
    rows = state.records.changed()
    alive, moved = with_vector(state.records.take(rows)), np.isin(rows, state.vectors.changed())
    recent = rows[alive & moved]
    outdated = rows[(moved | ~alive) & (rows < state.vectors.n_base)]
    return Searchable(state.base_embedding, outdated, state.embedding(recent), recent)


class Search(NamedTuple):
    """A query that stays valid while the state changes. ``exclude`` are rows of the state."""

    vectors: Searchable
    query: Values
    exclude: Rows

    def best(self, k: int, among: str | Iterable[Any] | None) -> list[tuple[str, float]]:
        """Return the best ``k`` ids and their cosines."""
        view, query, exclude = self
        among = among if among is None or isinstance(among, str) else list(among)
        hidden = (
            np.concatenate([view.outdated, exclude[exclude < len(view.base)]]),
            np.flatnonzero(np.isin(view.recent_rows, exclude)) if len(view.recent) else None,
        )
        found: list[tuple[str, float]] = []
        for part, skipped in zip((view.base, view.recent), hidden, strict=True):
            if len(part):
                allowed = rows_among(part.id_table, among)
                rows, cosines = top_cosines(
                    part.vectors, part.inverse_norms, query, k, among=allowed, exclude=skipped
                )
                ids = map(part.id_table.__getitem__, rows.tolist())
                found += zip(ids, cosines.tolist(), strict=True)
        return sorted(found, key=lambda pair: -pair[1])[:k]


def prepare_search(state: State, query: Any, *, exclude_neighbors: bool) -> Search:
    """Return the search for a vector, or for an id, which is then left out of the result."""
    exclude: Rows = np.zeros(0, np.int64)
    if not isinstance(query, list) and np.ndim(query) == 0:
        exclude = placed_rows(state, as_ids([query]))
        query = state.vectors.take(exclude)
        if exclude_neighbors:
            exclude = np.append(exclude, state.edges.around(exclude)[1])
    elif exclude_neighbors:
        raise InputError("exclude_neighbors needs an id as the query, not a vector.")
    query = check_query(query, state.predictor.dimension)
    return Search(state.derived(_searchable), query, exclude)
