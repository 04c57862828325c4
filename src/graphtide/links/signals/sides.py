"""The two sides of a graph of users and items, whether declared by prefixes or evident."""

import numpy as np

from graphtide._core.arrays import Keys, Labels, Rows, Values
from graphtide._core.kernels import inner_kernel, subroutine
from graphtide.data.ids import Ids
from graphtide.depthlgp.state.current import Current, row_of
from graphtide.features.rows import FeatureRows

SOURCES, UNKNOWN, TARGETS = 1, 0, -1
_LEAST_CYCLES = 8  # Each is even by chance half of the time.
_STRAY_SHARE = 0.02
_LEAST_PER_INITIAL = 3
_DOUBT = 0.25  # Added to the evidence of features, so that a faint leaning shows no side.


def _initials(ids: Ids) -> Keys:
    """Return a positive number for the first two bytes of each id, with all digits alike."""
    starts, stops = ids.offsets[:-1], ids.offsets[1:]
    second = np.where(stops > starts + 1, ids.text.take(starts + 1, mode="clip"), 0)
    second[(second >= ord("0")) & (second <= ord("9"))] = ord("0")
    return np.asarray(1 + (ids.text[starts].astype(np.int64) << 8 | second))


def by_initials(ids: Ids, telling: Keys) -> Labels:
    """Return the side that each id's start shows, or 0. ``telling`` is from `evident_sides`."""
    found = _initials(ids)
    return np.isin(found, telling).astype(np.int8) - np.isin(-found, telling)


def column_leanings(sources: FeatureRows, targets: FeatureRows, n_columns: int) -> Values:
    """Return how far each column of features is used by sources alone (1) or targets alone (-1)."""
    first, second = (
        abs(rows.matrix(n_columns)).sum(axis=0) / max(len(rows.numbers), 1)
        for rows in (sources, targets)
    )
    return np.asarray((first - second) / np.maximum(first + second, 1e-12))


def by_features(rows: FeatureRows, leanings: Values) -> Labels:
    """Return the side whose columns each row clearly uses, or 0."""
    dense = rows.numbers.shape[1]
    votes = np.hstack(
        [abs(rows.numbers) * leanings[:dense], abs(rows.weights) * leanings[rows.terms]]
    )
    total = votes.sum(axis=1)
    clear = 2 * abs(total) > abs(votes).sum(axis=1) + _DOUBT
    return np.asarray(np.sign(total) * clear, np.int8)


def evident_sides(
    edges: Current, ids: Ids, source_share: float | None
) -> tuple[Labels, Keys] | None:
    """If the graph has two sides, return each node's, and the initials of ids times their side.

    It has if next to no edge stays within a side, around the best-connected node. Trees and rings
    pass that test by accident, so they count only if no source was also a target, in which case
    ``source_share`` is the share of nodes that were sources.

    Nothing says which way round a separate part of the graph lies. It stays unknown, unless the
    ids of the two sides start with different letters, as in "u17" and "i4".
    """
    degrees = np.diff(edges.base.starts)
    if not degrees.any():
        return None
    sides, hub = np.zeros(len(degrees), np.int8), int(degrees.argmax())
    sides[hub] = SOURCES
    spread(
        edges,
        sides,
        edges.base.neighbors[slice(*edges.base.starts[hub : hub + 2])].astype(np.int64),
    )
    strays = _recount(edges, sides)
    while strays > (fewer := _recount(edges, sides)) * 2:
        strays = fewer
    joined = np.flatnonzero(sides)
    cycles = int(degrees[joined].sum()) // 2 - len(joined) + 1
    if fewer > _STRAY_SHARE * cycles or (cycles < _LEAST_CYCLES and source_share is None):
        return None
    # Without a better clue, the sources are the larger side.
    share, wanted = np.mean(sides[joined] == SOURCES), 1 if source_share is None else source_share
    if abs(share - wanted) > abs(1 - share - wanted):
        sides = -sides
    initials, which = np.unique(_initials(ids)[joined], return_inverse=True)
    sums = np.bincount(which, sides[joined]).astype(np.int64)
    telling = abs(sums).sum() >= (1 - _STRAY_SHARE) * len(joined)
    telling &= len(initials) <= max(len(joined) // _LEAST_PER_INITIAL, 2)
    return sides, (initials * np.sign(sums))[: None if telling else 0]


def spread(edges: Current, sides: Labels, rows: Rows) -> Rows:
    """Put the unknown ``rows``, and all unknown nodes beyond, opposite most of their neighbours.

    Return the nodes that got a side.
    """
    queue = np.empty(len(sides), np.int64)
    return queue[: _spread(edges, sides, rows, queue)]


@inner_kernel
def _spread(edges: Current, sides: Labels, rows: Rows, queue: Rows) -> int:
    head, tail, queued = 0, 0, 2
    for row in rows:
        if sides[row] == UNKNOWN and _vote(edges, sides, row):
            queue[tail], sides[row], tail = row, queued, tail + 1
    while head < tail:
        node, head = queue[head], head + 1
        sides[node] = TARGETS if _vote(edges, sides, node) > 0 else SOURCES
        table, start, stop = row_of(edges, node)
        for entry in range(start, stop):
            other = table.neighbors[entry]
            if sides[other] == UNKNOWN:
                queue[tail], sides[other], tail = other, queued, tail + 1
    return tail


@subroutine
def _vote(edges: Current, sides: Labels, node: int) -> int:
    table, start, stop = row_of(edges, node)
    vote = 0
    for entry in range(start, stop):
        side = sides[table.neighbors[entry]]
        vote += side if abs(side) == 1 else 0
    return vote


@inner_kernel
def _recount(edges: Current, sides: Labels) -> int:
    """Move each node that is on the side of most of its neighbours. Return the stray edges."""
    strays = 0
    for node in range(len(sides)):
        if sides[node]:
            vote = _vote(edges, sides, node)
            if vote * sides[node] > 0:
                sides[node] = -sides[node]
            _, start, stop = row_of(edges, node)
            strays += (stop - start - abs(vote)) // 2
    return (strays + 1) // 2
