"""Bringing a table up to a store's present state."""

from contextlib import suppress
from dataclasses import dataclass

import pyarrow.compute as pc

from graphtide._core.errors import InputError, shown
from graphtide._core.progress import progress
from graphtide.data.embedding import Embedding
from graphtide.store.reads.changes import StaleBookmarkError
from graphtide.store.store import Store
from graphtide.sync.connection import transaction
from graphtide.sync.table import MirrorTable


@dataclass(frozen=True)
class Synced:
    """What a sync did. If ``replaced``, the rows written are all that the table now has."""

    table: str
    replaced: bool
    written: int
    deleted: int
    version: int
    space: int
    bookmark: str


def sync(store: Store, url: str, name: str, *, full: bool = False, verbose: bool = False) -> Synced:
    """Write what changed since the table's bookmark, and the next bookmark, in one transaction.

    All rows are replaced if the bookmark is of no use to this store, or if ``full`` is set.
    """
    with transaction(url) as connection:
        table, changes = MirrorTable(connection, name), None
        with store.pinned():  # Only now that it is our turn, so that no older state wins.
            if table.bookmark and not (full or table.is_empty()):
                with suppress(StaleBookmarkError):
                    changes = store.changes(table.bookmark)
            vectors = changes.upserts if changes else store.export()
            version, space, bookmark = store.version, store.space, store.bookmark
        removed = changes.removed.tolist() if changes else []
        _check_ids(vectors)
        with progress("Writing rows", len(vectors), show=verbose) as advance:
            if changes is None:
                table.replace(vectors, advance)
            elif len(vectors):
                table.upsert(vectors, advance)
        if removed:
            table.delete(removed)
        if bookmark != table.bookmark:
            table.set_bookmark(bookmark)
    return Synced(table.name, not changes, len(vectors), len(removed), version, space, bookmark)


def _check_ids(vectors: Embedding) -> None:
    ids = vectors.id_table.to_arrow()
    if len(unfit := ids.filter(pc.match_substring(ids, "\0"))):
        raise InputError(
            f"PostgreSQL's text cannot hold the id {shown(unfit[0].as_py())}, which has a NUL; "
            "remove that node from the store. The table is as it was."
        )
