"""GraphML and GEXF, as NetworkX reads them."""

from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from graphtide._core.errors import InputError
from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList
from graphtide.io.source import Source, parsing
from graphtide.io.text import as_utf8

_NAMESPACES = {
    "graphml": "{http://graphml.graphdrawing.org/xmlns}",
    "gexf": "{http://www.gexf.net/1.2draft}",
}
_KEPT = ("source", "target", "weight", "label")
_REQUIRED = {"node": ("id",), "edge": ("source", "target")}


def read_xml(source: Source, options: ReadOptions) -> EdgeList:
    """Read GraphML or GEXF. Nodes are known by their ids, unless those only count them."""
    from networkx.readwrite import gexf, graphml

    root = _parse(source, options.encoding)
    name = root.tag.rpartition("}")[2]
    if name not in _NAMESPACES:
        raise InputError(
            f"{source.name}: this is XML with the root <{name}>; give GraphML or GEXF."
        )
    if len(found := root.findall("{*}graph")) != 1:
        raise InputError(f"{source.name} holds {len(found)} graphs; save each in its own file.")
    graph = AttributedGraph(source.name, [*source.how, "GEXF" if name == "gexf" else "GraphML"])
    graph.directed = _loosen(root, _NAMESPACES[name], source.name)
    with parsing(source.name, graph.how[-1]):
        if name == "gexf":
            parsed = gexf.GEXFReader().make_graph(found[0])
        else:
            reader = graphml.GraphMLReader(force_multigraph=True)
            parsed = reader.make_graph(found[0], *reader.find_graphml_keys(root))
    graph.nodes, defaults = list(parsed), parsed.graph["edge_default"]
    for start, end, attributes in parsed.edges(data=True):
        if name == "gexf" and "start" in attributes:
            attributes["timestamp"] = attributes.pop("start")
        graph.add(start, end, defaults | attributes)
    if all(node == f"n{i}" for i, node in enumerate(graph.nodes)):  # As igraph writes them.
        graph.rename([node.get("name") for node in parsed.nodes.values()], "name")
    return graph.edge_list(options)


def _parse(source: Source, encoding: str | None) -> Any:
    text = str(as_utf8(source, encoding).data, "utf-8") if encoding else bytes(source.data)
    with parsing(source.name, "XML"):
        try:
            return ElementTree.fromstring(text.lstrip())
        except DefusedXmlException:
            raise InputError(
                f"{source.name} declares an XML entity. Entities can exhaust memory or read other "
                "files, so they are not expanded; write their text out and remove the DOCTYPE."
            ) from None


def _loosen(root: Element, namespace: str, origin: str) -> bool:
    """Take out what NetworkX would refuse or lose, and return whether any edge is directed.

    That is another version's namespace, a mix of directions, a nested graph, an edge's id that
    repeats, and an attribute's type: values stay text, and are read as a table's cells are.
    """
    directed = False
    for element in root.iter():
        tag, given = element.tag.rpartition("}")[2], element.attrib
        element.tag = namespace + tag
        if lacking := [key for key in _REQUIRED.get(tag, ()) if not given.get(key)]:
            raise InputError(f"{origin}: the {lacking[0]} is missing in the {tag} {given}.")
        if tag == "graph":
            directed |= "directed" in (given.get("edgedefault"), given.get("defaultedgetype"))
            element.attrib = {"edgedefault": "directed", "defaultedgetype": "directed"}
            element.set("timeformat", "string")
        elif tag == "node":
            element.attrib = {"id": given["id"]}
            if element.find("{*}graph") is not None:
                element.set("yfiles.foldertype", "group")
        elif tag == "edge":
            element.attrib = {key: given[key] for key in _KEPT if key in given}
            if "timestamp" in given:
                element.set("start", given["timestamp"])
        elif tag in ("key", "attribute"):
            given.setdefault("attr.name", given.get("id", ""))
            given |= {"attr.type": "string", "type": "string"}
        elif tag == "attributes":
            given.pop("mode", None)
        elif tag in ("spells", "parents"):
            element.clear()
    return directed
