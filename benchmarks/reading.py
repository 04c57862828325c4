"""Time reading beside the usual way to do it, on generated files.

    python benchmarks/reading.py [--edges 10000000] [--vectors 50000] [CASE ...]

Each reading runs in a process of its own, so that its peak memory is its own.
Imports are not timed.
"""

import argparse
import multiprocessing
import re
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy import sparse

import graphtide as gt

CASES = ("numbers", "text", "weighted", "word2vec", "search")


def pandas_graph(path):
    frame = pd.read_csv(path)
    codes, ids = pd.factorize(pd.concat([frame.source, frame.target]))
    weights = frame.weight.to_numpy() if "weight" in frame else np.ones(len(frame))
    matrix = sparse.csr_array((weights, np.split(codes, 2)), (len(ids), len(ids)))
    one_way = time.perf_counter()
    return matrix.maximum(matrix.T).shape[0], one_way


def our_graph(path):
    return gt.read_graph(path).n_nodes, None


def gensim_vectors(path):
    from gensim.models import KeyedVectors

    return len(KeyedVectors.load_word2vec_format(path)), None


def our_vectors(path):
    return len(gt.read_embedding(path)), None


def measure(read, path, small):
    read(small)
    start = time.perf_counter()
    size, midway = read(path)
    seconds = time.perf_counter() - start
    return size, seconds, midway and midway - start, peak_gigabytes()


def peak_gigabytes():
    # On Linux, ru_maxrss starts from the parent's size.
    if sys.platform == "linux":
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def compare(label, ours, peer, peer_name, path, small):
    results = []
    for read in (ours, peer):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results.append(pool.submit(measure, read, path, small).result())
    (size, seconds, _, memory), (peer_size, peer_seconds, one_way, peer_memory) = results
    if size != peer_size:
        sys.exit(f"{label}: graphtide found {size} nodes and {peer_name} {peer_size}")
    print(
        f"{label}: {seconds:.2f} s, {memory:.2f} GB; {peer_name} {peer_seconds:.2f} s, "
        f"{peer_memory:.2f} GB; ratio of times {seconds / peer_seconds:.2f}"
        + (f" ({seconds / one_way:.2f} if its matrix is not made symmetric)" if one_way else "")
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


def time_search(count):
    vectors = embedding(count)
    matrix, query = vectors.vectors, vectors["node7"]
    ours, peer = (
        min(timeit.repeat(call, number=5, repeat=9)) / 5
        for call in (lambda: vectors.most_similar("node7"), lambda: matrix @ query)
    )
    print(
        f"most_similar among {count:,}: {ours * 1e3:.2f} ms; NumPy product {peer * 1e3:.2f} ms; "
        f"ratio of times {ours / peer:.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--vectors", type=int, default=50_000)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    for case in options.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            if case == "search":
                time_search(options.vectors)
            elif case == "word2vec":
                path, small = Path(folder, "large.txt"), Path(folder, "small.txt")
                embedding(options.vectors).save(path)
                embedding(100).save(small)
                label = f"{options.vectors:,} word2vec vectors"
                compare(label, our_vectors, gensim_vectors, "gensim", path, small)
            else:
                path, small = Path(folder, "large.csv"), Path(folder, "small.csv")
                write_edges(path, options.edges, case)
                write_edges(small, min(options.edges, 500_000), case)
                label = f"{options.edges:,} edges, {case}"
                compare(label, our_graph, pandas_graph, "pandas", path, small)


if __name__ == "__main__":
    main()
