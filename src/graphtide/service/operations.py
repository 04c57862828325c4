"""What each request does with a store. A reply's content, space and version belong together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.responses import Response

from graphtide.data.embedding import Placement
from graphtide.data.graph import Graph
from graphtide.depthlgp.placement.predicting import predict
from graphtide.service.metrics import Metrics
from graphtide.service.replies import Refusal, node_list, reply
from graphtide.service.schema import AddRequest, Edges, PredictRequest, explain
from graphtide.service.settings import Settings
from graphtide.store.store import Store

E = TypeVar("E", bound=Edges)


@dataclass(frozen=True)
class Placer:
    """The requests that bring edges. Parsing and writing JSON count as part of their work."""

    settings: Settings
    metrics: Metrics

    def predict(self, store: Store, body: bytes) -> Response:
        request = self._parse(PredictRequest, body)
        with store._access as state:
            placed = predict(state, request.edges, joint=request.joint, n_jobs=self.settings.n_jobs)
            version, space = state.version, state.settings.space
        return self._reply(placed, version, space)

    def add(self, store: Store, body: bytes) -> Response:
        request = self._parse(AddRequest, body)
        return self._reply(*store._add(request.edges, request.revise))

    def _parse(self, kind: type[E], body: bytes) -> E:
        try:
            request = kind.model_validate_json(body)
        except ValidationError as error:
            raise explain(error) from None
        if (count := len(request.edges)) > (limit := self.settings.max_edges):
            message = f"There are {count:,} edges, over the limit of {limit:,}; send fewer at once."
            raise Refusal(413, message, "edges")
        return request

    def _reply(self, placed: Placement, version: int, space: int) -> Response:
        unplaced = placed.unplaced.tolist()
        self.metrics.placed.inc(len(placed))
        if unplaced:
            self.metrics.unplaced.inc(len(unplaced))
        nodes = node_list(placed)
        return reply({"space": space, "version": version, "nodes": nodes, "unplaced": unplaced})


def stamp(store: Store) -> dict[str, int]:
    with store._access as state:
        return {"space": state.settings.space, "version": state.version}


def _stamped(store: Store, read: Callable[[], Any]) -> tuple[dict[str, int], Any]:
    """Return a space and a version, and what was read in that space, at that version or later."""
    while True:
        before, content = stamp(store), read()
        if store.space == before["space"]:
            return before, content


def get(store: Store, ids: list[str]) -> Response:
    at, stored = _stamped(store, lambda: store.get(ids))
    nodes = node_list(stored)
    for node, inferred in zip(nodes, stored.inferred.tolist(), strict=True):
        node["inferred"] = inferred
    return reply(at | {"nodes": nodes})


def similar(store: Store, node: str, k: int, among: str | None, strangers: bool) -> Response:
    at, found = _stamped(store, lambda: store.most_similar(node, k, among, strangers))
    return reply(at | {"nodes": [{"id": other, "cosine": cosine} for other, cosine in found]})


def remove(store: Store, ids: list[str]) -> Response:
    store.remove(ids)
    return reply(stamp(store))


def warm_up(store: Store) -> None:
    """Load or compile the kernels that reads use, so that no request has to wait for them."""
    with store._access as state:
        known, unit = state.base.ids[0], state.settings.unit
    one, other = "\x01 one", "\x01 other"
    edges = [(one, known, unit), (one, other, unit), (other, known, unit)]
    store.predict(edges[:1])
    store.predict(Graph(edges))  # Its ids get no prefixes.
