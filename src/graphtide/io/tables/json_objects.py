"""JSON objects that hold a whole table: pandas' layouts, and values by column or by id."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphtide._core.errors import InputError, listed, shown
from graphtide.io import limits
from graphtide.io.columns.edge_names import named_ends
from graphtide.io.columns.node_names import VECTOR_NAMES, family
from graphtide.io.source import Source, parsing
from graphtide.io.table import counts_up
from graphtide.io.tables.headers import Kind, has_known_names

_DIMENSIONS = ("x", "dim", "feature", "pc", *VECTOR_NAMES)


def unfold(document: dict[str, Any], kind: Kind, source: Source) -> tuple[list[Any], Any] | None:
    """Return the rows and the name of their index if it has one, or None for a single row."""
    keys, values, data = list(document), list(document.values()), document.get("data")
    if type(data) is list and type(schema := document.get("schema")) is dict:  # orient="table"
        index = schema.get("primaryKey")
        return data, index[0] if type(index) is list and len(index) == 1 else None
    frame = (
        {*keys} - {"index"} == {"columns", "data"}
        and type(data) is list
        and list in map(type, data)
    )
    if frame or ({*keys} == {"name", "index", "data"} and isinstance(document["name"], str | None)):
        return _split(document, source.name), None
    if values and all(isinstance(value, dict) for value in values):
        inner = list(dict.fromkeys(key for value in values for key in value))
        if not _holds_columns(document, inner, kind, source.name):
            return _indexed(keys, values), None
        limits.check_unpacked(8 * len(keys) * len(inner), len(source.data), source.name)
        return _indexed(inner, [{key: document[key].get(i) for key in keys} for i in inner]), None
    lists, named = all(isinstance(v, list | np.ndarray) for v in values), _are_names(keys, kind)
    if lists and named and len(set(map(len, values))) == 1:
        return [dict(zip(keys, row, strict=True)) for row in zip(*values, strict=True)], None
    if (lists and not {*keys} <= {*VECTOR_NAMES}) or (kind == "labels" and not named):
        name = "label" if kind == "labels" else "vector"
        return [{"id": key, name: value} for key, value in document.items()], None
    return None


def _split(document: dict[str, Any], origin: str) -> list[dict[str, Any]]:
    """Return the rows of a frame or a series that pandas wrote with ``orient="split"``."""
    with parsing(origin, "pandas' JSON"):
        rows = document["data"] if "columns" in document else [[cell] for cell in document["data"]]
        names = [*map(str, document.get("columns", [document.get("name")]))]
        if len({*names}) < len(names):
            raise InputError(f"{origin}: two columns have the same name; rename one.")
        named = [dict(zip(names, row, strict=True)) for row in rows]
        return _indexed(document.get("index", range(len(named))), named)


def _indexed(index: Sequence[Any], rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Put the index before the rows, as the column with no name that it is in pandas' CSV."""
    return [{"": label} | row for label, row in zip(index, rows, strict=True)]


def _are_names(keys: list[str], kind: Kind) -> bool:
    few = len(keys) <= 8
    return few and bool(named_ends(keys) if kind == "edges" else has_known_names(keys, kind))


def _holds_columns(document: dict[str, Any], inner: list[str], kind: Kind, origin: str) -> bool:
    """Tell an object of columns from one of rows, by the first sign that only one side shows."""
    outer, crossing = list(document), defaultdict(list)
    for cells in document.values():
        for key, cell in cells.items():
            crossing[key].append(cell)

    def signs(keys: list[str], columns: Iterable[Iterable[Any]], others: list[str]) -> list[bool]:
        types = ({float if type(c) is int else type(c) for c in column} for column in columns)
        numbered = counts_up(keys, 0) and not counts_up(others, 0)
        return [
            _are_names(keys, kind),
            all(len(found - {type(None)}) < 2 for found in types),
            all(family(key) in _DIMENSIONS for key in keys),
            len(keys) == 1,
            numbered and len(keys) < len(others),
        ]

    ours = signs(outer, (cells.values() for cells in document.values()), inner)
    if ours == (theirs := signs(inner, crossing.values(), outer)):
        raise InputError(
            f"{origin}: cannot tell whether {listed([*map(shown, outer)])} are columns or rows; "
            "save a list of rows, in pandas by reset_index().to_json(orient='records')."
        )
    return ours > theirs
