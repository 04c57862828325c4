"""`graphtide serve`."""

import os
from typing import Annotated, Any

import typer

from graphtide.cli.options import Jobs, Model, need_extra
from graphtide.service.settings import TOKEN_VARIABLE, Settings


def _limit(text: str) -> Any:
    return typer.Option(min=1, help=text, rich_help_panel="Limits")


def serve(
    model: Model,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS",
            help=f"Address to listen on. Any but loopback needs `{TOKEN_VARIABLE}`.",
        ),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port; 0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Number of processes.")] = 1,
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse changes.")] = False,
    jobs: Jobs = None,
    max_body: Annotated[int, _limit("Bytes in a request's body.")] = Settings.max_body,
    max_edges: Annotated[int, _limit("Edges in a request.")] = Settings.max_edges,
    max_queue: Annotated[
        int, _limit("Large reads, and writes, that a worker holds at once.")
    ] = Settings.max_queue,
    max_connections: Annotated[
        int, _limit("Connections that a worker keeps open.")
    ] = Settings.max_connections,
    max_wait: Annotated[
        int, _limit("Seconds for a client to take a reply and send a request.")
    ] = Settings.max_wait,
) -> None:
    """Serve a model over HTTP: predict, recommend, add, look up, search and remove.

    The service follows what other commands do to the model. If `GRAPHTIDE_TOKEN` is set, clients
    must send it as a bearer token.
    """
    need_extra("serve", "fastapi", "uvicorn", "httptools", "orjson", "prometheus_client")
    from graphtide.service.server import run

    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    limits = max_body, max_edges, max_queue, max_connections, max_wait
    settings = Settings(model, token, read_only, *limits, jobs)
    run(settings, host, port, workers)
