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
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from common import arguments, seconds
from figures import duration, publish, size, table
from pyspark.sql import SparkSession

import graphtide as gt
from graphtide.spark import SparkModel

DIMENSION, EDGES_PER_NODE = 128, 5
SMALL, LARGE = 20_000, 200_000  # Newcomers. The graphs to fit have half as many nodes.
SAMPLE = 5_000
SPLIT_LIMIT = 100


def session(master, folder, partitions=8):
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": partitions,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.log.level": "ERROR",
        "spark.driver.extraJavaOptions": "-Xms1g",
        "spark.executor.extraJavaOptions": "-Xms1g",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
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


class Cost(NamedTuple):
    seconds: float
    shuffled: int
    tasks: int


def totals(spark):
    """Return the bytes that executors have written for shuffles so far, and their tasks."""
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    listed = context.statusStore().executorList(True)
    executors = [listed.apply(k) for k in range(listed.size())]
    return np.sum([(e.totalShuffleWrite(), e.totalTasks()) for e in executors], axis=0)


def measured(spark, work, *arguments):
    before = totals(spark)
    cost = Cost(seconds(lambda: work(*arguments)), *totals(spark) - before)
    print(f"{work.__name__}: {duration(cost.seconds)}, {cost.tasks} tasks", file=sys.stderr)
    return cost


def as_frame(spark, folder, columns):
    """Hand a table over as Parquet files, as a pipeline would."""
    path = tempfile.mkdtemp(dir=folder)
    for k, batch in enumerate(pa.table(columns).to_batches(50_000)):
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


def cost_table(costs):
    """Take a label, a number of edges and a cost for each run. The first is the yardstick."""
    rows = [
        (
            label,
            f"{edges:,}",
            duration(cost.seconds),
            f"{cost.seconds / costs[0][2].seconds:.1f}",
            size(cost.shuffled),
            f"{cost.shuffled / edges:,.0f}",
        )
        for label, edges, cost in costs
    ]
    return table(["Job", "Edges:", "Time:", "Ratio:", "Shuffle:", "Bytes an edge:"], rows)


