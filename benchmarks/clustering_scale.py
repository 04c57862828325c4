"""Time and memory of the clustering on large inputs, beside its peers.

    python benchmarks/clustering_scale.py DATA [birch1] [vectors] [com_dblp]

DATA holds points/sipu/birch1.tsv.gz and graphs/com_dblp/edges.tsv.gz. Each part runs in a
process of its own, whose peak memory is read before any peer runs. Times are processor times on
one thread. Needs the bench extra, and Linux.
"""

import argparse
import random
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from clustering import METHODS, ours
from figures import duration, publish, size, table
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import graphtide as gt

PEERS = ["Genie, given k", "Spectral, given k", "HDBSCAN", "Leiden"]


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def peak_memory():
    return size(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def k_means(x, k, seed):
    return KMeans(k, n_init=1, random_state=seed).fit_predict(x)


def beside_peers(x, truth, wrap, *, peers_on_all):
    """Return a table of scores and times, on all points and on a random tenth."""
    k = len(np.unique(truth))
    some = np.random.default_rng(0).permutation(len(x))[: len(x) // 10]

    def measure(method, points, truth, n_seeds):
        runs = [timed(method, points, k, seed) for seed in range(n_seeds)]
        score = np.mean([adjusted_rand_score(truth, labels) for labels, _ in runs])
        return score, np.median([seconds for _, seconds in runs])

    def row(name, method, wrap=np.asarray, *, n_seeds=3, on_all=True):
        few, short = measure(method, wrap(x[some]), truth[some], n_seeds)
        if not on_all:
            return [name, f"{few:.3f}", duration(short), "", "", ""], None
        score, long = measure(method, wrap(x), truth, n_seeds)
        cells = f"{few:.3f}", duration(short), f"{score:.3f}", duration(long), f"{long / short:.1f}"
        return [name, *cells], long

    ours(wrap(x[some]), None, 0)  # Compile and import before timing.
    given, seconds = row("graphtide, given k", ours, wrap)
    free, _ = row("graphtide", METHODS["graphtide"], wrap)
    peak = peak_memory()
    start, start_seconds = row("k-means, one start", k_means)
    peers = [row(name, METHODS[name], n_seeds=1, on_all=name in peers_on_all)[0] for name in PEERS]
    header = ["Method", "ARI on a tenth:", "Time:", "ARI on all:", "Time:", "Growth of time:"]
    return (
        f"{table(header, [given, free, start, *peers])}\n\nGiven k we take "
        f"{seconds / start_seconds:.1f} times one k-means start. Our process peaks at {peak}."
    )


def birch1(data):
    cells = pd.read_csv(data / "points/sipu/birch1.tsv.gz", sep="\t").to_numpy(float)
    return beside_peers(cells[:, :-1], cells[:, -1], np.asarray, peers_on_all=PEERS)


def vectors(data):
    """100,000 vectors of 128 dimensions, in 50 groups that each spread over 16."""
    random = np.random.default_rng(0)
    truth = random.integers(50, size=100_000)
    x = 0.3 * random.standard_normal((len(truth), 128), np.float32)
    for group in range(50):
        spread = random.normal(size=((truth == group).sum(), 16)) @ random.normal(size=(16, 128))
        x[truth == group] += 0.15 * spread + 0.4 * random.normal(size=128)
    # Unit length makes the peers' distances rank as our cosines do. Their exact searches are
    # quadratic in so many dimensions, so they get only the tenth.
    return beside_peers(
        normalize(x), truth, lambda rows: gt.Embedding(range(len(rows)), rows), peers_on_all=[]
    )


def com_dblp(data):
    graph = gt.read_graph(data / "graphs/com_dblp/edges.tsv.gz")
    gt.FokkerPlanckClustering().fit(igraph.Graph.Ring(400))  # Compile before timing.
    runs = {"graphtide, k = 100": timed(ours, graph, 100, 0)}
    runs["graphtide"] = timed(ours, graph, None, 0)
    peak = peak_memory()
    peer = igraph.Graph(graph.n_nodes, np.transpose(sparse.triu(graph.adjacency).nonzero()))
    random.seed(0)
    runs["Leiden, two passes"] = timed(lambda: peer.community_leiden("modularity").membership)
    rows = [
        [name, max(labels) + 1, f"{peer.modularity(labels):.3f}", duration(seconds)]
        for name, (labels, seconds) in runs.items()
    ]
    header = ["Method", "Clusters:", "Modularity:", "Time:"]
    return f"{table(header, rows)}\n\nOur process peaks at {peak}."


def run(part, data):
    import faiss  # noqa: F401  Its BLAS must be loaded for the limit to reach it.

    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1):
        return part(data)


def main():
    parts = {part.__name__: part for part in (birch1, vectors, com_dblp)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in arguments.parts or parts:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            publish(f"clustering-{name}", pool.submit(run, parts[name], arguments.data).result())


if __name__ == "__main__":
    main()
