"""How well saved clusters last while a dated graph grows, and what they cost.

    python benchmarks/clustering_growth.py DATA [dblp|pubmed]

DATA holds graphs/NAME/edges.tsv.gz, in order of time, and labels.tsv.gz. A model is fitted when
half the nodes have come, and the rest are added in eight batches. Needs the bench extra. Times are
processor times on one thread.
"""

import argparse
import random
import shutil
import tempfile
import time
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from figures import duration, publish, table
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import graphtide as gt


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def by_id(clusters):
    return pd.Series(clusters.labels_, clusters.ids_)


def leiden(edges, cuts):
    """Start each search from the last partition, and match the ids as well as can be."""
    random.seed(0)
    last, kept = pd.Series(dtype=int), []
    for cut in cuts:
        graph = igraph.Graph.TupleList(edges[:cut].itertuples(index=False))
        ids = pd.Index(graph.vs["name"])
        start = last.reindex(ids).fillna(pd.Series(-1 - np.arange(len(ids)), ids)).factorize()[0]
        found = graph.community_leiden("modularity", initial_membership=start.tolist())
        before, last = last, pd.Series(found.membership, ids)
        if len(before):
            shared = pd.crosstab(before, last[before.index]).to_numpy()
            kept.append(shared[linear_sum_assignment(-shared)].sum() / len(before))
    return np.mean(kept), last


def predict_time(store, requests):
    store.predict(requests[0])
    return min(timed(lambda: [*map(store.predict, requests)])[1] for _ in range(3)) / len(requests)


def grow(store, edges, cuts, graph):
    """Return the shares that keep their id, the last clusters and fresh ones, and the costs."""
    ids = np.random.default_rng(0).choice(store.export().ids, 300)
    near = edges[: cuts[0]].groupby("source")["target"].agg(list)
    requests = [[("new", other) for other in {node, *near.get(node, [])[:4]}] for node in ids]
    plain = predict_time(store, requests)
    last, kept = by_id(store.cluster(graph=graph)), []
    slowdown = predict_time(store, requests) / plain
    held = int(0.99 * len(edges))
    stops = [*cuts[:-1], held]
    for batch in ([("leaf", ids[0])], *map(edges.__getitem__, map(slice, stops, stops[1:]))):
        store.add(batch, revise=True)
        before, last = last, by_id(store.cluster())
        kept.append((before == last[before.index]).mean())
    store.add(edges[held:], revise=True)
    last, continuing = timed(store.cluster)
    fresh, afresh = timed(store.cluster, afresh=True)
    costs = [duration(afresh), f"{continuing / afresh:.2f}", f"{slowdown:.1f}"]
    return kept, by_id(last).drop("leaf"), by_id(fresh).drop("leaf"), costs


def measure(folder, scratch):
    edges = pd.read_csv(folder / "edges.tsv.gz", sep="\t", dtype=str)[["source", "target"]]
    truth = (
        pd.read_csv(folder / "labels.tsv.gz", sep="\t", dtype=str).groupby("node")["label"].first()
    )
    arrivals = np.flatnonzero(~pd.Series(edges.to_numpy().ravel()).duplicated()) // 2
    cuts = [*np.quantile(arrivals, np.linspace(0.5, 1, 9)[:-1]).astype(int), len(edges)]

    def score(labels):
        return f"{adjusted_rand_score(truth[labels.index], labels):.3f}"

    gt.DepthLGP(embedder=gt.Node2Vec(n_walks=5)).fit(edges[: cuts[0]]).save(scratch / "fitted")
    for by in ("vectors", "edges"):
        with gt.Store(shutil.copytree(scratch / "fitted", scratch / by), n_jobs=1) as store:
            (leaf, *kept), last, fresh, costs = grow(store, edges, cuts, by == "edges")
        yield [f"By {by}", f"{leaf:.1%}", f"{np.mean(kept):.1%}", score(last), score(fresh), *costs]
    kept, last = leiden(edges, cuts)
    yield ["Leiden, from its last partition", "", f"{kept:.1%}", score(last), "", "", "", ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("graph", nargs="?", choices=["dblp", "pubmed"], help="both by default")
    arguments = parser.parse_args()
    for name in [arguments.graph] if arguments.graph else ["dblp", "pubmed"]:
        header = [name, "Kept after a leaf:", "After a batch:", "Final ARI:", "Afresh:"]
        header += ["Time afresh:", "Continuing, over that:", "Slowdown of `predict`:"]
        with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
            rows = list(measure(arguments.data / "graphs" / name, Path(scratch)))
        publish(f"clustering-growth-{name}", table(header, rows))


if __name__ == "__main__":
    main()
