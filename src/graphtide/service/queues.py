"""Where requests run, so that slow ones do not hold up quick ones.

A `Store` serialises its calls, and keeps its lock through a commit. So there are three on the one
folder: one on the event loop for small reads, which take less time than a hand-over to a thread
would; one on a thread for large reads; and one on a thread for writes.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from graphtide._core.errors import DamagedError, InputError, logger
from graphtide.data.embedding import UnknownIdError
from graphtide.service.replies import Refusal
from graphtide.service.settings import Settings
from graphtide.storage.manifest import read_manifest
from graphtide.store.store import Store

R = TypeVar("R")


class StoreQueue:
    """A store, and a thread with a bounded queue. Tasks take the store as their first argument."""

    def __init__(self, settings: Settings) -> None:
        self.store = Store(settings.model, n_jobs=settings.n_jobs)
        self._thread = ThreadPoolExecutor(1)
        self._room = settings.max_queue

    def call(self, task: Callable[..., R], *arguments: Any, field: str = "id") -> R:
        """Run a task on this thread. Input that the store rejects is blamed on ``field``."""
        try:
            return task(self.store, *arguments)
        except UnknownIdError as error:
            raise Refusal(404, str(error), field) from None
        except (InputError, OSError, MemoryError) as error:
            if isinstance(error, InputError) and not self._is_broken(error):
                raise Refusal(422, str(error), field) from None
            logger.error("The store cannot be used: %r", error)
            raise Refusal(503, "The store cannot be used; the server's log says why.") from None

    def _is_broken(self, error: InputError) -> bool:
        try:
            read_manifest(self.store.path)
        except (InputError, OSError):
            return True
        return isinstance(error, DamagedError)

    async def submit(self, task: Callable[..., R], *arguments: Any, field: str = "id") -> R:
        """Run a task on the queue's thread, unless too many are waiting for it."""
        if self._room == 0:
            raise Refusal(503, "Too many requests are waiting; send this one again shortly.")
        self._room -= 1
        try:
            return await asyncio.wrap_future(
                self._thread.submit(self.call, task, *arguments, field=field)
            )
        finally:
            self._room += 1

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self.store.close()
