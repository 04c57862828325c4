"""Replies as JSON."""

from collections.abc import Mapping
from typing import Any

import orjson
from starlette.responses import Response

from graphtide._core.arrays import Rows
from graphtide.data.embedding import Embedding


def to_json(content: Any) -> bytes:
    """Write float32 values with the fewest digits that read back exactly."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content), status, headers, "application/json")


def node_list(embedding: Embedding, rows: Rows | None = None) -> list[dict[str, Any]]:
    """Return all nodes, or some rows, as objects."""
    ids = embedding.ids if rows is None else embedding.id_table.take(rows).strings
    vectors, confidence, clusters = embedding.vectors, embedding.confidence, embedding.clusters
    return [
        {"id": node, "vector": vectors[row], "confidence": confidence[row]}
        | ({} if clusters is None else {"cluster": clusters[row]})
        for row, node in zip(range(len(ids)) if rows is None else rows, ids.tolist(), strict=True)
    ]


def stored_nodes(embedding: Embedding, rows: Rows | None = None) -> list[dict[str, Any]]:
    inferred = embedding.inferred if rows is None else embedding.inferred[rows]
    pairs = zip(node_list(embedding, rows), inferred.tolist(), strict=True)
    return [node | {"inferred": flag} for node, flag in pairs]


class Refusal(Exception):
    """A request is not served. ``field`` names the part of it that is at fault."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        self.status, self.message, self.field = status, message, field

    def reply(self) -> Response:
        headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(self.status)
        return reply({"error": self.message, "field": self.field}, self.status, headers)
