"""The rule that gives a newcomer its cluster: the one to which most of its weight leads.

That is where one step of the walk most likely takes it. Estimators and stores both call `vote`.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Labels, Rows, Starts, Values, Weights
from graphtide._core.kernels import kernel


class Ties(NamedTuple):
    """Each newcomer's links, in CSR form."""

    starts: Starts
    ends: Rows
    weights: Weights


def vote(to_clusters: Ties, among: Ties | None = None) -> tuple[Labels, Values]:
    """Return each newcomer's cluster, and the share of its weight that leads there.

    Links ``to_clusters`` end in a cluster's id, or in -1 if they do not count. A tie goes to the
    lowest id. Newcomers without such links are reached in waves along the links ``among`` them,
    where a neighbour counts as far as its own share. Those never reached get -1 and 0.

    >>> ties = Ties(np.array([0, 3, 3]), np.array([7, 2, 7]), np.array([1.0, 1.0, 2.0]))
    >>> [result.tolist() for result in vote(ties)]
    [[7, -1], [0.75, 0.0]]
    """
    labels, shares = _count(*_typed(to_clusters))
    if among is not None and len(among.ends):
        _spread(*_typed(among), labels, shares)
    return labels, shares


def _typed(ties: Ties) -> tuple[Starts, Rows, Weights]:
    """Fix the types, so that the kernels are not compiled for each."""
    starts, ends, weights = ties
    return np.asarray(starts, np.int64), ends.astype(np.int64), np.asarray(weights, np.float64)


@kernel
def _count(starts: Starts, clusters: Labels, weights: Weights) -> tuple[Labels, Values]:
    count, largest = len(starts) - 1, 0
    for cluster in clusters:
        largest = max(largest, cluster)
    labels, shares, sums = np.empty(count, np.int64), np.empty(count), np.empty(largest + 1)
    for i in range(count):
        own = slice(starts[i], starts[i + 1])
        labels[i], shares[i] = _winner(clusters[own], weights[own], weights[own], sums)
    return labels, shares


@kernel
def _spread(starts: Starts, ends: Rows, weights: Weights, labels: Labels, shares: Values) -> None:
    queue, length, largest = np.empty(len(labels), np.int64), 0, 0
    seen, theirs, votes = np.empty(len(labels), np.bool_), np.empty_like(ends), np.empty(len(ends))
    for i in range(len(labels)):
        seen[i], largest = labels[i] >= 0, max(largest, labels[i])
        if seen[i]:
            queue[length] = i
            length += 1
    sums, done = np.empty(largest + 1), 0
    while done < length:
        wave = length
        for i in queue[done:wave]:
            for j in ends[starts[i] : starts[i + 1]]:
                if not seen[j]:
                    seen[j], queue[length] = True, j
                    length += 1
        # All of a wave look before any of it is labelled, so their order cannot matter.
        for i in queue[wave:length]:
            for link in range(starts[i], starts[i + 1]):
                theirs[link], votes[link] = labels[ends[link]], weights[link] * shares[ends[link]]
        for i in queue[wave:length]:
            own = slice(starts[i], starts[i + 1])
            labels[i], shares[i] = _winner(theirs[own], votes[own], weights[own], sums)
        done = wave


@kernel
def _winner(clusters: Labels, votes: Weights, weights: Weights, sums: Values) -> tuple[int, float]:
    best, total = -1, 0.0
    for cluster in clusters:
        sums[max(cluster, 0)] = 0
    for link, cluster in enumerate(clusters):
        if cluster >= 0 and weights[link] > 0:
            sums[cluster] += votes[link]
            total += weights[link]
    most = 0.0
    for cluster in clusters:
        most = max(most, sums[max(cluster, 0)])
    for cluster in clusters:
        # Sums that differ by rounding alone are a tie, whatever the order or unit of the weights.
        if cluster >= 0 and sums[cluster] >= most * (1 - 1e-9) and (best < 0 or cluster < best):
            best = cluster
    return (best, max(most / total, 1e-30)) if total > 0 else (-1, 0.0)
