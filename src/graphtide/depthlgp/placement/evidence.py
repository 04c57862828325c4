"""The features and roles of a batch's pending nodes, from the batch and from the model."""

import numpy as np

from graphtide._core.arrays import Rows
from graphtide.depthlgp.placement.arrivals import Arrivals, entries_after
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.state.features import features_of
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.transform.evidence import RoleEdges
from graphtide.features.rows import FeatureRows


def pending_features(state: State, arrivals: Arrivals, pending: Rows) -> FeatureRows | None:
    """Return a row for each of the sorted ``pending``. The batch's go before those stored."""
    if not state.predictor.has_features:
        return None
    rows, given = arrivals.features or (pending[:0], None)
    if given and np.array_equal(rows, pending):
        return given
    stored = features_of(state, pending[pending < len(state.ids)])
    features = stored.blank(len(pending))
    features.put(slice(len(stored.numbers)), stored)
    if given:
        wanted = np.isin(rows, pending)
        features.put(np.searchsorted(pending, rows[wanted]), given.take(wanted))
    return features


def pending_roles(
    state: State, arrivals: Arrivals, pending: Rows, batch: Batch, references: Rows
) -> RoleEdges | None:
    """Return the entries behind the batch's edges to known nodes, which have ``references``."""
    if not state.predictor.has_roles:
        return None
    degrees = np.diff(batch.old_starts)
    owners = np.arange(len(pending)).repeat(degrees)
    entries = entries_after(state, arrivals, pending[degrees > 0])
    pairs, keys = pending[owners] << 32 | batch.old_nodes, entries.keys()
    edges = np.minimum(np.searchsorted(pairs, keys), len(pairs) - 1)
    known = pairs[edges] == keys
    edges, weights = edges[known], entries.weights[known] / state.settings.unit
    return RoleEdges(owners[edges], references[edges], weights, entries.roles[known])


def changed_features(state: State, arrivals: Arrivals) -> tuple[Rows, FeatureRows] | None:
    """Return the batch's features that differ from those stored, if any do."""
    if arrivals.features is None:
        return None
    rows, given = arrivals.features
    differs, known = given.present, np.flatnonzero(rows < len(state.ids))
    differs[known] = given.take(known).differs(features_of(state, rows[known]))
    return (rows[differs], given.take(differs)) if differs.any() else None
