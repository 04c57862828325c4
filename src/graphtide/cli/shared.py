"""What several commands do alike: take options for reading, and report results."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._errors import InputError, counted, logger
from graphtide.cli import reading

if TYPE_CHECKING:
    from graphtide.data.embedding import Embedding, Placement

Command = Callable[..., None]
Options = dict[str, Any]

_PANEL = "Reading the vectors"
_LISTED = 5


def option_group(name: str, **options: Any) -> Callable[[Command], Command]:
    """Give a command more options, which it receives in one dict, without those left unset."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {key: arguments.pop(key) for key in options}
            command(**arguments, **{name: {k: v for k, v in given.items() if v is not None}})

        kept = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        added = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for key, kind in options.items()
        ]
        run.__signature__ = inspect.Signature(kept + added)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in kept + added}
        return run

    return decorate


_EDGE_OPTIONS = {
    "format": reading.Format,
    "source": reading.Source,
    "target": reading.Target,
    "weight": reading.Weight,
    "time": reading.Time,
    "repeats": reading.Repeats,
    "sheet": reading.Sheet,
    "header": reading.Header,
    "delimiter": reading.Delimiter,
    "decimal": reading.Decimal,
    "date_order": reading.DateOrder,
    "encoding": reading.Encoding,
}

reads_batch = option_group("read", **_EDGE_OPTIONS)
"""For edges that a model takes, with the prefixes that it remembers."""
reads_graph = option_group("read", **_EDGE_OPTIONS, bipartite=reading.Bipartite)


def _vector_option(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, help=text, rich_help_panel=_PANEL, show_default=False
    )


reads_vectors = option_group(
    "vector_options",
    vectors_format=Annotated[
        str | None, _vector_option("--vectors-format", "NAME", "Format, such as glove or csv.")
    ],
    vectors_id_column=Annotated[
        str | None, _vector_option("--id-column", "COLUMN", "Column of ids, or `none`.")
    ],
    vectors_ids=Annotated[
        str | None, _vector_option("--ids", "FILE", "Ids, one a line, of a matrix without any.")
    ],
    vectors_sheet=Annotated[
        str | None, _vector_option("--vectors-sheet", "SHEET", "Sheet of a workbook.")
    ],
    vectors_header=Annotated[
        bool | None,
        _vector_option("--vectors-header/--vectors-no-header", None, "Whether row 1 has names."),
    ],
    vectors_delimiter=Annotated[
        str | None, _vector_option("--vectors-delimiter", "CHAR", "What separates columns.")
    ],
    vectors_decimal=Annotated[
        str | None, _vector_option("--vectors-decimal", ".|,", "Decimal mark of numbers.")
    ],
    vectors_encoding=Annotated[
        str | None, _vector_option("--vectors-encoding", "NAME", "Text encoding.")
    ],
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


def check_streams(output: str | None, as_json: bool) -> None:
    if as_json and output == "-":
        raise InputError("--json and -o - both need stdout; write the data to a file.")


def refuse_stdout(folder: Path | None) -> None:
    if str(folder) == "-":
        raise InputError("The output is a folder, which cannot go to stdout; give -o a name.")


def refuse_overwrite(output: str | None, source: str) -> None:
    """Raise if writing the output would destroy the input."""
    if output is None or "-" in (output, source):
        return
    if Path(source).is_file() and Path(output).exists() and Path(source).samefile(output):
        raise InputError(f"{output} is the input, which would be lost; give -o another name.")


def print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary))


def deliver(placed: "Placement", output: str | None, as_json: bool, **more: Any) -> None:
    """Write vectors to ``output`` or stdout, and say how many were placed."""
    if output or not as_json:
        placed.save(output or "-")
    confidence = float(placed.confidence.mean()) if len(placed) else None
    unplaced = placed.unplaced.tolist()
    logger.info(
        "Placed %s%s.%s",
        counted(len(placed), "node"),
        "" if confidence is None else f", with a mean confidence of {confidence:.2f}",
        f" Wrote {output}." if output not in (None, "-") else "",
    )
    if not len(placed) and not unplaced:
        logger.info("The edges name no new node. For stored vectors, use `graphtide export`.")
    if unplaced:
        listed = ", ".join(repr(node[:40]) for node in unplaced[:_LISTED])
        more_ids = ", ... (--json lists all)" if len(unplaced) > _LISTED else ""
        count = counted(len(unplaced), "node is", "nodes are")
        logger.warning("%s unplaced, with no path to a known node: %s%s", count, listed, more_ids)
        if not len(placed):
            logger.warning("If that is a surprise, check that ids are spelled as in the model.")
    if as_json:
        summary = {"placed": len(placed), "mean_confidence": confidence, "unplaced": unplaced}
        print_json(summary | more)
