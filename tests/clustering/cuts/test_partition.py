"""The number of clusters in plain structure, and in none."""

import logging

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score as ari

from graphtide import FokkerPlanckClustering
from graphtide.clustering.cuts.gaps import without_chance_gaps


def fitted(data, k=None, **options):
    clusters = FokkerPlanckClustering(k, **options).fit(data)
    assert ari(clusters.hierarchy_.cut(t=clusters.t_), clusters.labels_) == 1
    return clusters


def around(centres, size, noise=1.0):
    truth = np.arange(len(centres)).repeat(size)
    return centres[truth] + np.random.default_rng(1).normal(0, noise, centres[truth].shape), truth


@pytest.mark.parametrize("k", [None, 4])
@pytest.mark.parametrize(("copies", "noise"), [(4, 1e-7), (25, 1e-3), (6, 0.1)])
def test_near_copies_cluster_as_copies_do(k, copies, noise):
    distinct, truth = around(np.random.default_rng(0).normal(0, 4, (4, 24)), 15)
    assert ari(fitted(around(distinct, copies, noise)[0], k).labels_, truth.repeat(copies)) == 1


@pytest.mark.parametrize(("count", "size", "gap"), [(400, 9, 1e5), (144, 12, 50), (289, 25, 16)])
def test_many_islands_stay_apart(count, size, gap):
    points, truth = around(gap * np.argwhere(np.ones((int(count**0.5),) * 2)), size)
    assert ari(fitted(points).labels_, truth) > 0.99


@pytest.mark.parametrize(("count", "size"), [(2, 2), (3, 3), (2, 7), (4, 5)])
@pytest.mark.parametrize("width", [4, 300])
def test_a_handful_of_rows(count, size, width):
    points, truth = around(30 * width**0.5 * np.eye(width)[:count], size)
    assert ari(fitted(points).labels_, truth) == 1


@pytest.mark.parametrize("sizes", [[2] * 4, [4] * 4, [7] * 10, [3] * 30, [2, 5, 9, 14], [1, 4, 9]])
def test_groups_smaller_than_the_lists_of_neighbours_need_only_a_narrow_gap_if_wide(sizes):
    points, truth = around(np.random.default_rng(0).normal(0, 1.5, (len(sizes), 400)), sizes)
    assert ari(fitted(points, metric="cosine").labels_, truth) == 1


@pytest.mark.parametrize(("side", "size"), [(2, 4), (3, 6), (5, 4)])
def test_small_groups_in_the_plane_stay_apart(side, size):
    points, truth = around(15 * np.argwhere(np.ones((side, side))), size)
    assert ari(fitted(points).labels_, truth) == 1


@pytest.mark.parametrize(("count", "size", "side"), [(12, 4, 1e6), (25, 12, 1e6), (25, 12, 1e3)])
def test_islands_that_lie_together_by_chance_stay_apart(count, size, side):
    for seed in range(6):
        points, truth = around(np.random.default_rng(seed).uniform(0, side, (count, 2)), size)
        assert ari(fitted(points).labels_, truth) > 0.8


@pytest.mark.parametrize("shape", [(12, 1), (12, 2), (20, 2), (100, 1), (1000, 1)])
def test_chance_gaps_seldom_split_a_handful_or_a_line(shape):
    counts = [fitted(np.random.default_rng(seed).random(shape)).n_clusters_ for seed in range(8)]
    assert counts.count(1) >= 7


def test_true_gaps_and_valleys_split_a_line_and_a_handful():
    for size, gap in (10, 12), (400, 6):
        points, truth = around(gap * np.arange(3)[:, None], size)
        assert ari(fitted(points).labels_, truth) > 0.97
    rings, truth = datasets.make_circles((30, 10), factor=0.1, noise=0.01, random_state=0)
    assert_array_equal(without_chance_gaps(rings, np.ones(40, int), truth, 0.1), truth)


