"""What every request passes: the checks on who sent it, the limit on its size, and the clock."""

import hashlib
import hmac
import re
import time
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphtide._core.errors import shown
from graphtide.service.metrics import Metrics
from graphtide.service.replies import Refusal
from graphtide.service.settings import Settings, is_loopback

_HOST = re.compile(rb"(?:\[([0-9a-fA-F:]+)\]|([\w.]+))(?::\d+)?")
_OWN_SITE = (b"none", b"same-origin")


class Gate:
    """ASGI middleware. ``routes`` are the pairs of method and path that metrics tell apart."""

    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        metrics: Metrics,
        routes: Collection[tuple[str, str]],
    ) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes
        self._token = _digest(settings.token.encode()) if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, route, status = time.perf_counter(), (scope["method"], scope["path"]), 500

        def watched(message: Message):  # type: ignore[no-untyped-def]
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            headers = dict(scope["headers"])
            if self._token is None:
                _check_local(headers)
            elif scope["path"] != "/healthz":
                _check_token(headers, self._token)
            await self._app(scope, receive, watched)
        except Refusal as refusal:
            await refusal.reply()(scope, receive, watched)
        finally:
            labels = route if route in self._routes else ("other", "other")
            self._metrics.seconds(*labels, status).observe(time.perf_counter() - start)


def _digest(token: bytes) -> bytes:
    """Digests have one length, so comparing them does not even reveal the token's."""
    return hashlib.sha256(token).digest()


def _check_token(headers: dict[bytes, bytes], expected: bytes) -> None:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if not hmac.compare_digest(_digest(token.strip()), expected) or scheme.lower() != b"bearer":
        message = "The token is missing or wrong; send the header `Authorization: Bearer TOKEN`."
        raise Refusal(401, message, "Authorization")


def _check_local(headers: dict[bytes, bytes]) -> None:
    """Refuse what a browser sends for a foreign page, even one whose name resolves to loopback."""
    host = headers.get(b"host", b"")
    if not _names_loopback(host):
        message = "Without a token, the Host header must be localhost or a loopback address."
        raise Refusal(403, message, "Host")
    if b"origin" in headers and headers[b"origin"] != b"http://" + host:
        raise Refusal(403, "Web pages of other origins may not use this service.", "Origin")
    if headers.get(b"sec-fetch-site", b"none") not in _OWN_SITE:
        raise Refusal(403, "Web pages of other sites may not use this service.", "Sec-Fetch-Site")


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    parts = _HOST.fullmatch(host)
    return parts is not None and is_loopback((parts[1] or parts[2]).decode())


def check_query(scope: Scope, paths: dict[str, Any]) -> None:
    """Refuse parameters that FastAPI would pass over in silence. ``paths`` are OpenAPI's."""
    route = paths.get(scope["path"], {}).get(scope["method"].lower())
    if route is None:
        return
    kinds = {known["name"]: known["schema"]["type"] for known in route.get("parameters", ())}
    given = Counter(name for name, _ in QueryParams(scope["query_string"]).multi_items())
    for name, count in given.items():
        if name not in kinds:
            takes = ", ".join(kinds) or "none"
            if "requestBody" in route:
                takes += "; its options go in the body"
            message = f"{shown(name)} is not a parameter of this route, which takes {takes}."
            raise Refusal(422, message, name[:60])
        if count > 1 and kinds[name] != "array":
            raise Refusal(422, f"{name} is given {count} times; give it once.", name)


async def read_json(scope: Scope, receive: Receive, limit: int) -> bytes:
    """Return a request's body, if it is declared to be JSON. Never hold more than ``limit``."""
    headers = dict(scope["headers"])
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        message = "The body must be JSON; send the header `Content-Type: application/json`."
        raise Refusal(415, message, "Content-Type")
    parts, size = [], 0
    declared = int(headers.get(b"content-length", 0))
    while max(size, declared) <= limit:
        part = await receive()
        if part["type"] == "http.disconnect":
            raise Refusal(400, "The connection closed before the body was complete.", "body")
        parts.append(part.get("body", b""))
        size += len(parts[-1])
        if size <= limit and not part.get("more_body"):
            return b"".join(parts)
    raise Refusal(413, f"The body is over the limit of {limit:,} bytes; send smaller ones.", "body")
