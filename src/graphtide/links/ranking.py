"""Lists and scores for the nodes of a request, in blocks on several threads."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from graphtide._core.arrays import Mask, Rows, Values
from graphtide._core.kernels import run_tasks
from graphtide.links.among import Among
from graphtide.links.askers import Askers
from graphtide.links.request import Request
from graphtide.links.scene import LARGEST_POOL, WIDTH, is_reached
from graphtide.links.signals.content import Pool, is_cold
from graphtide.links.signals.gathering import Retrieval

_BLOCK = 10_000  # Candidates that are described at a time.
_Sources = tuple[int, Retrieval, Pool | None]  # A side, and where its candidates come from.
_Ranked = tuple[Rows, Values]


def best_candidates(request: Request, k: int, among: Any) -> _Ranked:
    """Return each node's best candidates and their scores, in order. Empty places score -1."""
    scene, question, content = request.scene, request.question, request.content
    known, new = (None, None) if among is None else request.confine(among)
    k = min(k, request.n_known + len(request.coming))
    width, count = max(WIDTH, k + k // 4 + 64), len(request.sides)

    def sources(side: int) -> _Sources:
        retrieval = scene.retrieval(side, question, width + request.most_edges, known)
        return side, retrieval, _cold_pool(request, side, known, new)

    def rank(askers: Askers, side: int, retrieval: Retrieval, cold: Pool | None) -> _Ranked:
        lists = scene.complete(askers, scene.retrieve(askers, question, retrieval, width), content)
        found, values = lists.candidates, scene.scores(lists, side)
        if side:  # A stray edge within a side can lead a walk astray.
            values[scene.census.sides[found] == side] = -1
        if content and cold:
            more = cold.retrieve(content, askers.owners, lists.seeds, k, scene.examples(question))
            for i, row in enumerate(more):
                row[np.isin(row, askers.basket(i).neighbors)] = -1
            found = np.hstack([found, more])
            values = np.hstack([values, given_scores(request, askers, side, more)[0]])
        order = (-values).argsort(kind="stable")[:, :k]
        if len(order) > 1:
            order += np.arange(0, found.size, found.shape[1])[:, None]
        return found.take(order), values.take(order)

    if count == 1:
        return rank(request.askers, *sources(int(request.sides[0])))
    candidates, scores = np.empty((count, k), np.int64), np.empty((count, k))

    def fill(shared: _Sources, positions: Rows) -> None:
        candidates[positions], scores[positions] = rank(request.askers.take(positions), *shared)

    for side, positions in _by_side(request):
        run_tasks(partial(fill, sources(side)), _blocks(positions, width), n_jobs=request.n_jobs)
    return candidates, scores


def _cold_pool(request: Request, side: int, known: Among | None, new: Rows | None) -> Pool | None:
    """Return the candidates that have features and no edges: all that are named, or the latest."""
    if not request.content:
        return None
    stored = request.scene.unlinked
    if new is None:
        new = request.n_known + np.arange(len(request.coming))
        if not side:  # One with edges in the call is another visitor.
            new = np.setdiff1d(new, request.newcomers.entries.nodes)
    rows = np.concatenate([stored[known.known[stored]] if known else stored[-LARGEST_POOL:], new])
    pool = request.content.pool(rows[request.sides_of(rows) != side] if side else rows)
    return pool if len(pool.nodes) else None


def _by_side(request: Request) -> Iterator[tuple[int, Rows]]:
    for side in set(request.sides.tolist()):
        yield side, (request.sides == side).nonzero()[0]


def _blocks(positions: Rows, width: int) -> list[Rows]:
    size = max(_BLOCK // width, 1)
    return [positions[start : start + size] for start in range(0, len(positions), size)]


def given_scores(
    request: Request, askers: Askers, side: int, candidates: Rows
) -> tuple[Values, Mask]:
    """Return the scores of a row of candidates for each node, and which its edges lead to."""
    scene, content = request.scene, request.content
    lists = scene.describe(askers, request.question, candidates, content)
    scores, examples = scene.scores(lists, side), scene.examples(request.question)
    if content and examples is not None and (cold := is_cold(lists) & (candidates >= 0)).any():
        nodes, places = np.unique_inverse(candidates[cold])
        scores[cold] *= content.pool(nodes).suitability(content, examples)[places]
    return scores, is_reached(lists)


def pair_scores(request: Request, positions: Rows, others: Rows) -> Values:
    """Return the score of each pair of a node of the request, by its position, and a row."""
    scores, order = np.empty(len(others)), np.argsort(positions, kind="stable")
    counts = np.bincount(positions, minlength=len(request.sides))
    starts = np.cumsum(counts) - counts

    def score(task: tuple[int, Rows]) -> None:
        side, block = task
        columns = np.arange(counts[block].max())
        for part in _blocks(columns, 1):
            used = part < counts[block, None]
            pairs = order.take(starts[block, None] + part, mode="clip")
            candidates = np.where(used, others[pairs], -1)
            found = given_scores(request, request.askers.take(block), side, candidates)[0]
            scores[pairs[used]] = found[used]

    # Nodes with about as many pairs share a block.
    widths = 1 << np.frexp(counts)[1]
    tasks = [
        (side, block)
        for side, mine in _by_side(request)
        for width in np.unique(widths[mine]).tolist()
        for block in _blocks(mine[widths[mine] == width], max(width, WIDTH))
    ]
    run_tasks(score, tasks, n_jobs=request.n_jobs)
    return scores
