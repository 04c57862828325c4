"""From a batch of edges with ids to pairs of rows, under the input rules."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.checks import Array
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.ids import Ids
from graphtide.depthlgp.solver.batch import merge_repeats
from graphtide.depthlgp.state.state import State
from graphtide.io.records import EdgeList

# Beyond this ratio, float64 cannot hold the heavy and the light terms of M together.
MAX_WEIGHT = 1e12


class Arrivals(NamedTuple):
    """What a batch holds that a model does not.

    ``coming`` are its unknown ids, sorted, which take the rows after the model's last. ``named``
    are the model's rows that it mentions, with repeats. The edges are those that are new or
    heavier than ``before``, sorted, with ``high > low``.
    """

    coming: Ids
    named: Array
    high: Array
    low: Array
    weights: Array
    before: Array
    times: Array | None


def check_weight_range(largest: float, unit: float) -> None:
    if largest / MAX_WEIGHT > unit:
        raise InputError(
            f"An edge has weight {largest:g}, more than {MAX_WEIGHT:g} times the model's usual "
            f"weight of {unit:g}; cap the weights or take their logarithm."
        )


def resolve(state: State, edges: EdgeList, *, timed: bool = False, n_jobs: int = 1) -> Arrivals:
    columns = [*edges.ends(), *([] if edges.nodes is None else [edges.nodes])]
    coming, named, (source, target, *_) = _number(state, columns, n_jobs)
    weights = _weights(state, edges)
    keep = np.flatnonzero((source != target) & (weights > 0))
    if loops := int(np.count_nonzero(source == target)):
        logger.info("Dropped %s.", counted(loops, "self loop"))
    if zeros := len(source) - loops - len(keep):
        logger.info("Dropped %s of weight 0.", counted(zeros, "edge"))
    ends = np.maximum(source, target)[keep], np.minimum(source, target)[keep]
    high, low, weights = merge_repeats(*ends, weights[keep])
    if len(high) < len(keep) and not (edges.mirrored and len(keep) == 2 * len(high)):
        repeats = counted(len(keep) - len(high), "repeated edge")
        logger.info("Merged %s, keeping the largest weight.", repeats)
    times = None
    if timed and edges.time is not None:
        times = -merge_repeats(*ends, -edges.time[keep])[2]

    before = np.zeros(len(high))
    if stored := int(np.searchsorted(high, len(state.ids))):
        before[:stored], first_seen = state.edges.between(high[:stored], low[:stored])
        if timed:
            times = np.full(len(high), np.nan) if times is None else times
            times[:stored] = np.fmin(times[:stored], first_seen)
        news = np.flatnonzero(weights > before)
        high, low, weights, before = high[news], low[news], weights[news], before[news]
        times = None if times is None else times[news]
    return Arrivals(coming, named, high, low, weights, before, times)


def _number(state: State, columns: list[pa.Array], n_jobs: int) -> tuple[Ids, Array, list[Array]]:
    """Return the unknown ids, the known rows, and each column as rows."""
    strings = pa.concat_arrays(columns)
    rows = state.ids.find(Ids.from_arrow(strings), n_jobs)
    unknown = rows < 0
    named = rows[~unknown]
    encoded = pc.dictionary_encode(pc.filter(strings, unknown))
    coming = Ids.from_arrow(encoded.dictionary)
    order = coming.order()
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.arange(len(state.ids), len(state.ids) + len(order))
    rows[unknown] = numbers[encoded.indices.to_numpy()]
    count = len(columns[0])
    return coming.take(order), named, [rows[:count], rows[count : 2 * count]]


def _weights(state: State, edges: EdgeList) -> Array:
    unit = state.settings.unit
    weights = np.full(len(edges), np.nan) if edges.weight is None else edges.weight
    missing = np.isnan(weights)
    if state.settings.weighted and missing.any():
        count = counted(int(missing.sum()), "edge has", "edges have")
        logger.info("%s no weight and will count as the median weight at fit, %g.", count, unit)
    weights = np.where(missing, unit, weights)
    check_weight_range(float(weights.max(initial=0)), unit)
    # A weight too small to be held in the model's unit is no edge.
    return np.where(weights > unit * 1e-300, weights, 0)
