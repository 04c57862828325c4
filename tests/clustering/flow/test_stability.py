from itertools import product

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from graphtide.clustering.cuts.agglomeration import agglomerate
from graphtide.clustering.cuts.communities import at_time
from graphtide.clustering.flow.stability import Network, settled


def random_network(n, seed=0):
    upper = sparse.random_array((n, n), density=0.25, random_state=np.random.default_rng(seed))
    weights = (upper + upper.T).toarray() + 0.1 * np.eye(n)
    return Network.of(sparse.csr_array(weights)), weights


def dense_stability(weights, labels, t):
    """The trace of the autocovariance, with exp(tQ) taken to first order."""
    law, members = weights.sum(axis=1) / weights.sum(), np.eye(max(labels) + 1)[labels]
    step = (1 - t) * np.eye(len(law)) + t * weights / weights.sum(axis=1)[:, None]
    return np.trace(members.T @ (law[:, None] * step - np.outer(law, law)) @ members)


@pytest.mark.parametrize("t", [0.3, 1, 2])
def test_the_search_finds_the_most_stable_of_all_partitions(t):
    network, weights = random_network(7)
    partitions = (list(p) for p in product(*map(range, range(1, 8))))
    best = max(dense_stability(weights, labels, t) for labels in partitions)
    found = at_time(network, t, np.random.default_rng(0))
    assert network.stability(found, t) == pytest.approx(best)


def test_contracting_adds_up_weights_and_volumes():
    (network, weights), groups = random_network(40), np.arange(40) % 6 - 1
    members, small = np.eye(6)[groups + 1][:, 1:], network.contracted(groups)
    assert_allclose(small.matrix().toarray(), members.T @ weights @ members * (1 - np.eye(5)))
    assert_allclose(small.volumes, weights.sum(axis=1) @ members)


def test_moves_raise_stability_and_a_margin_holds_nodes_back():
    (network, weights), start = random_network(60), np.arange(60) % 4
    free, held = (settled(network, network.price(), start, margin=m) for m in (0, 0.3))
    scores = [dense_stability(weights, labels, 1) for labels in (start, held, free)]
    assert scores[0] < scores[1] < scores[2]
    assert 0 < (held != start).sum() < (free != start).sum()


def test_two_clusters_merge_when_their_union_becomes_more_stable():
    weights = nx.to_numpy_array(nx.barbell_graph(5, 0))
    apart = np.arange(10) // 5
    t = agglomerate(Network.of(sparse.csr_array(weights)), apart, 1.0).times[-2]
    assert dense_stability(weights, apart, t) == pytest.approx(
        dense_stability(weights, 0 * apart, t)
    )
