from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph

import graphtide as gt
from graphtide import FokkerPlanckClustering

CLIQUES = [(f"{name}{i}", f"{name}{j}") for name in "abc" for i, j in combinations(range(10), 2)]


@pytest.mark.parametrize("k", [4, None])
def test_planted_communities_are_found_and_are_a_level_of_the_hierarchy(planted, k):
    graph, truth = planted()
    clusters = FokkerPlanckClustering(k).fit(graph)
    assert ari(truth, clusters.labels_) > 0.95
    assert_array_equal(clusters.ids_, graph.ids)
    assert ari(clusters.hierarchy_.cut(t=clusters.t_), clusters.labels_) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("k", "expected"), [(None, 3), (3, 3), (2, 2)])
def test_separate_cliques_are_never_split(caplog, k, expected):
    clusters = FokkerPlanckClustering(k).fit(CLIQUES)
    assert clusters.n_clusters_ == expected
    assert (np.ptp(clusters.labels_.reshape(3, 10), axis=1) == 0).all()
    assert not caplog.records


def test_small_components_do_not_use_up_the_clusters(planted):
    graph, truth = planted(n=900)
    crumbs = [(f"x{i}", f"y{i}") for i in range(400)] + [("z", "z")]
    edges = [*graph.to_frame().itertuples(index=False, name=None), *crumbs]
    given, free = (FokkerPlanckClustering(k).fit(edges) for k in (4, None))
    assert (given.n_clusters_, free.n_clusters_) == (4, 4 + 401)
    assert not given.strength_[900:].any()
    for clusters in (given, free):
        assert ari(clusters.labels_[:900], truth) > 0.95
        assert ari(clusters.hierarchy_.cut(t=clusters.t_), clusters.labels_) == 1


@pytest.mark.parametrize("seed", range(12))
def test_any_small_graph_gets_k_clusters_that_the_hierarchy_holds(seed):
    random = np.random.default_rng(seed)
    n = [2, 9, 60, 400][seed % 4]
    graph = [nx.star_graph(n - 1), nx.gnm_random_graph(n, n // 2, seed), nx.path_graph(n)][seed % 3]
    k = int(random.integers(1, n + 1))
    for clusters in (FokkerPlanckClustering(count).fit(graph) for count in (None, k)):
        linkage = clusters.hierarchy_.to_linkage()
        assert is_valid_linkage(linkage)
        assert is_monotonic(linkage)
        assert ari(clusters.hierarchy_.cut(t=clusters.t_), clusters.labels_) == 1
    assert_array_equal(np.unique(clusters.labels_), np.arange(k))


def test_a_matrix_clusters_like_its_graph_at_any_scale(planted):
    graph, _ = planted()
    expected = FokkerPlanckClustering().fit_predict(graph)
    clusters = FokkerPlanckClustering(affinity="precomputed").fit(graph.adjacency * 1024)
    assert_array_equal(clusters.labels_, expected)
    assert_array_equal(clusters.predict(graph.adjacency[::-3] * 1024), expected[::-3])


@pytest.mark.parametrize("k", [2, None])
def test_a_precomputed_neighbour_graph_keeps_its_shapes(k):
    points, truth = datasets.make_moons((900, 200), noise=0.06, random_state=0)
    clusters = FokkerPlanckClustering(k, affinity="precomputed")
    assert ari(clusters.fit_predict(kneighbors_graph(points, 10)), truth) > 0.98


def test_new_nodes_are_assigned_from_their_edges():
    clusters = FokkerPlanckClustering().fit(CLIQUES)
    old = clusters.predict(CLIQUES)
    assert_array_equal(old, clusters.labels_)
    batch = [("x", "a0"), ("x", "a1"), ("x", "b0"), ("y", "x"), ("w", "c0"), ("m", "n")]
    new = clusters.predict(batch)
    assert new[["x", "y", "w", "m", "b0"]].tolist() == [*old[["a0", "a0", "c0"]], -1, old["b0"]]
    strength = clusters.to_frame(batch).set_index("id")["strength"]
    assert strength[["x", "y", "w", "m"]].tolist() == pytest.approx([2 / 3, 2 / 3, 1, 0])


def test_held_out_nodes_are_assigned_as_well_as_fitted_ones(planted):
    graph, truth = planted()
    old, new = np.arange(480), np.arange(480, 600)
    clusters = FokkerPlanckClustering(4, affinity="precomputed").fit(graph.adjacency[old][:, old])
    labels = clusters.predict(graph.adjacency[new][:, old])
    assert ari(truth, np.r_[clusters.labels_, labels]) > 0.9


def test_new_edges_get_the_prefixes_of_a_two_sided_graph():
    edges = [(user, item) for user in range(20) for item in range(10) if user % 2 == item % 2]
    clusters = FokkerPlanckClustering(2).fit(gt.Graph(edges, bipartite=("u", "i")))
    labels = clusters.predict([(99, 1)])
    assert labels["u99"] == labels["i1"] >= 0


def test_points_are_not_taken_for_edges(blobs):
    with pytest.raises(gt.InputError, match="look like points"):
        FokkerPlanckClustering().fit(CLIQUES).predict(blobs[0])


@pytest.mark.parametrize(("n", "m"), [(100, 1500), (600, 3000)])
def test_a_random_network_is_one_cluster_until_communities_form(n, m):
    graph = nx.gnm_random_graph(n, m, seed=0)
    before = FokkerPlanckClustering().fit(graph)
    assert before.n_clusters_ == 1
    assert not before.hierarchy_.cut(t=before.t_).any()
    graph.remove_edges_from([(a, b) for a, b in list(graph.edges)[m // 20 :] if (a - b) % 3])
    graph.add_edges_from((a, b) for a, b in nx.gnm_random_graph(n, m, 1).edges if a % 3 == b % 3)
    after = FokkerPlanckClustering().fit(graph, previous=before)
    assert ari(after.ids_.astype(int) % 3, after.labels_) > 0.8


def test_a_few_very_heavy_edges_do_not_make_communities_pass_for_chance(planted):
    edges = planted(inside=30, outside=20)[0].to_frame()
    random = np.random.default_rng(0)
    # As in a shop, where the wholesalers' orders are all large.
    size = random.lognormal(0, 1.5, 600)
    weights = size[edges.source.astype(int)] * size[edges.target.astype(int)]
    model = FokkerPlanckClustering().fit(gt.Graph(edges.assign(weight=weights)))
    assert ari(model.ids_.astype(int) % 4, model.labels_) > 0.5


def test_chance_is_reported_for_a_weighted_network_with_a_stray_pair(caplog):
    random = np.random.default_rng(0)
    edges = [(*edge, random.lognormal()) for edge in nx.gnm_random_graph(500, 4000, seed=0).edges]
    with caplog.at_level("INFO", "graphtide"):
        model = FokkerPlanckClustering().fit(gt.Graph([*edges, (500, 501, 1.0)]))
    assert np.bincount(model.labels_).tolist() == [500, 2]
    assert "No clusters stand out from chance" in caplog.text
