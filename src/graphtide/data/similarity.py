"""Exact search by cosine similarity."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from graphtide._core.arrays import Rows, Values, Vectors
from graphtide._core.errors import InputError, shown
from graphtide.data.ids import Ids
from graphtide.data.inputs.vectors import as_ids

_BLOCK = 1024
# Beyond these lengths, float32 products overflow or lose their digits.
_SHORTEST, _LONGEST = 1e-30, 1e30


def inverse_norms(vectors: Vectors) -> Values:
    """Return 1 / length of each row as float32: 0 for a zero row, NaN for an extreme length."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    usual = (lengths > _SHORTEST) & (lengths < _LONGEST)
    inverse = np.divide(1, lengths, out=np.where(lengths == 0, 0, np.nan), where=usual)
    return np.asarray(inverse, np.float32)


def check_query(query: Any, dimensions: int) -> Vectors:
    """Return a query vector as float64, if it has the right length and a direction."""
    try:
        vector = np.asarray(query, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The query is {shown(query)}; give an id or a vector.") from None
    if vector.shape not in ((dimensions,), (1, dimensions)):
        raise InputError(
            f"The query has shape {vector.shape}; give an id or one vector of {dimensions} numbers."
        )
    if not np.isfinite(vector).all() or not vector.any():
        raise InputError("The query vector must be finite and not all zero, to have a direction.")
    return vector.ravel()


def rows_among(ids: Ids, among: str | Iterable[Any] | None) -> Rows | None:
    """Return the sorted rows of the ids that have a prefix, or that are in a collection."""
    if among is None:
        return None
    if isinstance(among, str):
        return np.flatnonzero(
            np.asarray(pc.starts_with(ids.to_arrow(), among and as_ids([among])[0]))
        )
    rows = ids.find(as_ids(among))
    return np.unique(rows[rows >= 0])


def top_cosines(
    vectors: Vectors,
    inverse: Values,
    query: Vectors,
    k: int,
    *,
    among: Rows | None = None,
    exclude: Rows | None = None,
) -> tuple[Rows, Values]:
    """Return the ``k`` rows most similar to ``query``, best first, and their cosines.

    ``inverse`` comes from `inverse_norms` and ``query`` from `check_query`. ``among`` lists the
    rows to search, sorted, and ``exclude`` rows to leave out. Ties go to the earlier row.

    >>> vectors = np.array([[1, 0], [0, 2], [3, 3]], np.float32)
    >>> top_cosines(vectors, inverse_norms(vectors), np.array([1.0, 0]), 1, exclude=[0])[0]
    array([2])
    """
    unit = query / np.abs(query).max()
    unit = unit / np.linalg.norm(unit)
    direction = unit.astype(np.float32)
    with np.errstate(all="ignore"):
        if among is not None and len(among) < len(vectors) // 8:
            scores = (vectors[among] @ direction) * inverse[among]
        else:
            scores = vectors @ direction
            scores *= inverse
            scores = scores if among is None else scores[among]
    peaks = _peaks(scores)
    if np.isnan(peaks).any():
        odd = np.flatnonzero(np.isnan(scores))
        exact = vectors[odd if among is None else among[odd]].astype(np.float64)
        scores[odd] = exact @ unit / np.linalg.norm(exact, axis=1)
        peaks = _peaks(scores)
    hidden = np.asarray([] if exclude is None else exclude, np.int64)
    if among is not None and len(hidden):
        hidden = np.searchsorted(among, hidden[np.isin(hidden, among)])
    scores[hidden] = -np.inf
    # At least k blocks that lost no row reach this floor, so the best k rows do as well.
    needed = k + len(hidden)
    floor = np.partition(peaks, -needed)[-needed] if needed <= len(peaks) else -2.0
    best = np.flatnonzero(scores >= floor)
    if len(best) > 4 * k + 256:
        best = best[scores[best] >= np.partition(scores[best], -k)[-k]]
    best = best[np.argsort(-scores[best], kind="stable")[:k]]
    return best if among is None else among[best], np.clip(scores[best], -1, 1)


def _peaks(scores: Values) -> Values:
    return np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK))
