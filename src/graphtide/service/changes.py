"""The reply to `GET /v1/changes`, which may hold a whole store and so is sent block by block."""

import asyncio
from collections.abc import Iterator
from typing import Any

import numpy as np
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from graphtide.data.embedding import Embedding
from graphtide.service.queues import StoreQueue
from graphtide.service.replies import Refusal, stored_nodes, to_json
from graphtide.store.store import Store

_AT_ONCE = 4  # Each reply holds its own copy of the vectors until the client has taken it.
_BLOCK_VALUES = 1 << 16


class ChangeFeed:
    def __init__(self, reads: StoreQueue) -> None:
        self._reads, self._turns = reads, asyncio.Semaphore(_AT_ONCE)

    async def reply(self, since: str | None) -> Response:
        if self._turns.locked():
            raise Refusal(503, "Too many clients are reading changes; ask again shortly.")
        await self._turns.acquire()
        try:
            parts = await self._reads.submit(_read, since, field="since")
        except BaseException:
            self._turns.release()
            raise
        return _Stream(parts, self._turns)


class _Stream(StreamingResponse):
    """Gives its turn back when it has been sent, or the client has gone."""

    def __init__(self, parts: Iterator[bytes], turns: asyncio.Semaphore) -> None:
        super().__init__(parts, media_type="application/json")
        self._turns = turns

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._turns.release()


def _read(store: Store, since: str | None) -> Iterator[bytes]:
    with store.pinned():
        changes = None if since is None else store.changes(since)
        head = {"space": store.space, "version": store.version, "bookmark": store.bookmark}
        head["removed"] = changes.removed.tolist() if changes else []
        return _parts(head, changes.upserts if changes else store.export())


def _parts(head: dict[str, Any], vectors: Embedding) -> Iterator[bytes]:
    yield to_json(head | {"nodes": []}).removesuffix(b"]}")
    step = 1 + _BLOCK_VALUES // vectors.vectors.shape[1]
    for start in range(0, len(vectors), step):
        nodes = stored_nodes(vectors, np.arange(start, min(start + step, len(vectors))))
        yield b"," * (start > 0) + to_json(nodes)[1:-1]
    yield b"]}"