def fit(spark, folder, _):
    def fit_and_save(edges, vectors, path):
        SparkModel.fit(edges, vectors, sample_nodes=SAMPLE).save(path)

    costs = []
    for run, count in enumerate((SMALL // 2, SMALL // 2, LARGE // 2)):
        edges, vectors = generated(count)
        frames = [
            as_frame(spark, folder, t) for t in (edges, vector_table(np.arange(count), vectors))
        ]
        cost = measured(spark, fit_and_save, *frames, path := folder / f"fit{run}")
        costs.append((f"`fit` and `save`, {count:,} nodes", count * EDGES_PER_NODE, cost))
    stored = {}
    for name in ("nodes", "vectors", "edges"):
        files = list((path / name).glob("*.parquet"))
        rows = sum(pq.read_metadata(file).num_rows for file in files)
        stored[name] = sum(file.stat().st_size for file in files) / rows
    sizes = "As Parquet, a row of `nodes` takes {nodes:,.0f} bytes, one of `vectors` {vectors:.0f}"
    sizes += " and one of `edges` {edges:.1f}."
    publish("spark-fit", f"{cost_table(costs[1:])}\n\n{sizes.format(**stored)}")
    return stored | {"fit": cost.shuffled / (count * EDGES_PER_NODE)}


def predict(spark, folder, _):
    def predict_and_write(edges, path):
        model.predict(edges).write.parquet(str(path))

    edges, vectors = generated(LARGE)
    local = gt.DepthLGP().fit(pa.table(edges), vectors)
    SparkModel.from_local(spark, local).save(folder / "converted")
    model, costs = SparkModel.load(spark, folder / "converted"), []
    for run, (count, hub) in enumerate([(SMALL, 0), (2, 0), (SMALL, 0), (LARGE, 1), (LARGE, 0)]):
        batch, path = pa.table(newcomers(count, hub)), folder / f"placed{run}"
        cost = measured(spark, predict_and_write, as_frame(spark, folder, batch), path)
        label = f"`predict` and write, {count:,} newcomers" + ", all linked to one hub" * hub
        costs.append((label, len(batch), cost))
    _, tiny, small, with_hub, large = costs
    expected, found = local.predict(batch), gt.read_embedding(path)
    notes = (
        f"A batch of {tiny[1]} edges takes {duration(tiny[2].seconds)}. A local model places the "
        f"{LARGE:,} newcomers in {duration(seconds(lambda: local.predict(batch)))}, and\nthe "
        "largest difference between its values and Spark's is "
        f"{np.abs(found[expected.ids] - expected.vectors).max():.1g}."
    )
    publish("spark-predict", f"{cost_table([small, large, with_hub])}\n\n{notes}")
    return {"predict": cost.shuffled / len(batch)}


def estimate(measures):
    """Scale the measured bytes up."""
    nodes, edges, daily = 1e9, 1e9 * EDGES_PER_NODE, 5e5 * EDGES_PER_NODE
    row, vector, edge, fitting, placing = (
        round(measures[name]) for name in ("nodes", "vectors", "edges", "fit", "predict")
    )
    billions = f"{EDGES_PER_NODE} billion"
    rows = [
        (
            "The saved model",
            f"1 billion nodes at {row + vector:,} bytes, {billions} edges at {edge}",
            nodes * (row + vector) + edges * edge,
        ),
        ("Shuffle in `fit`", f"{billions} edges at {fitting:,} bytes", edges * fitting),
        (
            "Shuffle to place 500,000 newcomers",
            f"{daily:,.0f} edges at {placing:,} bytes, and a row more for each, as few share one",
            daily * (placing + row),
        ),
        (
            "Shuffle to place 100 million",
            f"{200 * daily:,.0f} edges at {placing:,} bytes, and 1 billion rows at {row:,}",
            200 * daily * placing + nodes * row,
        ),
        ("Read by either `predict`", f"1 billion rows at {row:,} bytes", nodes * row),
    ]
    rows = [(*r, f"{n / 1e12:.1f} TB" if n > 5e11 else f"{n / 1e9:.0f} GB") for *r, n in rows]
    publish("spark-estimate", table(["What", "Working", "Size:"], rows))


@cache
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
    placed = result.filter("vector is not null").toArrow()
    return gt.Embedding(placed["id"].to_pylist(), placed["vector"].to_pylist())


def fidelity(spark, folder, data):
    dblp = Growth(data)
    tables = dblp.old, vector_table(dblp.vectors.ids, dblp.vectors.vectors), dblp.new
    old, vectors, new = (as_frame(spark, folder, columns) for columns in tables)
    count = len(dblp.vectors)
    sampled = SparkModel.fit(old, vectors, sample_nodes=count // 10)
    ours, full = map(dblp.fidelity, (collected(sampled.predict(new)), dblp.full.predict(dblp.new)))
    rows = [
        (f"On Spark, from a sample of {count // 10:,} nodes", f"{ours:.3f}"),
        (f"Locally, from all {count:,}", f"{full:.3f}"),
    ]
    publish("spark-fidelity", table(["Fit", "Fidelity:"], rows))


def split(spark, folder, data):
    dblp, rng = Growth(data), np.random.default_rng(0)
    known = rng.choice(dblp.vectors.ids, (2, 10 * SPLIT_LIMIT))
    stars = [("shop", f"buyer{k}") for k in range(10 * SPLIT_LIMIT)]
    stars += [(f"buyer{k}", node) for row in known for k, node in enumerate(row)]
    stars += [("hub", known[0, 0]), *(("hub", f"leaf{k}") for k in range(10 * SPLIT_LIMIT))]
    batch = pd.concat([dblp.new, pd.DataFrame(stars, columns=dblp.new.columns)], ignore_index=True)
    exact, model = dblp.full.predict(batch), SparkModel.from_local(spark, dblp.full)
    result = model.predict(as_frame(spark, folder, batch), max_group_edges=SPLIT_LIMIT).cache()
    assert len(collected(result)) == len(exact)
    pieces, rows = collected(result.filter("split")), []
    ids = pd.Series(pieces.ids)
    kinds = {
        "dblp's own large groups": ids.isin(dblp.rerun.ids),
        "A new hub whose new neighbours each have two known ones": ids.str.match("shop|buyer"),
        "A new hub whose new neighbours have no other edge": ids.str.match("hub|leaf"),
    }
    spread = np.sqrt(dblp.vectors.vectors.var(axis=0).sum())
    given = result.select("id", "confidence").toPandas().set_index("id").confidence
    confidences = given, pd.Series(exact.confidence, exact.ids)
    for label, chosen in kinds.items():
        part = gt.Embedding(pieces.ids[chosen], pieces.vectors[chosen])
        distance = np.linalg.norm(part.vectors - exact[part.ids], axis=1).mean() / spread
        cosine = dblp.cosines(part, exact).mean()
        means = (f"{confidence[part.ids].mean():.2f}" for confidence in confidences)
        rows.append((label, f"{len(part):,}", f"{cosine:.3f}", f"{distance:.3f}", *means))
    header = ["Group", "Newcomers:", "Cosine:", "Distance:", "Confidence:", "If solved whole:"]
    publish("spark-split", table(header, rows))


def main():
    parts = {part.__name__: part for part in (fit, predict, fidelity, split)}
    options = arguments(__doc__, parts)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwind, which stops the daemons.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        # Several JVMs share few cores, which the optimising compiler would take for minutes.
        JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    )
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder, timed, measures = Path(scratch), {"fit", "predict"} & set(options.parts), {}
        with cluster(folder) if timed else session("local[1]", folder, 1) as spark:
            for name in options.parts:
                measures |= parts[name](spark, folder, options.data) or {}
                print(f"{duration(time.perf_counter() - start)} so far", file=sys.stderr)
    if len(timed) == 2:
        estimate(measures)


if __name__ == "__main__":
    main()
