"""What only a real process shows: imports, signals, terminals and compilation."""

import os
import pty
import signal
import subprocess
import sys
import time

import pyarrow as pa
import pytest

import graphtide as gt
from tests.depthlgp.helpers import TRI, planted

COMMAND = [sys.executable, "-m", "graphtide"]
SPARED = {"scipy.sparse"}
if int(pa.__version__.split(".")[0]) >= 27:  # Older versions may try to import it at every call.
    SPARED |= {"pandas"}


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"], ["--version"]])
def test_help_loads_no_numerical_library(arguments):
    ran = python(
        "import atexit, sys, graphtide.cli\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        f"graphtide.cli.main({arguments})"
    )
    assert ran.returncode == 0
    assert "graphtide" in ran.stdout
    assert "<bool>" not in ran.stdout
    assert "typer" in (loaded := set(ran.stderr.split()))
    assert not loaded & {"numba", "numpy", "scipy", "pandas", "sklearn", "pyarrow"}


@pytest.mark.parametrize(("time", "spared"), [("2024-01-31", SPARED), ("31 Jan 2024", set())])
def test_a_small_predict_imports_only_what_it_needs(tmp_path, time, spared):
    edges, vectors = planted()[:2]
    gt.DepthLGP(n_steps=1).fit(edges, vectors).save(tmp_path / "model")
    known = vectors.ids[0]
    (tmp_path / "new.csv").write_text(f"source,target,time\nx,{known},{time}\nx,y,{time}\n")
    code = (
        "import atexit, sys, graphtide.cli\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "sys.argv[1:] = ['predict', 'model', 'new.csv']\n"
        "graphtide.cli.main()"
    )
    python(code, cwd=tmp_path)  # Compiling imports more.
    ran = python(code, cwd=tmp_path)
    assert [line.split("\t")[0] for line in ran.stdout.splitlines()] == ["id", "x", "y"]
    assert "numba" in (loaded := set(ran.stderr.split()))
    assert not loaded & {*spared, "sklearn"}


def test_compilation_is_announced_once_per_install(tmp_path):
    code = "import logging, graphtide as gt; logging.basicConfig(level=20)\n"
    code += "gt.Embedding(['a'], [[1]])['a']"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [python(code, env=environment).stderr.count("Compiling") for _ in range(2)] == [1, 0]


def test_compile_fails_where_it_can_keep_nothing(run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "kernels"))
    status, _, err = run("compile", "--jobs", 1)
    assert status == 1
    assert "set NUMBA_CACHE_DIR" in err


def test_ctrl_c_stops_a_progress_bar_and_leaves_nothing(tmp_path):
    gt.Graph(planted()[0]).save(tmp_path / "edges.tsv")
    ours, theirs = pty.openpty()
    arguments = ["fit", "edges.tsv", "--walks", "100000", "-o", "model"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=tmp_path, stderr=theirs, env=environment
    ) as fit:
        os.close(theirs)
        try:
            shown = b""
            while b"Embedding" not in shown:
                shown += os.read(ours, 4096)
            fit.send_signal(signal.SIGINT)
            assert fit.wait(30) == 130
        finally:
            fit.kill()
            os.close(ours)
    assert [path.name for path in tmp_path.iterdir()] == ["edges.tsv"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_even_a_call_that_does_not_listen(tmp_path, number):
    code = (
        "import hashlib\n"
        "from graphtide.cli.interruption import interruptible\n"
        "from graphtide._core.atomic import atomic_file\n"
        "with interruptible(), atomic_file('out'):\n"
        "    print(flush=True)\n"
        "    hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE
    ) as busy:
        try:
            busy.stdout.readline()
            time.sleep(0.3)
            assert len(list(tmp_path.iterdir())) == 1
            busy.send_signal(number)
            assert busy.wait(30) == 128 + number
        finally:
            busy.kill()
    assert list(tmp_path.iterdir()) == []


def test_a_seed_gives_the_same_model_in_any_process(tmp_path):
    gt.Graph(TRI).save(tmp_path / "edges.tsv")
    fit = "gt.DepthLGP(embedder=gt.Node2Vec(n_components=4, n_jobs=1), n_steps=5).fit"
    python(f"import graphtide as gt; {fit}('edges.tsv').save('model')", cwd=tmp_path, check=True)
    here = eval(fit)(TRI)
    there = gt.load(tmp_path / "model")
    assert there.predict([("x", "a")]).to_frame().equals(here.predict([("x", "a")]).to_frame())


def test_a_reader_that_leaves_early_causes_no_error_message(tmp_path):
    gt.Graph(TRI).save(tmp_path / "edges.tsv")
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run(
        [*COMMAND, "-q", "info", "edges.tsv"], cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (141, b"")
