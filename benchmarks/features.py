"""Newcomers with features: their quality beside simpler methods, and what features cost in time.

A random fifth of the nodes arrives after the fit, with all its edges, with one, or with none.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from common import arguments, race, versus
from figures import publish, table
from scipy.linalg import orthogonal_procrustes
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import normalize

import graphtide as gt

NAMES = "cora", "chameleon"


class Case:
    def __init__(self, data, name, jobs):
        folder, self.jobs = data / "features" / name, jobs
        self.ids = pd.Index(np.load(folder / "features.npz")["ids"])
        self.words = sp.csr_array(sp.load_npz(folder / "features.npz"))
        labels = pd.read_parquet(folder / "labels.parquet").drop_duplicates("node")
        self.labels = labels.set_index("node").label.reindex(self.ids).astype(str).to_numpy()
        self.new = np.random.default_rng(1).permutation(len(self.ids)) < len(self.ids) / 5
        edges = pd.read_parquet(folder / "edges.parquet")[["source", "target"]]
        self.edges = edges = edges.sample(frac=1, random_state=1)
        source, target = (edges[end].isin(self.ids[self.new]) for end in ("source", "target"))
        self.old, bridges = edges[~source & ~target], edges[source != target]
        first = ~bridges.source.where(source, bridges.target).duplicated()
        self.arrivals = {"all": edges[source | target], "one": bridges[first], "none": edges[:0]}
        self.tfidf = TfidfTransformer().fit(self.words[~self.new]).transform(self.words)

    def features(self, mask):
        return self.ids[mask], self.words[mask]

    def embed(self, edges, seed):
        options = {"n_walks": 8, "walk_length": 40, "window": 5, "n_jobs": self.jobs}
        return gt.Node2Vec(**options, random_state=seed).fit_transform(edges)

    def rows(self, embedding):
        """Return a row for every node, of zeros where there is no vector."""
        rows = np.zeros((len(self.ids), embedding.vectors.shape[1]), np.float32)
        rows[self.ids.get_indexer(embedding.ids)] = embedding.vectors
        return rows

    def place(self, model, edges):
        return self.rows(model.predict(edges if len(edges) else None, self.features(self.new)))

    def averaging(self, edges):
        """Return the matrix that averages over each node's neighbours."""
        ends = [self.ids.get_indexer(edges[end]) for end in ("source", "target")]
        links = sp.csr_array((np.ones(len(edges)), ends), (len(self.ids),) * 2)
        return normalize(links + links.T, "l1")

    def accuracy(self, known, arrived):
        """Train a classifier on the old nodes, and score it for each way of arriving."""
        old, scale = ~self.new, np.sqrt((known[~self.new] ** 2).sum() / np.sum(~self.new))
        classifier = LogisticRegression(C=10, max_iter=300).fit(
            known[old] / scale, self.labels[old]
        )
        scores = (classifier.score(x[self.new] / scale, self.labels[self.new]) for x in arrived)
        return [f"{100 * score:.1f}" for score in scores]


def accuracy(case):
    def with_neighbours(edges):
        words, step = sp.csr_array(case.tfidf), case.averaging(pd.concat([case.old, edges]))
        return sp.hstack([words, step @ words], format="csr")

    model = gt.DepthLGP(n_jobs=case.jobs).fit(case.old, features=case.features(~case.new))
    batches, words = case.arrivals.values(), sp.csr_array(case.tfidf)
    return {
        "graphtide": case.accuracy(
            case.rows(model.embedding_), [case.place(model, edges) for edges in batches]
        ),
        "Its own words": case.accuracy(words, [words] * 3),
        "Its own and its neighbours' words": case.accuracy(
            with_neighbours(case.old[:0]), map(with_neighbours, batches)
        ),
    }


def fidelity(case):
    given = case.embed(case.old, 0)
    known, rerun = case.rows(given), case.rows(case.embed(case.edges, 1))
    old, center = known.any(axis=1), given.vectors.mean(axis=0)
    rerun = rerun @ orthogonal_procrustes(rerun[old], known[old])[0]
    judged = case.new & rerun.any(axis=1)

    def score(rows):
        found, wanted = (normalize(each[judged] - center) for each in (rows, rerun))
        return f"{np.mean(np.sum(found * wanted, axis=1) * rows[judged].any(axis=1)):.2f}"

    both, plain = (
        gt.DepthLGP(n_jobs=case.jobs).fit(case.old, given, features)
        for features in (case.features(~case.new), None)
    )
    ridge = Ridge().fit(case.tfidf[old], known[old]).predict(case.tfidf)
    batches = case.arrivals.values()
    return {
        "graphtide": [score(case.place(both, edges)) for edges in batches],
        "graphtide without features": [score(case.rows(plain.predict(e))) for e in batches],
        "Ridge regression from the words": [score(ridge)] * 3,
    }


def quality(data, jobs):
    cases = {name: Case(data, name, jobs) for name in NAMES}
    for measure in (accuracy, fidelity):
        rows = [
            [name, method, *scores]
            for name, case in cases.items()
            for method, scores in measure(case).items()
        ]
        header = ["Graph", "Method", "All edges:", "One edge:", "No edge:"]
        publish(f"features-{measure.__name__}", table(header, rows))


def speed(data, jobs):
    case = Case(data, "chameleon", jobs)
    numbers = np.random.default_rng(0).standard_normal((len(case.ids), 384), np.float32)
    frame = pd.DataFrame({"id": case.ids, "x": numbers[:, 0], "kind": case.labels})
    kinds = {
        "A sparse matrix of words": case.features,
        "384 numbers": lambda mask: (case.ids[mask], numbers[mask]),
        "A number and a category": lambda mask: frame[mask],
    }
    given, edges = (
        case.embed(case.old, 0),
        pa.Table.from_pandas(case.arrivals["all"].reset_index(drop=True)),
    )
    plain, rows = gt.DepthLGP(n_steps=1, n_jobs=jobs).fit(case.old, given), []
    for kind, features in kinds.items():
        model = gt.DepthLGP(n_steps=1, n_jobs=jobs).fit(case.old, given, features(~case.new))
        new = features(case.new)
        times = race(
            {1: lambda m=model, x=new: m.predict(edges, x), 0: lambda: plain.predict(edges)}
        )
        rows.append(versus(kind, times[1], times[0], "without features"))
    publish("features-speed", table(["Features", "`predict`:", "Against", "Ratio:"], rows))


if __name__ == "__main__":
    PARTS = {"quality": quality, "speed": speed}
    options = arguments(__doc__, PARTS)
    for part in options.parts:
        PARTS[part](options.data, options.jobs)
