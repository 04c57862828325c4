"""GraphML and GEXF, read in one pass that knows each edge's line and expands no entity."""

import re
from typing import Any
from xml.parsers import expat

from graphtide._core.errors import InputError
from graphtide.io.graphs.attributed import AttributedGraph
from graphtide.io.options import ReadOptions
from graphtide.io.records import EdgeList
from graphtide.io.source import Source, as_utf8, parsing


class _Reader:
    """The two formats agree on nodes and edges, and differ in how they attach attributes."""

    def __init__(self, origin: str, encoding: str | None) -> None:
        self.graph = AttributedGraph(origin)
        self.root = ""
        self.graphs = 0
        self.path: list[str] = []
        self.owners: list[dict[str, Any]] = []  # The attributes of the open nodes and edges.
        self.node_attributes: list[dict[str, Any]] = []
        self.titles: dict[tuple[str, str], str] = {}  # By the owner's tag and the attribute's id.
        self.defaults: dict[str, str] = {}
        self.scope = self.key = ""
        self.text: list[str] = []
        self.parser = expat.ParserCreate(encoding)
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self.refuse_entity

    def fail(self, cause: str) -> InputError:
        return InputError(f"{self.graph.origin}, line {self.parser.CurrentLineNumber}: {cause}.")

    def refuse_entity(self, *_: object) -> None:
        raise self.fail(
            "the file declares an XML entity. Entities can exhaust memory or read other files, "
            "so they are not expanded; write their text out and remove the DOCTYPE"
        )

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, parent = tag.rpartition(":")[2], self.path[-1] if self.path else ""
        self.path.append(tag)
        self.text.clear()
        if not parent:
            self.root = tag
            if tag not in ("graphml", "gexf"):
                raise self.fail(f"this is XML with the root <{tag}>; give GraphML or GEXF")
        elif tag == "graph":
            self.graphs += parent == self.root
            if self.graphs > 1:
                raise self.fail("a second graph starts here; save each in its own file")
            direction = attributes.get("edgedefault") or attributes.get("defaultedgetype")
            self.graph.directed |= direction == "directed"
        elif tag == "hyperedge":
            raise self.fail("hyperedges cannot be read; write them as edges between pairs")
        elif tag == "node":
            if not attributes.get("id"):
                raise self.fail("the node has no id; give it one")
            self.graph.nodes.append(attributes["id"])
            self.node_attributes.append({})
            self.owners.append(self.node_attributes[-1])
        elif tag == "edge":
            own = {name: attributes[name] for name in ("weight", "timestamp") if name in attributes}
            self.owners.append(self.defaults | own)
            ends = attributes.get("source"), attributes.get("target")
            self.graph.add(*ends, self.owners[-1], self.parser.CurrentLineNumber)
        elif tag == "attributes":
            self.scope = attributes.get("class", "")
        elif tag in ("key", "attribute"):
            self.scope = attributes.get("for", "all") if tag == "key" else self.scope
            name = attributes.get("id", "")
            self.key = attributes.get("attr.name") or attributes.get("title") or name
            for owner in ("node", "edge") if self.scope == "all" else (self.scope,):
                self.titles[owner, name] = self.key
        elif tag == "data":
            name = attributes.get("key", "")
            self.key = self.titles.get((parent, name), name)
        elif tag == "attvalue" and self.owners:
            name = attributes.get("for") or attributes.get("id", "")
            title = self.titles.get((self.path[-3], name), name)
            self.owners[-1][title] = attributes.get("value")

    def end(self, _: str) -> None:
        tag = self.path.pop()
        if tag in ("node", "edge"):
            self.owners.pop()
        elif tag == "data" and self.path[-1] in ("node", "edge"):
            self.owners[-1][self.key] = "".join(self.text)
        elif tag == "default" and self.scope in ("edge", "all"):
            self.defaults[self.key] = "".join(self.text)


def read_xml(source: Source, options: ReadOptions) -> EdgeList:
    """Read GraphML or GEXF. Nodes are known by their ids, unless those only count them."""
    declared = re.match(rb"\s*<\?xml[^>]*encoding=[\"']([\w.-]+)", source.data[:200])
    encoding = declared[1].decode() if declared and b"utf" not in declared[1].lower() else None
    source = as_utf8(source, options.encoding or encoding)
    reader = _Reader(source.name, "utf-8")
    with parsing(source.name, "XML"):
        reader.parser.Parse(bytes(source.data).lstrip(), True)
    graph = reader.graph
    graph.how = [*source.how, "GEXF" if reader.root == "gexf" else "GraphML"]
    if all(node == f"n{i}" for i, node in enumerate(graph.nodes)):  # As igraph writes them.
        graph.rename([found.get("name") for found in reader.node_attributes], "name")
    return graph.edge_list(options)
