"""Time and memory of the clustering on large inputs, beside one start of k-means.

    python benchmarks/clustering_scale.py DATA [birch1] [vectors] [com_dblp]

DATA holds points/sipu/birch1.tsv.gz and graphs/com_dblp/edges.tsv.gz. Each part runs in a
process of its own, whose peak memory is reported. Times are processor times on one thread.
Needs the bench extra, and Linux.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import graphtide as gt


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def beside_k_means(x, truth, wrap=np.asarray):
    k = len(np.unique(truth))
    given = gt.FokkerPlanckClustering(k, n_jobs=1)
    tenth = wrap(x[np.random.default_rng(0).permutation(len(x))[: len(x) // 10]])
    given.fit(tenth)  # Compile and import before timing.
    _, small = timed(given.fit, tenth)
    labels, seconds = timed(given.fit_predict, wrap(x))
    starts = [timed(KMeans(k, n_init=1, random_state=seed).fit_predict, x) for seed in range(3)]
    peer = np.mean([seconds for _, seconds in starts])
    peer_score = np.mean([adjusted_rand_score(truth, found) for found, _ in starts])
    print(f"  given k: ARI {adjusted_rand_score(truth, labels):.3f} in {seconds:.2f} s")
    print(
        f"  k-means: ARI {peer_score:.3f} in {peer:.2f} s; we take {seconds / peer:.1f} times that"
    )
    print(f"  a tenth of the points: {small:.2f} s; all take {seconds / small:.1f} times that")
    labels, seconds = timed(gt.FokkerPlanckClustering(n_jobs=1).fit_predict, wrap(x))
    score = adjusted_rand_score(truth, labels)
    print(f"  without k: {labels.max() + 1} of {k} clusters, ARI {score:.3f} in {seconds:.2f} s")


def birch1(data):
    table = pd.read_csv(data / "points/sipu/birch1.tsv.gz", sep="\t").to_numpy(float)
    beside_k_means(table[:, :-1], table[:, -1])


def vectors(data):
    """100,000 vectors of 128 dimensions, in 50 groups that each spread over 16."""
    random = np.random.default_rng(0)
    truth = random.integers(50, size=100_000)
    x = 0.3 * random.standard_normal((len(truth), 128), np.float32)
    for group in range(50):
        spread = random.normal(size=((truth == group).sum(), 16)) @ random.normal(size=(16, 128))
        x[truth == group] += 0.15 * spread + 0.4 * random.normal(size=128)
    beside_k_means(x, truth, lambda rows: gt.Embedding(range(len(rows)), rows))


def com_dblp(data):
    graph = gt.read_graph(data / "graphs/com_dblp/edges.tsv.gz")
    peer = igraph.Graph(graph.n_nodes, np.transpose(sparse.triu(graph.adjacency).nonzero()))
    found, peer_seconds = timed(peer.community_leiden, "modularity")
    print(
        f"  Leiden: {len(found)} clusters, modularity {found.modularity:.3f}, {peer_seconds:.1f} s"
    )
    gt.FokkerPlanckClustering().fit(igraph.Graph.Ring(400))
    for k in (None, 100):
        labels, seconds = timed(gt.FokkerPlanckClustering(k, n_jobs=1).fit_predict, graph)
        modularity = peer.modularity(labels)
        print(
            f"  n_clusters={k}: {labels.max() + 1} clusters, modularity {modularity:.3f}, "
            f"{seconds:.1f} s, {seconds / peer_seconds:.1f}x Leiden"
        )


def run(part, data):
    print(part.__name__)
    with threadpool_limits(1):
        part(data)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"  peak memory of the process: {peak:.2f} GB", flush=True)


def main():
    parts = {part.__name__: part for part in (birch1, vectors, com_dblp)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(run, parts[name], arguments.data).result()


if __name__ == "__main__":
    main()
