import subprocess
import sys
import threading

import pytest

from graphtide._core import ahead
from graphtide._core.signatures import Signature


@pytest.fixture
def workers(monkeypatch):
    """The processes that are started, in an install that has compiled nothing."""
    started = []

    class Noted(subprocess.Popen):
        def __enter__(self):
            started.append(self)
            return self

    monkeypatch.setattr(subprocess, "Popen", Noted)
    monkeypatch.setattr(ahead, "_FIRST_FIT", threading.Lock())
    monkeypatch.setattr("graphtide._core.compiler.dispatchers.Kernel.file", lambda *_: None)
    return started


def test_one_worker_helps_the_first_fit_and_ends_with_it(workers):
    with pytest.raises(KeyError), ahead.compiling_for_fit(2), ahead.compiling_for_fit(2):
        raise KeyError
    with ahead.compiling_for_fit(2):
        (worker,) = workers
    assert worker.returncode not in (None, 0)


@pytest.mark.parametrize(
    ("n_jobs", "where", "name", "value"),
    [
        (1, sys, "executable", sys.executable),
        (2, sys, "executable", "/bin/true"),
        (2, sys, "executable", "/nowhere/python"),
        (2, ahead, "writable_folder", lambda: None),
        (2, ahead, "all_signatures", lambda: [Signature("fit", "data.ids:renamed", "[]")]),
    ],
)
def test_a_fit_goes_on_alone_where_no_worker_can_help(
    workers, monkeypatch, n_jobs, where, name, value
):
    monkeypatch.setattr(where, name, value)
    with ahead.compiling_for_fit(n_jobs):
        assert not workers
