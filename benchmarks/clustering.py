"""Adjusted Rand index and time of the clustering beside its peers.

    python benchmarks/clustering.py DATA [points] [digits] [graphs]

DATA holds points/BATTERY/NAME.tsv.gz (coordinates, then a label that is 0 for noise) and
graphs/NAME/edges.tsv.gz with labels.tsv.gz. Needs the bench extra. Times are processor times on
one thread.
"""

import argparse
import random
import time
import warnings
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from genieclust import Genie
from scipy import sparse
from sklearn.cluster import HDBSCAN, SpectralClustering
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

import graphtide as gt

GRAPHS = ["football", "email_eu_core", "polblogs", "cora"]
MORE_GRAPHS = ["wiki", "lastfm_asia", "pubmed", "dblp", "facebook_pages"]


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
    "spectral, given k": spectral,
    "mixture, given k": lambda x, k, seed: GaussianMixture(k, random_state=seed).fit_predict(x),
    "graphtide": lambda x, k, seed: ours(x, None, seed),
    "HDBSCAN": lambda x, k, seed: HDBSCAN(15, copy=True).fit_predict(x),
    "Leiden": lambda x, k, seed: leiden(kneighbors_graph(x, 15), seed),
}


def score(truth, labels):
    """True noise is not scored. What a method calls noise counts as one more cluster."""
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def point_sets(data):
    """Yield each set's name, points and labels, and whether it was kept out of the tuning."""
    paths = [path for path in sorted(data.glob("points/*/*.tsv.gz")) if "birch" not in path.name]
    for number, path in enumerate(paths):
        table = pd.read_csv(path, sep="\t").to_numpy()
        yield path.name.split(".")[0], table[:, :-1], table[:, -1].astype(int), number % 3 == 2


def compare(x, truth, seeds):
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


def points(data, seeds, each):
    sets = list(point_sets(data))
    rows = [
        row | {"set": name, "aside": aside}
        for name, x, truth, aside in sets
        for row in compare(x, truth, seeds)
    ]
    results = pd.DataFrame(rows)
    if each:
        print(results.pivot_table("ARI", "set", "method", sort=False).round(2).to_string(), "\n")
    by_method = results.groupby("method", sort=False)
    table = results.pivot_table("ARI", "method", "aside", sort=False).sort_index(axis=1)
    table.columns = ["ARI, tuned on", "ARI, set aside"]
    table.insert(0, f"ARI, all {len(sets)}", by_method["ARI"].mean())
    table["seconds"] = by_method["seconds"].sum() / len(seeds)
    table["time / spectral's"] = table["seconds"] / table.loc["spectral, given k", "seconds"]
    print(table.round(3).to_string())
    fitted, predicted = np.mean([held_out_fifth(x, truth) for _, x, truth, _ in sets], axis=0)
    print(f"Fitted on four fifths: ARI {fitted:.3f}. Predicted fifth: {predicted:.3f}.\n")


def digits(data, seeds, each):
    x, truth = load_digits(return_X_y=True)
    results = pd.DataFrame(compare(x, truth + 1, seeds)).groupby("method", sort=False).mean()
    print("digits", results.round(3).to_string(), "", sep="\n")


def graphs(data, seeds, each):
    rows = {}
    for name in GRAPHS + MORE_GRAPHS:
        graph = gt.read_graph(data / "graphs" / name / "edges.tsv.gz")
        known = pd.read_csv(data / "graphs" / name / "labels.tsv.gz", sep="\t", dtype=str)
        truth = known.groupby("node")["label"].first().reindex(graph.ids).factorize()[0] + 1
        runs = [
            (ours(graph, truth.max(), seed), ours(graph, None, seed), leiden(graph.adjacency, seed))
            for seed in seeds
        ]
        rows[name] = np.mean([[score(truth, labels) for labels in run] for run in runs], axis=0)
    table = pd.DataFrame(rows, ["graphtide, given k", "graphtide", "Leiden"]).T
    table.loc["mean of the first four"] = table.loc[GRAPHS].mean()
    table.loc["mean of the others"] = table.loc[MORE_GRAPHS].mean()
    table["given k / Leiden"] = table["graphtide, given k"] / table["Leiden"]
    table["no k / Leiden"] = table["graphtide"] / table["Leiden"]
    print(table.round(3).to_string())


def main():
    parts = {"points": points, "digits": digits, "graphs": graphs}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--each", action="store_true", help="also print every point set's scores")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1):
        x, truth = load_digits(return_X_y=True)
        list(compare(x[:400], truth[:400], [0]))  # Compile and import before timing.
        for part in arguments.parts or parts:
            parts[part](arguments.data, range(arguments.seeds), arguments.each)


if __name__ == "__main__":
    main()
