"""What each request does with a store. A reply's content, space and version belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from starlette.responses import Response

from graphtide.data.embedding import Placement
from graphtide.data.graph import Graph
from graphtide.service import bodies
from graphtide.service.metrics import Metrics
from graphtide.service.replies import node_list, reply, stored_nodes
from graphtide.store.results import Added, Removed
from graphtide.store.store import Store


def stamp(store: Store) -> dict[str, Any]:
    with store.pinned():
        return _stamp_of(store)


def _stamp_of(source: Store | Added | Removed) -> dict[str, Any]:
    return {"space": source.space, "version": source.version}


@dataclass(frozen=True)
class Placer:
    """The requests that place newcomers, which the metrics count."""

    metrics: Metrics

    def predict(self, store: Store, request: bodies.Predict) -> Response:
        """Return vectors for the unknown nodes of some edges, and remember nothing."""
        with store.pinned():
            placed = store.predict(request.edges, joint=request.joint)
            return self._reply(placed, _stamp_of(store))

    def add(self, store: Store, request: bodies.Add) -> Response:
        """Place newcomers and remember them. Durable before the reply, and safe to send again."""
        added = store.add(request.edges, revise=request.revise)
        return self._reply(added, _stamp_of(added))

    def _reply(self, placed: Placement, fields: dict[str, Any]) -> Response:
        unplaced = placed.unplaced.tolist()
        self.metrics.placed.inc(len(placed))
        if unplaced:
            self.metrics.unplaced.inc(len(unplaced))
        return reply(fields | {"nodes": node_list(placed), "unplaced": unplaced})


def look_up(store: Store, request: bodies.Nodes) -> Response:
    """Return stored vectors."""
    with store.pinned():
        return reply(_stamp_of(store) | {"nodes": stored_nodes(store.get(request.ids))})


def search(store: Store, request: bodies.Search) -> Response:
    """Return the nodes with the highest cosine to a vector or a node, by exact search."""
    query = request.id if request.vector is None else request.vector
    with store.pinned():
        found = store.most_similar(
            query,
            request.k,
            None if request.among == "" else request.among,
            request.exclude_neighbors,
        )
        nodes = [{"id": other, "cosine": cosine} for other, cosine in found]
        return reply(_stamp_of(store) | {"nodes": nodes})


def remove(store: Store, request: bodies.Nodes) -> Response:
    """Remove nodes and their edges: all of them, or none. Safe to send again."""
    removed = store.remove(request.ids)
    return reply(_stamp_of(removed) | {"removed": removed.count})


def warm_up(store: Store) -> None:
    """Load or compile the kernels that reads use, so that no request has to wait for them."""
    summary = store.info()
    direction = np.ones(summary["dimensions"])
    known, unit = store.most_similar(direction, 1)[0][0], summary["weight_unit"] or 1
    one, other = "\x01 one", "\x01 other"
    edges = [(one, known, unit), (one, other, unit), (other, known, unit)]
    store.predict(edges[:1])
    store.predict(Graph(edges))  # Its ids get no prefixes.
