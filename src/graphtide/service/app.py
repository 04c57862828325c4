"""The routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from graphtide import __version__
from graphtide.service import operations, schema
from graphtide.service.gate import Gate, check_query, read_json
from graphtide.service.metrics import Metrics
from graphtide.service.queues import StoreQueue
from graphtide.service.replies import Refusal, reply
from graphtide.service.settings import Settings
from graphtide.store.store import Store

# A prediction with a body up to this size takes about a millisecond, and runs on the event loop.
_QUICK_BYTES = 4096
_MOST_NODES = 1000

_Ids = Annotated[
    list[Annotated[str, Field(min_length=1)]],
    Query(alias="id", max_length=_MOST_NODES, description="May be repeated.", examples=[["a"]]),
]
_PROBLEMS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The request may come from a foreign web page, or would change a read-only service.",
    404: "An id has no vector.",
    413: "The body or the number of edges is over its limit.",
    415: "The body is not declared to be JSON.",
    422: "A field has a value that cannot be used.",
    503: "Too much work is waiting, or the store cannot be used. Try again.",
}


def _described(model: type, *statuses: int, body: type[schema.Edges] | None = None) -> Any:
    """Return the arguments that describe a route. Bodies are parsed by the route, off the loop."""
    problems = {
        status: {"model": schema.Problem, "description": _PROBLEMS[status]}
        for status in sorted([401, 403, 503, *statuses])
    }
    extra = None
    if body:
        content = {"application/json": {"schema": body.model_json_schema()}}
        extra = {"requestBody": {"required": True, "content": content}}
    return {"response_model": model, "responses": problems, "openapi_extra": extra}


def create_app(settings: Settings) -> ASGIApp:
    """Open the store, and return the application that serves it."""
    quick, reads, writes = queues = [StoreQueue(settings) for _ in range(3)]
    operations.warm_up(quick.store)
    metrics = Metrics()
    placer = operations.Placer(settings, metrics)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        for queue in queues:
            queue.close()

    app = FastAPI(
        title="graphtide",
        summary="Vectors for the newcomers of a growing graph.",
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

    def check_writable() -> None:
        if settings.read_only:
            raise Refusal(403, "This service is read-only; start it without --read-only.")

    with_body = 400, 413, 415, 422

    @app.post("/v1/predict", **_described(schema.Placed, *with_body, body=schema.PredictRequest))
    async def predict(request: Request) -> Response:
        """Return vectors for the unknown nodes of some edges, and remember nothing."""
        body = await read_json(request.scope, request.receive, settings.max_body)
        if len(body) <= _QUICK_BYTES:
            return quick.call(placer.predict, body, field="edges")
        return await reads.submit(placer.predict, body, field="edges")

    @app.post("/v1/add", **_described(schema.Placed, *with_body, body=schema.AddRequest))
    async def add(request: Request) -> Response:
        """Place newcomers and remember them. Durable before the reply, and safe to send again."""
        check_writable()
        body = await read_json(request.scope, request.receive, settings.max_body)
        return await writes.submit(placer.add, body, field="edges")

    @app.get("/v1/nodes", **_described(schema.Stored, 404, 422))
    async def get_nodes(ids: _Ids) -> Response:
        """Return stored vectors."""
        return quick.call(operations.get, ids)

    @app.delete("/v1/nodes", **_described(schema.Stamp, 404, 422))
    async def remove_nodes(ids: _Ids) -> Response:
        """Remove nodes and their edges: all of them, or none. Safe to send again."""
        check_writable()
        return await writes.submit(operations.remove, ids)

    @app.get("/v1/similar", **_described(schema.Similar, 404, 422))
    async def similar(
        node: Annotated[str, Query(alias="id", min_length=1, examples=["a"])],
        k: Annotated[int, Query(ge=1, le=_MOST_NODES)] = 10,
        among: Annotated[str, Query(description="Only ids that start with this.")] = "",
        exclude_neighbors: bool = False,
    ) -> Response:
        """Return the nodes with the highest cosine to one, by exact search."""
        return await reads.submit(operations.similar, node, k, among or None, exclude_neighbors)

    @app.get("/v1/info", **_described(schema.Info))
    async def info() -> Response:
        """Return the store's counts and settings, and the limits of this service."""
        limits = {name: getattr(settings, name) for name in schema.Limits.model_fields}
        summary = await reads.submit(Store.info)
        return reply(summary | {"read_only": settings.read_only, "limits": limits})

    @app.get("/healthz", **_described(schema.Health), name="health")
    async def health() -> Response:
        """Succeed if the store can be read. Needs no token."""
        quick.call(operations.stamp)
        return reply({"status": "ok"})

    text: Any = {200: {"content": {"text/plain": {"example": "graphtide_store_version 41.0"}}}}

    @app.get("/metrics", response_class=Response, responses=text, name="metrics")
    async def render_metrics() -> Response:
        """Return metrics in Prometheus's text format."""
        try:
            stamp = quick.call(operations.stamp)
        except Refusal:
            stamp = {}
        return Response(metrics.render(stamp), media_type=CONTENT_TYPE_LATEST)

    description = app.openapi()

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("query_string") and scope["path"].startswith("/v1/"):
            check_query(scope, description["paths"])
        # FastAPI's routing and middleware cost more than a small prediction, which needs neither.
        if scope.get("path") == "/v1/predict" and scope["method"] == "POST":
            response = await predict(Request(scope, receive))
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
