"""Who may touch a store when: the locks between threads and between processes.

A writer holds the journal's lock, which keeps every other writer out. So while it plans a change
or writes files, the state cannot change under it, and readers carry on.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from graphtide._core.errors import InputError, logger
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.store.access.compaction import compacted
from graphtide.store.access.view import View
from graphtide.store.access.writer import Writer

# A layer is written once replaying the changes after the last would cost this many edges.
_LAYER_BACKLOG = 4_000
# The model is rewritten once the journal has this share of its size, or these bytes if more.
_COMPACTION = 1 / 4, 1 << 23


class Access:
    """``with access as state`` gives a reader the latest state, which then stays as it is.

    A block inside another sees the same state.
    """

    def __init__(self, folder: Path, n_jobs: int) -> None:
        self._view: View | None = View.open(folder)
        self._folder, self._n_jobs = folder.absolute(), n_jobs
        self._state_lock, self._write_lock = threading.RLock(), threading.RLock()
        self._writer: Writer | None = None
        self._readers: list[int] = []  # The thread that holds the state, once for each block.

    def __enter__(self) -> State:
        self._state_lock.acquire()
        try:
            view = self._view
            if view is None or not (self._readers or view.is_latest()):
                view = self._latest()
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
            if not (self._view.is_latest() or self._view.catch_up()):
                self._view.close()
                self._view = View.open(self._folder)
            return self._view

    def verify(self) -> None:
        with self:
            view = self._view
        assert view is not None
        view.verify()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if threading.get_ident() in self._readers:
            raise InputError("A store cannot be changed inside `pinned`; end that block first.")
        with self._write_lock:
            yield

    def _lock_folder(self, stack: ExitStack) -> Writer:
        """Wait for the current generation's journal, and leave its transaction on ``stack``."""
        while True:
            view = self._latest()
            try:
                if self._writer is None or self._writer.view is not view:
                    self._close_writer()
                    self._writer = Writer(view, self._folder, self._n_jobs)
                stack.enter_context(self._writer.journal.transaction())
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
        """Yield the latest state, and a function that makes one change durable and applies it.

        Other threads may read until that is called, and then wait until the block ends.
        """
        with self._turn_to_write():
            with ExitStack() as transaction, ExitStack() as exclusive:
                writer = self._lock_folder(transaction)

                def commit(change: Change) -> None:
                    if change:
                        exclusive.enter_context(self._state_lock)
                        writer.commit(change, transaction.close)

                yield writer.view.state, commit
            self._tidy(writer)

    def rewrite(self, build: Callable[[State], Snapshot]) -> State:
        """Switch to the generation that ``build`` makes from the latest state, and return it."""
        with self._turn_to_write(), ExitStack() as transaction:
            writer = self._lock_folder(transaction)
            writer.view.verify()  # What was sound when it was first read may be so no longer.
            snapshot = writer.replace(build(writer.view.state))
            transaction.close()
            self._close_writer()
        self._latest()
        return State(snapshot)

    def compact(self, *, purge: bool = False) -> None:
        self.rewrite(lambda state: compacted(state, purge=purge, n_jobs=self._n_jobs))

    def _tidy(self, writer: Writer) -> None:
        """Keep the journal short. After a failure, wait until it has doubled."""
        view, (share, floor) = writer.view, _COMPACTION
        generation = view.generation
        if generation.outdated or generation.journal_bytes < 2 * writer.failed_at:
            return
        try:
            if generation.journal_bytes > max(share * generation.base_bytes, floor):
                self.compact()
            elif view.backlog > _LAYER_BACKLOG:
                with ExitStack() as transaction:
                    if self._lock_folder(transaction) is writer:
                        view.backlog = 0
                        generation.write_layer()
        except (OSError, InputError, MemoryError) as error:
            writer.failed_at = generation.journal_bytes
            logger.warning("The change is saved, but folding the journal failed: %s", error)

    def _close_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def close(self) -> None:
        with self._turn_to_write():
            self._close_writer()
            with self._state_lock:
                if self._view:
                    self._view.close()
                self._view = None
