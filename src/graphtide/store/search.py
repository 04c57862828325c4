"""Exact search by cosine over a snapshot and the changes made since, without merging them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.checks import Array
from graphtide.data.embedding import Embedding
from graphtide.data.similarity import rows_among, top_cosines
from graphtide.depthlgp.state.state import State, with_vector


class Searchable(NamedTuple):
    """The snapshot's vectors, the rows of those that are outdated, and the vectors set since."""

    base: Embedding
    outdated: Array
    recent: Embedding
    recent_rows: Array


def searchable(state: State) -> Searchable:
    """Return a view of the vectors that stays valid while the state changes."""
    if "searchable" not in state.cache:
        rows = state.records.changed()
        records = state.records.take(rows)
        newer = records["version"] > state.settings.version
        recent = rows[newer & with_vector(records)]
        outdated = rows[newer & (rows < len(state.base_embedding))]
        view = Searchable(state.base_embedding, outdated, state.embedding(recent), recent)
        state.cache["searchable"] = view
    return state.cache["searchable"]  # type: ignore[no-any-return]


def search(
    view: Searchable, query: Array, k: int, among: str | Iterable[Any] | None, exclude: Array
) -> list[tuple[str, float]]:
    """Return the best ``k`` ids and cosines, leaving out the state's rows ``exclude``."""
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
            found += zip(
                map(part.id_table.__getitem__, rows.tolist()), cosines.tolist(), strict=True
            )
    return sorted(found, key=lambda pair: -pair[1])[:k]
