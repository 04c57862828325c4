"""Options that say how to read a file. Each is named as in `graphtide.read_graph`."""

from typing import Annotated, Any

import typer


def _option(flag: str, metavar: str | None, text: str) -> Any:
    panel = "Reading the file"
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_COLUMN = "by name or position from 1"

Format = Annotated[
    str | None, _option("--format", "NAME", "Format, such as csv or adjlist, if it is not evident.")
]
Source = Annotated[str | None, _option("--source", "COLUMN", f"Column of sources, {_COLUMN}.")]
Target = Annotated[str | None, _option("--target", "COLUMN", f"Column of targets, {_COLUMN}.")]
Weight = Annotated[str | None, _option("--weight", "COLUMN", "Column of weights, or `none`.")]
Time = Annotated[str | None, _option("--time", "COLUMN", "Column of times, or `none`.")]
IdColumn = Annotated[
    str | None, _option("--id-column", "COLUMN", "Column of ids beside vectors, or `none`.")
]
IdFile = Annotated[
    str | None, _option("--ids", "FILE", "Ids, one a line, of a matrix without any.")
]
Sheet = Annotated[str | None, _option("--sheet", "SHEET", f"Sheet of a workbook, {_COLUMN}.")]
Repeats = Annotated[
    str, _option("--repeats", "max|sum", "Weight of a repeated pair: the largest (default) or sum.")
]
Bipartite = Annotated[
    tuple[str, str] | None,
    _option("--bipartite", "PREFIX PREFIX", "Prefixes for two kinds of node: `user: item:`."),
]
Header = Annotated[
    bool | None, _option("--header/--no-header", None, "Whether the first row names the columns.")
]
Delimiter = Annotated[
    str | None,
    _option("--delimiter", "CHAR", "What separates columns; also `tab`, `space` or `::`."),
]
Decimal = Annotated[str | None, _option("--decimal", ".|,", "Decimal mark of numbers.")]
DateOrder = Annotated[
    str | None, _option("--date-order", "dmy|mdy", "How to read a date such as 01/02/2024.")
]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "Text encoding, such as cp1251.")]
