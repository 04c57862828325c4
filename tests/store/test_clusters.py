"""A saved clustering, continued as the store changes."""

import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import graphtide as gt
from graphtide.clustering.graphs import search


def group(name, others=None, count=30, day=1):
    """Return dated edges from each of a group's nodes to ten of its own, or of ``others``."""
    random, when = np.random.default_rng(ord(name)), pd.Timestamp(2020, 1, day)
    pairs = [
        (f"{name}{i}", f"{others or name}{j}") for i in range(count) for j in random.choice(30, 10)
    ]
    return pd.DataFrame(pairs, columns=["source", "target"]).assign(time=when)


def clusters_of(store):
    saved = store.export()
    return pd.Series(saved.clusters, list(saved.ids)).sort_index()


@pytest.fixture
def store(tmp_path):
    names = "abcdef"
    links = [group(a, b, count=1)[:1] for a, b in pairwise(names)]
    graph = gt.Graph(pd.concat([*map(group, names), *links]))
    noise = np.random.default_rng(0).normal(0, 0.1, (len(graph.ids), 16))
    vectors = np.eye(16)[[names.index(node[0]) for node in graph.ids]] + noise
    gt.DepthLGP(n_steps=0).fit(graph, gt.Embedding(graph.ids, vectors)).save(tmp_path / "model")
    with gt.Store(tmp_path / "model") as opened:
        yield opened


def test_the_history_records_what_befell_the_clusters_and_outlives_compaction(store):
    assert store.cluster_history().events.empty
    store.cluster(graph=True)
    a, b, c, f = clusters_of(store)[["a0", "b0", "c0", "f0"]]
    store.add(pd.concat([group("g", day=2), group("g", "f", count=1, day=2)[:1]]))
    store.add(group("a", "b", day=3))
    store.remove([f"c{i}" for i in range(30)])
    store.compact(purge=True)
    store.cluster()
    version, history = store.version, store.cluster_history()
    events = history.events[history.events["version"] == version]
    merged = clusters_of(store)["a0"]
    expected = {("born", 6, ()), ("merged", merged, tuple(sorted([a, b]))), ("ended", c, ())}
    assert set(events[["event", "cluster", "parents"]].itertuples(index=False)) == expected
    assert set(events["time"]) == {pd.Timestamp(2020, 1, 3)}
    sizes = history.sizes[history.sizes["version"] == version].set_index("cluster")
    assert sizes.loc[[merged, c, f, 6], ["size", "joined", "left"]].to_numpy().tolist() == [
        [60, 30, 0],
        [0, 0, 30],
        [30, 0, 0],
        [30, 30, 0],
    ]
    assert history.flows.groupby("version")["count"].sum().tolist() == [180, 180]
    store.remove_edges(group("a", "b"))
    store.cluster()
    store.compact()
    with gt.Store(store.path) as reopened:
        last = reopened.cluster_history().events.iloc[-1]
    assert last[["event", "cluster", "parents"]].tolist() == ["split", 7, (merged,)]


@pytest.mark.parametrize("graph", [False, True])
def test_continuing_tells_a_mirror_of_nothing_that_has_not_changed(store, graph):
    store.cluster(graph=graph)
    store.add([("leaf", "a0")])
    version, before = store.version, clusters_of(store)
    store.cluster()
    assert len(store.changes(version).upserts) == 0
    store.refresh(embedder=gt.Node2Vec(n_components=16, n_jobs=1))
    assert clusters_of(store).equals(before)
    assert store.cluster_history().sizes["version"].unique().tolist() == [1, 3, 4]
    assert len(store.cluster_history().events) == 6


def test_a_call_without_options_repeats_the_saved_ones(store):
    store.cluster(3, graph=True)
    for afresh in (False, True):
        again = store.cluster(afresh=afresh)
        assert (again.n_clusters_, again.points_) == (3, None)
    assert store.cluster(graph=False).n_clusters_ == 6


def test_afresh_searches_anew_and_hands_on_the_ids(store, monkeypatch):
    store.cluster()
    before = clusters_of(store)
    monkeypatch.setattr("graphtide.clustering.estimator.continued", None)
    store.cluster(afresh=True)
    assert clusters_of(store).equals(before)


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan"])
def test_the_quick_search_gives_the_clusters_that_the_estimator_does(tmp_path, metric):
    random, n = np.random.default_rng(0), 2000
    points = random.normal(size=(n, 3)) @ random.normal(size=(3, 1 + search._EXACT // n))
    ring = [(str(i), str((i + 1) % n)) for i in range(n)]
    gt.DepthLGP(n_steps=0).fit(ring, gt.Embedding(range(n), points)).save(tmp_path / "model")
    batch = [(f"x{i}", str(j)) for i in range(200) for j in random.choice(n, 2, replace=False)]
    with gt.Store(tmp_path / "model") as store:
        clusters, placed = store.cluster(12, metric=metric), store.predict(batch)
        assert np.mean(placed.clusters == clusters.predict(placed)) >= 0.98
        alone = [store.predict(batch[i : i + 2]).clusters[0] for i in range(0, 40, 2)]
    by_id = dict(zip(placed.ids, placed.clusters, strict=True))
    assert_array_equal(alone, [by_id[f"x{i}"] for i in range(20)])


def test_newcomers_get_a_cluster_when_all_clustered_vectors_have_gone(store):
    first = store.cluster().ids_
    added = store.add(group("x", "a"))
    store.remove(first)
    store.compact(purge=True)
    assert store.predict([("y", "x0")]).clusters.tolist() == [added.clusters[0]]


def test_revising_moves_a_node_only_until_a_clustering_has_seen_it(store):
    store.cluster(graph=True)
    a, b, c = clusters_of(store)[["a0", "b0", "c0"]]
    assert store.add([("x", "a0")]).clusters.tolist() == [a]
    assert store.add([("x", f"b{i}") for i in range(3)], revise=True).clusters.tolist() == [b]
    store.cluster()
    assert store.add([("x", f"c{i}") for i in range(9)], revise=True).clusters.tolist() == [b]
    store.cluster()
    assert clusters_of(store)["x"] == c


def test_a_clustering_of_format_1_is_continued(tmp_path):
    shutil.copytree(Path(__file__).parent / "format-1/store", tmp_path / "model")
    with gt.Store(tmp_path / "model") as store:
        before = clusters_of(store)
        assert store.cluster().n_clusters_ == 3
        assert (clusters_of(store) == before).mean() > 0.9
        assert store.cluster_history().events.empty
