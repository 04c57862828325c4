"""From a list of edges to sorted ids and a symmetric matrix, under the input rules."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphtide._core.checks import Array, check_jobs
from graphtide._core.errors import InputError, counted, logger
from graphtide._core.kernels import kernel, readonly, run_blocks, run_tasks
from graphtide.data.ids import Ids
from graphtide.data.numbering import number_nodes
from graphtide.io.records import EdgeList

# Groups up to this size are sorted by insertion, and longer ones by NumPy.
_SHORT = 128
_MANY = 500_000  # Pairs that are worth a thread.
_LARGEST, _SMALLEST, _SUM = range(3)


@dataclass(frozen=True)
class Assembled:
    """The parts of a `Graph`. ``times`` and ``unweighted`` are aligned with ``adjacency.data``."""

    ids: Ids
    adjacency: sparse.csr_array
    times: Array | None
    weighted: bool
    unweighted: Array | None


def assemble(edges: EdgeList, repeats: str) -> Assembled:
    """Drop zero weights and self loops, merge repeated pairs, and note each."""
    if 2 * len(edges) >= 2**31:
        raise InputError(f"There are {len(edges):,} edges; the most is {2**30 - 1:,}.")
    columns = [edges.source, edges.target] + ([] if edges.nodes is None else [edges.nodes])
    ids, (source, target, *_) = number_nodes(columns)
    weight, time, adding = edges.weight, edges.time, repeats == "sum"
    keep = source != target
    if loops := len(keep) - int(np.count_nonzero(keep)):
        logger.info("Dropped %s; the nodes stay.", counted(loops, "self loop"))
    if weight is not None and (zeros := int(np.count_nonzero(keep & (weight == 0)))):
        logger.info("Dropped %s of weight 0; the nodes stay.", counted(zeros, "edge"))
        keep &= weight != 0
    if adding:
        # Weights are added in ascending order, so that the order of rows cannot change a sum.
        weight = np.ones(len(keep)) if weight is None else weight
        order = np.argsort(weight)
        source, target, keep, weight = source[order], target[order], keep[order], weight[order]
        time = None if time is None else time[order]
    starts, keys = _sorted_pairs(source, target, keep, len(ids))
    del source, target
    adjacency, times = _symmetric(starts, keys, weight, time, adding)
    given, pairs = len(keys), len(adjacency.indices) // 2
    weighted = edges.weight is not None or (adding and given > pairs)
    if given > pairs and (adding or not (edges.mirrored and given == 2 * pairs)):
        rule = "adding their weights" if adding else "keeping the largest weight"
        rule = rule if weighted else "counting each pair once"
        logger.info("Merged %s, %s.", counted(given - pairs, "repeated edge"), rule)
    if adding and np.isinf(adjacency.data).any():
        raise InputError("The weights of a repeated pair add up to infinity; scale them down.")
    unweighted = None
    if weighted and (missing := np.isnan(adjacency.data)).any():
        unweighted, adjacency.data[missing] = missing, 1.0
    return Assembled(ids, adjacency, times, weighted, unweighted)


def _sorted_pairs(source: Array, target: Array, keep: Array, size: int) -> tuple[Array, Array]:
    """Group edges by their lower end, as sorted keys ``higher end << 32 | row of the input``."""
    starts, keys = np.zeros(size + 1, np.int64), np.empty(np.count_nonzero(keep), np.int64)
    _group(source, target, keep, starts, keys)
    run_blocks(_sort_short, size, starts, keys, n_jobs=check_jobs(None), block=1 << 16)
    for node in np.flatnonzero(np.diff(starts) > _SHORT):
        keys[starts[node] : starts[node + 1]].sort()
    return starts, keys


def _symmetric(
    starts: Array, keys: Array, weight: Array | None, time: Array | None, adding: bool
) -> tuple[sparse.csr_array, Array | None]:
    size = len(starts) - 1
    indptr = np.zeros(size + 1, np.int32)
    _count_neighbours(starts, keys, indptr)
    indices = np.empty(indptr[-1], np.int32)
    # Each thread reads all the pairs and fills its own rows, so more than a few would not pay.
    threads = min(check_jobs(None), 4, 1 + len(keys) // _MANY)
    cuts = [*np.searchsorted(indptr, np.arange(threads) * (len(indices) // threads)).tolist(), size]

    def spread(values: Array | None, rule: int) -> Array:
        given = readonly(np.zeros(0) if values is None else values[keys.astype(np.int32)])
        merged = np.empty(len(indices))
        arrays = starts, keys, given, rule, indptr[:-1].copy(), indices, merged
        run_tasks(lambda k: _spread(cuts[k], cuts[k + 1], *arrays), range(threads), n_jobs=threads)
        return merged

    data = spread(weight, _SUM if adding else _LARGEST)
    times = None if time is None else spread(time, _SMALLEST)
    return sparse.csr_array((data, indices, indptr), (size, size)), times


@kernel
def _group(source: Array, target: Array, keep: Array, starts: Array, keys: Array) -> None:
    for row in range(len(source)):
        starts[min(source[row], target[row])] += keep[row]
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    # Filling each group from its end leaves its start behind.
    for row in range(len(source)):
        if keep[row]:
            lower, higher = min(source[row], target[row]), max(source[row], target[row])
            starts[lower] -= 1
            keys[starts[lower]] = np.int64(higher) << 32 | row


@kernel
def _sort_short(first: int, last: int, starts: Array, keys: Array) -> None:
    for node in range(first, last):
        start, stop = starts[node], starts[node + 1]
        if stop - start <= _SHORT:
            for i in range(start + 1, stop):
                key, place = keys[i], i
                while place > start and keys[place - 1] > key:
                    keys[place] = keys[place - 1]
                    place -= 1
                keys[place] = key


@kernel
def _count_neighbours(starts: Array, keys: Array, indptr: Array) -> None:
    for node in range(len(starts) - 1):
        previous = -1
        for i in range(starts[node], starts[node + 1]):
            if keys[i] >> 32 != previous:
                previous = keys[i] >> 32
                indptr[node + 1] += 1
                indptr[previous + 1] += 1
    for node in range(1, len(indptr)):
        indptr[node] += indptr[node - 1]


@kernel
def _spread(
    low: int,
    high: int,
    starts: Array,
    keys: Array,
    given: Array,
    rule: int,
    free: Array,
    indices: Array,
    merged: Array,
) -> None:
    """Write each pair and its merged value into those of its rows from ``low`` to ``high``.

    The rows so fill in order.
    """
    for node in range(high):
        i, stop = starts[node], starts[node + 1]
        while i < stop:
            other, first = keys[i] >> 32, i
            while i < stop and keys[i] >> 32 == other:
                i += 1
            value = given[first] if len(given) else 1.0
            for repeat in range(first + 1, min(i, len(given))):
                value = _merged(value, given[repeat], rule)
            for row, neighbor in ((node, other), (other, node)):
                if low <= row < high:
                    indices[free[row]], merged[free[row]] = neighbor, value
                    free[row] += 1


@kernel
def _merged(a: float, b: float, rule: int) -> float:
    """Merge two values. NaN, a weight not given, adds 1 to a sum and loses to any other."""
    if rule == _SUM:
        return (1.0 if np.isnan(a) else a) + (1.0 if np.isnan(b) else b)
    if rule == _LARGEST:
        return b if np.isnan(a) or b > a else a
    return min(a, b)
