"""Which of a node's neighbours a score rests on, found by scoring again without each."""

import numpy as np

from graphtide._core.arrays import Mask, Rows, Values
from graphtide._core.kernels import run_blocks
from graphtide.links.ranking import given_scores
from graphtide.links.request import Request


def shares_of_neighbors(
    request: Request, position: int, candidates: Rows
) -> list[tuple[Rows, Values]]:
    """Return, for each candidate of one node, the neighbours that lead to it and their shares.

    A neighbour leads to a candidate if a walk from it alone gets there. Its share is in proportion
    to how far the score falls without it. Where each is dispensable, as when there is only one, it
    is in proportion to the score that it gives alone.
    """
    if not len(candidates):
        return []
    asker, side = request.askers.take(slice(position, position + 1)), int(request.sides[position])
    seeds = request.scene.describe(asker, request.question, candidates[None, :1], None).seeds[0]
    seeds = np.unique(seeds[(seeds >= 0) & (seeds < request.n_known + len(request.coming))])
    basket = asker.basket(0)
    basket = basket.take(np.isin(basket.neighbors, seeds))
    # One basket for each neighbour alone, one without each, and the whole.
    alone = seeds[:, None] == basket.neighbors
    variants, entries = np.nonzero(np.vstack([alone, ~alone, np.ones(basket.size, bool)]))
    count = 2 * len(seeds) + 1
    askers = request.newcomers.askers(
        asker.owners.repeat(count), basket.take(entries)._replace(nodes=variants)
    )

    def score(start: int, stop: int) -> tuple[Values, Mask]:
        wanted = np.tile(candidates, (stop - start, 1))
        return given_scores(request, askers.take(slice(start, stop)), side, wanted)

    parts = run_blocks(score, count, n_jobs=request.n_jobs, block=32)
    scores, reached = (np.concatenate(part) for part in zip(*parts, strict=True))
    leads, falls = reached[: len(seeds)], np.maximum(scores[-1] - scores[len(seeds) : -1], 0)
    amounts = np.where((falls * leads).any(axis=0), falls, scores[: len(seeds)]) * leads
    found = []
    for amount in amounts.T:
        order = np.argsort(-amount, kind="stable")[: np.count_nonzero(amount)]
        found.append((seeds[order], amount[order] / amount.sum()))
    return found
