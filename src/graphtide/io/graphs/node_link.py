"""Graphs as one JSON object of nodes and links, which D3 and NetworkX write."""

import re
from typing import Any

from graphtide._core.errors import InputError, shown
from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList
from graphtide.io.source import Source
from graphtide.io.tables.json import read_documents

_OPENING = re.compile(rb'\s*\{\s*"(directed|multigraph|graph|nodes|links|edges)"\s*:')


def node_link_document(source: Source) -> dict[str, Any] | None:
    """Return the file's one object, if it has a list of links."""
    found = read_documents(source) if _OPENING.match(source.data[:4096]) else []
    if len(found) == 1 and isinstance(found[0].get("links", found[0].get("edges")), list):
        return dict(found[0])
    return None


def read_node_link(document: dict[str, Any], source: Source, options: ReadOptions) -> EdgeList:
    """Nodes are known by their ids. Without those, links count them from 0, as in D3."""
    graph = AttributedGraph(source.name, [*source.how, "node-link JSON"])
    graph.directed = document.get("directed") is True
    for number, link in enumerate(document["links" if "links" in document else "edges"], 1):
        keys = link.keys() if isinstance(link, dict) else set()
        ends = ("from", "to") if {"from", "to"} <= keys else ("source", "target")
        if not set(ends) <= keys:
            raise InputError(
                f"{source.name}, edge {number}: found {shown(link)}; each link must be an object, "
                'such as {"source": "a", "target": "b"}.'
            )
        graph.add(link.pop(ends[0]), link.pop(ends[1]), link)
    nodes = document.get("nodes")
    nodes = [n if isinstance(n, dict) else {"id": n} for n in nodes] if type(nodes) is list else []
    if all("id" in node for node in nodes):
        graph.nodes = [node["id"] for node in nodes]
    elif all(type(end) is int for end in graph.sources + graph.targets):
        graph.nodes = list(range(len(nodes)))
        graph.rename([node.get("name") for node in nodes], "name")
    return graph.edge_list(options)
