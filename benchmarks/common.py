"""What the benchmarks of newcomers and of the store share."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd

import graphtide as gt


def arguments(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="folder with graphs/NAME/edges.tsv.gz")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default all")
    parser.add_argument("--jobs", type=int, default=2)
    found = parser.parse_args()
    if unknown := set(found.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    found.parts = found.parts or list(parts)
    return found


def read_edges(data, name):
    path = data / "graphs" / name / "edges.tsv.gz"
    return pd.read_csv(path, sep="\t", dtype={"source": str, "target": str})


def read_labels(data, name):
    """Return one label for each node."""
    table = pd.read_csv(data / "graphs" / name / "labels.tsv.gz", sep="\t", dtype=str)
    return table.groupby("node").label.first()


def split(edges, count, seed=0):
    """Return the edges among old nodes, and those of ``count`` random newcomers."""
    ids = pd.concat([edges.source, edges.target]).unique()
    new = ids[np.random.default_rng(seed).permutation(len(ids))[:count]]
    touches = edges.source.isin(new) | edges.target.isin(new)
    return edges[~touches].reset_index(drop=True), edges[touches].reset_index(drop=True)


def quick_model(edges, jobs):
    """Fit to 128-dimensional vectors from short walks, which is enough for timing."""
    embedder = gt.Node2Vec(n_walks=2, walk_length=20, window=5, n_jobs=jobs)
    return gt.DepthLGP(embedder=embedder, n_jobs=jobs).fit(edges)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(contestants, rounds=7, calls=1):
    """Return each function's median seconds. They take turns, so that noise hits all alike."""
    times = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, work in contestants.items():
            times[name].append(seconds(lambda work=work: [work() for _ in range(calls)]) / calls)
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def report(label, ours, theirs, peer, unit="s"):
    scale = {"s": 1, "ms": 1e3, "us": 1e6}[unit]
    both = f"{ours * scale:.3g} {unit} against {theirs * scale:.3g} {unit} for {peer}"
    print(f"{label}: {both}, ratio {ours / theirs:.3g}", flush=True)
