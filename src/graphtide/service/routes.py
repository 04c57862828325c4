"""The routes: what each takes, where it runs, and how OpenAPI describes it."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field

from graphtide._core.errors import InputError
from graphtide.service import bodies, operations, schema
from graphtide.service.changes import ChangeFeed
from graphtide.service.gate import read_json
from graphtide.service.metrics import Metrics
from graphtide.service.queues import Queues, refusal_for
from graphtide.service.replies import Refusal, reply
from graphtide.service.settings import Settings
from graphtide.store.store import Store

Endpoint = Callable[[Request], Awaitable[Response]]

_SMALL_BODY = 4096  # Bytes. A prediction or look-up up to this size takes about a millisecond.
_QUICK = ("predict", "nodes")
_WRITES = ("add", "remove", "unlink")
_Ids = Annotated[
    list[Annotated[str, Field(min_length=1)]],
    Query(alias="id", max_length=1000, description="May be repeated.", examples=[["a"]]),
]
_PROBLEMS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The request may come from a foreign web page, or would change a read-only service.",
    404: "An id has no vector.",
    410: "The bookmark is of no more use. Ask without one.",
    413: "The body, or the number of things in it, is over its limit.",
    415: "The body is not declared to be JSON.",
    422: "A field has a value that cannot be used.",
    503: "Too much work is waiting, or the store cannot be used. Try again.",
}


def _described(model: type, *statuses: int) -> Any:
    problems = {
        status: {"model": schema.Problem, "description": _PROBLEMS[status]}
        for status in sorted([401, 403, 503, *statuses])
    }
    return {"response_model": model, "responses": problems}


def _check_writable(settings: Settings) -> None:
    if settings.read_only:
        raise Refusal(403, "This service is read-only; start it without --read-only.")


def add_body_routes(
    app: FastAPI, settings: Settings, queues: Queues, metrics: Metrics
) -> dict[str, Endpoint]:
    """Add the routes that take a body, and return them by path. It is parsed off the loop."""
    endpoints: dict[str, Endpoint] = {}

    def post(
        name: str, kind: type[bodies.B], task: Callable[[Store, bodies.B], Response], returns: type
    ) -> None:
        def run(store: Store, body: bytes) -> Response:
            request = bodies.parse(kind, body, settings.max_edges)
            try:
                return task(store, request)
            except InputError as error:
                raise refusal_for(error, store, request.suspect(error)) from None

        async def endpoint(request: Request) -> Response:
            if name in _WRITES:
                _check_writable(settings)
            body = await read_json(request.scope, request.receive, settings.max_body)
            if name in _QUICK and len(body) <= _SMALL_BODY:
                return await queues.quickly(run, body)
            return await (queues.writes if name in _WRITES else queues.reads).submit(run, body)

        content = {"application/json": {"schema": bodies.reference(kind)}}
        app.post(
            f"/v1/{name}",
            name=task.__name__,
            description=task.__doc__,
            openapi_extra={"requestBody": {"required": True, "content": content}},
            **_described(returns, 400, 404, 413, 415, 422),
        )(endpoint)
        endpoints[f"/v1/{name}"] = endpoint

    placer = operations.Placer(metrics)
    post("predict", bodies.Predict, placer.predict, schema.Placed)
    post("add", bodies.Add, placer.add, schema.Added)
    post("recommend", bodies.Recommend, operations.recommend, schema.Recommended)
    post("nodes", bodies.Nodes, operations.look_up, schema.Stored)
    post("similar", bodies.Search, operations.search, schema.Similar)
    post("remove", bodies.Nodes, operations.remove, schema.Removed)
    post("unlink", bodies.Unlink, operations.unlink, schema.Removed)
    return endpoints


def add_query_routes(app: FastAPI, settings: Settings, queues: Queues, metrics: Metrics) -> None:
    @app.get("/v1/nodes", **_described(schema.Stored, 404, 422))
    async def get_nodes(ids: _Ids) -> Response:
        """Return stored vectors."""
        return await queues.quickly(operations.look_up, bodies.Nodes(ids=list(ids)))

    @app.delete("/v1/nodes", **_described(schema.Removed, 404, 422))
    async def remove_nodes(ids: _Ids) -> Response:
        """Remove nodes and their edges: all of them, or none. Safe to send again."""
        _check_writable(settings)
        return await queues.writes.submit(operations.remove, bodies.Nodes(ids=list(ids)))

    @app.get("/v1/similar", **_described(schema.Similar, 404, 422))
    async def similar(
        node: Annotated[str, Query(alias="id", min_length=1, examples=["a"])],
        k: Annotated[int, Query(ge=1, le=bodies.MOST_LISTED)] = 10,
        among: Annotated[str, Query(description="Only ids that start with this.")] = "",
        exclude_neighbors: bool = False,
    ) -> Response:
        """Return the nodes with the highest cosine to one, by exact search."""
        request = bodies.Search(id=node, k=k, among=among, exclude_neighbors=exclude_neighbors)
        return await queues.reads.submit(operations.search, request)

    feed = ChangeFeed(queues.reads)

    @app.get("/v1/changes", **_described(schema.Changes, 410, 422))
    async def changes(
        since: Annotated[str, Query(description="The bookmark of an earlier reply.")] = "",
    ) -> Response:
        """Return what changed since a bookmark or, without one, every node."""
        return await feed.reply(since or None)

    @app.get("/v1/clusters", **_described(schema.Clusters))
    async def clusters() -> Response:
        """Return the saved clusters and their history. All lists are empty if there are none."""
        return await queues.reads.submit(operations.clusters)

    @app.get("/v1/info", **_described(schema.Info))
    async def info() -> Response:
        """Return the store's counts and settings, and the limits of this service."""
        limits = {name: getattr(settings, name) for name in schema.Limits.model_fields}
        summary = await queues.reads.submit(Store.info)
        return reply(summary | {"read_only": settings.read_only, "limits": limits})

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", **_described(schema.Health))
    async def health() -> Response:
        """Succeed if the store can be read. Needs no token, and takes HEAD too."""
        await queues.quickly(operations.stamp)
        return reply({"status": "ok"})

    text: Any = {200: {"content": {"text/plain": {"example": "graphtide_store_version 41.0"}}}}

    @app.get("/metrics", response_class=Response, responses=text, name="metrics")
    async def render_metrics() -> Response:
        """Return metrics in Prometheus's text format."""
        try:
            stamp = await queues.quickly(operations.stamp)
        except Refusal:
            stamp = {}
        return Response(metrics.render(stamp), media_type=CONTENT_TYPE_LATEST)
