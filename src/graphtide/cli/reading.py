"""Options that say how to read a file. Each is named as in `graphtide.read_graph`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._core.errors import InputError
from graphtide.cli.options import Options, option_group

if TYPE_CHECKING:
    from graphtide.data.embedding import Embedding
    from graphtide.io.records import EdgeList
    from graphtide.store.store import Store


def _option(
    kind: Any, flag: str, metavar: str | None, text: str, panel: str = "Reading the file"
) -> Any:
    made = typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)
    return Annotated[kind | None, made]


_COLUMN = "by name or position from 1"

_TABLE_OPTIONS = {
    "format": _option(str, "--format", "NAME", "Format, such as csv or adjlist, if not evident."),
    "sheet": _option(str, "--sheet", "SHEET", f"Sheet of a workbook, {_COLUMN}."),
    "header": _option(bool, "--header/--no-header", None, "Whether row 1 names the columns."),
    "delimiter": _option(str, "--delimiter", "CHAR", "What separates columns; also `tab` or `::`."),
    "decimal": _option(str, "--decimal", ".|,", "Decimal mark of numbers."),
    "encoding": _option(str, "--encoding", "NAME", "Text encoding, such as cp1251."),
}
_EDGE_OPTIONS = {
    "source": _option(str, "--source", "COLUMN", f"Column of sources, {_COLUMN}."),
    "target": _option(str, "--target", "COLUMN", f"Column of targets, {_COLUMN}."),
    "weight": _option(str, "--weight", "COLUMN", "Column of weights, or `none`."),
    "time": _option(str, "--time", "COLUMN", "Column of times, or `none`."),
    "relation": _option(str, "--relation", "COLUMN", "Column of the kinds of edge."),
    "repeats": _option(
        str, "--repeats", "max|sum", "A repeated pair keeps its largest weight, or the sum."
    ),
    "date_order": _option(str, "--date-order", "dmy|mdy", "How to read a date such as 01/02/2024."),
}
_GRAPH_OPTIONS = _EDGE_OPTIONS | {
    "directed": _option(bool, "--directed", None, "Edges go from source to target."),
    "bipartite": _option(
        tuple[str, str],
        "--bipartite",
        "PREFIX PREFIX",
        "Keep two kinds of node apart, as by `user: item:`.",
    ),
}
_ID_OPTIONS = {
    "id_column": _option(str, "--id-column", "COLUMN", "Column of ids beside vectors, or `none`."),
    "ids": _option(str, "--ids", "FILE", "Ids, one a line, of a matrix without any."),
}

reads_graph = option_group("read", **_GRAPH_OPTIONS, **_TABLE_OPTIONS)
reads_batch = option_group("read", **_EDGE_OPTIONS, **_TABLE_OPTIONS)
"""For edges that a model takes. What is left unset is as it was at the fit."""
reads_basket = option_group(
    "read",
    **_EDGE_OPTIONS | {"relation": _option(str, "--relation-column", "COLUMN", "Column of kinds.")},
    **_TABLE_OPTIONS,
)
"""The same for `recommend`, whose --relation is a value."""
# For a file that may hold points or edges.
reads_table = option_group("table", **_TABLE_OPTIONS)
reads_edge_columns = option_group("edge_columns", **_GRAPH_OPTIONS)
reads_ids = option_group("ids_from", **_ID_OPTIONS)


def _vector_option(kind: type, flag: str, metavar: str | None, text: str) -> Any:
    return _option(kind, flag, metavar, text, "Reading the vectors")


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


def check_stdin(*inputs: object) -> None:
    if list(map(str, inputs)).count("-") > 1:
        raise InputError("Only one input can come from stdin; give files for the others.")


def read_batch(
    store: "Store", path: str | None, options: Options, **fixed: Any
) -> "EdgeList | None":
    """Read a file of edges as the fit's was, but for the options of `reads_batch` that are set."""
    if path is None and options:
        raise InputError("Options for reading edges need a file of edges.")
    return None if path is None else store.read_edges(path, **options | fixed)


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
