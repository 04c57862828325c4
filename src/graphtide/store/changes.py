"""What changed since a version, for keeping a copy of the vectors in step."""

from dataclasses import dataclass

import numpy as np

from graphtide._core.arrays import Strings
from graphtide._core.errors import InputError
from graphtide.data.embedding import Embedding
from graphtide.depthlgp.state.state import State, with_vector


@dataclass(frozen=True)
class Changes:
    """What a copy of the vectors must do to reach ``version``: set some, and delete others."""

    upserts: Embedding
    removed: Strings
    version: int
    space: int


def changes_since(state: State, since: int) -> Changes:
    if since > state.version:
        raise InputError(f"since is {since}, but the store is only at version {state.version}.")
    if since < state.settings.oldest_version:
        raise InputError(
            f"Version {since} is from before a refresh or purge; take a full export, then go on "
            f"from its version (now {state.version})."
        )
    recent = since >= state.settings.version
    rows = state.records.changed() if recent else np.arange(len(state.ids))
    records = state.records.take(rows)
    newer, alive = records["version"] > since, with_vector(records)
    removed = state.ids.take(rows[newer & ~alive]).strings
    upserts = state.embedding(rows[newer & alive])
    return Changes(upserts, removed, state.version, state.settings.space)
