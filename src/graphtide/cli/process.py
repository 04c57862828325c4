"""Savings at the start and end of a process that runs one command and nothing else."""

import gc
import sys

# These take less time to do their work than Python takes to import what they need.
_BRIEF = {"predict", "add", "remove", "unlink", "similar"}


def command_name(arguments: list[str]) -> str | None:
    """Return the command that the arguments ask for. The options before it are all flags.

    >>> command_name(["-q", "predict", "model"]), command_name(["--help", "fit"])
    ('predict', None)
    """
    for argument in arguments:
        if argument not in ("-q", "--quiet"):
            return None if argument.startswith("-") else argument
    return None


def prepare(arguments: list[str]) -> None:
    """Spare a brief command the searches for garbage among new modules, and pandas."""
    if command_name(arguments) in _BRIEF:
        gc.set_threshold(200_000)
        _keep_pandas_from_arrow()


def _keep_pandas_from_arrow() -> None:
    """Arrow imports pandas to see whether its first list is a Series, and lets one failure stand.

    Afterwards it takes pandas' objects for plain sequences, so the command must give it none.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)
