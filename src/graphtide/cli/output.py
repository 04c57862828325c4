"""Checks on where a command writes, and its summary as JSON."""

import json
from pathlib import Path
from typing import Any

from graphtide._core.errors import InputError


def check_streams(output: str | None, as_json: bool) -> None:
    if as_json and output == "-":
        raise InputError("--json and -o - both need stdout; write the data to a file.")


def refuse_stdout(folder: Path | None) -> None:
    if str(folder) == "-":
        raise InputError("The output is a folder, which cannot go to stdout; give -o a name.")


def refuse_overwrite(output: str | None, *sources: str | None) -> None:
    """Raise if writing the output would destroy an input."""
    if output in (None, "-") or not (target := Path(str(output))).exists():
        return
    if any(source and Path(source).is_file() and target.samefile(source) for source in sources):
        raise InputError(f"{output} is the input, which would be lost; give -o another name.")


def print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary))