@pytest.mark.parametrize("shape", [(700, 2), (900, 3), (1500, 1), (200, 16), (300, 700)])
@pytest.mark.parametrize("law", ["random", "standard_normal"])
def test_shapeless_points_are_one_cluster(shape, law):
    assert fitted(getattr(np.random.default_rng(3), law)(shape)).n_clusters_ == 1


def test_a_stretched_cloud_is_one_cluster_and_shapes_in_many_dimensions_stay_whole():
    random = np.random.default_rng(0)
    assert fitted(random.normal(size=(800, 60)) / np.arange(1, 61)).n_clusters_ == 1
    moons, truth = datasets.make_moons((600, 200), noise=0.05, random_state=0)
    assert ari(fitted(moons @ np.linalg.qr(random.normal(size=(12, 2)))[0].T).labels_, truth) == 1


def test_wide_vectors_without_bottlenecks_are_cut_as_communities():
    points, truth = around(np.random.default_rng(0).normal(size=(8, 200)), 80, noise=2.6)
    assert ari(fitted(points, metric="cosine").labels_, truth) > 0.75


@pytest.mark.parametrize(
    ("graph", "size"),
    [
        (nx.ring_of_cliques(300, 4), 4),
        (nx.connected_caveman_graph(90, 7), 7),
        (nx.planted_partition_graph(50, 20, 0.45, 0.004, seed=0), 20),
        (nx.complete_graph(12), 12),
    ],
)
def test_small_communities_in_a_large_graph_stay_apart(graph, size):
    clusters = fitted(graph)
    assert ari(clusters.labels_, clusters.ids_.astype(int) // size) > 0.98
    assert clusters.alternative_ is None


def test_a_longer_time_leaves_fewer_communities_and_one_step_is_modularity():
    graph = nx.powerlaw_cluster_graph(400, 2, 0.5, seed=0)
    short, step, long = (fitted(graph, t=t) for t in (0.2, 1, 3))
    assert short.n_clusters_ > step.n_clusters_ > long.n_clusters_
    ours = [set(step.ids_[step.labels_ == c].astype(int)) for c in range(step.n_clusters_)]
    theirs = nx.community.louvain_communities(graph, seed=0)
    assert nx.community.modularity(graph, ours) >= nx.community.modularity(graph, theirs)


def test_another_level_that_is_nearly_as_good_is_named(caplog, blobs):
    caplog.set_level(logging.INFO)
    assert fitted(blobs[0]).alternative_ is None
    assert "nearly as good" not in caplog.text
    centres = np.array([[x + dx, 0] for x in (0, 60, 120, 180) for dx in (0, 6)])
    clusters = fitted(around(centres, 100)[0])
    assert {clusters.n_clusters_, clusters.alternative_} == {4, 8}
    assert f"A level with {clusters.alternative_} is nearly as good" in caplog.text


@pytest.mark.parametrize("side", [0, 1])
def test_a_potential_decides_where_a_lattice_splits(side):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(16, 16))

    def across(ids):
        return np.divmod(ids.astype(int), 16)[side] - 7.5

    clusters = fitted(graph, 2, beta=0.9, potential=lambda ids: -np.abs(across(ids)))
    assert ari(clusters.labels_, across(clusters.ids_) > 0) > 0.9


@pytest.mark.parametrize("seed", [1, 2])
def test_the_drift_tells_noisy_shapes_apart_that_diffusion_runs_together(seed):
    points, truth = datasets.make_moons(1200, noise=0.13, random_state=seed)
    assert ari(fitted(points).labels_, truth) > 0.9
    assert ari(fitted(points, beta=0).labels_, truth) < 0.5


@pytest.mark.parametrize("seed", [0, 4])
def test_the_drift_cuts_along_a_valley_and_diffusion_across_the_narrow_side(seed):
    random = np.random.default_rng(seed)
    points = random.random((4000, 2)) * [1.6, 1]
    points = points[random.random(4000) < 0.2 + 2 * np.abs(points[:, 1] - 0.5)]
    assert ari(fitted(points, 2).labels_, points[:, 1] > 0.5) > 0.9
    assert ari(fitted(points, 2, beta=0).labels_, points[:, 1] > 0.5) < 0.1
