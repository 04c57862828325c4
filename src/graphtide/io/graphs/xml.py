"""GraphML and GEXF, as NetworkX reads them."""

from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from graphtide._core.errors import InputError, shown
from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList
from graphtide.io.source import Source, parsing
from graphtide.io.text import as_utf8

_NAMESPACES = {
    "graphml": "{http://graphml.graphdrawing.org/xmlns}",
    "gexf": "{http://www.gexf.net/1.2draft}",
}
_OWN = ("weight", "label", "kind", "timestamp", "start", "end")  # What an <edge> itself may say.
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
    graph.size, edges = len(source.data), _loosen(root, _NAMESPACES[name], source.name)
    default = found[0].get("edgedefault") or found[0].get("defaultedgetype")
    # Read as directed, every edge keeps the order of its ends.
    found[0].attrib = {"edgedefault": "directed", "defaultedgetype": "directed"}
    with parsing(source.name, graph.how[-1]):
        if name == "gexf":
            reader = gexf.GEXFReader()
            reader.simple_graph = False
            parsed = reader.make_graph(found[0])
        else:
            reader = graphml.GraphMLReader(force_multigraph=True)
            parsed = reader.make_graph(found[0], *reader.find_graphml_keys(root))
    graph.nodes, graph.defaults = list(parsed), parsed.graph["edge_default"]
    for start, end, key, attributes in parsed.edges(keys=True, data=True):
        own = edges[int(key)]
        graph.directed = (own.get("type") or own.get("directed") or default) in ("directed", "true")
        attributes.pop("id", None)
        graph.add(start, end, {k: own[k] for k in _OWN if k in own} | attributes)
    if all(node == f"n{i}" for i, node in enumerate(graph.nodes)):  # As igraph writes them.
        graph.rename([node.get("name") for node in parsed.nodes.values()], "name")
    return graph.edge_list(options, blank_is_one=name == "gexf")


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


def _loosen(root: Element, namespace: str, origin: str) -> list[dict[str, str]]:
    """Take out what NetworkX would refuse or lose, and return what each <edge> said, by its new id.

    That is another version's namespace, a mix of directions, a nested graph, an edge's id that
    repeats, and an attribute's type: values stay text, and are read as a table's cells are.
    """
    edges: list[dict[str, str]] = []
    for element in root.iter():
        tag, given = element.tag.rpartition("}")[2], element.attrib
        element.tag = namespace + tag
        if lacking := [key for key in _REQUIRED.get(tag, ()) if not given.get(key)]:
            raise InputError(f"{origin}: the {lacking[0]} is missing in the {tag} {shown(given)}.")
        if tag == "node":
            nested = {} if element.find("{*}graph") is None else {"yfiles.foldertype": "group"}
            element.attrib = {"id": given["id"]} | nested
        elif tag == "edge":
            if len(element.findall("{*}attvalues/*[@for='weight']")) > 1:
                raise InputError(
                    f"{origin}: weights change over time; export one moment of the graph."
                )
            element.attrib = {key: given[key] for key in _REQUIRED[tag]} | {"id": str(len(edges))}
            edges.append(given)
        elif tag in ("key", "attribute"):
            given.setdefault("attr.name", given.get("id", ""))
            given |= {"attr.type": "string", "type": "string"}
            if given.get("title") in ("key", "networkx_key"):  # It would replace the edge's id.
                given["title"] = "Key"
            if given.get("for", "all") == "all":  # NetworkX would drop its default.
                given["for"] = "edge"
        elif tag == "attributes":
            given.pop("mode", None)
        elif tag in ("spells", "parents", "slices"):
            element.clear()
    return edges
