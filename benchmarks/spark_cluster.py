"""graphtide.spark on a standalone master with two workers, all started here on loopback.

    python benchmarks/spark_cluster.py DATA [fit] [predict] [fidelity] [split]

fit, predict  time, shuffle and storage over a tenfold range, on generated graphs
fidelity      a fit on a sample beside a full local fit, on DATA/cases/dblp-deepwalk.npz
split         what splitting a large group does to its vectors, on the same data

The last two time nothing, so by themselves they run on local Spark.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from common import arguments, report, seconds
from pyspark.sql import SparkSession

import graphtide as gt
from graphtide.spark import SparkModel

DIMENSION, EDGES_PER_NODE = 128, 5
SMALL, LARGE = 20_000, 200_000


def session(master, folder, partitions=8):
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": partitions,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.log.level": "ERROR",
    }
    return SparkSession.builder.master(master).config(map=options).getOrCreate()


@contextmanager
def cluster(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home, address = Path(pyspark.__file__).parent, f"spark://127.0.0.1:{port}"
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_DAEMON_JAVA_OPTS="-Dspark.master.rest.enabled=false -Dspark.ui.enabled=false",
        # The daemons always open a status page. It goes to a free port on loopback.
        SPARK_MASTER_WEBUI_PORT="0",
        SPARK_WORKER_WEBUI_PORT="0",
    )
    with ExitStack() as stack, (folder / "daemons.log").open("w") as log:

        def start(role, options):
            name = f"org.apache.spark.deploy.{role.lower()}.{role}"
            command = [home / "bin/spark-class", name, "--host", "127.0.0.1", *options.split()]
            process = subprocess.Popen(command, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.terminate)

        start("Master", f"--port {port}")
        for _ in range(600):
            if "ALIVE" in (folder / "daemons.log").read_text():
                break
            time.sleep(0.1)
        for k in range(2):
            start("Worker", f"-c 1 -m 1g -d {folder}/worker{k} {address}")
        yield stack.enter_context(session(address, folder))


def shuffled(spark):
    """Return the bytes that executors have written for shuffles so far."""
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    executors = context.statusStore().executorList(True)
    return sum(executors.apply(k).totalShuffleWrite() for k in range(executors.size()))


def measured(spark, work):
    before = shuffled(spark)
    return seconds(work), shuffled(spark) - before


def as_frame(spark, folder, table):
    """Hand a table over as Parquet files, as a pipeline would."""
    path = tempfile.mkdtemp(dir=folder)
    for k, batch in enumerate(pa.table(table).to_batches(50_000)):
        pq.write_table(pa.table(batch), f"{path}/{k}.parquet")
    return spark.read.parquet(path)


def vector_table(ids, vectors):
    return {
        "id": ids,
        "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
    }


def generated(count):
    """Return edges with heavy-tailed degrees, and random vectors, which do not compress."""
    rng = np.random.default_rng(0)
    source = np.arange(count).repeat(EDGES_PER_NODE)
    edges = {"source": source, "target": (count * rng.random(len(source)) ** 3).astype(int)}
    return edges, rng.standard_normal((count, DIMENSION), np.float32)


def newcomers(count, hub=False):
    """Return edges to random known nodes, and a link to another newcomer for one in three."""
    rng = np.random.default_rng(1)
    source = LARGE + np.arange(count).repeat(EDGES_PER_NODE)
    target = rng.integers(LARGE, size=len(source))
    target[:: 3 * EDGES_PER_NODE] = rng.choice(source, len(target[:: 3 * EDGES_PER_NODE]))
    if hub:
        target[1::EDGES_PER_NODE] = 0
    return {"source": source, "target": target}


def fit(spark, folder, _):
    times = {}
    for run, count in enumerate((SMALL, SMALL, LARGE)):
        edges, vectors = generated(count)
        tables = edges, vector_table(np.arange(count), vectors)
        frames, path = [as_frame(spark, folder, table) for table in tables], folder / f"fit{run}"
        times[count], moved = measured(
            spark, lambda f=frames, p=path: SparkModel.fit(*f, sample_nodes=10_000).save(p)
        )
    report(f"fit and save, {LARGE:,} nodes", times[LARGE], times[SMALL], f"{SMALL:,} nodes")
    print(f"  shuffled {moved / len(edges['source']):.0f} bytes per edge")


def predict(spark, folder, _):
    edges, vectors = generated(LARGE)
    local = gt.DepthLGP().fit(pa.table(edges), vectors)
    SparkModel.from_local(spark, local).save(folder / "converted")
    for table in ("nodes", "vectors", "edges"):
        files = list((folder / "converted" / table).glob("*.parquet"))
        rows = sum(pq.read_metadata(file).num_rows for file in files)
        print(f"{table}: {sum(file.stat().st_size for file in files) / rows:.1f} bytes per row")
    model, times = SparkModel.load(spark, folder / "converted"), {}
    for run, (count, hub) in enumerate([(SMALL, 0), (SMALL, 0), (LARGE, 1), (LARGE, 0)]):
        batch, path = pa.table(newcomers(count, hub)), str(folder / f"placed{run}")
        frame = as_frame(spark, folder, batch)
        times[count, hub], moved = measured(
            spark, lambda f=frame, p=path: model.predict(f).write.parquet(p)
        )
    large = times[LARGE, 0]
    report(f"predict, {LARGE:,} newcomers", large, times[SMALL, 0], f"{SMALL:,} newcomers")
    report("  if all link to one hub", times[LARGE, 1], large, "no hub")
    report("  on Spark", large, seconds(lambda: local.predict(batch)), "a local model")
    print(f"  shuffled {moved / len(batch):.0f} bytes per edge")
    expected, found = local.predict(batch), gt.read_embedding(path)
    print(f"  largest difference: {np.abs(found[expected.ids] - expected.vectors).max():.1e}")


class Growth:
    """dblp before and after it grew, with the newcomers' vectors from embedding it again."""

    def __init__(self, data):
        case = np.load(data / "cases" / "dblp-deepwalk.npz")
        edges = pd.DataFrame(case["ids"][case["pairs"]], columns=["source", "target"])
        self.old, self.new = edges[case["before"]], edges[~case["before"]]
        known = np.isin(np.arange(len(case["ids"])), case["pairs"][case["before"]])
        self.vectors = gt.Embedding(case["ids"][known], case["old_vectors"])
        self.rerun = gt.Embedding(case["ids"][~known], case["rerun_vectors"])
        self.full = gt.DepthLGP().fit(self.old, self.vectors)

    def cosines(self, placed, wanted):
        center = self.vectors.vectors.mean(axis=0)
        ours, theirs = placed.vectors - center, wanted[placed.ids] - center
        lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
        return (ours * theirs).sum(axis=1) / lengths

    def fidelity(self, placed):
        return self.cosines(placed, self.rerun).mean()


