"""Speed of predict and fit, each beside a peer in the same run.

python benchmarks/newcomers.py DATA [batch] [single] [group] [fit]

`group` builds the model of scale.py, and needs its memory and disk.
"""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scale
import scipy.sparse as sp
from common import (
    gensim_skipgram,
    quick_model,
    race,
    read_edges,
    run_parts,
    seconds,
    split,
    traced_peak,
    versus,
)
from figures import duration, publish, size, table

import graphtide as gt


def neighbor_mean(edges, index, vectors):
    source, target = index.get_indexer(edges.source), index.get_indexer(edges.target)
    forward, backward = (source < 0) & (target >= 0), (target < 0) & (source >= 0)
    rows, ids = pd.factorize(pd.concat([edges.source[forward], edges.target[backward]]))
    columns = np.concatenate([target[forward], source[backward]])
    weights = 1 / np.bincount(rows).astype(np.float32)[rows]
    return ids, sp.csr_array((weights, (rows, columns)), (len(ids), len(index))) @ vectors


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
    task = f"`predict` {len(model.predict(new)):,} newcomers to com-DBLP, from a DataFrame"
    yield versus(task, times["ours"], times["mean"], "a neighbour mean in pandas and SciPy")
    yield versus("The same on one thread", times["one thread"], times["mean"], "the same")
    peaks = (traced_peak(contestants[name]) for name in ("ours", "mean"))
    yield versus("Its peak of traced memory", *peaks, "the same", size)


def rows_with(spell, *values):
    return lambda nodes: [(spell(10**7), spell(node), *values) for node in nodes]


def frame_with(spell, **columns):
    rows = rows_with(spell)
    return lambda nodes: pd.DataFrame(rows(nodes), columns=["source", "target"]).assign(**columns)


FORMS = {
    "Tuples of text": rows_with(str),
    "Tuples of integers": rows_with(int),
    "Tuples of NumPy integers": rows_with(np.int64),
    "Lists with weights": lambda nodes: [*map(list, rows_with(str, 1.5)(nodes))],
    "Tuples with weights and times": rows_with(int, 1.5, 1_700_000_000),
    "Tuples with dates as text": rows_with(str, "2024-01-31"),
    "Dicts": lambda nodes: [{"source": "new", "target": str(node)} for node in nodes],
    "A DataFrame of text": frame_with(str),
    "A DataFrame of integers": frame_with(int),
    "A DataFrame with weights and dates": frame_with(str, weight=1.5, time=pd.Timestamp("2024")),
}


def one_newcomer(folder, graph):
    """Return the seconds for a model and for a store in each form, and those of a mean.

    The mean always gets tuples of text, and reads no weights.
    """
    model = gt.load(folder)
    vectors = np.array(model.embedding_.vectors)
    rows = {node: row for row, node in enumerate(model.embedding_.ids)}
    hub = graph.ids[np.diff(graph.adjacency.indptr).argmax()]
    picks = [(hub, *pick) for pick in np.random.default_rng(0).choice(graph.ids, (500, 7))]

    def mean(edges):
        return vectors[[rows[node] for _, node in edges]].mean(axis=0)

    def serve(answer, requests):
        for edges in requests:
            answer(edges)

    contestants = {"mean": functools.partial(serve, mean, [*map(rows_with(str), picks)])}
    with gt.Store(folder) as store:
        for form, make in FORMS.items():
            requests = [*map(make, picks)]
            for kind, answer in (("model", model.predict), ("store", store.predict)):
                contestants[form, kind] = functools.partial(serve, answer, requests)
        return {key: value / len(picks) for key, value in race(contestants, rounds=21).items()}


def single(data, jobs):
    runs = []
    for name in ("cora", "com_dblp"):
        graph = gt.Graph(read_edges(data, name))
        with tempfile.TemporaryDirectory() as scratch:
            quick_model(graph, jobs).save(f"{scratch}/model")
            runs.append(one_newcomer(f"{scratch}/model", graph))
    cases = [(times, kind) for kind in ("model", "store") for times in runs]
    rows = [["A dict and a NumPy mean", *(duration(times["mean"]) for times, _ in cases)]]
    for form in FORMS:
        rows.append([form, *(f"{times[form, kind] / times['mean']:.2f}" for times, kind in cases)])
    header = ["Edges", "Cora:", "com-DBLP:", "A store of Cora:", "Of com-DBLP:"]
    publish("one-newcomer", table(header, rows))
    return []


def one_group(model, count):
    """Return the seconds and the memory to place newcomers that a random tree joins."""
    rng, new = np.random.default_rng(0), np.array([f"group-{k}" for k in range(count)], object)
    parents = new[(np.arange(1, count) * rng.random(count - 1)).astype(int)]
    known = model.embedding_.ids[rng.integers(len(model.embedding_), size=2 * count)]
    edges = pd.DataFrame({"source": [*new[1:], *new, *new], "target": [*parents, *known]})
    predict = functools.partial(model.predict, edges)
    assert len(predict()) == count
    return race({"predict": predict}, rounds=3)["predict"], traced_peak(predict)


def group(data, jobs):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        scale.write_graph(folder, scale.NODES)
        for step in ("embed", "fit"):
            scale.command(folder, scale.STEPS[step])
        model = gt.load(folder / "model").set_params(n_jobs=jobs)
        large, small = reversed([one_group(model, count) for count in (10_000, 100_000)])
    task = f"`predict` one group of 100,000, to a model of {scale.NODES:,} nodes"
    yield versus(task, large[0], small[0], "a group of 10,000")
    yield versus("Its peak of traced memory", large[1], small[1], "the same", size)


def fit(data, jobs):
    """gensim's time is linear in the walks, so one of its ten rounds stands for all."""
    graph = gt.Graph(read_edges(data, "dblp"))
    theirs, one_round = gensim_skipgram(graph, jobs, rounds=1)
    gt.DepthLGP(n_steps=1).fit(graph, theirs.wv)
    spent = seconds(lambda: gt.DepthLGP(n_jobs=jobs).fit(graph, theirs.wv))
    peer = "gensim embedding it: one round of walks, times ten"
    yield versus("`fit` on DBLP with given vectors", spent, 10 * one_round, peer)


if __name__ == "__main__":
    run_parts("newcomers", __doc__, {"batch": batch, "single": single, "group": group, "fit": fit})
