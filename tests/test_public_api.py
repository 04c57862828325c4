"""What users' programs rely on. A line of public-api.txt may gain options, but never lose one."""

import inspect
from importlib import import_module
from pathlib import Path

import typer.main

from graphtide.cli.app import build_app


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("graphtide")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        if not name.endswith("_request"):  # scikit-learn adds these.
            member = getattr(kind, name)
            yield name + (
                signature(member) if inspect.isroutine(member) and callable(member) else ""
            )


def surface():
    for module in map(import_module, ["graphtide", "graphtide.dynamics", "graphtide.spark"]):
        for name in sorted(module.__all__):
            value, prefix = getattr(module, name), f"{module.__name__}.{name}"
            is_error = inspect.isclass(value) and issubclass(value, Exception)
            yield prefix + ("" if is_error else signature(value))
            if inspect.isclass(value):
                yield from (f"{prefix}.{member}" for member in members(value))
    for name, command in sorted(typer.main.get_command(build_app()).commands.items()):
        flags = [flag for option in command.params for flag in option.opts + option.secondary_opts]
        yield " ".join(["graphtide", name, *flags])


def test_the_public_surface_is_the_listed_one():
    assert list(surface()) == (Path(__file__).parent / "public-api.txt").read_text().splitlines()
