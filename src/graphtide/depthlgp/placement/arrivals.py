"""From a batch of edges with ids to what it adds to a model's rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Mask, Rows, Weights
from graphtide._core.errors import counted, logger
from graphtide.data.entries import Entries, join_entries, positions_in, turned
from graphtide.data.ids import Ids
from graphtide.data.rules import apply_rules, merge_repeats, merge_roles, weigh
from graphtide.depthlgp.placement.doubts import check_feature_ids, check_matrix, check_times
from graphtide.depthlgp.placement.waiting import NO_ROWS, woken_by
from graphtide.depthlgp.state.edges import latest
from graphtide.depthlgp.state.state import State
from graphtide.features.rows import FeatureRows, Features
from graphtide.io.records import EdgeList

_NOTHING = Entries(NO_ROWS, NO_ROWS).filled()


class Arrivals(NamedTuple):
    """What a batch holds that a model does not."""

    coming: Ids  # Its unknown ids, sorted, which take the rows after the model's last.
    named: Rows  # The model's rows that it mentions, with repeats.
    woken: Rows  # The waiting rows that it may connect, with all that wait with them; sorted.
    # The edges that it makes or changes, as they are to be stored, and which are new or heavier.
    entries: Entries = _NOTHING
    gains: Mask = np.zeros(0, bool)
    # The pairs of those gains, sorted, with `high > low`, and their weights over all roles.
    high: Rows = NO_ROWS
    low: Rows = NO_ROWS
    weights: Weights = _NOTHING.weights
    before: Weights = _NOTHING.weights
    features: tuple[Rows, FeatureRows] | None = None  # Whose it brings, and what they are.


def resolve(
    state: State,
    edges: EdgeList,
    *,
    again: bool = False,
    features: Features | None = None,
    n_jobs: int = 1,
) -> Arrivals:
    """Number a batch's ids, apply the input rules, and merge its edges with the model's.

    ``again`` says that the model has counted these edges before, so none is added to a sum.
    The nodes that have ``features`` get a vector even if they have no edge.
    """
    reading, known, count = state.reading, len(state.ids), len(edges)
    anchored = features and features.ids
    more = [part for part in (edges.nodes, anchored and anchored.to_arrow()) if part]
    coming, rows = _number(state, pa.concat_arrays([*edges.ends(), *more]), n_jobs)
    batch = _weighed(state, apply_rules(edges, rows[:count], rows[count : 2 * count], reading))
    stored = _NOTHING
    if inside := int(np.searchsorted(batch.nodes, known)):
        stored = state.edges.between(batch.take(slice(inside)))
    check_times(state, edges, batch, stored)
    if edges.matrix_rows:
        check_matrix(state, edges, rows, batch.take(slice(inside)))
    if stored.size:
        rule = "max" if again else reading.repeats
        merged = merge_repeats(join_entries(stored, batch.take(slice(inside))), rule)
        batch = join_entries(merged, batch.take(slice(inside, None)))
    batch = batch._replace(weights=weigh(batch.weights, state.settings.unit))
    if not batch.weights.all():
        batch = batch.take(batch.weights > 0)
    arrivals = _news(state, Arrivals(coming, rows[rows < known], NO_ROWS), batch, stored)
    anchors = rows[len(rows) - len(anchored or ()) :]
    if features:
        check_feature_ids(features.ids, anchors, rows[: 2 * count], known)
        arrivals = arrivals._replace(features=(anchors, features.rows))
        anchors = anchors[features.rows.present]
    woken = woken_by(state, arrivals.named, arrivals.high, arrivals.low, anchors)
    return arrivals._replace(woken=woken)


def _number(state: State, ids: pa.Array, n_jobs: int) -> tuple[Ids, Rows]:
    """Return the unknown ids, and the row of each id."""
    rows = state.ids.find(Ids.from_arrow(ids), n_jobs)
    unknown = rows < 0
    encoded = pc.dictionary_encode(pc.filter(ids, unknown))
    coming = Ids.from_arrow(encoded.dictionary)
    order = coming.order()
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.arange(len(state.ids), len(state.ids) + len(order))
    rows[unknown] = numbers[encoded.indices.to_numpy()]
    return coming.take(order), rows


def _weighed(state: State, batch: Entries) -> Entries:
    """Fill the columns. Rows without weights are counted by a sum, and are blank otherwise."""
    if len(batch.weights) == 0 and state.reading.repeats != "sum":
        batch = batch._replace(weights=np.full(batch.size, np.nan))
    if state.settings.weighted and (blanks := int(np.isnan(batch.weights).sum())):
        logger.info(
            "%s no weight and, if new, will count as the median weight at fit, %g.",
            *(counted(blanks, "edge has", "edges have"), state.settings.unit),
        )
    return batch.filled()


def _news(state: State, arrivals: Arrivals, after: Entries, stored: Entries) -> Arrivals:
    """Fill in how all entries of some pairs differ from those that are ``stored`` for them."""
    repeats = state.reading.repeats
    pairs = merge_roles(after, repeats) if state.reading.n_roles > 1 else after
    gains, before = np.ones(after.size, bool), np.zeros(pairs.size)
    if stored.size:
        at = positions_in(stored, after)
        earlier = stored.take(at)
        gains = (at < 0) | (after.weights > earlier.weights)
        sooner = ~np.isnan(after.first_times) & (after.first_times != earlier.first_times)
        later = ~np.isnan(after.last_times) & (after.last_times != earlier.last_times)
        earlier = merge_roles(stored, repeats)
        before[np.searchsorted(pairs.keys(), earlier.keys())] = earlier.weights
        gaining = np.isin(pairs.keys(), after.keys()[gains])
        pairs, before = pairs.take(gaining), before[gaining]
        after, gains = after.take(gains | sooner | later), gains[gains | sooner | later]
    high, low, weights = pairs[:3]
    return arrivals._replace(
        entries=after, gains=gains, high=high, low=low, weights=weights, before=before
    )


def entries_after(state: State, arrivals: Arrivals, rows: Rows) -> Entries:
    """Return the entries that sorted, distinct rows, known or coming, have with the batch."""
    both = arrivals.entries, turned(arrivals.entries, state.reading.mirror)
    arriving = (entries.take(np.isin(entries.nodes, rows)) for entries in both)
    known = rows[rows < len(state.ids)]  # Newcomers alone leave the stored graph unread.
    return latest(join_entries(state.edges.entries(known) if len(known) else _NOTHING, *arriving))
