"""Time reading beside the usual way to do it, on generated files.

    python benchmarks/reading.py [DATA] [--edges 10000000] [--vectors 50000] [--cases CASE ...]

Each reading runs in a process of its own, so that its peak memory is its own.
Imports are not timed. DATA is not used; it is there so that all benchmarks are called alike.
"""

import argparse
import multiprocessing
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from figures import duration, publish, size, table
from pyarrow import csv
from scipy import sparse

import graphtide as gt

EDGES = {"numbers": "integer ids", "text": "text ids", "weighted": "integer ids and weights"}
CASES = [*EDGES, "word2vec"]
ROUNDS = 3


def pandas_graph(path):
    frame = pd.read_csv(path)
    codes, ids = pd.factorize(pd.concat([frame.source, frame.target]))
    weights = frame.weight.to_numpy() if "weight" in frame else np.ones(len(frame))
    matrix = sparse.csr_array((weights, np.split(codes, 2)), (len(ids), len(ids)))
    one_way = time.perf_counter()
    return matrix.maximum(matrix.T).shape[0], one_way


def our_graph(path):
    return gt.read_graph(path).adjacency.shape[0], None


def gensim_vectors(path):
    from gensim.models import KeyedVectors

    return len(KeyedVectors.load_word2vec_format(path)), None


def our_vectors(path):
    return len(gt.read_embedding(path)), None


def measure(read, path, small):
    read(small)
    start = time.perf_counter()
    nodes, midway = read(path)
    seconds = time.perf_counter() - start
    return nodes, seconds, midway - start if midway else np.nan, peak_bytes()


def peak_bytes():
    # On Linux, ru_maxrss starts from the parent's size.
    if sys.platform == "linux":
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def compare(task, ours, peer, path, small):
    """Return a row of medians. The two take turns, so that noise hits both alike."""
    results = {ours: [], peer: []}
    for read in [ours, peer] * ROUNDS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[read].append(pool.submit(measure, read, path, small).result())
    nodes, seconds, _, memory = np.median(results[ours], axis=0)
    peer_nodes, peer_seconds, one_sided, peer_memory = np.median(results[peer], axis=0)
    if nodes != peer_nodes:
        sys.exit(f"{task}: graphtide found {nodes:.0f} nodes and its peer {peer_nodes:.0f}")
    return (
        task,
        f"{duration(seconds)}, {size(memory)}",
        f"{duration(peer_seconds)}, {size(peer_memory)}",
        f"{seconds / peer_seconds:.2f}",
        "" if np.isnan(one_sided) else f"{seconds / one_sided:.2f}",
    )


def write_edges(path, count, case):
    random = np.random.default_rng(0)
    nodes = max(count // 10, 10)
    # Squaring skews the degrees, as in real graphs.
    ends = random.permutation(nodes)[(random.random((2, count)) ** 2 * nodes).astype(int)]
    columns = {"source": pa.array(ends[0]), "target": pa.array(ends[1])}
    if case == "text":
        for name, column in columns.items():
            columns[name] = pc.binary_replace_slice(column.cast(pa.string()), 0, 0, b"user_")
    if case == "weighted":
        columns["weight"] = pa.array(random.integers(1, 1000, count) / 100)
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def embedding(count):
    vectors = np.random.default_rng(0).standard_normal((count, 128), np.float32)
    return gt.Embedding([f"node{i}" for i in range(count)], vectors)


def run_case(case, options, folder):
    if case == "word2vec":
        path, small = Path(folder, "large.txt"), Path(folder, "small.txt")
        embedding(options.vectors).save(path)
        embedding(100).save(small)
        task = f"{options.vectors:,} vectors of 128 dimensions, word2vec text"
        return compare(task, our_vectors, gensim_vectors, path, small)
    path, small = Path(folder, "large.csv"), Path(folder, "small.csv")
    write_edges(path, options.edges, case)
    write_edges(small, min(options.edges, 500_000), case)
    return compare(f"{options.edges:,} edges, {EDGES[case]}", our_graph, pandas_graph, path, small)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", help="not used")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--vectors", type=int, default=50_000)
    options, rows = parser.parse_args(), []
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(run_case(case, options, folder))
    header = ["File", "graphtide:", "Peer:", "Ratio of times:", "If one-sided:"]
    publish("reading", table(header, rows), options.cases == CASES)


if __name__ == "__main__":
    main()
