"""Where requests run, so that slow ones hold up neither quick ones nor the event loop.

A `Store` serialises its calls, and keeps its lock through a commit. So there are three on the one
folder, each with a thread: for small reads, for large reads and for writes.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from graphtide._core.errors import DamagedError, InputError, logger
from graphtide.data.embedding import UnknownIdError
from graphtide.service.replies import Refusal
from graphtide.service.settings import Settings
from graphtide.storage.manifest import read_manifest
from graphtide.store.reads.changes import StaleBookmarkError
from graphtide.store.store import Store

R = TypeVar("R")

# Seconds for which the loop waits for a small read. Most are done by then, and going round the
# loop to fetch the result would take longer than they do.
_PATIENCE = 0.002
_STATUSES: dict[type, int] = {UnknownIdError: 404, StaleBookmarkError: 410}


def refusal_for(error: Exception, store: Store, field: str) -> Refusal:
    """Blame an error of the store on ``field``, unless the fault is the store's own."""
    if isinstance(error, InputError) and not isinstance(error, DamagedError):
        with suppress(InputError, OSError):
            read_manifest(store.path)
            return Refusal(_STATUSES.get(type(error), 422), str(error), field)
    logger.error("The store cannot be used: %s", str(error) or repr(error))
    return Refusal(503, "The store cannot be used; the server's log says why.")


class StoreQueue:
    """A store, and a thread with a bounded queue. Tasks take the store as their first argument."""

    def __init__(self, settings: Settings, room: int) -> None:
        self.store = Store(settings.model, n_jobs=settings.n_jobs)
        self.waiting = 0
        self._thread, self._room = ThreadPoolExecutor(1), room

    async def submit(
        self, task: Callable[..., R], *arguments: Any, field: str = "id", patience: float = 0
    ) -> R:
        """Run a task on the queue's thread. Input that the store rejects is blamed on ``field``."""
        if self.waiting == self._room:
            raise Refusal(503, "Too many requests are waiting; send this one again shortly.")
        future = self._thread.submit(self._call, task, arguments, field)
        if patience and not self.waiting:
            with suppress(TimeoutError):
                return future.result(patience)
        self.waiting += 1
        try:
            return await asyncio.wrap_future(future)
        finally:
            self.waiting -= 1

    def _call(self, task: Callable[..., R], arguments: tuple[Any, ...], field: str) -> R:
        try:
            return task(self.store, *arguments)
        except (InputError, OSError, MemoryError) as error:
            raise refusal_for(error, self.store, field) from None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self.store.close()


class Queues:
    def __init__(self, settings: Settings) -> None:
        self.small = StoreQueue(settings, settings.max_connections)
        self.reads = StoreQueue(settings, settings.max_queue)
        self.writes = StoreQueue(settings, settings.max_queue)

    async def quickly(self, task: Callable[..., R], *arguments: Any, field: str = "id") -> R:
        """Run a read that should be quick, and go round one before it that turned out slow."""
        queue = self.reads if self.small.waiting and not self.reads.waiting else self.small
        return await queue.submit(task, *arguments, field=field, patience=_PATIENCE)

    def close(self) -> None:
        for queue in (self.small, self.reads, self.writes):
            queue.close()
