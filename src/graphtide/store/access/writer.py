"""Making changes to one generation durable. Whoever calls holds the journal's lock."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from graphtide._core.scratch import delete
from graphtide.depthlgp.saved.names import change_to_bytes
from graphtide.depthlgp.saved.saving import write_generation
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.storage.folder import leftovers
from graphtide.storage.history import new_stamp
from graphtide.storage.journal import Journal
from graphtide.storage.tally import mark_tally, sync_tally
from graphtide.store.access.compaction import succeeding
from graphtide.store.access.view import View

_LARGE_CHANGE = 5_000  # Edges from which applying a change is worth a thread.


class Writer:
    """The connection that writes a view's journal, and the stamp that its changes bear."""

    def __init__(self, view: View, folder: Path, n_jobs: int) -> None:
        self.view, self._folder, self._n_jobs = view, folder, n_jobs
        self.journal = Journal(view.generation.manifest.journal, writing=True)
        self.journal.write_ahead()
        self.failed_at = 0  # The size of the journal when folding it last failed.
        self._stamp = new_stamp()

    def commit(self, change: Change, end_transaction: Callable[[], None]) -> None:
        """Make a change durable, and apply it."""
        view, change = self.view, change._replace(stamp=self._stamp)
        generation, version = view.generation, view.state.version + 1
        mark = partial(mark_tally, generation.path, version - generation.first_version)

        def save() -> None:
            content = change_to_bytes(change)
            self.journal.append(version, content)
            end_transaction()
            generation.journal_bytes += len(content)
            with suppress(OSError):  # The change is safe, and the next one's mark will cover it.
                mark(committed=True)

        view.state.check_rows(change)
        if not generation.outdated:
            mark(committed=False)
        with view.updating():
            if generation.outdated:
                view.apply(change, self._n_jobs)
                write_generation(self._folder, view.state.snapshot(n_jobs=self._n_jobs))
            elif self._n_jobs > 1 and len(change.edges) >= _LARGE_CHANGE:
                with ThreadPoolExecutor(1) as pool:
                    applied = pool.submit(view.apply, change, self._n_jobs)
                    save()
                    applied.result()
            else:
                save()
                view.apply(change)

    def replace(self, snapshot: Snapshot) -> Snapshot:
        """Make a successor of the state the new generation, unless that would be the same."""
        snapshot, generation = succeeding(self.view.state, snapshot), self.view.generation
        if generation.outdated or snapshot.settings.version > generation.first_version:
            write_generation(self._folder, snapshot)
        else:  # A purge may have been killed before it deleted the old generation.
            for entry in leftovers(self._folder, generation.path):
                delete(entry)
        return snapshot

    def close(self) -> None:
        with suppress(OSError):  # The generation may be gone.
            sync_tally(self.view.generation.path)
        self.journal.close()
