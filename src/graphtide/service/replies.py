"""Replies as JSON."""

from collections.abc import Mapping
from typing import Any

import orjson
from starlette.responses import Response

from graphtide.data.embedding import Embedding


def reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Write float32 values with the fewest digits that read back exactly."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, headers, "application/json")


def node_list(embedding: Embedding) -> list[dict[str, Any]]:
    vectors, confidence = embedding.vectors, embedding.confidence
    nodes = [
        {"id": node, "vector": vectors[row], "confidence": confidence[row]}
        for row, node in enumerate(embedding.ids.tolist())
    ]
    if embedding.clusters is not None:
        for node, cluster in zip(nodes, embedding.clusters.tolist(), strict=True):
            node["cluster"] = cluster
    return nodes


def stored_nodes(embedding: Embedding) -> list[dict[str, Any]]:
    nodes = node_list(embedding)
    for node, inferred in zip(nodes, embedding.inferred.tolist(), strict=True):
        node["inferred"] = inferred
    return nodes


class Refusal(Exception):
    """A request is not served. ``field`` names the part of it that is at fault."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        self.status, self.message, self.field = status, message, field

    def reply(self) -> Response:
        headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(self.status)
        return reply({"error": self.message, "field": self.field}, self.status, headers)
