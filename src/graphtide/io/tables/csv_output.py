"""CSV and TSV, with each number in the fewest digits that read back exactly."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphtide.io.cells.ids import is_text
from graphtide.io.tables.dialect import COMMENT_MARKS, LEFTOVERS, PADDING

# Bare, these would be read as padding, a comment, a rule under a header, or a header.
_MISTAKEN = (
    f"^[{PADDING}{COMMENT_MARKS}`]|[{PADDING}]$|[{LEFTOVERS}]|^[|+: ]*[-=]{{3}}|^(?i:source|id)$"
)


def write_rows(file: BinaryIO, delimiter: str, rows: pa.Table) -> None:
    """Write rows with no header. Their text is quoted only if some of it has to be."""
    texts = (column for column in rows.columns if is_text(column.type))
    special = f'{_MISTAKEN}|[{delimiter}"\r\n]'
    quoted = any(pc.any(pc.match_substring_regex(text, special)).as_py() for text in texts)
    style = "needed" if quoted else "none"
    options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=style)
    csv.write_csv(rows, file, options)
