"""What each request does with a store. A reply's content, space and version belong together."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from pydantic import ValidationError
from starlette.responses import Response

from graphtide.data.embedding import Placement
from graphtide.data.graph import Graph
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
        with store.pinned():
            return self._reply(store.predict(request.edges, joint=request.joint), stamp(store))

    def add(self, store: Store, body: bytes) -> Response:
        request = self._parse(AddRequest, body)
        added = store.add(request.edges, revise=request.revise)
        return self._reply(added, {"space": added.space, "version": added.version})

    def _parse(self, kind: type[E], body: bytes) -> E:
        try:
            request = kind.model_validate_json(body)
        except ValidationError as error:
            raise explain(error) from None
        if (count := len(request.edges)) > (limit := self.settings.max_edges):
            message = f"There are {count:,} edges, over the limit of {limit:,}; send fewer at once."
            raise Refusal(413, message, "edges")
        return request

    def _reply(self, placed: Placement, at: dict[str, int]) -> Response:
        unplaced = placed.unplaced.tolist()
        self.metrics.placed.inc(len(placed))
        if unplaced:
            self.metrics.unplaced.inc(len(unplaced))
        nodes = node_list(placed)
        return reply(at | {"nodes": nodes, "unplaced": unplaced})


def stamp(store: Store) -> dict[str, int]:
    with store.pinned():
        return {"space": store.space, "version": store.version}


def get(store: Store, ids: list[str]) -> Response:
    with store.pinned():
        at, stored = stamp(store), store.get(ids)
    nodes = node_list(stored)
    for node, inferred in zip(nodes, stored.inferred.tolist(), strict=True):
        node["inferred"] = inferred
    return reply(at | {"nodes": nodes})


def similar(store: Store, node: str, k: int, among: str | None, strangers: bool) -> Response:
    with store.pinned():
        at, found = stamp(store), store.most_similar(node, k, among, strangers)
    return reply(at | {"nodes": [{"id": other, "cosine": cosine} for other, cosine in found]})


def remove(store: Store, ids: list[str]) -> Response:
    removed = store.remove(ids)
    return reply({"space": removed.space, "version": removed.version})


def warm_up(store: Store) -> None:
    """Load or compile the kernels that reads use, so that no request has to wait for them."""
    summary = store.info()
    direction = np.ones(summary["dimensions"])
    known, unit = store.most_similar(direction, 1)[0][0], summary["weight_unit"] or 1
    one, other = "\x01 one", "\x01 other"
    edges = [(one, known, unit), (one, other, unit), (other, known, unit)]
    store.predict(edges[:1])
    store.predict(Graph(edges))  # Its ids get no prefixes.
