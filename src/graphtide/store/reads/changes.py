"""What changed since a bookmark, for keeping a copy of the vectors in step."""

import re
from dataclasses import dataclass

import numpy as np

from graphtide._core.arrays import Strings
from graphtide._core.checks import check_integer
from graphtide._core.errors import InputError, shown
from graphtide.data.embedding import Embedding
from graphtide.depthlgp.state.state import State, with_vector
from graphtide.storage.history import stamp_at

_BOOKMARK = re.compile(r"([0-9]{1,18})(?:-([0-9a-f]{16}))?")


class StaleBookmarkError(InputError):
    """The store cannot tell what changed since then, so a copy must start from a full export."""

    def __str__(self) -> str:
        return f"{self.args[0]}; take a full export, then go on from its bookmark."


@dataclass(frozen=True)
class Changes:
    """What a copy of the vectors must do to reach ``bookmark``: set some, and delete others."""

    upserts: Embedding
    removed: Strings
    version: int
    space: int
    bookmark: str


def bookmark_of(state: State) -> str:
    return f"{state.version}-{stamp_at(state.history, state.version):016x}"


def changes_since(state: State, since: str | int) -> Changes:
    version = _version_at(state, since)
    if version >= state.settings.version:
        rows = state.records.changed(version)
    else:
        rows = np.arange(len(state.ids))
    records = state.records.take(rows)
    newer, alive = records["version"] > version, with_vector(records)
    removed = state.ids.take(rows[newer & ~alive]).strings
    upserts = state.embedding(rows[newer & alive])
    return Changes(upserts, removed, state.version, state.settings.space, bookmark_of(state))


def _version_at(state: State, since: str | int) -> int:
    """Return the version of a bookmark, or a version as it is, if changes since can be listed."""
    if not isinstance(since, str):
        version, stamp = check_integer("since", since, least=0), None
    elif match := _BOOKMARK.fullmatch(since.strip()):
        version, stamp = int(match[1]), match[2]
    else:
        raise InputError(f"since is {shown(since)}; give a bookmark, like {bookmark_of(state)}.")
    ahead = version > state.version
    if stamp and (ahead or int(stamp, 16) != stamp_at(state.history, version)):
        raise StaleBookmarkError(
            f"The bookmark {version}-{stamp} is not in this store's history: the store is another "
            "one, was fitted again, or was restored from an earlier backup"
        )
    if ahead:
        raise StaleBookmarkError(f"since is {version}, but the store is only at {state.version}")
    if version < state.settings.oldest_version:
        raise StaleBookmarkError(f"Version {version} is from before a refresh or purge")
    return version
