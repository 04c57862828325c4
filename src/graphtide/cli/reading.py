"""Options that say how to read a file. Each is named as in `graphtide.read_graph`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._core.errors import InputError
from graphtide.cli.options import Options, option_group

if TYPE_CHECKING:
    from graphtide.data.embedding import Embedding


def _option(flag: str, metavar: str | None, text: str, panel: str = "Reading the file") -> Any:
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

_EDGE_OPTIONS = {
    "format": Format,
    "source": Source,
    "target": Target,
    "weight": Weight,
    "time": Time,
    "repeats": Repeats,
    "sheet": Sheet,
    "header": Header,
    "delimiter": Delimiter,
    "decimal": Decimal,
    "date_order": DateOrder,
    "encoding": Encoding,
}

reads_batch = option_group("read", **_EDGE_OPTIONS)
"""For edges that a model takes, with the prefixes that it remembers."""
reads_graph = option_group("read", **_EDGE_OPTIONS, bipartite=Bipartite)


def _vector_option(kind: type, flag: str, metavar: str | None, text: str) -> Any:
    return Annotated[kind | None, _option(flag, metavar, text, "Reading the vectors")]


reads_vectors = option_group(
    "vector_options",
    vectors_format=_vector_option(str, "--vectors-format", "NAME", "Format, such as glove or csv."),
    vectors_id_column=_vector_option(str, "--id-column", "COLUMN", "Column of ids, or `none`."),
    vectors_ids=_vector_option(str, "--ids", "FILE", "Ids, one a line, of a matrix without any."),
    vectors_sheet=_vector_option(str, "--vectors-sheet", "SHEET", "Sheet of a workbook."),
    vectors_header=_vector_option(
        bool, "--vectors-header/--vectors-no-header", None, "Whether row 1 has names."
    ),
    vectors_delimiter=_vector_option(str, "--vectors-delimiter", "CHAR", "What separates columns."),
    vectors_decimal=_vector_option(str, "--vectors-decimal", ".|,", "Decimal mark of numbers."),
    vectors_encoding=_vector_option(str, "--vectors-encoding", "NAME", "Text encoding."),
)


def read_vectors(path: str | None, options: Options) -> "Embedding | None":
    """Read the file of ``--vectors`` with the options of `reads_vectors`."""
    from graphtide.data.convert import as_embedding

    if path is None:
        if options:
            raise InputError("Options for reading vectors need --vectors FILE.")
        return None
    if not path:
        raise InputError("--vectors is empty; give the name of a file.")
    try:
        return as_embedding(path, **{k.removeprefix("vectors_"): v for k, v in options.items()})
    except InputError as error:
        # The reader names the plain flags, which on these commands belong to the edges.
        head, _, rest = str(error).rpartition(";")
        for name in ("format", "sheet", "header", "no-header", "delimiter", "decimal", "encoding"):
            rest = rest.replace(f"--{name}", f"--vectors-{name}")
        raise InputError(f"{head};{rest}" if head else rest) from None
