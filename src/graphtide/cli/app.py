"""The list of commands, and what they share: notes, errors and interruption."""

import logging
import os
import sys
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from graphtide import __version__
from graphtide._core.errors import InputError, logger
from graphtide._core.progress import console
from graphtide.cli.commands.cluster import cluster
from graphtide.cli.commands.compile import compile
from graphtide.cli.commands.demo import demo
from graphtide.cli.commands.evaluate import evaluate
from graphtide.cli.commands.explore import explore
from graphtide.cli.commands.export import export
from graphtide.cli.commands.fit import embed, fit, refresh
from graphtide.cli.commands.info import info
from graphtide.cli.commands.place import add, predict
from graphtide.cli.commands.recommend import recommend, similar
from graphtide.cli.commands.serve import serve
from graphtide.cli.commands.sync import sync
from graphtide.cli.commands.upkeep import compact, remove, salvage, unlink
from graphtide.cli.interruption import interruptible
from graphtide.cli.messages import Notes, for_commands, without_passwords
from graphtide.cli.options import Command


def _with_bare_flags(options: list[Any]) -> list[Any]:
    for option in options:
        if isinstance(option, TyperOption) and option.is_flag:
            option.metavar = ""  # Or else the help suggests that a flag takes a value.
    return options


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # Typer keeps the class of its usage errors to itself.
            if hasattr(error, "message"):
                error.message = without_passwords(error.message)
            raise

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # The reader has had enough, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS: dict[str, tuple[Command, ...]] = {
    "Learn and predict": (demo, fit, predict, recommend, embed, evaluate),
    "Keep a store": (add, remove, unlink, refresh, compact, salvage),
    "Feed other systems": (export, sync, serve),
    "Look inside": (info, similar, cluster, explore),
    "Set up": (compile,),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=panel)(command)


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
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Show only warnings and errors.")
    ] = False,
) -> None:
    """Vectors, recommendations and clusters for graphs that keep growing.

    Start with `graphtide demo`. Then `fit` a model to your graph, `predict` vectors for
    the nodes that arrive later, and `recommend` their next links.
    """
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


def _fail(message: object, status: int) -> NoReturn:
    console.print(f"Error: {for_commands(str(message))}")
    sys.exit(status)


def _quiet_first(arguments: list[str]) -> list[str]:
    """Take ``--quiet`` after the command's name too, which is where most people put it."""
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if "--quiet" not in options:
        return arguments
    at = options.index("--quiet")
    return ["--quiet", *arguments[:at], *arguments[at + 1 :]]


def run(arguments: list[str]) -> None:
    """Run a command with its notes on stderr, and turn its errors into messages."""
    notes, level = Notes(), logger.level
    logger.addHandler(notes)
    try:
        with interruptible():
            app(_quiet_first(arguments), prog_name="graphtide")
    except InputError as error:
        _fail(error, 2)
    except OSError as error:
        _fail(error, 1)
    except MemoryError:
        _fail("out of memory.", 1)
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
