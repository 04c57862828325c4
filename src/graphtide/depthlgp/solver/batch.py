"""Newcomers' edges, arranged for the solver."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from graphtide._core.checks import Array


class Batch(NamedTuple):
    """Each newcomer's edges to known nodes (B) and to other newcomers (N), in CSR form.

    ``old_nodes`` holds references to rows of the node table.
    """

    old_starts: Array
    old_nodes: Array
    old_weights: Array
    new_starts: Array
    new_nodes: Array
    new_weights: Array


def row_starts(rows: Array, count: int) -> Array:
    """Return the CSR offsets of sorted row numbers."""
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(rows, minlength=count), out=starts[1:])
    return starts


def spans(first: Array, last: Array) -> tuple[Array, Array]:
    """Return the numbers in each ``range(first[i], last[i])``, and the i that each belongs to."""
    lengths = last - first
    owners = np.repeat(np.arange(len(first)), lengths)
    return np.arange(len(owners)) + (first - np.cumsum(lengths) + lengths)[owners], owners


def distinct(*parts: Array) -> Array:
    """Return the sorted, distinct non-negative numbers. Sorting beats `np.unique`'s hashing."""
    values = np.sort(np.concatenate(parts))
    return values[np.diff(values, prepend=-1) != 0]  # type: ignore[no-any-return]


def merge_repeats(first: Array, second: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Sort pairs of non-negative numbers below 2**31, keeping the largest weight of each."""
    keys = first.astype(np.int64) << 32 | second
    if len(keys) and weights.min() < weights.max():
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
    else:
        keys.sort()
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    if len(firsts) < len(keys):
        keys, weights = keys[firsts], np.maximum.reduceat(weights, firsts)
    return keys >> 32, keys & 0xFFFFFFFF, weights


def make_batch(
    count: int, old: tuple[Array, Array, Array], new: tuple[Array, Array, Array]
) -> Batch:
    """Arrange edges given as (newcomer, other end, weight).

    ``old`` is sorted and has no repeats. ``new`` may hold a pair in either direction or both.
    """
    first, second, weights = new
    rows, others, weights = merge_repeats(
        np.concatenate([first, second]), np.concatenate([second, first]), np.tile(weights, 2)
    )
    return Batch(row_starts(old[0], count), *old[1:], row_starts(rows, count), others, weights)


def among_newcomers(batch: Batch) -> sp.csr_array:
    count = len(batch.new_starts) - 1
    return sp.csr_array((batch.new_weights, batch.new_nodes, batch.new_starts), (count, count))


def components(batch: Batch) -> Array:
    """Label the sets of newcomers that are connected through newcomers."""
    if len(batch.new_nodes) == 0:
        return np.arange(len(batch.new_starts) - 1)
    # The matrix is symmetric, and asking for strong components spares SciPy a transpose.
    labels = connected_components(among_newcomers(batch), connection="strong")[1]
    return np.asarray(labels, np.int64)


def reachable(batch: Batch, labels: Array) -> Array:
    """Mark the newcomers that have a path to a known node."""
    anchored = np.zeros(len(labels), bool)
    anchored[labels[np.diff(batch.old_starts) > 0]] = True
    return anchored[labels]


def select(batch: Batch, keep: Array) -> Batch:
    """Keep the marked newcomers. The others form whole components, with no known neighbours."""
    rows = np.flatnonzero(keep)
    edges, owners = spans(batch.new_starts[rows], batch.new_starts[rows + 1])
    return batch._replace(
        old_starts=np.append(batch.old_starts[rows], batch.old_starts[-1]),
        new_starts=row_starts(owners, len(rows)),
        new_nodes=(np.cumsum(keep) - 1)[batch.new_nodes[edges]],
        new_weights=batch.new_weights[edges],
    )
