"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
