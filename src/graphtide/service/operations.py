"""What each request does with a store. A reply's content, space and version belong together."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
from starlette.responses import Response

from graphtide._core.errors import InputError
from graphtide.data.embedding import Placement
from graphtide.io.records import EdgeList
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
            placed = store.predict(request.edges, request.features, joint=request.joint)
            return self._reply(placed, _stamp_of(store))

    def add(self, store: Store, request: bodies.Add) -> Response:
        """Place newcomers and remember them. Durable before the reply, and safe to send again."""
        added = store.add(
            request.edges, request.features, revise=request.revise, batch_id=request.batch_id
        )
        counts = {"edges": added.n_edges, "edges_between_known": added.n_edges_between_known}
        return self._reply(added, _stamp_of(added) | counts | {"repeated": added.repeated})

    def _reply(self, placed: Placement, fields: dict[str, Any]) -> Response:
        unplaced = placed.unplaced.tolist()
        self.metrics.placed.inc(len(placed))
        if unplaced:
            self.metrics.unplaced.inc(len(unplaced))
        return reply(fields | {"nodes": node_list(placed), "unplaced": unplaced})


def recommend(store: Store, request: bodies.Recommend) -> Response:
    """Return the nodes that each of some is likely to link to next, and remember nothing."""
    with store.pinned():
        at, found = _stamp_of(store), store.recommend(**dict(request))
    columns = found.to_dict("list")
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return reply(at | {"recommendations": rows})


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


def unlink(store: Store, request: bodies.Unlink) -> Response:
    """Remove the edges given, or those last seen before a time. Safe to send again."""
    edges, before = request.edges, request.before
    removed = store.expire(before) if edges is None else store.remove_edges(edges)
    return reply(_stamp_of(removed) | {"removed": removed.count})


def clusters(store: Store) -> Response:
    with store.pinned():
        at, sizes, history = _stamp_of(store), store.cluster_sizes(), store.cluster_history()
    now = [{"cluster": cluster, "size": size} for cluster, size in sizes.items()]
    return reply(
        at | {"clusters": now, "sizes": _rows(history.sizes), "events": _rows(history.events)}
    )


def _rows(table: pd.DataFrame) -> Any:
    """Return a table as JSON has it. Dates are in UTC."""
    dates = table.select_dtypes("datetime").apply(lambda column: column.dt.tz_localize("UTC"))
    return orjson.loads(table.assign(**dates).to_json(orient="records", date_format="iso"))


def warm_up(store: Store) -> None:
    """Load or compile the kernels that reads use, so that no request has to wait for them."""
    summary = store.info()
    direction = np.ones(summary["dimensions"])
    known, unit = store.most_similar(direction, 1)[0][0], summary["weight_unit"] or 1
    one, other, relations = "\x01 one", "\x01 other", summary["reading"]["relations"]
    ends = pa.array([one, one, other]), pa.array([known, other, known])
    relation = pa.array(relations[:1] * 3) if relations else None
    store.predict(EdgeList(*ends, np.full(3, float(unit)), relation=relation))
    with suppress(InputError):  # Not every model takes plain pairs, which have a path of their own.
        store.predict([(one, known, unit)])
    store.recommend(known, explain=True)
