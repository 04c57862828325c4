"""Who may touch a store when: the locks between threads and between processes.

A writer holds the journal's lock, which keeps every other writer out. So while it builds a new
generation, the state cannot change under it, and readers carry on.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from graphtide._core.errors import InputError, logger
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.snapshot import REMOVED, Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.storage.folder import switch_generation
from graphtide.storage.journal import Journal
from graphtide.store.clusters import without_lost_ids
from graphtide.store.view import View

# The journal is folded once its backlog exceeds a share of the nodes, or the floor if that is more.
# Folding costs what the whole model costs, so while a store is open it is put off for longer.
_WHILE_OPEN = 1.0, 100_000
_ON_CLOSE = 1 / 64, 4_000
_LARGE_CHANGE = 5_000  # Edges from which applying a change is worth a thread.


class Access:
    """``with access as state`` gives a reader the latest state, which then stays as it is.

    A block inside another sees the same state.
    """

    def __init__(self, folder: Path, n_jobs: int) -> None:
        self._view: View | None = View.open(folder)
        self._folder, self._n_jobs = folder.absolute(), n_jobs
        self._state_lock, self._write_lock = threading.RLock(), threading.RLock()
        self._writer: tuple[View, Journal] | None = None
        self._failed_at = 0
        self._readers: list[int] = []  # The thread that holds the state, once for each block.

    def __enter__(self) -> State:
        self._state_lock.acquire()
        try:
            view = self._view if self._readers and self._view else self._latest()
        except BaseException:
            self._state_lock.release()
            raise
        self._readers.append(threading.get_ident())
        return view.state

    def __exit__(self, *_: object) -> None:
        self._readers.pop()
        self._state_lock.release()

    def _latest(self) -> View:
        with self._state_lock:
            if self._view is None:
                raise InputError(f"The store {self._folder} is closed; open it again.")
            if not self._view.catch_up():
                self._view.close()
                self._view = View.open(self._folder)
            return self._view

    def verify(self) -> None:
        with self:
            view = self._view
        assert view is not None
        view.verify()

    def is_behind(self) -> bool:
        with self._state_lock:
            return self._view is None or self._view.is_behind()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if threading.get_ident() in self._readers:
            raise InputError("A store cannot be changed inside `pinned`; end that block first.")
        with self._write_lock:
            yield

    def _lock_folder(self, stack: ExitStack) -> tuple[View, Journal]:
        """Wait for the current generation's journal, and leave its transaction on ``stack``."""
        while True:
            view = self._latest()
            try:
                if self._writer is None or self._writer[0] is not view:
                    self._close_writer()
                    self._writer = view, Journal(view.manifest.journal, writing=True)
                    self._writer[1].write_ahead()
                stack.enter_context(self._writer[1].transaction())
            except (InputError, OSError):
                self._close_writer()
                if view.is_current():
                    raise
                continue
            if self._latest() is view:
                return self._writer
            stack.close()

    @contextmanager
    def changing(self) -> Iterator[tuple[State, Callable[[Change], None]]]:
        """Yield the latest state, and a function that makes one change durable and applies it."""
        with self._turn_to_write():
            with ExitStack() as transaction:
                view, journal = self._lock_folder(transaction)

                def commit(change: Change) -> None:
                    version = view.state.version + 1

                    def save() -> None:
                        journal.append(version, change.to_bytes())
                        transaction.close()

                    if self._n_jobs > 1 and len(change.edges) >= _LARGE_CHANGE:
                        view.apply_while(change, save, self._n_jobs)
                    elif change:
                        save()
                        view.apply(change)

                with self._state_lock:
                    yield view.state, commit
            self._fold_beyond(view, *_WHILE_OPEN)

    def rewrite(self, build: Callable[[State], Snapshot]) -> State:
        """Switch to the generation that ``build`` makes from the latest state, and return it."""
        with self._turn_to_write(), ExitStack() as transaction:
            view, _ = self._lock_folder(transaction)
            view.verify()  # Or damage would get a fresh checksum.
            snapshot = build(view.state)
            if snapshot is not view.state.base:
                switch_generation(self._folder, *snapshot.to_parts())
            transaction.close()
            self._close_writer()
        self._latest()
        return State(snapshot)

    def compact(self, *, purge: bool = False) -> None:
        def fold(state: State) -> Snapshot:
            snapshot = state.snapshot(purge=purge, n_jobs=self._n_jobs)
            if purge and (state.all_records()["status"] == REMOVED).any():
                # Earlier versions can no longer be told what to delete.
                version = state.version + 1
                snapshot = without_lost_ids(snapshot)
                return snapshot.with_settings(version=version, oldest_version=version)
            return snapshot

        self.rewrite(fold)

    def _fold_beyond(self, view: View, share: float, floor: int) -> None:
        if view.backlog > max(share * len(view.state.base.ids), floor, 2 * self._failed_at):
            try:
                self.compact()
                self._failed_at = 0
            except (OSError, InputError, MemoryError) as error:
                self._failed_at = view.backlog
                logger.warning("The change is saved, but folding the journal failed: %s", error)

    def _close_writer(self) -> None:
        if self._writer:
            self._writer[1].close()
            self._writer = None

    def close(self, *, tidy: bool) -> None:
        with self._turn_to_write():
            try:
                if tidy and self._writer and self._writer[0].is_current():
                    self._fold_beyond(self._writer[0], *_ON_CLOSE)
            finally:
                self._close_writer()
                with self._state_lock:
                    if self._view:
                        self._view.close()
                    self._view = None
