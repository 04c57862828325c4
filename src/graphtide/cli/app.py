"""The list of commands, and what they share: notes, errors and interruption."""

import logging
import os
import sys
from functools import partial
from pkgutil import resolve_name
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from graphtide import __version__
from graphtide._core.errors import InputError, logger
from graphtide.cli.interruption import interruptible
from graphtide.cli.messages import Notes, say, without_passwords
from graphtide.cli.process import command_name


def _with_plain_values(options: list[Any]) -> list[Any]:
    """Or else the help names Python's types, and suggests that a flag takes a value."""
    for option in options:
        if isinstance(option, TyperOption) and not option.metavar:
            option.metavar = "" if option.is_flag else "N"
        elif isinstance(option, TyperArgument):  # Typer has no setting for this.
            vars(option)["display_type_rich"] = lambda ctx: None
    return options


def _limit_arrow(ctx: Any) -> None:
    """Hold the reading and writing of files to ``--jobs`` too, while the command runs."""
    if jobs := ctx.params.get("jobs"):
        import pyarrow as pa

        ctx.call_on_close(partial(pa.set_cpu_count, pa.cpu_count()))
        pa.set_cpu_count(jobs)


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_values(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_values(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # Typer keeps the class of its usage errors to itself.
            if hasattr(error, "message"):
                error.message = without_passwords(error.message)
            raise

    def invoke(self, ctx: Any) -> None:
        try:
            _limit_arrow(ctx)
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # The reader has had enough, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)


# Each is a function in `commands`, named with its module.
_PANELS = {
    "Learn and predict": "demo:demo fit:fit place:predict recommend:recommend fit:embed "
    "evaluate:evaluate",
    "Keep a model up to date": "place:add upkeep:remove upkeep:unlink fit:refresh upkeep:compact "
    "upkeep:salvage",
    "Feed other systems": "export:export sync:sync serve:serve",
    "Look inside": "info:info recommend:similar cluster:cluster explore:explore",
    "Set up": "compile:compile",
}


def build_app(only: str | None = None) -> typer.Typer:
    """Return the program with all commands, or ``only`` one if that exists, which is quicker."""
    app = typer.Typer(
        cls=_Group,
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    panels = {name: panel for panel, names in _PANELS.items() for name in names.split()}
    for name in [name for name in panels if name.endswith(f":{only}")] or panels:
        command = resolve_name(f"graphtide.cli.commands.{name}")
        app.command(cls=_Command, rich_help_panel=panels[name])(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphtide {__version__}")
        raise typer.Exit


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
    say(str(message), "Error: ")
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
            build_app(command_name(arguments))(_quiet_first(arguments), prog_name="graphtide")
    except InputError as error:
        _fail(error, 2)
    except OSError as error:
        _fail(error, 1)
    except MemoryError:
        _fail("out of memory.", 1)
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
