"""CSV and TSV, with each number in the fewest digits that read back exactly."""

from collections.abc import Mapping
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphtide._core.errors import counted, logger, shown
from graphtide.io.cells.ids import is_text, refuse_ids
from graphtide.io.records import Column, as_text
from graphtide.io.tables.dialect import COMMENT_MARKS, LEFTOVERS, PADDING

# Bare, these would be read as padding, a comment, a rule under a header, or a header.
_MISTAKEN = (
    f"^[{PADDING}{COMMENT_MARKS}]|[{PADDING}]$|[{LEFTOVERS}]|^[|+: ]*[-=]{{3}}|^(?i:source|id)$"
)
_FORMULA = r"^\s*[=+@-]"


def write_delimited(file: BinaryIO, columns: Mapping[str, Column], format: str, name: str) -> None:
    """Write CSV or TSV. Text is quoted only if some of it has to be."""
    delimiter = "," if format == "csv" else "\t"
    texts = [column for column in columns.values() if is_text(column.type)]
    for text in texts:
        refuse_ids(text, r"\x00", name, "a text file", "a NUL")
    if texts and name != "-":
        _warn_of_formulas(pa.concat_arrays([as_text(text) for text in texts]), name)
    special = f'{_MISTAKEN}|[{delimiter}"\r\n]'
    quoted = any(pc.any(pc.match_substring_regex(text, special)).as_py() for text in texts)
    file.write(f"{delimiter.join(columns)}\n".encode())
    style = "needed" if quoted else "none"
    options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=style)
    csv.write_csv(pa.table(dict(columns)), file, options)


def _warn_of_formulas(text: pa.Array, name: str) -> None:
    risky = pc.unique(text.filter(pc.match_substring_regex(text, _FORMULA)))
    risky = risky.filter(pc.invert(pc.match_substring_regex(risky, r"^-[0-9.]*$")))
    if len(risky):
        logger.warning(
            "%s: a spreadsheet would run %s, such as %s, as a formula. They are written exactly "
            "as given; to open them in a spreadsheet, write .xlsx instead.",
            *(name, counted(len(risky), "id"), shown(risky[0].as_py())),
        )
