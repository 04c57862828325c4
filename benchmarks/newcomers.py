"""Speed of predict, Node2Vec and fit, each beside a peer in the same run.

python benchmarks/newcomers.py DATA [batch] [single] [embed] [fit]
"""

import tempfile
import time
import tracemalloc

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import arguments, quick_model, race, read_edges, read_labels, report, seconds, split
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit, cross_val_score

import graphtide as gt
from graphtide._random import stream
from graphtide.embedders.walks import fill_walks, make_walker


def neighbor_mean(edges, index, vectors):
    source, target = index.get_indexer(edges.source), index.get_indexer(edges.target)
    forward, backward = (source < 0) & (target >= 0), (target < 0) & (source >= 0)
    rows, ids = pd.factorize(pd.concat([edges.source[forward], edges.target[backward]]))
    columns = np.concatenate([target[forward], source[backward]])
    weights = 1 / np.bincount(rows).astype(np.float32)[rows]
    return ids, sp.csr_array((weights, (rows, columns)), (len(ids), len(index))) @ vectors


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def batch(data, jobs):
    old, new = split(read_edges(data, "com_dblp"), 50_000)
    model = quick_model(old, jobs)
    known = model.embedding_
    index = pd.Index(known.ids)
    contestants = {
        "ours": lambda: model.set_params(n_jobs=jobs).predict(new),
        "one thread": lambda: model.set_params(n_jobs=1).predict(new),
        "mean": lambda: neighbor_mean(new, index, known.vectors),
    }
    times = race(contestants)
    label = f"predict {len(model.predict(new)):,} newcomers, {len(new):,} edges"
    report(label, times["ours"], times["mean"], "a neighbour mean", "ms")
    report("  on one thread", times["one thread"], times["mean"], "a neighbour mean", "ms")
    ours, theirs = (peak_megabytes(contestants[name]) for name in ("ours", "mean"))
    print(f"  peak memory: {ours:.0f} MB against {theirs:.0f} MB, ratio {ours / theirs:.2g}")


def single(data, jobs):
    contestants = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("cora", "com_dblp"):
            graph = gt.Graph(read_edges(data, name))
            quick_model(graph, jobs).save(f"{scratch}/{name}")
            model = gt.load(f"{scratch}/{name}")
            vectors = np.array(model.embedding_.vectors)
            rows = {node: row for row, node in enumerate(model.embedding_.ids)}
            hub = graph.ids[np.diff(graph.adjacency.indptr).argmax()]
            picks = np.random.default_rng(0).choice(graph.ids, (500, 7))
            requests = [[("new", node) for node in (hub, *pick)] for pick in picks]

            def ours(model=model, requests=requests):
                for edges in requests:
                    model.predict(edges)

            def mean(vectors=vectors, rows=rows, requests=requests):
                for edges in requests:
                    vectors[[rows[node] for _, node in edges]].mean(axis=0)

            contestants |= {(name, "ours"): ours, (name, "mean"): mean}
        times = {key: value / 500 for key, value in race(contestants, rounds=21).items()}
    for name in ("cora", "com_dblp"):
        pair = times[name, "ours"], times[name, "mean"]
        report(f"predict one newcomer, {name}", *pair, "a dict and a mean", "us")
    report("  com_dblp", times["com_dblp", "ours"], times["cora", "ours"], "cora", "us")


def gensim_skipgram(graph, jobs, rounds=10):
    """Return gensim's vectors and seconds for Node2Vec's default walks, made beforehand."""
    from gensim.models import Word2Vec

    starts = np.tile(np.random.default_rng(0).permutation(graph.n_nodes), rounds)
    walks = np.empty((len(starts), 80), np.int32)
    fill_walks(make_walker(graph.adjacency), starts, stream(0), walks)
    sentences = graph.ids[walks].tolist()
    settings = {"vector_size": 128, "window": 10, "negative": 5, "sample": 0, "min_count": 0}
    model = Word2Vec(sg=1, workers=jobs, **settings)
    model.build_vocab(sentences)
    spent = seconds(lambda: model.train(sentences, total_examples=len(sentences), epochs=1))
    return model.wv[graph.ids.tolist()], spent


def embed(data, jobs):
    name = "lastfm_asia"
    graph = gt.Graph(read_edges(data, name))
    gt.Node2Vec().fit([("a", "b")])
    start = time.perf_counter()
    ours = gt.Node2Vec(n_jobs=jobs).fit_transform(graph)
    spent = time.perf_counter() - start
    theirs, their_time = gensim_skipgram(graph, jobs)
    report(f"Node2Vec, {name}", spent, their_time, "gensim")
    labels, folds = (
        read_labels(data, name)[graph.ids],
        ShuffleSplit(5, test_size=0.5, random_state=0),
    )
    scores = [
        100 * cross_val_score(LogisticRegression(max_iter=500), rows, labels, cv=folds).mean()
        for rows in (ours.vectors, theirs)
    ]
    print("  Micro-F1: {:.1f} against {:.1f}".format(*scores), flush=True)


def fit(data, jobs):
    """gensim's time is linear in the walks, so one of its ten rounds stands for all."""
    graph = gt.Graph(read_edges(data, "dblp"))
    vectors, one_round = gensim_skipgram(graph, jobs, rounds=1)
    given = gt.Embedding(graph.ids, vectors)
    gt.DepthLGP(n_steps=1).fit(graph, given)
    spent = seconds(lambda: gt.DepthLGP(n_jobs=jobs).fit(graph, given))
    report("fit, dblp", spent, 10 * one_round, "gensim")


if __name__ == "__main__":
    parts = {"batch": batch, "single": single, "embed": embed, "fit": fit}
    options = arguments(__doc__, parts)
    for part in options.parts:
        parts[part](options.data, options.jobs)
