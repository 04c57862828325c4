"""The input rules: what becomes of self loops, zero and blank weights, repeats and times.

`Graph` and every batch pass their edges through `apply_rules`. A model then gives them their
final weights with `weigh`.
"""

import numpy as np

from graphtide._core.arrays import Mask, Rows, Starts, Weights
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.entries import ABSENT, NO_ROLES, Entries, from_higher_end, sort_entries
from graphtide.data.reading import Reading
from graphtide.io.records import EdgeList

REPEATS = ("max", "sum")
# In a model's unit. Above the most, float64 cannot hold the heavy and the light terms of the
# precision matrix together. Below the least, a weight underflows, and so is no edge.
MOST_UNITS, LEAST_UNITS = 1e12, 1e-300


def apply_rules(edges: EdgeList, source: Rows, target: Rows, reading: Reading) -> Entries:
    """Return each edge once, at its higher end, sorted. What is dropped or merged gets a note.

    ``source`` and ``target`` number the ends of ``edges``. Self loops and rows of weight 0 are no
    edges. Rows with the same ends and role are repeats, for `merge_repeats`.
    """
    keep, adding = source != target, reading.repeats == "sum"
    if loops := len(keep) - int(np.count_nonzero(keep)):
        logger.info("Dropped %s; the nodes stay.", counted(loops, "self loop"))
    if edges.weight is not None and (zeros := int(np.count_nonzero(edges.weight[keep] == 0))):
        logger.info("Dropped %s of weight 0; the nodes stay.", counted(zeros, "edge"))
        keep &= edges.weight != 0
    given = int(np.count_nonzero(keep))
    kept = keep if given < len(keep) else slice(None)
    merged = merge_repeats(_as_entries(edges, source, target, reading).take(kept), reading.repeats)
    if given > merged.size and (adding or not (edges.mirrored and given == 2 * merged.size)):
        rule = "adding their weights" if adding else "keeping the largest weight"
        rule = rule if len(merged.weights) else "counting each pair once"
        logger.info("Merged %s, %s.", counted(given - merged.size, "repeated edge"), rule)
    return merged


def _as_entries(edges: EdgeList, source: Rows, target: Rows, reading: Reading) -> Entries:
    has_roles = reading.directed or reading.relations
    roles = reading.source_roles(edges.relation, len(edges)) if has_roles else NO_ROLES
    columns = edges.weight, edges.time, edges.last_time
    weights, first, last = (ABSENT if column is None else column for column in columns)
    return from_higher_end(Entries(source, target, weights, first, last, roles), reading.mirror)


def merge_repeats(edges: Entries, repeats: str) -> Entries:
    """Sort edges, and give one that is repeated its earliest and latest times and one weight.

    That is the largest weight, or the sum. A blank weight, which is NaN, loses to any other. In a
    sum it counts 1, so that summing rows without weights counts them.
    """
    if repeats == "sum":
        edges = edges._replace(weights=np.nan_to_num(edges.weights, nan=1.0))
    edges = sort_entries(edges)
    return _merge(edges, edges.opens(), repeats)


def merge_roles(edges: Entries, repeats: str) -> Entries:
    """Return one entry for each pair of sorted entries, as if its roles were repeats."""
    edges = edges._replace(roles=NO_ROLES)
    return _merge(edges, edges.opens(), repeats)


def _merge(edges: Entries, opens: Mask, repeats: str) -> Entries:
    if opens.all():
        return edges
    nodes, neighbors, weights, first, last, roles = edges
    starts = np.flatnonzero(opens)
    if repeats == "sum":
        weights = _sums(weights if len(weights) else np.ones(len(nodes)), starts)
    elif len(weights):
        weights = np.fmax.reduceat(weights, starts)
    if len(first):
        last = np.fmax.reduceat(last if len(last) else first, starts)
        first = np.fmin.reduceat(first, starts)
    roles = roles[opens] if len(roles) else roles
    return Entries(nodes[opens], neighbors[opens], weights, first, last, roles)


def _sums(weights: Weights, starts: Starts) -> Weights:
    lengths = np.diff(starts, append=len(weights))
    pairs = np.arange(len(starts)).repeat(lengths)
    # Weights are added in ascending order, so that the order of rows cannot change a sum.
    many, weights = np.flatnonzero((lengths > 2)[pairs]), weights.copy()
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
