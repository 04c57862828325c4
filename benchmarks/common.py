"""What the benchmarks share: options, data, timing, and gensim as a peer."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from figures import duration, publish, table

import graphtide as gt
from graphtide._core.random import stream
from graphtide.embedders.walks import fill_walks, make_walker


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
    return _label_rows(data, name).groupby("node").label.first()


def read_label_sets(data, name):
    """Return a table of booleans with a row for each node and a column for each label."""
    return pd.get_dummies(_label_rows(data, name).set_index("node").label).groupby("node").any()


def _label_rows(data, name):
    return pd.read_csv(data / "graphs" / name / "labels.tsv.gz", sep="\t", dtype=str)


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


def versus(task, ours, theirs, peer, spell=duration):
    """Return a row of the table that `run_parts` makes."""
    return task, spell(ours), f"{spell(theirs)}, {peer}", f"{ours / theirs:.2f}"


def run_parts(name, description, parts):
    """Run the parts chosen on the command line. Only a run of them all replaces the figures."""
    options = arguments(description, parts)
    rows = [row for part in options.parts for row in parts[part](options.data, options.jobs)]
    figures = table(["Task", "graphtide:", "Against", "Ratio:"], rows)
    publish(name, figures, whole=options.parts == list(parts))


def run_peer(script, tool, *given):
    """Run ``peers/SCRIPT TOOL OUTPUT GIVEN...`` in the tool's environment, and return its arrays.

    The script saves them to OUTPUT with `numpy.savez`. graphtide runs in this environment.
    """
    python = Path(sys.prefix, "peers", tool, "bin", "python")
    if tool == "graphtide":
        python = Path(sys.executable)
    if not python.exists():
        sys.exit(f"{python} is missing; `make peers` creates it.")
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "output.npz")
        command = [python, Path(__file__).parent / "peers" / script, tool, output, *given]
        subprocess.run(list(map(str, command)), check=True)
        return dict(np.load(output))


def traced_peak(work):
    """Return the most bytes that NumPy, Numba and Python held at once during ``work``."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def random_walks(graph, starts, rounds=10):
    """Return walks as `Node2Vec` makes them by default, as sentences for gensim."""
    starts = np.tile(np.random.default_rng(0).permutation(starts), rounds)
    walks = np.empty((len(starts), 80), np.int32)
    fill_walks(make_walker(graph.adjacency), starts, stream(0), walks)
    return graph.ids[walks].tolist()


def gensim_skipgram(graph, jobs, rounds=10):
    """Return gensim's model for `Node2Vec`'s default settings, and the seconds of its training."""
    from gensim.models import Word2Vec

    sentences = random_walks(graph, graph.n_nodes, rounds)
    settings = {"vector_size": 128, "window": 10, "negative": 5, "sample": 0, "min_count": 0}
    model = Word2Vec(sg=1, workers=jobs, **settings)
    model.build_vocab(sentences)
    return model, seconds(lambda: model.train(sentences, total_examples=len(sentences), epochs=1))
