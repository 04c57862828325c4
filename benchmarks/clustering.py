"""Adjusted Rand index and time of the clustering beside its peers.

    python benchmarks/clustering.py DATA [points|graphs|sentences] [--each]

DATA holds points/BATTERY/NAME.tsv.gz (coordinates, then a label that is 0 for noise) and
graphs/NAME/edges.tsv.gz with labels.tsv.gz, and sentences/NAME.npz with ids, vectors and labels.
Needs the bench extra. Times are processor times on one thread.
"""

import argparse
import random
import time
import warnings
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from figures import duration, publish, table
from genieclust import Genie
from scipy import sparse
from sklearn.cluster import HDBSCAN, SpectralClustering
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

import graphtide as gt

GRAPHS = ["football", "email_eu_core", "polblogs", "cora", "wiki", "lastfm_asia", "pubmed", "dblp"]
GRAPHS += ["facebook_pages"]
SEEDS = range(3)


def ours(x, k, seed):
    return gt.FokkerPlanckClustering(k, random_state=seed, n_jobs=1).fit_predict(x)


def leiden(adjacency, seed):
    random.seed(seed)
    edges = np.transpose(sparse.triu(adjacency + adjacency.T).nonzero())
    graph = igraph.Graph(adjacency.shape[0], edges)
    return np.array(graph.community_leiden("modularity", n_iterations=-1).membership)


def spectral(x, k, seed):
    return SpectralClustering(k, affinity="nearest_neighbors", random_state=seed).fit_predict(x)


METHODS = {
    "graphtide, given k": ours,
    "Genie, given k": lambda x, k, seed: Genie(k).fit_predict(x),
    "Spectral, given k": spectral,
    "Gaussian mixture, given k": lambda x, k, seed: GaussianMixture(
        k, random_state=seed
    ).fit_predict(x),
    "graphtide": lambda x, k, seed: ours(x, None, seed),
    "HDBSCAN": lambda x, k, seed: HDBSCAN(15, copy=True).fit_predict(x),
    "Leiden": lambda x, k, seed: leiden(kneighbors_graph(x, 15), seed),
}


def score(truth, labels):
    """True noise is not scored. What a method calls noise counts as one more cluster."""
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def point_sets(data):
    """Yield each set's name, points and labels, and whether it was set aside at first."""
    paths = [path for path in sorted(data.glob("points/*/*.tsv.gz")) if "birch" not in path.name]
    for number, path in enumerate(paths):
        cells = pd.read_csv(path, sep="\t").to_numpy()
        yield path.name.split(".")[0], cells[:, :-1], cells[:, -1].astype(int), number % 3 == 2


def compare(x, truth, seeds=SEEDS):
    k = len(np.unique(truth[truth > 0]))
    for method, run in METHODS.items():
        for seed in seeds:
            start = time.process_time()
            labels = run(x, k, seed)
            seconds = time.process_time() - start
            yield {"method": method, "ARI": score(truth, labels), "seconds": seconds}


