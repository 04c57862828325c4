from typing import NamedTuple

import pytest

from graphtide._core import kernels
from graphtide.cli import main

# With a cold cache, this note would land among the messages of whichever test runs first.
kernels._CompilationNote.given = True


def pytest_make_parametrize_id(val, argname):
    # Archives hold the time of their making, and parallel workers must agree on every test's name.
    return argname if isinstance(val, bytes) else None


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run the command line in this process, inside an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capfd.readouterr())

    return run
