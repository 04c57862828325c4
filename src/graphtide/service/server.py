"""Running the service: the address, the token, the worker processes and how they stop."""

import logging
import multiprocessing
import os
import re
import signal
import socket
import tempfile
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from graphtide._core.errors import InputError, logger
from graphtide.service.app import create_app
from graphtide.service.connections import LimitedConnection
from graphtide.service.operations import warm_up
from graphtide.service.settings import METRICS_VARIABLE, TOKEN_VARIABLE, Settings, is_loopback
from graphtide.store.store import Store

_GRACE_SECONDS = 30


def run(settings: Settings, host: str, port: int, workers: int) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the requests in flight and return."""
    _check_exposure(host, settings.token)
    with Store(settings.model) as store:
        store.verify()
        warm_up(store)  # Once, rather than in every worker at the same time.
    with _listen(host, port) as listener:
        config = uvicorn.Config(
            partial(_start_worker, settings),
            factory=True,
            workers=workers,
            lifespan="on",
            http=partial(LimitedConnection, settings),  # type: ignore[arg-type]
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            timeout_worker_healthcheck=120,
            callback_notify=_stop_if_orphaned,
            timeout_notify=0,
        )
        address = f"[{host}]" if ":" in host else host
        logger.info(
            "Serving %s at http://%s:%d%s. /openapi.json describes it, and Ctrl-C stops it.",
            *(settings.model, address, listener.getsockname()[1]),
            ", read-only" * settings.read_only,
        )
        if workers == 1:
            server = uvicorn.Server(config)
            # Uvicorn passes the signal on once it has stopped, which would count as a failure.
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, server.handle_exit)
            server.run([listener])
            return
        with tempfile.TemporaryDirectory(prefix="graphtide-metrics-") as folder:
            os.environ[METRICS_VARIABLE] = folder
            supervisor = Multiprocess(config, sockets=[listener])
            supervisor.run()
        if any((worker.exitcode or 0) > 0 for worker in supervisor.processes):
            raise OSError("A worker failed; its message is above.")


def _check_exposure(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise InputError(
            f"--host {host!r} would let other machines read and change the store. Set "
            f"{TOKEN_VARIABLE} to a long secret, which clients then send as a bearer token, or "
            "keep the default host, 127.0.0.1."
        )
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError(
            f"{TOKEN_VARIABLE} holds spaces or characters that a header cannot carry; use "
            "letters, digits and punctuation, such as the output of `openssl rand -hex 32`."
        )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise InputError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _start_worker(settings: Settings) -> ASGIApp:
    logger.setLevel(logging.WARNING)  # Notes on input would put a line in the log per request.
    return create_app(settings)


async def _stop_if_orphaned() -> None:
    """Free the port if the supervisor was killed, so that a new service can start."""
    parent = multiprocessing.parent_process()
    if parent and not parent.is_alive():
        signal.raise_signal(signal.SIGTERM)
