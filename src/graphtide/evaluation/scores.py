"""Measures of quality, each computed for many weightings of the newcomers at once.

``weights`` has a column for each newcomer. Its first row is all ones and gives the figure itself,
and the others are bootstrap resamples. All methods share them, so differences are paired.
"""

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Mask, Matrix, Rows, Values, Vectors
from graphtide.depthlgp.training.objectives import unit_rows
from graphtide.reports.backtest.findings import Estimate

TOP = 10
_RESAMPLES = 200
_MOST_QUERIES = 1000
_MOST_PAIRS = 20_000
_BLOCK_ENTRIES = 2**23
_REDRAWS = 20


def estimate(repeats: Matrix) -> Estimate:
    """Return the mean over repeats, one in each row, with a 95% interval.

    The variance of one repeat is that of its resamples, or that among repeats if it is larger.
    """
    values = repeats[:, 0]
    within = repeats[:, 1:].var(axis=1).mean()
    variance = max(within, values.var(ddof=1)) if len(values) > 1 else within
    value, margin = float(values.mean()), 1.96 * float(variance / len(values)) ** 0.5
    return Estimate(value, value - margin, value + margin)


def resamples(count: int, rng: np.random.Generator) -> Matrix:
    """Return weights by the Bayesian bootstrap. None is zero, so no resample is empty."""
    weights = rng.standard_exponential((1 + _RESAMPLES, count), np.float32) + np.float32(1e-6)
    weights[0] = 1
    return weights


def weighted_mean(weights: Matrix, values: Values) -> Values:
    return weights @ values.astype(float) / weights.sum(axis=1, dtype=float)  # type: ignore[no-any-return]


def directions(rows: Vectors) -> Vectors:
    """Return rows of length one, whatever their common scale."""
    return unit_rows(rows / max(float(abs(rows).max(initial=0)), 1e-36))[0]


def cosines(first: Vectors, second: Vectors) -> Values:
    return np.einsum("ij,ij->i", directions(first), directions(second))  # type: ignore[no-any-return]


def f1_scores(weights: Matrix, chosen: Mask, truth: Mask) -> tuple[Values, Values]:
    """Return Macro-F1, over the classes that occur in either matrix, and Micro-F1."""
    used = (chosen | truth).any(axis=0)
    hits = 2 * weights @ (chosen & truth)[:, used].astype(float)
    sizes = weights @ (chosen[:, used].astype(float) + truth[:, used])
    return (hits / sizes).mean(axis=1), hits.sum(axis=1) / sizes.sum(axis=1)


def auc(weights: Matrix, positive: Values, negative: Values) -> Values:
    """Return how often a positive beats a negative. Pair i has the weights of column i."""
    order = np.argsort(negative)
    below = np.pad(np.cumsum(weights[:, order], axis=1, dtype=float), ((0, 0), (1, 0)))
    left, right = (np.searchsorted(negative[order], positive, side) for side in ("left", "right"))
    wins = np.einsum("ij,ij->i", weights, below[:, left] + below[:, right]) / 2
    return wins / below[:, -1] ** 2  # type: ignore[no-any-return]


class LinkTest:
    """Hidden edges of newcomers, to be told from pairs that are no edge.

    ``hidden`` and ``shown`` are the two parts of the graph. Only ``usable`` nodes have vectors.
    Where the graph has two ``sides``, a node's candidates are those of the other side.
    """

    def __init__(
        self,
        hidden: sp.csr_array,
        shown: sp.csr_array,
        new: Mask,
        usable: Mask,
        sides: Mask | None,
        rng: np.random.Generator,
    ) -> None:
        self.shown, self.usable, self.sides = shown, usable, sides
        rows, columns = hidden.nonzero()
        wanted = new[rows] & usable[rows] & usable[columns]
        rows, columns = rows[wanted], columns[wanted]
        self.partners = sp.csr_array((np.ones(len(rows), bool), (rows, columns)), hidden.shape)
        self.queries = rng.permutation(np.unique(rows))[:_MOST_QUERIES]
        once = np.flatnonzero(~new[columns] | (rows < columns))
        once = rng.permutation(once)[:_MOST_PAIRS]
        rows, columns = rows[once], columns[once]
        whole, strangers = hidden + shown, columns.copy()
        wrong = np.arange(len(rows))
        for _ in range(_REDRAWS):
            if len(wrong):
                own, drawn = rows[wrong], rng.choice(np.flatnonzero(usable), len(wrong))
                strangers[wrong] = drawn
                alike = own == drawn if sides is None else sides[own] == sides[drawn]
                wrong = wrong[alike | (whole[own, drawn] > 0)]
        self.triples = np.delete([rows, columns, strangers], wrong, axis=1)

    def __len__(self) -> int:
        return int(self.triples.shape[1])

    def recall_by_chance(self) -> float:
        sides = np.zeros(len(self.usable), bool) if self.sides is None else self.sides
        wanted = sides[self.queries] ^ (self.sides is not None)
        sizes = np.bincount(sides[self.usable], minlength=2)[wanted.astype(int)]
        return float(np.mean(TOP / np.maximum(sizes, TOP))) if len(sizes) else 0.0

    def score(self, vectors: Vectors, weights: Matrix, column: Rows) -> tuple[Values, Values]:
        """Return AUC and recall by cosine. Node i has the weights of ``column[i]``."""
        unit = directions(vectors)
        own, partner, stranger = self.triples
        pairs = (np.einsum("ij,ij->i", unit[own], unit[other]) for other in (partner, stranger))
        parts = -(-len(self.queries) * len(unit) // _BLOCK_ENTRIES)
        blocks = np.array_split(self.queries, min(parts, len(self.queries)))
        recalls = np.concatenate([self._recall(unit, block) for block in blocks])
        area = auc(weights[:, column[own]], *pairs)
        return area, weighted_mean(weights[:, column[self.queries]], recalls)

    def _recall(self, unit: Vectors, nodes: Rows) -> Values:
        """Return the share of each node's partners among its ten nearest non-neighbours."""
        scores = unit[nodes] @ unit.T
        scores[:, ~self.usable] = -np.inf
        scores[self.shown[nodes].nonzero()] = scores[np.arange(len(nodes)), nodes] = -np.inf
        if self.sides is not None:
            scores[self.sides[nodes, None] == self.sides] = -np.inf
        top = min(TOP, len(unit))
        nearest = np.argpartition(scores, -top, axis=1)[:, -top:]
        partners = self.partners[nodes].toarray()
        return np.take_along_axis(partners, nearest, 1).sum(axis=1) / partners.sum(axis=1)  # type: ignore[no-any-return]
