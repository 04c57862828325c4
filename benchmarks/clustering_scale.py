"""Time and memory of the clustering on large inputs, beside its peers.

    python benchmarks/clustering_scale.py DATA [birch1] [vectors] [node_vectors] [com_dblp]

DATA holds points/sipu/birch1.tsv.gz and graphs/com_dblp/edges.tsv.gz. Each part runs in a
process of its own, whose peak memory is read before any peer runs. Times are processor times on
one thread. Needs the bench extra, `make peers`, and Linux.
"""

import argparse
import random
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from clustering import METHODS, ours
from common import run_peer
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


def apart(tool, *inputs):
    """Return the labels and seconds of EVoC or NetworKit on each input."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.npy") for number in range(len(inputs))]
        for path, given in zip(paths, inputs, strict=True):
            np.save(path, given)
        found = run_peer("cluster.py", tool, *paths)
    return [(found[f"labels{i}"], float(found[f"seconds{i}"])) for i in range(len(inputs))]


def with_ids(rows):
    return gt.Embedding(range(len(rows)), rows)


def k_means(x, k, seed):
    return KMeans(k, n_init=1, random_state=seed).fit_predict(x)


def beside_peers(x, truth, *, wide):
    """Return a table of scores and times, on all points and on a random tenth.

    EVoC is made for ``wide`` points. There the other peers are quadratic, and get only the tenth.
    """
    k, wrap = len(np.unique(truth)), with_ids if wide else np.asarray
    some = np.random.default_rng(0).permutation(len(x))[: len(x) // 10]

    def runs(method, wrap=np.asarray, seeds=range(3), parts=(some, slice(None))):
        return [[timed(method, wrap(x[part]), k, seed) for seed in seeds] for part in parts]

    ours(wrap(x[some]), None, 0)  # Compile and import before timing.
    found = {name: runs(METHODS[name], wrap) for name in ("graphtide, given k", "graphtide")}
    peak = peak_memory()
    found["k-means, one start"] = runs(k_means)
    if wide:
        found["EVoC"] = [[run] for run in apart("evoc", x[some], x)]
    for name in PEERS:
        found[name] = runs(METHODS[name], seeds=[0], parts=(some, slice(None))[: 2 - wide])
    rows, seconds = [], {}
    for name, sizes in found.items():
        cells, times = [], [np.median([run[1] for run in each]) for each in sizes]
        for each, known, taken in zip(sizes, (truth[some], truth), times, strict=False):
            score = np.mean([adjusted_rand_score(known, labels) for labels, _ in each])
            cells += [f"{score:.3f}", duration(taken)]
        rows.append([name, *cells, *([f"{times[1] / times[0]:.1f}"] if times[1:] else [""] * 3)])
        seconds[name] = times[-1]
    header = ["Method", "ARI on a tenth:", "Time:", "ARI on all:", "Time:", "Growth of time:"]
    given = seconds["graphtide, given k"] / seconds["k-means, one start"]
    free = (
        f", and without k {seconds['graphtide'] / seconds['EVoC']:.2f} times EVoC" if wide else ""
    )
    return (
        f"{table(header, rows)}\n\nGiven k we take {given:.1f} times one k-means start{free}.\n"
        f"Our process peaks at {peak}."
    )


def birch1(data):
    cells = pd.read_csv(data / "points/sipu/birch1.tsv.gz", sep="\t").to_numpy(float)
    return beside_peers(cells[:, :-1], cells[:, -1], wide=False)


def vectors(data):
    """100,000 vectors of 128 dimensions, in 50 groups that each spread over 16."""
    random = np.random.default_rng(0)
    truth = random.integers(50, size=100_000)
    x = 0.3 * random.standard_normal((len(truth), 128), np.float32)
    for group in range(50):
        spread = random.normal(size=((truth == group).sum(), 16)) @ random.normal(size=(16, 128))
        x[truth == group] += 0.15 * spread + 0.4 * random.normal(size=128)
    return beside_peers(normalize(x), truth, wide=True)  # Their distances then rank as cosines.


def node_vectors(data):
    """Vectors of com_dblp: 100,000 from short walks, and all from walks too few to learn from."""
    graph = gt.read_graph(data / "graphs/com_dblp/edges.tsv.gz")
    some = np.random.default_rng(0).permutation(graph.n_nodes)[:100_000]
    trained, barely = (
        normalize(gt.Node2Vec(n_components=width, window=5, **walks).fit_transform(graph).vectors)
        for width, walks in [
            (128, {"n_walks": 3, "walk_length": 30}),
            (32, {"n_walks": 1, "walk_length": 20}),
        ]
    )
    ours(with_ids(trained[some[:10_000]]), None, 0)  # Compile before timing.
    runs = [
        ("100,000 of 128 dimensions", "graphtide", timed(ours, with_ids(trained[some]), None, 0)),
        ("The same", "EVoC", *apart("evoc", trained[some])),
    ]
    for rows in barely[some], barely:
        name = f"{len(rows):,} of 32, barely trained"
        runs.append((name, "graphtide", timed(ours, with_ids(rows), None, 0)))
    rows = [
        [name, method, f"{labels.max() + 1:,}", f"{np.mean(labels < 0):.0%}", duration(seconds)]
        for name, method, (labels, seconds) in runs
    ]
    return table(["Vectors", "Method", "Clusters:", "Left out as noise:", "Time:"], rows)


def com_dblp(data):
    graph = gt.read_graph(data / "graphs/com_dblp/edges.tsv.gz")
    gt.FokkerPlanckClustering().fit(igraph.Graph.Ring(400))  # Compile before timing.
    runs = {"graphtide, k = 100": timed(ours, graph, 100, 0)}
    runs["graphtide"] = timed(ours, graph, None, 0)
    peak = peak_memory()
    edges = np.transpose(sparse.triu(graph.adjacency).nonzero())
    peer = igraph.Graph(graph.n_nodes, edges)
    random.seed(0)
    runs["igraph's Leiden, two passes"] = timed(
        lambda: peer.community_leiden("modularity").membership
    )
    (runs["NetworKit's PLM"],) = apart("networkit", edges)
    rows = [
        [name, max(labels) + 1, f"{peer.modularity(labels):.3f}", duration(seconds)]
        for name, (labels, seconds) in runs.items()
    ]
    header = ["Method", "Clusters:", "Modularity:", "Time:"]
    return f"{table(header, rows)}\n\nOur process peaks at {peak}."


def run(part, data):
    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1):
        return part(data)


def main():
    parts = {part.__name__: part for part in (birch1, vectors, node_vectors, com_dblp)}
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
