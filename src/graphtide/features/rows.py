"""Encoded features: a row of fixed length for each node, so that a store can keep them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from graphtide._core.arrays import Mask, Matrix, Rows, Weights
from graphtide.data.ids import Ids


class FeatureRows(NamedTuple):
    """A matrix whose first columns are dense, and whose others are sparse, in ELL form.

    ``numbers`` are the dense columns, of which the first is 1. Row i also has ``weights[i, j]``
    in column ``terms[i, j]``, and unused places have weight 0. A node without features has zeros
    in all three.
    """

    numbers: Matrix
    terms: Rows
    weights: Weights

    @property
    def present(self) -> Mask:
        return self.numbers[:, 0] > 0

    def take(self, rows: Rows | Mask | slice) -> FeatureRows:
        return FeatureRows(self.numbers[rows], self.terms[rows], self.weights[rows])

    def blank(self, count: int) -> FeatureRows:
        """Return rows like these for ``count`` nodes without features."""
        return FeatureRows._make(np.zeros((count, part.shape[1]), part.dtype) for part in self)

    def put(self, rows: Rows | Mask | slice, values: FeatureRows) -> None:
        self.numbers[rows], self.terms[rows], self.weights[rows] = values

    def differs(self, other: FeatureRows) -> Mask:
        pairs = zip(self, other, strict=True)
        return np.asarray(np.hstack([mine != theirs for mine, theirs in pairs]).any(axis=1))

    def matrix(self, n_columns: int) -> scipy.sparse.csr_array:
        used = self.weights != 0
        starts = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
        parts = self.weights[used], self.terms[used] - self.numbers.shape[1], starts
        terms = scipy.sparse.csr_array(parts, (len(used), n_columns - self.numbers.shape[1]))
        return scipy.sparse.hstack([scipy.sparse.csr_array(self.numbers), terms], format="csr")


class Features(NamedTuple):
    """The encoded features of some nodes."""

    ids: Ids
    rows: FeatureRows

    def of(self, ids: Ids) -> FeatureRows:
        """Return a row for each of ``ids``, blank for those that are not here."""
        found, rows = self.ids.find(ids), self.rows.blank(len(ids))
        rows.put(found >= 0, self.rows.take(found[found >= 0]))
        return rows
