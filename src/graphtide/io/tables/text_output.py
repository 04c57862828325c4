"""Rows of text, with each number in the fewest digits that read back exactly."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.checks import Array
from graphtide._core.errors import counted, logger, shown
from graphtide.io.cells.ids import TEXT, is_text, refuse_ids
from graphtide.io.records import Column, as_text

# Bare, these would be taken for padding, a comment, a rule or a delimiter.
_AT_AN_END = r'^[ \t\x{a0}\x{feff}"#%/(]|[ \t\x{a0}]$|^[|+: ]*[-=]{3}|^(?i:source|id)$|[\r\n\x1a]'
_QUOTED = {"csv": _AT_AN_END + '|[,"]', "tsv": _AT_AN_END + r"|\t"}
_FORMULA = r"^\s*[=+@-]"


def write_delimited(
    file: BinaryIO, names: Sequence[str], parts: Sequence[Column | Array], format: str, name: str
) -> None:
    """Write CSV or TSV. A part is a column, or a matrix that fills several."""
    delimiter = "," if format == "csv" else "\t"
    texts = [part for part in parts if not isinstance(part, np.ndarray) and is_text(part.type)]
    for text in texts:
        refuse_ids(text, r"\x00", name, "a text file", "a NUL")
    if texts and name != "-":
        _warn_of_formulas(pa.concat_arrays([as_text(text) for text in texts]), name)
    quoted = [_quoted(part, format) if any(part is t for t in texts) else part for part in parts]
    file.write(f"{delimiter.join(names)}\n".encode())
    write_rows(file, quoted, delimiter)


def _warn_of_formulas(text: pa.Array, name: str) -> None:
    risky = pc.unique(text.filter(pc.match_substring_regex(text, _FORMULA)))
    risky = risky.filter(pc.invert(pc.match_substring_regex(risky, r"^-[0-9.]*$")))
    if len(risky):
        logger.warning(
            "%s: a spreadsheet would run %s, such as %s, as a formula. They are written exactly "
            "as given; to open them in a spreadsheet, write .xlsx instead.",
            *(name, counted(len(risky), "id"), shown(risky[0].as_py())),
        )


def _quoted(column: Column, format: str) -> pa.Array:
    text = as_text(column)
    needed = pc.match_substring_regex(text, _QUOTED[format])
    if not pc.any(needed).as_py():
        return text
    quote, nothing = pa.scalar('"', TEXT), pa.scalar("", TEXT)
    doubled = pc.replace_substring(text, '"', '""')
    return pc.if_else(needed, pc.binary_join_element_wise(quote, doubled, quote, nothing), text)


def write_rows(file: BinaryIO, parts: Sequence[Column | Array], delimiter: str) -> None:
    """Write the parts side by side, as they are, in blocks of about a million cells."""
    width = sum(part.shape[1] if isinstance(part, np.ndarray) else 1 for part in parts)
    mark, end, nothing = (pa.scalar(text, TEXT) for text in (delimiter, "\n", ""))
    step = max(1, (1 << 20) // max(width, 1))
    for start in range(0, len(parts[0]) if parts else 0, step):
        cells = [_cells(part[start : start + step], mark) for part in parts]
        rows = pc.binary_join_element_wise(*cells, mark, null_handling="replace")
        lines = pc.binary_join_element_wise(rows, nothing, end)
        _, offsets, text = lines.buffers()
        file.write(memoryview(text)[: np.frombuffer(offsets, np.int64)[len(lines)]])


def _cells(part: Column | Array, delimiter: pa.Scalar) -> pa.Array:
    if not isinstance(part, np.ndarray):
        return as_text(part)
    offsets = np.arange(0, part.size + 1, part.shape[1])
    rows = pa.LargeListArray.from_arrays(offsets, pa.array(part.ravel()).cast(TEXT))
    return pc.binary_join(rows, delimiter)
