"""The wait before the work: importing, and compiling on a first run."""

import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import race, read_edges, run_parts, seconds, split, versus

CHECKOUT = Path(__file__).parents[1]
RELEASE = "36ccf6a"  # Version 0.1.0.
FIT = "fit ../old.tsv -o model --force"
PREDICT = "predict model ../new.tsv -o new.parquet"
OTHERS = (
    "add model ../new.tsv",
    "recommend model --all -o lists.parquet",
    "similar model 0",
    "cluster model --save",
    "refresh model",
    "demo",
)


def python(folder, *arguments, source=CHECKOUT / "src"):
    """Run Python in a folder with kernels of its own, and return what it said on stderr."""
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}
    environment["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    command = [sys.executable, *arguments]
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    return ran.stderr


def graphtide(folder, *lines, **where):
    return [python(folder, "-m", "graphtide", *line.split(), **where) for line in lines]


def costs(work):
    """Return the seconds that pass, and those for which child processes hold a core."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    passed = seconds(work)
    return np.array([passed, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before])


def ahead(scratch, jobs):
    folder = scratch / "ahead"
    whole = seconds(partial(graphtide, folder, f"compile --jobs {jobs}"))
    yield "`graphtide compile`", f"{whole:.0f} s", "", ""
    subprocess.run(["chmod", "-R", "a-w", folder / "kernels"], check=True)
    notes = graphtide(folder, FIT, PREDICT)
    imports = partial(python, folder, "-c", "import numba, pyarrow")
    times = race({"ours": partial(graphtide, folder, PREDICT), "imports": imports}, rounds=11)
    notes += graphtide(folder, *OTHERS)
    compiling = sum("Compiling" in note for note in notes)
    yield "Commands that compile after that, read-only", f"{compiling} of {len(notes)}", "", ""
    yield versus("The `predict` command on ten newcomers", *times.values(), "the imports alone")


def first(scratch, jobs):
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", RELEASE, "src"])
    subprocess.run(["tar", "-xC", scratch], input=archive, check=True)
    waits = []
    for name, source in (("now", CHECKOUT / "src"), ("release", scratch / "src")):
        python(scratch / name, "-m", "compileall", source)  # As pip does when it installs.
        work = partial(graphtide, scratch / name, f"{FIT} --jobs {jobs}", PREDICT, source=source)
        waits.append(costs(work) - costs(work))
    tasks = "Compiling before a first `fit` and `predict`", "The same in processor time"
    for task, *both in zip(tasks, *waits, strict=True):
        yield versus(task, *both, "version 0.1.0")


def on_cora(part):
    def run(data, jobs):
        old, new = split(read_edges(data, "cora"), 10)
        with tempfile.TemporaryDirectory() as scratch:
            old.to_csv(Path(scratch, "old.tsv"), sep="\t", index=False)
            new.to_csv(Path(scratch, "new.tsv"), sep="\t", index=False)
            yield from part(Path(scratch), jobs)

    return run


if __name__ == "__main__":
    run_parts("startup", __doc__, {part.__name__: on_cora(part) for part in (ahead, first)})
