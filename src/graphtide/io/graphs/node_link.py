"""Graphs as one JSON object of nodes and links, as NetworkX, D3, Gephi and Cytoscape write them."""

import re
from typing import Any

from graphtide._core.errors import InputError, shown
from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList
from graphtide.io.source import Source
from graphtide.io.tables.json import read_documents

_LINKS = re.compile(rb'"(links|edges)"\s*:\s*\[\s*[{\]]')


def node_link_document(source: Source) -> dict[str, Any] | None:
    """Return the file's one object, if it has a list of links."""
    likely = re.match(rb"\s*\{", source.data) and _LINKS.search(source.data)
    if len(found := read_documents(source)[0] if likely else []) != 1:
        return None
    document = _flat(found[0], "elements")
    return document if isinstance(document.get("links", document.get("edges")), list) else None


def read_node_link(document: dict[str, Any], source: Source, options: ReadOptions) -> EdgeList:
    """Nodes are known by their ids. Links that name none of those count them from 0, as in D3."""
    graph = AttributedGraph(source.name, [*source.how, "node-link JSON"], size=len(source.data))
    kind = _flat(document, "options").get("type")
    directed = document.get("directed") is True or kind in ("directed", "mixed")
    for number, given in enumerate(document["links" if "links" in document else "edges"], 1):
        link = _flat(given, "attributes", "data") if isinstance(given, dict) else {}
        ends = ("from", "to") if {"from", "to"} <= link.keys() else ("source", "target")
        if not set(ends) <= link.keys():
            raise InputError(
                f"{source.name}, edge {number}: found {shown(given)}; each link must be an object, "
                'such as {"source": "a", "target": "b"}.'
            )
        graph.directed = directed and not link.pop("undirected", False)
        graph.add(_id(link.pop(ends[0])), _id(link.pop(ends[1])), link)
    nodes = document["nodes"] if type(document.get("nodes")) is list else []
    nodes = [_flat(node, "data") if isinstance(node, dict) else {"id": node} for node in nodes]
    key = next((key for key in ("id", "key", "name") if all(key in node for node in nodes)), None)
    ids, ends_ = [_id(node.get(key)) for node in nodes], graph.sources + graph.targets
    counting = all(type(end) is int and 0 <= end < len(nodes) for end in ends_)
    if counting and (key in (None, "name") or not {*map(str, ids)} >= {*map(str, ends_)}):
        graph.nodes = list(range(len(nodes)))
        graph.rename(ids, key or "name")
    elif key in ("id", "key") or {*map(str, ids)} >= {*map(str, ends_)}:
        graph.nodes = ids if key else []
    return graph.edge_list(options, blank_is_one="multigraph" in document)


def _flat(item: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Return an object with the members of those under ``keys`` as its own."""
    inner = [item[key] for key in keys if isinstance(item.get(key), dict)]
    own = {key: value for key, value in item.items() if key not in keys or value not in inner}
    return {key: value for part in (*inner, own) for key, value in part.items()}


def _id(value: Any) -> Any:
    """JSON has made lists of the tuples that NetworkX takes as nodes."""
    return tuple(map(_id, value)) if isinstance(value, list) else value
