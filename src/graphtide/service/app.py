"""The application: its routes, their description, and the shape of every error."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from graphtide import __version__
from graphtide.service import bodies, operations
from graphtide.service.gate import Gate, check_query
from graphtide.service.metrics import Metrics
from graphtide.service.queues import Queues
from graphtide.service.replies import Refusal
from graphtide.service.routes import add_body_routes, add_query_routes
from graphtide.service.settings import Settings


def create_app(settings: Settings) -> ASGIApp:
    """Open the store, and return the application that serves it."""
    queues, metrics = Queues(settings), Metrics()
    operations.warm_up(queues.small.store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        queues.close()

    app = FastAPI(
        title="graphtide",
        summary="Vectors, recommendations and clusters for a growing graph.",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,  # These pages would run scripts from other sites.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            Refusal: _refuse,
            RequestValidationError: _refuse,
            HTTPException: _refuse,
        },
    )
    with_body = add_body_routes(app, settings, queues, metrics)
    add_query_routes(app, settings, queues, metrics)
    description = app.openapi()
    description["components"]["schemas"] |= bodies.definitions()

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("query_string") and scope["path"].startswith("/v1/"):
            check_query(scope, description["paths"])
        # FastAPI's routing and middleware cost more than a small prediction, which needs neither.
        if scope.get("method") == "POST" and scope["path"] in with_body:
            response = await with_body[scope["path"]](Request(scope, receive))
            return await response(scope, receive, send)
        return await app(scope, receive, send)

    if settings.token:
        _describe_token(description)
    routes = {(m, r.path) for r in app.routes if isinstance(r, Route) for m in r.methods or ()}
    return Gate(dispatch, settings, metrics, routes)


def _describe_token(description: dict[str, Any]) -> None:
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
    description["paths"]["/healthz"]["get"]["security"] = []


async def _refuse(request: Request, error: Exception) -> Response:
    """Give every error the same shape."""
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        field = str(fault["loc"][1])
        return Refusal(422, f"{field}: {fault['msg']}.", field).reply()
    if isinstance(error, Refusal):
        return error.reply()
    path = request.scope["path"]
    methods = sorted(m for route in request.app.routes if route.path == path for m in route.methods)
    if not methods:
        return Refusal(404, "There is no such path; /openapi.json lists them.").reply()
    response = Refusal(405, f"{path} takes {' or '.join(methods)}.").reply()
    response.headers["allow"] = ", ".join(methods)
    return response
