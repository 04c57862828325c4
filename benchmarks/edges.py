"""Time changes to a store's edges, on a random graph and on one a tenth its size.

    python benchmarks/edges.py [DATA] [--nodes 300000]

A ratio near 1 means that the cost follows the change, not the store.
DATA is not used; it is there so that all benchmarks are called alike.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from figures import duration, publish, table

import graphtide as gt

ROUNDS, BATCH, DEGREE = 7, 1000, 5


def median_time(work):
    seconds = []
    for step in range(ROUNDS + 1):
        start = time.perf_counter()
        work(step)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds[1:]))


def measure(n_nodes, folder):
    rng = np.random.default_rng(0)
    ends = rng.integers(0, n_nodes, (DEGREE * n_nodes, 2))
    log = pd.DataFrame({"source": ends[:, 0], "target": ends[:, 1], "time": range(len(ends))})
    graph = gt.Graph(log, repeats="sum")
    vectors = gt.Embedding(graph.ids, rng.normal(size=(graph.n_nodes, 32)))
    gt.DepthLGP(n_steps=0).fit(graph, vectors).save(folder)

    def latest(step):
        return log[::-1][BATCH * step : BATCH * (step + 1)]

    with gt.Store(folder) as store:
        store.add([(f"w{k}", f"w{k + 1}") for k in range(n_nodes // 10)])
        cases = {
            f"Count {BATCH:,} known edges again": lambda k: store.add(latest(k), batch_id=str(k)),
            "Retry that batch": lambda k: store.add(latest(k), batch_id=str(k)),
            f"Remove {BATCH:,} edges": lambda k: store.remove_edges(latest(k)),
            f"Expire {BATCH:,} edges": lambda k: store.expire(before=BATCH * (k + 1)),
            "Add to a waiting chain of a tenth of the nodes": lambda k: store.add(
                [(f"v{k}", "w0")]
            ),
        }
        return {name: median_time(work) for name, work in cases.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?")
    parser.add_argument("--nodes", type=int, default=300_000)
    sizes = (nodes := parser.parse_args().nodes) // 10, nodes
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(size, Path(folder, str(size))) for size in sizes)
    rows = [
        [name, duration(small[name]), duration(large[name]), f"{large[name] / small[name]:.1f}"]
        for name in small
    ]
    publish("edges", table(["Change", *(f"{size:,} nodes:" for size in sizes), "Ratio:"], rows))


if __name__ == "__main__":
    main()