def held_out_fifth(x, truth):
    """Return the scores of the fitted points and of the predicted ones."""
    order = np.random.default_rng(0).permutation(len(x))
    new, old = order[: len(x) // 5], order[len(x) // 5 :]
    fitted = gt.FokkerPlanckClustering(len(np.unique(truth[truth > 0])), n_jobs=1).fit(x[old])
    return score(truth[old], fitted.labels_), score(truth[new], fitted.predict(x[new]))


def points(data, each):
    sets = list(point_sets(data))
    results = pd.DataFrame(
        row | {"set": name, "aside": aside}
        for name, x, truth, aside in sets
        for row in compare(x, truth)
    )
    x, truth = load_digits(return_X_y=True)
    digits = pd.DataFrame(compare(x, truth + 1)).groupby("method")["ARI"].mean()
    seconds = results.groupby("method")["seconds"].sum() / len(SEEDS)
    rows = []
    for method, runs in results.groupby("method", sort=False):
        parts = runs["ARI"], runs["ARI"][~runs["aside"]], runs["ARI"][runs["aside"]]
        scores = [f"{value:.3f}" for value in (*map(np.mean, parts), digits[method])]
        ratio = seconds[method] / seconds["Spectral, given k"]
        rows.append([method, *scores, duration(seconds[method]), f"{ratio:.2f}"])
    aside = sum(aside for *_, aside in sets)
    header = [
        "Method",
        f"All {len(sets)}:",
        f"{len(sets) - aside} tuned on:",
        f"{aside} set aside:",
    ]
    header += ["digits:", f"Time for the {len(sets)}:", "Over spectral's:"]
    fitted, predicted = np.mean([held_out_fifth(x, truth) for _, x, truth, _ in sets], axis=0)
    publish(
        "clustering-points",
        f"{table(header, rows)}\n\nFitted given k on a random four fifths of each set, the fitted "
        f"points score {fitted:.3f}\nand the predicted fifth {predicted:.3f}.",
    )
    by_set = results.pivot_table("ARI", "set", "method", sort=False)
    publish("clustering-losses", losses(by_set))
    if each:
        print(by_set.round(2).to_string())


def losses(by_set, count=5):
    """Return a table of the sets on which a peer is furthest ahead, given k and without."""
    rows = []
    for given, suffix in (("given", ", given k"), ("chosen", "")):
        methods = [name for name in METHODS if name.endswith("given k") == bool(suffix)]
        own, peers = by_set[methods[0]], by_set[methods[1:]]
        for name in (peers.max(axis=1) - own).nlargest(count).index:
            best = peers.loc[name]
            peer = best.idxmax().removesuffix(suffix)
            rows.append([name, given, f"{own[name]:.2f}", f"{best.max():.2f}", peer])
    return table(["Set", "k", "graphtide:", "Best peer:", "That peer"], rows)


def beside_leiden(items, adjacency, truth):
    """Return the mean score given k, the mean and worst without, and Leiden's mean."""
    runs = [
        (ours(items, truth.max(), seed), ours(items, None, seed), leiden(adjacency, seed))
        for seed in SEEDS
    ]
    given, free, peer = np.transpose([[score(truth, labels) for labels in run] for run in runs])
    return given.mean(), free.mean(), free.min(), peer.mean()


def publish_scores(name, title, scores):
    scores["*mean*"] = np.mean(list(scores.values()), axis=0)
    rows = [[name, *(f"{value:.3f}" for value in row)] for name, row in scores.items()]
    publish(name, table([title, "Given k:", "Without k:", "Its worst seed:", "Leiden:"], rows))


def graphs(data):
    scores = {}
    for name in GRAPHS:
        graph = gt.read_graph(data / "graphs" / name / "edges.tsv.gz")
        known = pd.read_csv(data / "graphs" / name / "labels.tsv.gz", sep="\t", dtype=str)
        truth = known.groupby("node")["label"].first().reindex(graph.ids).factorize()[0] + 1
        scores[name] = beside_leiden(graph, graph.adjacency, truth)
    publish_scores("clustering-graphs", "Graph", scores)


def sentences(data):
    scores = {}
    for path in sorted(data.glob("sentences/*.npz")):
        with np.load(path) as saved:
            vectors, truth = gt.Embedding(saved["ids"], saved["vectors"]), saved["labels"]
        near = kneighbors_graph(vectors.vectors, 15, metric="cosine")
        scores[path.stem] = beside_leiden(vectors, near, pd.factorize(truth)[0] + 1)
    publish_scores("clustering-sentences", "Texts", scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=["points", "graphs", "sentences"])
    parser.add_argument("--each", action="store_true", help="also print every point set's scores")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1):
        x, truth = load_digits(return_X_y=True)
        list(compare(x[:400], truth[:400], [0]))  # Compile and import before timing.
        if arguments.part in (None, "points"):
            points(arguments.data, arguments.each)
        for part in (graphs, sentences):
            if arguments.part in (None, part.__name__):
                part(arguments.data)


if __name__ == "__main__":
    main()
