"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from graphtide._core.errors import InputError
from graphtide._core.extras import require_extra

Command = Callable[..., None]
Options = dict[str, Any]

Edges = Annotated[
    str, typer.Argument(metavar="EDGES", help="File of edges, or - for stdin.", show_default=False)
]
Model = Annotated[
    Path, typer.Argument(metavar="MODEL", help="Folder written by `fit`.", show_default=False)
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Seed of all random choices.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", min=1, help="Number of threads.", show_default="all cores")
]
Json = Annotated[bool, typer.Option("--json", help="Print a summary as JSON on stdout.")]
OptionalEdges = Annotated[
    str | None,
    typer.Argument(metavar="EDGES", help="File of edges, or - for stdin.", show_default=False),
]
Features = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Table of id and numbers, categories or text; or vectors."),
]
Labels = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Table of node and label, a row for each pair."),
]


def need_extra(extra: str, *modules: str) -> None:
    try:
        require_extra(extra, *modules)
    except ImportError as error:
        raise InputError(str(error)) from None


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
