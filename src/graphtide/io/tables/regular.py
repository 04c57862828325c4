"""Delimited text that Arrow can parse on all cores: a full row on each line, and nothing else."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphtide.io.records import Column
from graphtide.io.source import Bytes, Source
from graphtide.io.tables.dialect import ATTRIBUTES, COMMENT_MARKS, LEFTOVERS, PADDING, QUOTE
from graphtide.io.tables.layout import Layout


def read_regular(
    source: Source, layout: Layout, floats: dict[int, pa.DataType]
) -> list[Column] | None:
    """Return the columns, or None if reading row by row might give other ones."""
    delimiter, start = layout.dialect.delimiter, layout.sample[0].line.offset
    body = memoryview(source.data)[start:]
    # Text with none of these is regular as it stands, which saves matching the grammar.
    special = QUOTE + COMMENT_MARKS + LEFTOVERS + PADDING + ATTRIBUTES * (delimiter == " ")
    present = _occurring(set(special) - {delimiter}, source.data, start)
    if QUOTE not in present:
        if layout.dialect.kind == "edges" and present & {"#", "%"}:
            kept = pc.replace_substring_regex(whole_text(body), r"(?m)^[#%][ #%][^\r\n]*", "")
            body = memoryview(kept[0].as_buffer())
        bare = (delimiter.join(row.cells) == row.line.text.rstrip("\r\n") for row in layout.sample)
        if any(ATTRIBUTES in {*line.text} - {*"".join(cells)} for line, cells in layout.sample):
            return None
        if not all(bare) or (delimiter == " " and "\t" in present):
            body = memoryview(_unpadded(bytes(body), delimiter))
    if present and not pc.match_substring_regex(whole_text(body), _grammar(delimiter))[0].as_py():
        return None
    types = [floats.get(i, pa.string()) for i in range(layout.dialect.width)]
    if (columns := parse_regular(body, delimiter, types, quoted=QUOTE in present)) is None:
        return None
    texts = [column for i, column in enumerate(columns) if i not in floats]
    if delimiter == " " and any(pc.min(pc.binary_length(c)).as_py() == 0 for c in texts):
        return None  # A run of spaces is one delimiter.
    skipped = [] if floats else [[""] * len(columns), layout.names]
    return None if any(row and _any_row_is(columns, row) for row in skipped) else columns


def parse_regular(
    body: Bytes | memoryview, delimiter: str, types: list[pa.DataType], *, quoted: bool
) -> list[Column] | None:
    """Return the columns if every row has one cell of the right type for each, or else None."""
    names = [str(i) for i in range(len(types))]
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            csv.ReadOptions(column_names=names, block_size=max(1 << 22, len(types) << 12)),
            csv.ParseOptions(
                delimiter=delimiter, quote_char=quoted and '"', newlines_in_values=quoted
            ),
            csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)), null_values=[], check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def whole_text(data: Bytes | memoryview) -> pa.Array:
    """Return bytes as a single Arrow string, unchecked and without a copy."""
    offsets = pa.array([0, len(data)], pa.int64()).buffers()[1]
    return pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data))


def _occurring(marks: set[str], data: Bytes, start: int) -> set[str]:
    """Return the marks whose first byte occurs. Each block is searched while it is in the cache."""
    absent, step = marks, 1 << 18
    for first in range(start, len(data), step):
        absent = {mark for mark in absent if data.find(mark.encode()[:1], first, first + step) < 0}
    return marks - absent


def _grammar(delimiter: str) -> str:
    """Return the pattern of text with no comments, no padded cells and only well-formed quotes."""
    spaced, mark = delimiter == " ", rf"\x{ord(delimiter):02x}"
    ending = rf"{mark}\r\n" + ("\t" + ATTRIBUTES) * spaced
    rim = ending + PADDING + LEFTOVERS
    quoted = r'"(?:[^"\r\n\t]|"")*"' if spaced else r'"(?:[^"]|"")*"'
    opening, later = (
        rf"(?:{quoted}|[^{rim}{QUOTE}{remark}](?:[^{ending}]*[^{rim}])?)?"
        for remark in (COMMENT_MARKS, "#" * spaced)
    )
    row = rf"{opening}(?:{mark}{later})*"
    return rf"\A{row}(?:[\r\n]{row})*\z"


def _unpadded(body: bytes, delimiter: str) -> bytes:
    """Return unquoted text without the single spaces, or for that delimiter runs, around cells."""
    if delimiter == " ":
        body = body.replace(b"\t", b" ")
        while b"  " in body:
            body = body.replace(b"  ", b" ")
    else:
        mark = delimiter.encode()
        body = body.replace(mark + b" ", mark).replace(b" " + mark, mark)
    return body.replace(b" \n", b"\n").replace(b" \r", b"\r").replace(b"\n ", b"\n").strip(b" ")


def _any_row_is(columns: list[Column], cells: list[str]) -> bool:
    same = None
    for column, cell in zip(columns, cells, strict=True):
        equal = pc.equal(column, cell)
        same = equal if same is None else pc.and_(same, equal)
        if not pc.any(same).as_py():
            return False
    return True
