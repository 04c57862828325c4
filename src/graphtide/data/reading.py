"""How a graph's edges were read, so that later batches can be read alike."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Labels
from graphtide._core.checks import check_choice
from graphtide._core.errors import InputError, listed, shown
from graphtide.io.cells.ids import as_id
from graphtide.io.columns.edge_names import is_edge_name
from graphtide.io.options import Choice, ReadOptions, option
from graphtide.io.records import Column, EdgeList, as_text

Prefixes = tuple[str, str]
COLUMNS = ("source", "target", "weight", "time", "relation")


@dataclass(frozen=True)
class Reading:
    """The choices that turned an input into a graph. Models store it under these names.

    A role is a relation seen from one of its ends. Its number is the relation's place in
    ``relations``; in a directed graph it is twice that at the source, and one more at the target.
    """

    # For some of `COLUMNS`: a name, a position from 1, or False if the user asked for none.
    columns: dict[str, Choice] = field(default_factory=dict)
    from_tuples: bool = False  # Whether positions are those in tuples, or in a table.
    date_order: str | None = None
    time_kind: str | None = None  # "dates" or "numbers", once there has been a time.
    repeats: str = "max"
    directed: bool = False
    relations: tuple[str, ...] = ()
    prefixes: Prefixes | None = None
    source_share: float | None = None  # Of the nodes, if no id was both a source and a target.

    @classmethod
    def of(cls, edges: EdgeList, options: ReadOptions, **others: Any) -> Self:
        """Describe how ``edges`` were read.

        A position that was guessed is left out: in a batch with other columns, it would be wrong.
        """
        columns: dict[str, Choice] = {}
        for name in COLUMNS:
            if options.refuses(name):
                columns[name] = False
            elif isinstance(found := edges.chosen.get(name), str):
                columns[name] = found
            elif (given := getattr(options, name)) is not None:
                columns[name] = given if isinstance(given, str) else int(given)
        names = [] if edges.relation is None else pc.unique(as_text(edges.relation)).to_pylist()
        order = options.date_order or edges.chosen.get("date_order")
        return cls(
            columns,
            date_order=str(order) if order else None,
            time_kind=edges.time_kind,
            directed=bool(options.directed),
            relations=tuple(sorted(names)),
            **others,
        )

    def to_json(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**fields)

    def batch_options(self, given: dict[str, Any]) -> ReadOptions:
        """Return the options that read a batch as the fit's edges were. ``given`` ones go first."""
        options: dict[str, Any] = {name: c for name, c in self.columns.items() if c is False}
        options |= {"date_order": self.date_order, "directed": self.directed} | given
        kept = {n: c for n, c in self.columns.items() if c and options.get(n) is not False}
        return ReadOptions(**options, remembered=kept)

    def is_usual_target(self, name: str) -> bool:
        """Return whether a column so named holds the ends of edges, at the fit or commonly."""
        return name == self.columns.get("target") or is_edge_name(name)

    @property
    def n_roles(self) -> int:
        return max(len(self.relations), 1) << self.directed

    def mirror(self, roles: Labels) -> Labels:
        """Return the role that each edge has at its other end."""
        return roles ^ 1 if self.directed else roles

    def role(self, relation: object = None, direction: str = "out") -> int:
        """Return the role of a node whose edge of ``relation`` goes ``"out"`` or comes ``"in"``.

        >>> Reading(directed=True, relations=("bought", "viewed")).role("viewed", "in")
        3
        """
        inward = check_choice("direction", direction, ("out", "in")) == "in"
        if relation is not None and not self.relations:
            raise InputError(
                f"relation is {shown(relation)}, but the model was fitted without relations; fit "
                f"it with {option('relation')} to tell them apart."
            )
        named = None if relation is None else pa.array([as_id(relation)])
        return int(self.source_roles(named, 1)[0]) + (inward and self.directed)

    def source_roles(self, relations: Column | None, count: int) -> Labels:
        """Return the role at the source of ``count`` edges, whose relations must be known."""
        if len(self.relations) > 1 and relations is None and count:
            raise InputError(
                f"No relation is given, and the model has several: {listed(self.relations)}."
            )
        if relations is None or not self.relations:
            return np.zeros(count, np.int32)
        text = as_text(relations)
        found = pc.index_in(text, self._relation_array)
        if found.null_count:
            unseen = text[pc.index(found.is_null(), True).as_py()].as_py()
            raise InputError(
                f"The relation {shown(unseen)} was not seen at the fit, which had "
                f"{listed(self.relations)}. Correct it, leave its edges out, or fit again."
            )
        return np.asarray(found, np.int32) << int(self.directed)

    def relations_of(self, roles: Labels) -> pa.Array:
        """Return the relation of each role, as text."""
        return self._relation_array.take(roles >> int(self.directed))

    @cached_property
    def _relation_array(self) -> pa.Array:
        return pa.array(self.relations, pa.large_string())
