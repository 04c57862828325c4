"""Edges from NetworkX and igraph graphs."""

from typing import Any

from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList


def from_networkx(graph: Any, options: ReadOptions) -> EdgeList:
    """A multigraph's keys, which often name relations, are the attribute ``key``."""
    found = AttributedGraph("edges", nodes=list(graph), directed=graph.is_directed())
    if graph.is_multigraph() and "key" in (options.relation, options.remembered.get("relation")):
        for source, target, key, attributes in graph.edges(keys=True, data=True):
            found.add(source, target, {"key": key} | attributes)
    else:
        for source, target, attributes in graph.edges(data=True):
            found.add(source, target, attributes)
    return found.edge_list(options, blank_is_one=True)


def from_igraph(graph: Any, options: ReadOptions) -> EdgeList:
    """Vertices are known by their ``name`` attribute if they have one, or else by number."""
    named = (name for name in ("name", "_nx_name") if name in graph.vs.attributes())
    nodes = next((graph.vs[name] for name in named), list(range(graph.vcount())))
    found = AttributedGraph("edges", nodes=nodes, directed=graph.is_directed())
    for edge in graph.es:
        found.add(nodes[edge.source], nodes[edge.target], edge.attributes())
    return found.edge_list(options)
