"""Speed of the store, and its safety under 200 kills.

python benchmarks/store.py DATA [percent] [single] [batch] [sizes] [grown] [busy] [kills]

`percent` makes a graph of 300,000 nodes. Set NODES=3000000 for the full size, which needs 12 GB of
memory and 15 GB of disk. Vectors are random, since what a store costs does not depend on them.
"""

import functools
import itertools
import multiprocessing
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
from common import race, read_edges, run_parts, seconds, versus
from figures import duration, size
from scale import apart, command, write_graph

import graphtide as gt

SERIAL = itertools.count()
NODES = int(os.environ.get("NODES", 300_000))


def fitted(graph, jobs):
    vectors = np.random.default_rng(0).standard_normal((graph.n_nodes, 128), np.float32)
    model = gt.DepthLGP(n_steps=1, n_jobs=jobs).fit(graph, gt.Embedding(graph.ids, vectors))
    # Drawing ends of edges picks neighbours in proportion to their degree, as real growth does.
    return model, graph.ids[graph.adjacency.indices]


@functools.cache
def com_dblp(data, jobs):
    return fitted(gt.Graph(read_edges(data, "com_dblp")), jobs)


def tenth_of_com_dblp(data, jobs):
    """Fit the tenth of the nodes that a breadth-first search from the largest hub finds first."""
    from scipy.sparse.csgraph import breadth_first_order

    edges = read_edges(data, "com_dblp")
    graph = gt.Graph(edges)
    hub = np.diff(graph.adjacency.indptr).argmax()
    kept = graph.ids[breadth_first_order(graph.adjacency.copy(), hub)[0][: graph.n_nodes // 10]]
    return fitted(gt.Graph(edges[edges.source.isin(kept) & edges.target.isin(kept)]), jobs)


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


def fit_large(folder, jobs):
    write_graph(folder.parent, NODES)
    fitted(gt.read_graph(folder.with_name("old.tsv")), jobs)[0].save(folder)


def percent(_data, jobs, folder):
    """This part comes first, as a command's peak of memory is never less than its parent's."""
    apart(fit_large, folder, jobs)
    runs = []
    for _ in range(3):
        copy = shutil.copytree(folder, folder.with_name("copy"), copy_function=link_arrays)
        os.sync()
        line = f"copy new.tsv -o new.parquet --jobs {jobs}"
        runs.append([command(folder.parent, f"{verb} {line}") for verb in ("predict", "add")])
        shutil.rmtree(copy)
    predict, add = np.median(runs, axis=0)
    task = f"The `add` command on 1% more than {NODES:,} nodes"
    yield versus(task, add[0], predict[0], "their `predict`")
    yield versus("Its peak of memory", add[1], predict[1], "their `predict`", size)


def link_arrays(source, target):
    """Copy a store cheaply: its arrays never change."""
    (os.link if source.endswith(".arrays") else shutil.copy)(source, target)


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


def sizes(data, jobs, folder):
    def add_and_close(path, edges):
        with gt.Store(path, n_jobs=jobs) as store:
            store.add(edges)

    models = {"whole": com_dblp(data, jobs), "tenth": tenth_of_com_dblp(data, jobs)}
    times = {name: [] for name in models}
    for name, (model, _) in models.items():
        model.save(folder.with_name(name))
    for _, name in itertools.product(range(7), models):
        shutil.copytree(folder.with_name(name), folder, copy_function=link_arrays)
        edges = newcomers(models[name][1], 6000, 6)
        times[name].append(seconds(functools.partial(add_and_close, folder, edges)))
        shutil.rmtree(folder)
    whole, tenth = map(statistics.median, times.values())
    yield versus("Open, `add` 6,000 nodes and close", whole, tenth, "on a tenth of the graph")


def opening(label, folder, untouched, request):
    def open_and_predict(path):
        with gt.Store(path) as store:
            store.predict(request)

    paths = {"ours": folder, "untouched": untouched}
    times = race({k: functools.partial(open_and_predict, p) for k, p in paths.items()}, rounds=41)
    return versus(label, times["ours"], times["untouched"], "with no writer")


def twins(data, jobs, folder):
    """Save com-DBLP twice, and return the second folder and the ends of its edges."""
    model, ends = com_dblp(data, jobs)
    model.save(folder)
    return shutil.copytree(folder, folder.with_name("twin"), copy_function=link_arrays), ends


def grown(data, jobs, folder):
    twin, ends = twins(data, jobs, folder)
    with gt.Store(folder, n_jobs=jobs) as store:
        batches = [newcomers(ends, 1000, 6) for _ in range(100)]
        predict = seconds(lambda: [store.predict(edges) for edges in batches])
        add = seconds(lambda: [store.add(edges) for edges in batches])
        yield versus("`add` 100 batches of 1,000 nodes", add, predict, "their `predict`")
        label = "Open and predict after those, their writer still open"
        yield opening(label, folder, twin, one_newcomer(ends))
        vectors = np.array(store.export().vectors)
        times = race(
            {"ours": lambda: store.most_similar(ends[0]), "product": lambda: vectors @ vectors[0]},
            rounds=21,
        )
        yield versus("`most_similar`", times["ours"], times["product"], "a NumPy product")


def keep_adding(folder, ends, started, stop):
    with gt.Store(folder, n_jobs=1) as store:
        for number in itertools.count():
            store.add([(f"busy-{number}", ends[(8 * number + k) % len(ends)]) for k in range(8)])
            if number == 500:
                started.set()
            if stop.is_set():
                return


def busy(data, jobs, folder):
    twin, ends = twins(data, jobs, folder)
    context = multiprocessing.get_context("spawn")
    started, stop = context.Event(), context.Event()
    drawn = np.random.default_rng(0).choice(ends, 100_000).tolist()
    writer = context.Process(target=keep_adding, args=(folder, drawn, started, stop), daemon=True)
    writer.start()
    if not started.wait(120):
        sys.exit("The writer did not start.")
    label = "Open and predict while a process adds node after node"
    rows = [opening(label, folder, twin, one_newcomer(ends))]
    newcomers(ends, 1, 8).to_csv(folder.with_name("one.tsv"), sep="\t", index=False)
    lines = {path: f"predict {path.name} one.tsv -o one.parquet" for path in (folder, twin)}
    times = race({k: functools.partial(command, folder.parent, v) for k, v in lines.items()}, 3)
    rows.append(versus("The `predict` command meanwhile", *times.values(), "with no writer"))
    stop.set()
    writer.join()
    yield from rows


def kills(_data, _jobs, folder):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.depthlgp.helpers import planted
    from tests.store import crashes

    embedder = gt.Node2Vec(n_components=8, n_walks=1, walk_length=10)
    model = gt.DepthLGP(embedder=embedder, n_steps=3).fit(planted(150)[0])
    rng, total = np.random.default_rng(0), 0
    for number, activity in zip(
        range(200), itertools.cycle(["add", "layer", "compact", "refresh"])
    ):
        if number % 20 == 0:
            shutil.rmtree(folder, ignore_errors=True)
            model.save(folder)
            held = set()
        acknowledged = crashes.kill_round(folder, number, activity, rng)
        held, total = crashes.check(folder, held | acknowledged), total + len(acknowledged)
    task = "Kill 200 writers in `add`, layers, compaction and `refresh`"
    yield task, f"{total:,} batches whole", f"{total:,} acknowledged", ""


if __name__ == "__main__":
    parts = percent, single, batch, sizes, grown, busy, kills
    run_parts("store", __doc__, {part.__name__: in_scratch(part) for part in parts})
