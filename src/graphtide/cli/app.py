"""The list of commands, and what they share: notes, errors and interruption."""

import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

from graphtide import __version__
from graphtide._errors import InputError, logger
from graphtide._progress import console
from graphtide.cli.cluster import cluster
from graphtide.cli.demo import demo
from graphtide.cli.evaluate import evaluate
from graphtide.cli.fitting import embed, fit, refresh
from graphtide.cli.inspecting import export, info, similar
from graphtide.cli.interruption import interruptible
from graphtide.cli.placing import add, compact, predict, remove
from graphtide.cli.serve import serve
from graphtide.cli.shared import Command

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS: dict[str, tuple[Command, ...]] = {
    "Place newcomers": (demo, fit, predict, embed, evaluate),
    "Keep a store": (add, remove, refresh, compact, serve),
    "Look inside": (info, similar, export, cluster),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphtide {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no notes.")] = False,
) -> None:
    """Vectors and clusters for graphs that keep growing.

    Start with `graphtide demo`. Then `fit` a model to your graph, and `predict` vectors for
    the nodes that arrive later.
    """
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        console.print(prefix + record.getMessage())


def _fail(message: object, status: int) -> NoReturn:
    console.print(f"Error: {message}")
    sys.exit(status)


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: 2 for bad input, 1 for a failure of the system, 130 for Ctrl-C."""
    notes, level = _Notes(), logger.level
    logger.addHandler(notes)
    try:
        with interruptible():
            app(arguments, prog_name="graphtide")
    except KeyboardInterrupt:
        sys.exit(130)
    except InputError as error:
        _fail(error, 2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        _fail(error, 1)
    except MemoryError:
        _fail("out of memory.", 1)
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
