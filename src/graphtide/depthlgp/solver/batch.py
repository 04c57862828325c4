"""Newcomers' edges, arranged for the solver."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from graphtide._core.arrays import Labels, Mask, Rows, Starts, Weights
from graphtide._core.kernels import kernel


class Batch(NamedTuple):
    """Each newcomer's edges to known nodes (B) and to other newcomers (N), in CSR form.

    ``old_nodes`` holds references to rows of the node table.
    """

    old_starts: Starts
    old_nodes: Rows
    old_weights: Weights
    new_starts: Starts
    new_nodes: Rows
    new_weights: Weights


def row_starts(rows: Rows, count: int) -> Starts:
    """Return the CSR offsets of sorted row numbers."""
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(rows, minlength=count), out=starts[1:])
    return starts


def spans(first: Rows, last: Rows) -> tuple[Rows, Rows]:
    """Return the numbers in each ``range(first[i], last[i])``, and the i that each belongs to."""
    lengths = last - first
    owners = np.repeat(np.arange(len(first)), lengths)
    return np.arange(len(owners)) + (first - np.cumsum(lengths) + lengths)[owners], owners


def distinct(*parts: Rows) -> Rows:
    """Return the sorted, distinct non-negative numbers. Sorting beats `np.unique`'s hashing."""
    values = np.concatenate(parts)
    values.sort()
    return values[_differs_from_last(values)]


def _differs_from_last(values: Rows) -> Mask:
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def merge_repeats(first: Rows, second: Rows, weights: Weights) -> tuple[Rows, Rows, Weights]:
    """Sort pairs of non-negative numbers below 2**31, keeping the largest weight of each."""
    keys = first.astype(np.int64) << 32 | second
    if len(keys) and weights.min() < weights.max():
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
    else:
        keys.sort()
    firsts = _differs_from_last(keys).nonzero()[0]
    if len(firsts) < len(keys):
        keys, weights = keys[firsts], np.maximum.reduceat(weights, firsts)
    return keys >> 32, keys & 0xFFFFFFFF, weights


def make_batch(
    count: int, old: tuple[Rows, Rows, Weights], new: tuple[Rows, Rows, Weights]
) -> Batch:
    """Arrange edges given as (newcomer, other end, weight).

    ``old`` is sorted and has no repeats. ``new`` may hold a pair in either direction or both.
    """
    first, second, weights = new
    rows, others, weights = merge_repeats(
        np.concatenate([first, second]), np.concatenate([second, first]), np.tile(weights, 2)
    )
    return Batch(row_starts(old[0], count), *old[1:], row_starts(rows, count), others, weights)


def among_newcomers(batch: Batch) -> scipy.sparse.csr_array:
    count = len(batch.new_starts) - 1
    return scipy.sparse.csr_array(
        (batch.new_weights, batch.new_nodes, batch.new_starts), (count, count)
    )


def components(batch: Batch) -> Labels:
    """Label the sets of newcomers that are connected through newcomers."""
    rows = np.arange(len(batch.new_starts) - 1)
    if len(batch.new_nodes) == 0:
        return rows
    return components_of(np.repeat(rows, np.diff(batch.new_starts)), batch.new_nodes, len(rows))


def components_of(first: Rows, second: Rows, count: int) -> Labels:
    """Number the sets of items that pairs connect, in the order of their first items.

    SciPy's routine takes longer to import than a small `predict` command takes otherwise.

    >>> components_of(np.array([4, 1, 2]), np.array([2, 3, 0]), 6).tolist()
    [0, 1, 0, 1, 0, 2]
    """
    labels = np.arange(count)
    _label_sets(first, second, labels)
    return labels


@kernel
def _label_sets(first: Rows, second: Rows, parents: Rows) -> None:
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        while parents[a] != parents[b]:  # Rem's union, in which no parent comes after its child.
            if parents[a] < parents[b]:
                a, b = b, a
            parents[a], a = parents[b], parents[a]
    count = 0
    for item in range(len(parents)):
        if parents[item] == item:
            parents[item], count = count, count + 1
        else:
            parents[item] = parents[parents[item]]


def reachable(batch: Batch, labels: Labels, featured: Mask | None = None) -> Mask:
    """Mark the newcomers that have a path to a known node, or to one with features."""
    anchored = np.zeros(len(labels), bool)
    anchored[labels[np.diff(batch.old_starts) > 0]] = True
    if featured is not None:
        anchored[labels[featured]] = True
    return anchored[labels]


def select(batch: Batch, keep: Mask) -> Batch:
    """Keep the marked newcomers. The others form whole components, with no known neighbours."""
    rows = np.flatnonzero(keep)
    edges, owners = spans(batch.new_starts[rows], batch.new_starts[rows + 1])
    return batch._replace(
        old_starts=np.append(batch.old_starts[rows], batch.old_starts[-1]),
        new_starts=row_starts(owners, len(rows)),
        new_nodes=(np.cumsum(keep) - 1)[batch.new_nodes[edges]],
        new_weights=batch.new_weights[edges],
    )
