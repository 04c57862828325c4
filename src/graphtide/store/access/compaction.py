"""The snapshot of a new generation, and what it takes over from the old one."""

from dataclasses import replace

import numpy as np

from graphtide.depthlgp.saved.saving import stamped
from graphtide.depthlgp.state.receipts import renumbered
from graphtide.depthlgp.state.snapshot import REMOVED, Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.store.clusters import without_lost_ids


def compacted(state: State, *, purge: bool, n_jobs: int) -> Snapshot:
    if not (purge and (state.all_records()["status"] == REMOVED).any()):
        return state.snapshot(n_jobs=n_jobs)
    version = state.version + 1  # Earlier versions can no longer be told what to delete.
    snapshot = without_lost_ids(state.snapshot(purge=True, n_jobs=n_jobs))
    return snapshot.with_settings(version=version, oldest_version=version)


def succeeding(state: State, snapshot: Snapshot) -> Snapshot:
    """Give a snapshot the state's history and, if it was fitted afresh, its receipts."""
    snapshot = replace(snapshot, history=state.history)
    if snapshot.settings.space != state.settings.space:
        numbers = snapshot.ids.find(state.ids.take(np.arange(len(state.ids))))
        snapshot = replace(snapshot, receipts=renumbered(state.receipts.table(), numbers))
    return stamped(snapshot) if snapshot.settings.version > state.version else snapshot
