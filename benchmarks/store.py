"""Speed of the store, and its safety under 200 kills.

python benchmarks/store.py DATA [single] [batch] [grown] [kills]
"""

import functools
import itertools
import os
import shutil
import sqlite3
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from common import quick_model, race, read_edges, run_parts, seconds, versus
from figures import duration

import graphtide as gt

SERIAL = itertools.count()


@functools.cache
def com_dblp(data, jobs):
    graph = gt.Graph(read_edges(data, "com_dblp"))
    # Drawing ends of edges picks neighbours in proportion to their degree, as real growth does.
    return quick_model(graph, jobs), graph.ids[graph.adjacency.indices]


def newcomers(ends, count, degree):
    number = next(SERIAL)
    sources = np.repeat([f"new-{number}-{k}" for k in range(count)], degree)
    targets = ends[np.random.default_rng(number).integers(len(ends), size=count * degree)]
    return pd.DataFrame({"source": sources, "target": targets})


def one_newcomer(ends):
    return list(newcomers(ends, 1, 8).itertuples(index=False, name=None))


def in_scratch(part):
    """Give a part the path of a model folder that is deleted afterwards."""

    def run(data, jobs):
        with tempfile.TemporaryDirectory() as scratch:
            yield from part(data, jobs, Path(scratch, "model"))

    return run


def single(data, jobs, folder):
    model, ends = com_dblp(data, jobs)
    model.save(folder)
    times = {"add": [], "predict": [], "commit": []}
    bare = sqlite3.connect(folder.with_name("bare.sqlite"), isolation_level=None)
    with gt.Store(folder, n_jobs=jobs) as store, closing(bare):
        bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (x)")
        insert = functools.partial(bare.execute, "INSERT INTO t VALUES (?)", [os.urandom(1000)])
        for _ in range(8):
            requests = [one_newcomer(ends) for _ in range(100)]
            times["predict"] += [seconds(functools.partial(store.predict, r)) for r in requests]
            times["add"] += [seconds(functools.partial(store.add, r)) for r in requests]
            times["commit"] += [seconds(insert) for _ in requests]
        add, predict, commit = map(statistics.median, times.values())
        peer = f"a bare durable SQLite commit ({duration(commit)}) and 20 `Store.predict` calls"
        yield versus("`add` one node", add, commit + 20 * predict, peer)
        spent = seconds(store.compact)
    copy = seconds(lambda: (shutil.copytree(folder, folder.with_name("copy")), os.sync()))
    yield versus("Compaction", spent, copy, "copying the folder durably")


def batch(data, jobs, folder):
    model, ends = com_dblp(data, jobs)
    model.save(folder)
    with gt.Store(folder, n_jobs=jobs) as store:
        times = []
        for _ in range(8):
            edges = newcomers(ends, 10_000, 6)
            times.append([seconds(functools.partial(f, edges)) for f in (store.predict, store.add)])
    predict, add = np.median(times, axis=0)
    yield versus("`add` 10,000 nodes", add, predict, "their `predict`")


def grown(data, jobs, folder):
    model, ends = com_dblp(data, jobs)
    before = folder.with_name("before")
    model.save(before)
    model.save(folder)
    request = one_newcomer(ends)

    def open_and_predict(path):
        with gt.Store(path) as store:
            store.predict(request)

    def compare(label):
        paths = {"after": folder, "before": before}
        times = race({name: functools.partial(open_and_predict, p) for name, p in paths.items()})
        return versus(label, times["after"], times["before"], "before")

    with gt.Store(folder, n_jobs=jobs) as store:
        for _ in range(100):
            store.add(newcomers(ends, 1000, 6))
        yield compare("Open and predict after 100,000 added nodes, their writer still open")
        vectors = np.array(store.export().vectors)
        times = race(
            {"ours": lambda: store.most_similar(ends[0]), "product": lambda: vectors @ vectors[0]},
            rounds=21,
        )
        yield versus("`most_similar`", times["ours"], times["product"], "a NumPy product")
    yield compare("Open and predict once their writer has closed")


def kills(_data, _jobs, folder):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.depthlgp.helpers import planted
    from tests.store import crashes

    embedder = gt.Node2Vec(n_components=8, n_walks=1, walk_length=10)
    model = gt.DepthLGP(embedder=embedder, n_steps=3).fit(planted(150)[0])
    rng, total = np.random.default_rng(0), 0
    for number, activity in zip(range(200), itertools.cycle(["add", "compact", "refresh"])):
        if number % 20 == 0:
            shutil.rmtree(folder, ignore_errors=True)
            model.save(folder)
            held = set()
        acknowledged = crashes.kill_round(folder, number, activity, rng)
        held, total = crashes.check(folder, held | acknowledged), total + len(acknowledged)
    task = "Kill 200 writers in `add`, compaction and `refresh`"
    yield task, f"{total:,} batches whole", f"{total:,} acknowledged", ""


if __name__ == "__main__":
    parts = {"single": single, "batch": batch, "grown": grown, "kills": kills}
    run_parts("store", __doc__, {name: in_scratch(part) for name, part in parts.items()})
