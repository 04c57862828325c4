"""The input rules: what becomes of self loops, zero and blank weights, repeats and times.

`Graph` and every batch pass their edges through `apply_rules`. A model then gives them their
final weights with `weigh`.
"""

import numpy as np

from graphtide._core.arrays import Rows, Starts, Weights
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.entries import ABSENT, Entries, sort_entries
from graphtide.io.records import EdgeList

REPEATS = ("max", "sum")
# In a model's unit. Above the most, float64 cannot hold the heavy and the light terms of the
# precision matrix together. Below the least, a weight underflows, and so is no edge.
MOST_UNITS, LEAST_UNITS = 1e12, 1e-300
# No rule acts on a weight between these, nor could it be taken for a Unix time.
PLAIN_WEIGHTS = 1e-7, 1e7


def apply_rules(edges: EdgeList, source: Rows, target: Rows, repeats: str) -> Entries:
    """Return each linked pair once, at its higher end, sorted. What is dropped gets a note.

    ``source`` and ``target`` number the ends of ``edges``. Self loops and rows of weight 0 are no
    edges, and repeats are merged by `merge_repeats`.
    """
    keep = source != target
    if loops := len(keep) - int(np.count_nonzero(keep)):
        logger.info("Dropped %s; the nodes stay.", counted(loops, "self loop"))
    if edges.weight is not None and (zeros := int(np.count_nonzero(edges.weight[keep] == 0))):
        logger.info("Dropped %s of weight 0; the nodes stay.", counted(zeros, "edge"))
        keep &= edges.weight != 0
    values = (ABSENT if column is None else column for column in (edges.weight, edges.time))
    merged = merge_repeats(
        Entries(np.maximum(source, target), np.minimum(source, target), *values).take(keep), repeats
    )
    given, pairs, adding = int(np.count_nonzero(keep)), len(merged.nodes), repeats == "sum"
    if given > pairs and (adding or not (edges.mirrored and given == 2 * pairs)):
        rule = "adding their weights" if adding else "keeping the largest weight"
        rule = rule if len(merged.weights) else "counting each pair once"
        logger.info("Merged %s, %s.", counted(given - pairs, "repeated edge"), rule)
    return merged


def merge_repeats(edges: Entries, repeats: str) -> Entries:
    """Sort edges, and give a repeated pair its earliest time and one weight.

    That is the largest weight, or the sum. A blank weight, which is NaN, loses to any other and
    adds 1 to a sum.
    """
    nodes, neighbors, weights, times = sort_entries(edges)
    del edges
    first = np.ones(len(nodes), bool)
    first[1:] = (nodes[1:] != nodes[:-1]) | (neighbors[1:] != neighbors[:-1])
    if first.all():
        return Entries(nodes, neighbors, weights, times)
    starts = np.flatnonzero(first)
    if repeats == "sum":
        weights = _sums(weights if len(weights) else np.ones(len(first)), starts)
    elif len(weights):
        weights = np.fmax.reduceat(weights, starts)
    times = np.fmin.reduceat(times, starts) if len(times) else times
    return Entries(nodes[first], neighbors[first], weights, times)


def _sums(weights: Weights, starts: Starts) -> Weights:
    weights = np.nan_to_num(weights, nan=1.0)
    lengths = np.diff(starts, append=len(weights))
    pairs = np.arange(len(starts)).repeat(lengths)
    # Weights are added in ascending order, so that the order of rows cannot change a sum.
    many = np.flatnonzero((lengths > 2)[pairs])
    weights[many] = weights[many[np.lexsort((weights[many], pairs[many]))]]
    sums = np.asarray(np.bincount(pairs, weights), np.float64)
    if np.isinf(sums).any():
        raise InputError("The weights of a repeated pair add up to infinity; scale them down.")
    return sums


def weigh(weights: Weights, unit: float) -> Weights:
    """Return merged weights as a model counts them: a blank as one ``unit``, and 0 for no edge."""
    weights = np.where(np.isnan(weights), unit, weights)
    check_weight_range(float(weights.max(initial=0)), unit)
    weights[weights <= unit * LEAST_UNITS] = 0
    return weights


def check_weight_range(largest: float, unit: float) -> None:
    if largest / MOST_UNITS > unit:
        raise InputError(
            f"An edge has weight {largest:g}, more than {MOST_UNITS:g} times the model's usual "
            f"weight of {unit:g}; cap the weights or take their logarithm."
        )
