"""Goes through all that the product does, and lists the kernels that Python calls on the way.

`make signatures` runs it. Do that after adding a kernel, or changing what one takes.
"""

import logging
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import graphtide as gt
from graphtide._core.compiler.dispatchers import Kernel
from graphtide._core.signatures import Signature
from graphtide.clustering.graphs import neighbors
from graphtide.data import numbering
from graphtide.links.training import lessons
from graphtide.service.operations import warm_up
from graphtide.storage import folder as folders
from graphtide.store.access import locks

RNG = np.random.default_rng(0)
QUICK = {"n_components": 8, "n_walks": 1, "walk_length": 10}


def graph(n, degree=6):
    sources = np.repeat(np.arange(n), degree)
    targets = sources // 50 * 50 + RNG.integers(50, size=len(sources))
    targets[::20] = RNG.integers(n, size=len(targets[::20]))
    ends = {"source": sources, "target": targets}
    return pd.DataFrame(ends).query("source != target").map("n{}".format)


def features(ids):
    words = RNG.choice(["red fox", "red hen", "old hen", "old oak"], len(ids))
    return pd.DataFrame({"id": ids, "size": RNG.normal(size=len(ids)), "text": words})


def batch(name, *more):
    """Two newcomers in a group, one alone, one that waits, and an edge between known nodes."""
    pairs = ["{0}a n1", "{0}a {0}b", "{0}b n2", "{0}c n3", "{0}d {0}e", "n1 n60"]
    return [(*pair.format(name).split(), *more) for pair in pairs]


def use(model, edges, rows=None):
    for form in (edges, edges[:1]):
        model.predict(form, rows)
        model.predict(form, joint=True)
    model.recommend(["n1", "n2"], explain=True)
    model.recommend(["xa"], edges=edges, features=rows, among="n1")
    model.score_links([("n1", "n2")])
    model.explain("n1", "n40")


def live(model, folder, batch=batch, rows=lambda name: None):
    """The life of a model: in memory, as a store, with a journal, with layers and refreshed."""
    use(model, batch("x"), rows("x"))
    model.save(folder)
    with gt.Store(folder) as store:
        warm_up(store)
        for name, backlog in (("p", 10**9), ("q", 0), ("r", 10**9)):
            with patch.object(locks, "_LAYER_BACKLOG", backlog):
                store.add(batch(name), rows(name), revise=True)
            store.add(batch(name + "1")[:1])
            use(store, batch("x"), rows("x"))
        store.remove_edges(batch("p")[:1])
        store.remove(["qa", "n7"])
    with gt.Store(folder) as store:
        use(store, batch("x"), rows("x"))
        store.get(["n1"]), store.most_similar("n1"), store.changes(0), store.info(), store.graph()
        store.compact(purge=True)
        store.refresh()
        store.verify()


def fit(**options):
    return gt.DepthLGP(embedder=gt.Node2Vec(**QUICK), n_steps=2, **options).fit