def collected(result):
    table = result.filter("vector is not null").toArrow()
    return gt.Embedding(table["id"].to_pylist(), table["vector"].to_pylist())


def fidelity(spark, folder, data):
    dblp = Growth(data)
    full = dblp.fidelity(dblp.full.predict(dblp.new))
    tables = dblp.old, vector_table(dblp.vectors.ids, dblp.vectors.vectors), dblp.new
    old, vectors, new = (as_frame(spark, folder, table) for table in tables)
    size = len(dblp.vectors) // 10
    ours = dblp.fidelity(collected(SparkModel.fit(old, vectors, sample_nodes=size).predict(new)))
    print(f"fidelity, {size:,} of {len(dblp.vectors):,} nodes: {ours:.3f}, full fit {full:.3f}")


def split(spark, folder, data):
    dblp = Growth(data)
    exact, model = dblp.full.predict(dblp.new), SparkModel.from_local(spark, dblp.full)
    result = model.predict(as_frame(spark, folder, dblp.new), max_group_edges=100).cache()
    pieces = collected(result.filter("split"))
    whole = gt.Embedding(pieces.ids, exact[pieces.ids])
    print(
        f"split: {len(pieces):,} newcomers, mean cosine with the exact vector "
        f"{dblp.cosines(pieces, exact).mean():.3f}; fidelity {dblp.fidelity(pieces):.3f}, exact "
        f"{dblp.fidelity(whole):.3f}; placed {len(collected(result)):,} of {len(exact):,}"
    )


def main():
    parts = {part.__name__: part for part in (fit, predict, fidelity, split)}
    options = arguments(__doc__, parts)
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwind, which stops the daemons.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        # Several JVMs share few cores, which the optimising compiler would take for minutes.
        JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, timed = Path(scratch), {"fit", "predict"} & set(options.parts)
        with cluster(folder) if timed else session("local[1]", folder, 1) as spark:
            for name in options.parts:
                parts[name](spark, folder, options.data)


if __name__ == "__main__":
    main()
