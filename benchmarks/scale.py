"""Take a graph of 3 million nodes and 10 million edges through the commands, and one a tenth that.

python benchmarks/scale.py DATA [--nodes N]

It needs 12 GB of memory, and 15 GB of disk in the temporary folder.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_edges
from figures import duration, publish, size, table

import graphtide as gt

NODES = 3_000_000
STEPS = {
    "embed": "embed old.tsv -o vectors.parquet --walks 1 --walk-length 20 --window 5",
    "fit": "fit old.tsv --vectors vectors.parquet -o model",
    "predict": "predict model new.tsv -o new.parquet",
    "add": "add model new.tsv -o added.parquet",
    "export": "export model -o all.parquet",
}


def write_graph(folder, nodes):
    """Write a graph, and the 1% of nodes that come next. Return its largest degree.

    Node i links to 3 or 4 earlier ones, chosen as i u^3 with u uniform, so degrees follow a power
    law of exponent 2.5. Ids are text and say nothing of the order.
    """
    rng, total = np.random.default_rng(0), nodes + nodes // 100
    source = np.arange(1, total).repeat(3 + (np.arange(1, total) % 3 == 0))
    target = (source * rng.random(len(source)) ** 3).astype(int)
    ids = "n" + pd.Series(rng.permutation(total)).astype(str)
    edges = pd.DataFrame({"source": ids.array[source], "target": ids.array[target]})
    for name, rows in (("old", source < nodes), ("new", source >= nodes)):
        edges[rows].to_csv(folder / f"{name}.tsv", sep="\t", index=False)
    write_small_batch(folder, edges[source < nodes])
    return int(np.bincount(target).max())


def write_small_batch(folder, edges):
    """Write ten newcomers with eight edges each, to nodes drawn by degree."""
    targets = edges.target.sample(80, random_state=0).to_numpy()
    batch = pd.DataFrame({"source": [f"new-{k // 8}" for k in range(80)], "target": targets})
    batch.to_csv(folder / "small.tsv", sep="\t", index=False)


def shuffle(path):
    """Put vectors in no order, as another tool's are, which costs `fit` a copy."""
    vectors = gt.read_embedding(path)
    order = np.random.default_rng(0).permutation(len(vectors))
    gt.Embedding(vectors.ids[order], vectors.vectors[order]).save(path)


def apart(function, *values):
    """Call it in another process. A command's peak of memory is never less than its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *values).result()


def command(folder, line):
    """Return the seconds and the peak of resident bytes, mapped files included."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "graphtide", "-q", *line.split()], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"graphtide {line} failed")
    return time.perf_counter() - start, 1024 * usage.ru_maxrss


def through_the_commands(folder, nodes):
    folder.mkdir()
    hub = apart(write_graph, folder, nodes)
    costs = {}
    for step, line in STEPS.items():
        if step == "fit":
            apart(shuffle, folder / "vectors.parquet")
        costs[step] = command(folder, line)
        print(f"{nodes:,} nodes: {step} took {duration(costs[step][0])}", flush=True)
    for path in folder.glob("*.parquet"):
        path.unlink()
    return costs, hub


def small_batches(folder, data):
    """Return the median seconds of the predict command in ``folder`` and on Cora."""
    cora, edges = folder.with_name("cora"), read_edges(data, "cora")
    cora.mkdir()
    edges.to_csv(cora / "old.tsv", sep="\t", index=False)
    write_small_batch(cora, edges)
    command(cora, "fit old.tsv -o model")
    line = "predict model small.tsv -o small.parquet"
    runs = [[command(place, line)[0] for place in (folder, cora)] for _ in range(7)]
    return map(statistics.median, zip(*runs, strict=True))


def row(task, small, large):
    times = duration(small[0]), duration(large[0]), f"{large[0] / small[0]:.1f}"
    return task, *times, size(small[1]), size(large[1]), f"{large[1] / small[1]:.1f}"


def measure(scratch, data, nodes):
    through_the_commands(scratch / "warm", 100_000)  # Compiles what is not yet compiled.
    small = through_the_commands(scratch / "tenth", nodes // 10)[0]
    for name in ("warm", "tenth"):
        shutil.rmtree(scratch / name)
    large, hub = through_the_commands(scratch / "whole", nodes)
    here, on_cora = small_batches(scratch / "whole", data)
    rows = [row(f"`{step}`", small[step], large[step]) for step in STEPS]
    header = ["Step", "A tenth:", "Whole:", "Growth:", "A tenth's peak:", "Whole peak:", "Growth:"]
    return (
        f"{table(header, rows)}\n\n"
        f"The largest hub has {hub:,} edges. `fit` peaks at {large['fit'][1] / (nodes * 512):.1f} "
        f"times the vectors' {size(nodes * 512)}.\nThe `predict` command on ten newcomers takes "
        f"{duration(here)}, {here / on_cora:.2f} times as long as on Cora."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--nodes", type=int, default=NODES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(Path(scratch), options.data, options.nodes)
    publish("scale", figures, whole=options.nodes == NODES)
