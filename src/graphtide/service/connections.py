"""Limits on what a connection may cost before any request of its own is looked at."""

import asyncio
import time
from http import HTTPStatus
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from graphtide.service.replies import Refusal
from graphtide.service.settings import Settings

MAX_HEAD = 60 << 10  # Bytes in a request line and its headers. The parser takes no URL over 64 KiB.
MAX_PIPELINED = 128  # Requests sent without waiting for the reply to the one before.
_PIECE = 4 << 10  # The limits are checked after parsing this many bytes.


class LimitedConnection(HttpToolsProtocol):
    """Uvicorn's connection, which by itself reads headers of any size, for any length of time.

    A client's time runs from connecting, and again from each reply. It must take that reply and
    send its next request within ``max_wait`` seconds. The time the server works is not counted.
    """

    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(**options)
        self._settings = settings
        self._head_bytes = 0  # Since the last part of a body, so that trailers count too.
        # The loop's own clock counts milliseconds, in which the newest could tie with the oldest.
        self.waiting_since = time.monotonic()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._settings.max_wait, self._check_clock)
        if len(self.connections) > self._settings.max_connections:
            # Turning the newest away would let a few idle clients lock out all others.
            others = cast(set[LimitedConnection], self.connections)
            waiting = (other for other in others if other.waits_for_client())
            oldest = min(waiting, key=lambda other: other.waiting_since)
            others.remove(oldest)
            oldest.hang_up(503, "Too many connections are open; connect again shortly.")

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        for start in range(0, len(data), _PIECE):
            if self.transport.is_closing():
                return
            piece = data[start : start + _PIECE]
            self._head_bytes += len(piece)
            super().data_received(piece)
            if self._head_bytes > MAX_HEAD:
                self.hang_up(
                    431,
                    f"The URL and headers are over the limit of {MAX_HEAD:,} bytes. For many ids, "
                    "use POST /v1/nodes or POST /v1/remove.",
                )
            elif len(self.pipeline) > MAX_PIPELINED:
                self.transport.abort()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self.waiting_since = time.monotonic()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self.waiting_since = time.monotonic()  # A long reply is timed part by part.
        super().pause_writing()

    def waits_for_client(self) -> bool:
        cycle = self.cycle
        return not cycle or cycle.response_complete or cycle.more_body or self.flow.write_paused

    def _check_clock(self) -> None:
        limit = self._settings.max_wait
        left = self.waiting_since + limit - time.monotonic()
        self._timer = self.loop.call_later(left if left > 0 else limit, self._check_clock)
        if left <= 0 and self.waits_for_client():
            self.hang_up(408, f"The request took more than {limit} seconds to arrive.")

    def hang_up(self, status: int, message: str) -> None:
        """Close the connection, and say why unless the client has yet to take another reply."""
        if self.transport.is_closing() or self.transport.get_write_buffer_size():
            return self.transport.abort()
        response = Refusal(status, message).reply()
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", "connection: close"]
        lines += [f"{name}: {value}" for name, value in response.headers.items()]
        self.transport.write("\r\n".join([*lines, "", ""]).encode() + response.body)
        return self.transport.close()
