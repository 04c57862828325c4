"""Tables from JSON Lines, and from a JSON document of rows, of columns or of values by id."""

import json
import re
from functools import cache
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from graphtide._core.errors import InputError, shown
from graphtide.io import limits
from graphtide.io.cells.ids import column_from_values
from graphtide.io.cells.nested import unwrapped
from graphtide.io.source import Source
from graphtide.io.table import Table
from graphtide.io.tables.headers import Kind
from graphtide.io.tables.json_objects import unfold
from graphtide.io.text import check_lines

_BETWEEN = re.compile(r"(?:[\s\ufeff]+|(?:#|//).*)*+")


def read_json(source: Source, kind: Kind) -> Table:
    """Return one row per object, under its keys, or per array, without names."""
    if re.match(rb"\s*\{.*\}\s*\n\s*\{", source.data[: 1 << 16]):
        check_lines(source)
    rows, numbers = read_documents(source)
    # A list of objects or of lists is a whole table, and one of plain values is a row.
    if all(type(row) is list and {*map(type, row[:1])} <= {dict, list} for row in rows):
        rows, numbers = [item for row in rows for item in row], []
    index = None
    if len(rows) == 1 and isinstance(rows[0], dict) and (whole := unfold(rows[0], kind, source)):
        (rows, index), numbers = whole, []

    def place(row: int) -> str:
        return f"line {numbers[row]}" if numbers else f"item {row + 1}"

    for row, value in enumerate(rows):
        if not isinstance(value, dict | list) or type(value) is not type(rows[0]):
            raise InputError(
                f"{source.name}, {place(row)}: found {shown(value)}; each row must be an object, "
                'such as {"source": "a", "target": "b"} or {"id": "a", "vector": [0.1, 0.2]}.'
            )
    if unnamed := bool(rows) and isinstance(rows[0], list):
        rows = [dict(enumerate(row)) for row in rows]
    width = len(keys := list(dict.fromkeys(key for row in rows for key in row)))
    names = None if unnamed else [key.encode(errors="replace").decode() for key in keys]
    limits.check("DIMENSIONS", width - 4, source.name, "the number of columns")
    if width * len(rows) > 1_000_000 + 100 * sum(map(len, rows)):
        raise InputError(f"{source.name}: the rows have few keys in common; give all the same.")
    cells = cache(lambda i: column_from_values([row.get(keys[i]) for row in rows]))
    column = cache(lambda i: unwrapped(cells(i), source.name))
    how = [*source.how, "JSON Lines" if numbers or not rows else "JSON"]
    key = keys.index(index) if index in keys and index != "index" else None
    return Table(source.name, names, width, len(rows), column, place, how, key=key)


def read_documents(source: Source) -> tuple[list[Any], list[int]]:
    """Return the values that follow one another, on a line each or not, and their first lines."""
    values: list[Any] = []
    text, numbers = str(source.data, "utf-8"), []
    decoder, position, counted_to, line = json.JSONDecoder(), 0, 0, 1
    while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted_to = line + text.count("\n", counted_to, position), position
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            line = line if values else getattr(error, "lineno", line)
            problem = f"this is not valid JSON ({getattr(error, 'msg', 'too long or too deep')})"
            raise InputError(f"{source.name}, line {line}: {problem}.") from None
        values.append(_compact(value))
        numbers.append(line)
    return values, numbers


def _compact(row: Any) -> Any:
    """Hold a long vector as an array: Python's floats take four times the memory."""
    if isinstance(row, dict):
        for key, value in row.items():
            if type(value) is list and len(value) > 8 and set(map(type, value)) == {float}:
                row[key] = np.array(value)
    return row


def write_json(file: BinaryIO, table: pa.Table) -> None:
    for batch in table.to_batches(1024):
        shortest = pa.table([_shortest(column) for column in batch.columns], table.column_names)
        rows = (json.dumps(row, ensure_ascii=False) + "\n" for row in shortest.to_pylist())
        file.write("".join(rows).encode())


def _shortest(column: pa.Array) -> pa.Array:
    """Widen float32 through its shortest text, so that 0.1 is not written as 0.10000000149."""
    if pa.types.is_fixed_size_list(column.type):
        return pa.FixedSizeListArray.from_arrays(_shortest(column.flatten()), column.type.list_size)
    return column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column
