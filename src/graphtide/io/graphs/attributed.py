"""Edges that come as objects with attributes, as in graph files and graph libraries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from graphtide.io import limits
from graphtide.io.cells.ids import check_distinct, column_from_values, ids_from_values
from graphtide.io.columns.edges import edges_from_table, oriented
from graphtide.io.options import ReadOptions
from graphtide.io.records import Column, EdgeList, as_text
from graphtide.io.table import Table


@dataclass
class AttributedGraph:
    """Declared nodes, and edges with their attributes and, in a file, their lines.

    ``directed`` holds for the edges that are added next. ``defaults`` stand in for attributes that
    an edge lacks. ``size`` is the file's, in bytes.
    """

    origin: str
    how: list[str] = field(default_factory=list)
    nodes: list[Any] = field(default_factory=list)
    sources: list[Any] = field(default_factory=list)
    targets: list[Any] = field(default_factory=list)
    attributes: list[Mapping[Any, Any]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    one_way: list[bool] = field(default_factory=list)
    defaults: Mapping[Any, Any] = field(default_factory=dict)
    directed: bool = False
    size: int = 0

    def add(self, source: Any, target: Any, attributes: Mapping[Any, Any], line: int = 0) -> None:
        self.sources.append(source)
        self.targets.append(target)
        self.attributes.append(attributes)
        self.one_way.append(self.directed)
        if line:
            self.lines.append(line)

    def rename(self, names: Sequence[Any], what: str) -> bool:
        """Call the nodes by ``names``, if each has one and no two have the same."""
        if not names or "" in names or not {*map(type, names)} <= {str, int, float}:
            return False
        if len(set(map(str, names))) < len(names):
            self.how.append(f"nodes known by their ids, as {what}s repeat")
            return False
        new = dict(zip(self.nodes, names, strict=True))
        if not new.keys() >= {*self.sources, *self.targets}:
            return False
        self.nodes = list(names)
        self.sources = [new[node] for node in self.sources]
        self.targets = [new[node] for node in self.targets]
        self.how.append(f"nodes known by their {what}s")
        return True

    def edge_list(self, options: ReadOptions, *, blank_is_one: bool = False) -> EdgeList:
        """Return the edges, with weights, times and relations picked among their attributes.

        ``blank_is_one`` is for formats in which an edge without a weight weighs 1.
        """
        if self.size:  # A long name or default is written out for each edge that has it.
            cells = chain(self.sources, self.targets, *(own.values() for own in self.attributes))
            text = sum(len(cell) for cell in cells if type(cell) is str)
            text += len(self.sources) * max(map(len, map(str, self.defaults.values())), default=0)
            limits.check_unpacked(text, self.size, self.origin)

        def at(row: int) -> str:
            return f"{self.origin}, node {row + 1}"

        nodes = ids_from_values(self.nodes, at)
        check_distinct(nodes, at, "a node")
        keys = list(dict.fromkeys(chain(self.defaults, *self.attributes)))

        @cache
        def column(i: int) -> Column:
            if i >= 2:
                blank = 1 if blank_is_one and names[i] in ("weight", options.weight) else None
                blank = self.defaults.get(keys[i - 2], blank)
                return column_from_values([own.get(keys[i - 2], blank) for own in self.attributes])
            ends, role = ((self.sources, "source"), (self.targets, "target"))[i]
            return ids_from_values(ends, table.at, role)

        names = ["source", "target", *map(str, keys)]
        table = Table(self.origin, names, len(names), len(self.sources), column, how=self.how)
        table.place = lambda row: f"line {self.lines[row]}" if self.lines else f"edge {row + 1}"
        edges = edges_from_table(table, replace(options, source=1, target=2), two_sided=True)
        chosen = {role: name for role, name in edges.chosen.items() if role not in names[:2]}
        edges = replace(edges, nodes=as_text(nodes), chosen=chosen)
        return oriented(edges, np.array(self.one_way, bool), options.directed)
