import networkx as nx
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import graphtide as gt

EDGES = list(nx.planted_partition_graph(3, 40, 0.3, 0.01, seed=0).edges)


def embed(edges, **options):
    return gt.LINE(**{"n_components": 16, "n_jobs": 1} | options).fit_transform(edges)


def agreement(vectors):
    found = KMeans(3, n_init=5, random_state=0).fit_predict(vectors.vectors)
    return adjusted_rand_score(vectors.ids.astype(int) // 40, found)


@pytest.mark.parametrize("order", [1, 2, "both"])
def test_training_recovers_a_planted_partition(order):
    assert agreement(embed(EDGES, order=order)) > 0.9
    assert agreement(embed(EDGES, order=order, n_samples=1)) < 0.2


def test_first_order_joins_neighbours_and_second_order_joins_equals():
    edges = [(f"u{k}{i}", f"v{k}{j}") for k in range(6) for i in range(4) for j in range(4)]
    first, second = embed(edges, order=1), embed(edges, order=2)
    assert first["u00"] @ first["v00"] > 0.9
    assert second["u00"] @ second["u01"] > 0.9
    assert second["u00"] @ second["v00"] < 0.6


def test_both_orders_lie_side_by_side_at_length_one():
    both = embed(EDGES, n_components=9).vectors
    np.testing.assert_array_equal(both[:, :5], embed(EDGES, n_components=5, order=1).vectors)
    np.testing.assert_array_equal(both[:, 5:], embed(EDGES, n_components=4, order=2).vectors)
    np.testing.assert_allclose(np.sum(both**2, axis=1), 2, rtol=1e-5)


def test_heavy_edges_decide():
    edges = [(a, b, 100 if a // 40 == b // 40 else 1) for a in range(120) for b in range(a)]
    assert agreement(embed(edges)) > 0.9


@pytest.mark.parametrize("order", [1, 2])
def test_nodes_with_only_light_edges_are_trained(order):
    edges = [(a, b, 1 if max(a, b) < 40 else 1e-6) for a, b in EDGES]
    assert agreement(embed(edges, order=order)) > 0.9


def test_row_order_changes_nothing():
    turned = [(b, a) for a, b in reversed(EDGES)]
    np.testing.assert_array_equal(embed(EDGES).vectors, embed(turned).vectors)


@pytest.mark.parametrize("options", [{"order": 3}, {"n_components": 1}, {"n_samples": 0}])
def test_bad_option_is_named(options):
    with pytest.raises(gt.InputError, match=next(iter(options))):
        embed(EDGES, **options)