def models(folder):
    small = graph(100)
    yield "embed"
    vectors = gt.Node2Vec(**QUICK).fit_transform(small)
    yield "fit"
    gt.DepthLGP(n_steps=0).fit(small, vectors).save(folder / "first")
    yield "train"
    model = fit()(graph(600))
    yield "predict"
    gt.load(folder / "first").predict(pd.DataFrame(batch("x"), columns=["source", "target"]))
    yield "other"
    model.predict([("g0", "n1"), *((f"g{k}", f"g{k // 2}") for k in range(1, 3000))])
    with patch.object(folders, "_CHECKED_BYTES", 0):
        live(model, folder / "plain")
    live(fit(recipe="paper")(small), folder / "paper")
    fit(objective="links", hidden_layers=())(small, vectors.to_frame()[:90]).predict(batch("x"))
    use(gt.Node2VecPlusPlus(**QUICK, n_steps=2).fit(small), batch("x"))
    for recipe in ("default", "paper"):
        fit(recipe=recipe)(small).predict([("x", "n1", 1), ("x", "y", 1e12), ("y", "z", 1)])

    def rows(name):
        return features([name + "a", name + "z"])

    described = features([f"n{k}" for k in range(620)])
    live(fit()(graph(600), features=described), folder / "features", rows=rows)
    fit()(small, vectors, (described["id"], RNG.normal(size=(620, 4))))

    rich = graph(600)
    rich = rich.assign(weight=RNG.uniform(1, 2, len(rich)), time=RNG.permutation(len(rich)))
    rich = rich.assign(type=RNG.choice(["likes", "owns"], len(rich)))
    roles = fit()(gt.Graph(rich, directed=True, relation="type"))
    roles.save(folder / "roles")
    with gt.Store(folder / "roles") as store:
        store.add(pd.DataFrame(batch("x", 1.5, 9000, "likes"), columns=rich.columns))
        store.expire(100)
        store.recommend("xa", relation="likes", explain=True)
        warm_up(store)
        store.refresh()
    two_sided = fit()(gt.Graph(graph(600), bipartite=("u:", "i:")))
    two_sided.recommend("u:n1", explain=True)

    for embedder in (gt.Node2Vec(**QUICK, p=2, q=0.5), gt.LINE(n_components=8, n_samples=1000)):
        for edges in (small, rich):
            embedder.fit(edges, start=embedder.fit_transform(edges))
    gt.GraRep(n_components=8).fit(small)
    with patch.object(numbering, "_MANY", 0):
        gt.Graph([("1", "2")])
    labels = {f"n{k}": k // 50 for k in range(300)}
    quick = {"embedder": gt.Node2Vec(**QUICK), "models": {"ours": gt.DepthLGP(n_steps=2)}}
    gt.evaluate(graph(300), labels, **quick)


def clusters(folder):
    centres = RNG.normal(size=(6, 12)) * 4
    points = centres[RNG.integers(6, size=500)] + RNG.normal(size=(500, 12))
    ids = [f"n{k}" for k in range(len(points))]
    network = gt.Graph(graph(300))
    cases = [
        (points[:450], points, {}),
        (points[:450, :2], points[:, :2], {"metric": "manhattan"}),
        (points[:150, :2], points[:160, :2], {"affinity": "gaussian"}),
        (gt.Embedding(ids[:450], points[:450]), gt.Embedding(ids, points), {}),
        (network, gt.Graph(pd.concat([network.to_frame().iloc[:, :2], graph(350)[-300:]])), {}),
    ]
    for before, after, options in cases:
        for more in ({}, {"n_clusters": 4}, {"n_clusters": 40}, {"t": 3.0}, {"beta": 0.3}):
            old = gt.FokkerPlanckClustering(**options, **more).fit(before)
            old.predict(after), old.embedding_, old.hierarchy_.cut(n_clusters=3)
            gt.FokkerPlanckClustering(**options, **more).fit(after, previous=old)
        gt.DiffusionMap().fit(before)
    with patch.object(neighbors, "EXACT_POINTS", 0):
        old = gt.FokkerPlanckClustering().fit(points[:450])
        old.predict(points), gt.FokkerPlanckClustering().fit(points, previous=old)
    with gt.Store(folder / "plain") as store:
        for name, on_graph in (("s", False), ("t", False), ("u", True), ("v", True)):
            store.cluster(graph=on_graph)
            store.add(batch(name), revise=True)
            store.predict(batch("x")), store.predict(batch("x")[:1]), store.cluster_sizes()
            store.compact()
            store.predict(batch("x"))
        store.refresh()


def rehearse():
    used, stage, compile = {}, None, Kernel.compile

    def note(kernel, arguments):
        used.setdefault((kernel, arguments), Signature.of(stage, kernel, arguments))
        return compile(kernel, arguments)

    with (
        patch.object(Kernel, "compile", note),
        patch.object(lessons, "N_LESSONS", 200),
        tempfile.TemporaryDirectory() as folder,
    ):
        for stage in models(Path(folder)):  # noqa: B007
            pass
        clusters(Path(folder))
    for (kernel, arguments), signature in used.items():
        assert signature.resolve() == (kernel, arguments), signature
    return "".join(" ".join(signature) + "\n" for signature in used.values())


if __name__ == "__main__":
    logging.disable()
    Path(sys.argv[1]).write_text(rehearse())
