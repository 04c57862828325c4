"""Clusters change only as far as the data has."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score as ari

import graphtide as gt
from graphtide import FokkerPlanckClustering
from graphtide.clustering.tracking import continuing

SIZE = 60


def blocks(groups, seed=0, inside=12, outside=1):
    """Return the edges of a graph in which node i is in ``groups[i]``."""
    groups, n = np.asarray(groups), len(groups)
    chance = np.where(groups[:, None] == groups, inside / np.bincount(groups)[groups], outside / n)
    draws = np.random.default_rng(seed).random((1500, 1500))[:n, :n]
    return [(str(a), str(b)) for a, b in np.argwhere(np.triu(draws < chance, 1))]


def as_points(groups, seed=0):
    centres = np.random.default_rng(0).normal(0, 3, (30, 12))
    noise = np.random.default_rng(seed).normal(size=(len(groups), 12))
    return gt.Embedding(range(len(groups)), centres[groups] + noise)


def in_order(clusters):
    return clusters.labels_[np.argsort(clusters.ids_.astype(int))]


@pytest.mark.parametrize("make", [blocks, as_points])
@pytest.mark.parametrize("count", [4, 20])
@pytest.mark.parametrize("event", ["birth", "split", "merge", "end"])
def test_an_event_is_found_and_the_other_clusters_keep_their_ids(make, count, event):
    old = np.arange(count).repeat(SIZE)
    last, nodes = old == count - 1, np.arange(len(old))
    new = {
        "birth": np.r_[old, [count] * 25],
        "split": np.where(last & (nodes % 5 < 2), count, old),
        "merge": np.where(last, count - 2, old),
        "end": old[~last],
    }[event]
    first = FokkerPlanckClustering().fit(make(old))
    second = FokkerPlanckClustering().fit(make(new), previous=first)
    assert second.n_clusters_ == len(set(new))
    assert ari(in_order(second), new) > 0.98
    untouched = slice((count - 2) * SIZE)
    assert np.mean(in_order(second)[untouched] == in_order(first)[untouched]) > 0.995
    assert set(second.labels_) - set(first.labels_) == ({count} if count in new else set())
    assert ari(second.hierarchy_.cut(t=second.t_), second.labels_) == 1


@pytest.mark.parametrize("k", [None, 6])
@pytest.mark.parametrize("kind", ["graph", "vectors", "points"])
def test_mere_growth_opens_and_closes_no_cluster(kind, k):
    groups, clusters = np.arange(900) % 6, None
    edges, vectors = blocks(groups, inside=24, outside=3), as_points(groups)
    for n in range(400, 901, 100):
        data = {
            "graph": lambda n=n: [edge for edge in edges if int(edge[1]) < n],
            "vectors": lambda n=n: gt.Embedding(range(n), vectors.vectors[:n]),
            "points": lambda n=n: vectors.vectors[:n],
        }[kind]()
        clusters = FokkerPlanckClustering(k).fit(data, previous=clusters)
        assert clusters.membership_.next_id == clusters.n_clusters_ == 6
    assert ari(in_order(clusters), groups) > 0.99


@pytest.mark.parametrize("k", [None, 8])
def test_a_leaf_moves_nobody_where_a_fresh_search_moves_many(k, monkeypatch):
    edges = [(str(a), str(b)) for a, b in nx.powerlaw_cluster_graph(1500, 3, 0.3, seed=0).edges]
    first = FokkerPlanckClustering(k).fit(edges)
    afresh = FokkerPlanckClustering(k, random_state=1).fit([*edges, ("1500", "7")])
    monkeypatch.setattr(continuing, "partition", None)  # No search of the whole graph is needed.
    second = FokkerPlanckClustering(k, random_state=1).fit([*edges, ("1500", "7")], previous=first)
    assert_array_equal(in_order(second)[:-1], in_order(first))
    assert in_order(second)[-1] == in_order(first)[7]
    assert ari(in_order(afresh)[:-1], in_order(first)) < 0.7


def test_a_node_follows_its_edges_to_another_cluster():
    groups = np.arange(4).repeat(SIZE)
    first = FokkerPlanckClustering().fit(blocks(groups))
    grown = [*blocks(groups), *(("0", str(j)) for j in range(SIZE, SIZE + 40))]
    labels = in_order(FokkerPlanckClustering().fit(grown, previous=first))
    assert_array_equal(labels, np.r_[in_order(first)[SIZE], in_order(first)[1:]])


def test_small_changes_add_up_to_a_search():
    groups = np.r_[np.arange(4).repeat(SIZE), [4] * 40]
    points, clusters = as_points(groups).vectors, None
    for n in range(4 * SIZE, len(groups) + 1, 2):
        clusters = FokkerPlanckClustering().fit(points[:n], previous=clusters)
    assert ari(clusters.labels_, groups) == 1


def test_a_ring_of_cliques_stays_apart_as_it_grows():
    clusters = None
    for count in (8, 30, 100, 104):
        clusters = FokkerPlanckClustering().fit(nx.ring_of_cliques(count, 6), previous=clusters)
        assert ari(in_order(clusters), np.arange(count).repeat(6)) == 1


def test_other_options_search_afresh_and_inherit_ids():
    points, truth = datasets.make_blobs(300, centers=[[0, 0], [9, 0], [60, 0]], random_state=0)
    first = FokkerPlanckClustering(2).fit(points)
    second = FokkerPlanckClustering(3).fit(points, previous=first)
    assert ari(second.labels_, truth) == 1
    assert_array_equal(second.labels_[truth == 2], first.labels_[truth == 2])


def test_another_sample_from_the_same_space_keeps_the_ids():
    points, _ = datasets.make_moons((500, 700), noise=0.05, random_state=0)
    first = FokkerPlanckClustering().fit(points[:600])
    second = FokkerPlanckClustering().fit(points[600:], previous=first)
    assert_array_equal(second.labels_, first.predict(points[600:]))


def test_given_k_a_new_group_takes_the_place_of_two_that_merge():
    old = np.arange(4).repeat(SIZE)
    new = np.r_[np.minimum(old, 2), [3] * SIZE]
    for make in (blocks, as_points):
        clusters = FokkerPlanckClustering(4).fit(make(old))
        assert ari(in_order(clusters.fit(make(new), previous=clusters)), new) > 0.98
