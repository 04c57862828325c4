"""From a batch of edges with ids to pairs of rows, under the input rules."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import (
    Rows,
    Times,
    Weights,
)
from graphtide._core.errors import counted, logger
from graphtide.data.entries import Entries
from graphtide.data.ids import Ids
from graphtide.data.rules import apply_rules, weigh
from graphtide.depthlgp.state.state import State
from graphtide.io.records import EdgeList


class Arrivals(NamedTuple):
    """What a batch holds that a model does not.

    ``coming`` are its unknown ids, sorted, which take the rows after the model's last. ``named``
    are the model's rows that it mentions, with repeats. The edges are those that are new or
    heavier than ``before``, sorted, with ``high > low``.
    """

    coming: Ids
    named: Rows
    high: Rows
    low: Rows
    weights: Weights
    before: Weights
    times: Times | None


def resolve(state: State, edges: EdgeList, *, timed: bool = False, n_jobs: int = 1) -> Arrivals:
    """Number a batch's ids, apply the input rules, and keep the edges that are news."""
    coming, named, source, target = _number(state, edges, n_jobs)
    merged = apply_rules(edges, source, target, "max")
    merged = merged._replace(weights=_weights(state, merged))
    high, low, weights, times = merged.take(merged.weights > 0)
    high, low = high.astype(np.int64), low.astype(np.int64)
    times = times if len(times) else np.full(len(high), np.nan)

    before = np.zeros(len(high))
    if stored := int(np.searchsorted(high, len(state.ids))):
        before[:stored], first_seen = state.edges.between(high[:stored], low[:stored])
        times[:stored] = np.fmin(times[:stored], first_seen)
        news = np.flatnonzero(weights > before)
        high, low, before = high[news], low[news], before[news]
        weights, times = weights[news], times[news]
    return Arrivals(coming, named, high, low, weights, before, times if timed else None)


def _weights(state: State, merged: Entries) -> Weights:
    unit = state.settings.unit
    weights = merged.weights if len(merged.weights) else np.full(len(merged.nodes), np.nan)
    if state.settings.weighted and (blanks := int(np.isnan(weights).sum())):
        count = counted(blanks, "edge has", "edges have")
        logger.info("%s no weight and will count as the median weight at fit, %g.", count, unit)
    return weigh(weights, unit)


def _number(state: State, edges: EdgeList, n_jobs: int) -> tuple[Ids, Rows, Rows, Rows]:
    """Return the unknown ids, the known rows, and the sources and targets as rows."""
    strings = pa.concat_arrays([*edges.ends(), *([] if edges.nodes is None else [edges.nodes])])
    rows = state.ids.find(Ids.from_arrow(strings), n_jobs)
    unknown = rows < 0
    named = rows[~unknown]
    encoded = pc.dictionary_encode(pc.filter(strings, unknown))
    coming = Ids.from_arrow(encoded.dictionary)
    order = coming.order()
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.arange(len(state.ids), len(state.ids) + len(order))
    rows[unknown] = numbers[encoded.indices.to_numpy()]
    count = len(edges)
    return coming.take(order), named, rows[:count], rows[count : 2 * count]
