"""How numbers and counts are scaled. scikit-learn finds the scales, which are kept as arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from graphtide._core.arrays import Keys, Matrix, Rows, Starts, Values, Weights
from graphtide._core.kernels import kernel, readonly

MOST_TERMS = 1 << 15  # In the vocabulary of one block.
MOST_SLOTS = 256  # Terms that one node keeps of one block.
_FEWEST_SLOTS = 8
_CLIP = 4.0
_BINS = 8
_BLOCK = 1024
_SAMPLE = 20_000


class Numbers(NamedTuple):
    """Centres columns on their medians, and gives them together a variance near 1."""

    center: Values
    scale: Values

    @classmethod
    def fit(cls, values: Matrix) -> Numbers:
        from sklearn.preprocessing import RobustScaler

        scaler = RobustScaler(quantile_range=(10, 90), unit_variance=True).fit(_sample(values))
        return cls(scaler.center_, scaler.scale_)

    def apply(self, values: Matrix, out: Matrix, column: int) -> None:
        """Write scaled values from ``column`` on. Blanks are the median, and outliers clipped."""
        learned = readonly(self.center), readonly(self.scale)
        for start in range(0, len(values), _BLOCK):  # One type serves all, without a whole copy.
            block = np.ascontiguousarray(values[start : start + _BLOCK], np.float64)
            _scale_numbers(readonly(block), *learned, out[start:], column)


class Bins(NamedTuple):
    """Turns each number into a term for its range, so that its effect need not be linear."""

    cuts: Matrix

    @classmethod
    def fit(cls, values: Matrix) -> Bins:
        """Cut halfway between seen values, so that a new value joins the nearer of them."""
        sample, shares = _sample(values), np.arange(1, _BINS) / _BINS
        lower = np.nanquantile(sample, shares, axis=0, method="lower")
        upper = [np.where(sample > cut, sample, np.inf).min(axis=0) for cut in lower]
        return cls(lower / 2 + np.array(upper) / 2)

    def counts(self, values: Matrix) -> scipy.sparse.csr_array:
        given, width = ~np.isnan(values), values.shape[1]
        bins = (values[:, None] > self.cuts).sum(axis=1) + _BINS * np.arange(width)
        starts = np.concatenate([[0], np.cumsum(given.sum(axis=1))])
        return scipy.sparse.csr_array(
            (np.ones(starts[-1]), bins[given], starts), (len(bins), _BINS * width)
        )


class Terms(NamedTuple):
    """Weighs counts by TF-IDF, in rows of length 1. ``vocabulary`` lists the columns it keeps."""

    vocabulary: Keys
    idf: Values

    @classmethod
    def fit(cls, counts: scipy.sparse.csr_array) -> Terms:
        from sklearn.feature_extraction.text import TfidfTransformer

        used, columns, uses = np.unique(counts.indices, return_inverse=True, return_counts=True)
        seen = scipy.sparse.csr_array((np.ones(counts.nnz), columns, counts.indptr))
        idf = TfidfTransformer().fit(seen).idf_
        if counts.shape[1] <= MOST_TERMS:  # Keeping every column spares `apply` the search.
            return cls(np.arange(counts.shape[1]), np.bincount(used, idf, counts.shape[1]) * 1.0)
        kept = np.sort(np.argsort(-uses, kind="stable")[:MOST_TERMS])
        return cls(used[kept].astype(np.int64), idf[kept])

    def apply(
        self,
        counts: scipy.sparse.csr_array,
        first: int,
        terms: Rows,
        weights: Weights,
        places: slice,
    ) -> None:
        """Write to ``places`` each row's heaviest known terms, numbered from ``first``."""
        starts, columns = counts.indptr.astype(np.int64), counts.indices.astype(np.int64)
        vocabulary, idf = readonly(self.vocabulary), readonly(self.idf)
        out = terms, weights, places.start, places.stop - places.start
        _weigh_terms(starts, columns, counts.data.astype(float), vocabulary, idf, first, *out)


def slots_for(counts: scipy.sparse.csr_array) -> int:
    """Return how many terms a node keeps: enough for all but the longest rows."""
    lengths = np.diff(counts.indptr)
    usual = 1.25 * np.quantile(lengths[lengths > 0], 0.98)
    return int(min(max(usual, _FEWEST_SLOTS), MOST_SLOTS, counts.shape[1]))


def _sample(values: Matrix) -> Matrix:
    """Return evenly spaced rows, and the first value of each column, which a sample may miss."""
    rows = np.arange(0, len(values), -(-len(values) // _SAMPLE))
    return values[np.union1d(rows, np.isnan(values).argmin(axis=0))].astype(float)


@kernel
def _scale_numbers(values: Matrix, center: Values, scale: Values, out: Matrix, column: int) -> None:
    factors, limit = 1 / (scale * np.sqrt(len(scale))), _CLIP / np.sqrt(len(scale))
    for row in range(len(values)):
        for k in range(len(center)):
            value = (values[row, k] - center[k]) * factors[k]
            out[row, column + k] = 0 if np.isnan(value) else min(max(value, -limit), limit)


@kernel
def _weigh_terms(
    starts: Starts,
    columns: Rows,
    counts: Values,
    vocabulary: Keys,
    idf: Values,
    first: int,
    terms: Rows,
    weights: Weights,
    slot: int,
    slots: int,
) -> None:
    longest = np.max(starts[1:] - starts[:-1]) if len(starts) > 1 else 0
    found, values = np.empty(longest, np.int64), np.empty(longest)
    for row in range(len(starts) - 1):
        n = 0
        for entry in range(starts[row], starts[row + 1]):
            k, count = columns[entry], counts[entry]
            if k >= len(vocabulary) or vocabulary[k] != k:
                k = min(np.searchsorted(vocabulary, k), len(vocabulary) - 1)
            if vocabulary[k] == columns[entry] and idf[k] > 0:
                damped = count if abs(count) <= 1 else np.sign(count) * (1 + np.log(abs(count)))
                found[n], values[n] = k, damped * idf[k]
                n += 1
        if n > slots:
            kept = np.argsort(-np.abs(values[:n]), kind="mergesort")[:slots]
            found[:slots], values[:slots], n = found[kept], values[kept], slots
        squares = 1e-300
        for j in range(n):
            squares += values[j] ** 2
        factor = 1 / np.sqrt(squares)
        for j in range(n):
            terms[row, slot + j], weights[row, slot + j] = first + found[j], values[j] * factor
