"""Embed a graph with one tool, in that tool's own environment, and save the vectors and the cost.

python embed.py TOOL OUTPUT EDGES THREADS SETTINGS PATIENCE

SETTINGS is a JSON list, of which each item makes one run from the file to 128-dimensional vectors.
The runs end after one that takes more than PATIENCE seconds. A run on a tiny graph comes first, to
import and to compile whatever the tool compiles only once.
"""

import json
import os
import re
import statistics
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np


def graphtide(path, threads, walks, length, window, **others):
    import graphtide as gt

    embedder = gt.Node2Vec(n_walks=walks, walk_length=length, window=window, **others)
    graph = gt.read_graph(path, delimiter="\t", header=False)
    found = embedder.set_params(n_jobs=threads).fit_transform(graph)
    return found.ids, found.vectors


def ensmallen(path, threads, walks, length, window, p=1, q=1):
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    from ensmallen import Graph, models

    graph = Graph.from_csv(
        edge_path=path, edge_list_separator="\t", edge_list_header=False, directed=False
    )
    model = models.SkipGram(
        embedding_size=128,
        epochs=1,
        iterations=walks,
        walk_length=length,
        window_size=(window + 1) // 2,  # The others draw each reach from 1 to the window.
        number_of_negative_samples=5,
        return_weight=1 / p,
        explore_weight=1 / q,
        # Its default for ten walks of 80. Shorter trainings need more, which graphtide also gets.
        learning_rate=0.01 * (10 * 80 * 11 / (walks * length * (window + 1))) ** 0.5,
        verbose=False,
    )
    return graph.get_node_names(), model.fit_transform(graph)[0]


def pycleora(path, threads, iterations, whiten):
    from pycleora import SparseMatrix, embed

    lines = Path(path).read_text().replace("\t", " ").splitlines()
    graph = SparseMatrix.from_iterator(iter(lines), "complex::reflexive::node", num_workers=threads)
    return graph.entity_ids, embed(graph, 128, iterations, num_workers=threads, whiten=whiten)


def pecanpy(path, threads, walks, length, window, p=1, q=1):
    from pecanpy.pecanpy import FirstOrderUnweighted, PreComp

    # These are its quickest modes for a graph of this size.
    graph = (FirstOrderUnweighted if p == q == 1 else PreComp)(p=p, q=q, workers=threads)
    graph.read_edg(path, weighted=False, directed=False)
    return graph.nodes, graph.embed(128, walks, length, window)


def fastnode2vec(path, threads, walks, length, window, p=1, q=1):
    from fastnode2vec import Graph, Node2Vec

    edges = [tuple(line.split("\t")) for line in Path(path).read_text().splitlines()]
    graph = Graph(edges, directed=False, weighted=False, verbose=False)
    model = Node2Vec(graph, dim=128, walk_length=length, window=window, p=p, q=q, workers=threads)
    model.train(epochs=walks, verbose=False)
    return model.wv.index_to_key, model.wv.vectors


def measure(work):
    """Return the result of ``work`` and its median seconds over half a second of runs."""
    times = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, statistics.median(times)


if __name__ == "__main__":
    tool, output, edges, threads, settings, patience = sys.argv[1:]
    embed, settings, threads = globals()[tool], json.loads(settings), int(threads)
    tiny = Path(output).with_suffix(".tsv")
    tiny.write_text("".join(f"{k}\t{(k + 1) % 20}\n" for k in range(20)))
    embed(str(tiny), threads, **settings[0])
    ids, vectors, seconds = [], [], []
    for options in settings:
        found, spent = measure(lambda options=options: embed(edges, threads, **options))
        ids.append(np.array(found[0], str)), vectors.append(found[1]), seconds.append(spent)
        if spent > float(patience):
            break
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    np.savez(output, ids=ids, vectors=vectors, seconds=seconds, peak=peak, version=version(tool))
