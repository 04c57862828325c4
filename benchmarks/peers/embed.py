"""Embed a graph with one tool, in that tool's own environment, and save the vectors and the cost.

python embed.py TOOL EDGES OUTPUT P Q THREADS

Every tool makes ten walks of 80 nodes from each node, with a window of 10 and 128 dimensions. It
first embeds a tiny graph, to compile whatever the tool compiles only once.
"""

import re
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np


def read(path):
    return [tuple(line.split("\t")) for line in Path(path).read_text().splitlines()]


def graphtide(path, p, q, threads):
    import graphtide as gt

    found = gt.Node2Vec(p=p, q=q, n_jobs=threads).fit_transform(read(path))
    return found.ids, found.vectors


def pecanpy(path, p, q, threads):
    from pecanpy.pecanpy import FirstOrderUnweighted, PreComp

    # These are its quickest modes for a graph of this size.
    graph = (FirstOrderUnweighted if p == q == 1 else PreComp)(p=p, q=q, workers=threads)
    graph.read_edg(path, weighted=False, directed=False)
    return graph.nodes, graph.embed(dim=128, num_walks=10, walk_length=80, window_size=10)


def fastnode2vec(path, p, q, threads):
    from fastnode2vec import Graph, Node2Vec

    graph = Graph(read(path), directed=False, weighted=False, verbose=False)
    model = Node2Vec(graph, dim=128, walk_length=80, window=10, p=p, q=q, workers=threads)
    model.train(epochs=10, verbose=False)
    return model.wv.index_to_key, model.wv.vectors


if __name__ == "__main__":
    tool, edges, output, p, q, threads = sys.argv[1:]
    embed = {function.__name__: function for function in (graphtide, pecanpy, fastnode2vec)}[tool]
    tiny = Path(output).with_suffix(".tsv")
    tiny.write_text("a\tb\nb\tc\nc\ta\n")
    embed(str(tiny), float(p), float(q), int(threads))
    start = time.perf_counter()
    ids, vectors = embed(edges, float(p), float(q), int(threads))
    seconds = time.perf_counter() - start
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    cost = {"seconds": seconds, "peak": peak, "version": version(tool)}
    np.savez(output, ids=np.array(ids, str), vectors=vectors, **cost)
