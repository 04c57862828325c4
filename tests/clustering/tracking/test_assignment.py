import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import graphtide as gt
from graphtide.clustering.tracking.assignment import Ties, vote


def test_the_vote_is_the_largest_entry_of_one_step_of_the_walk():
    random = np.random.default_rng(0)
    weights, labels = (
        sparse.random_array((50, 80), density=0.2, format="csr", random_state=random),
        3 * (np.arange(80) % 5),
    )
    step = weights @ np.eye(13)[labels] / weights.sum(axis=1)[:, None]
    found, shares = vote(Ties(weights.indptr, labels[weights.indices], weights.data))
    assert_array_equal(found, step.argmax(axis=1))
    assert_allclose(shares, step.max(axis=1))


def test_a_tie_goes_to_the_lowest_id_despite_rounding_and_minus_one_has_no_say():
    ties = Ties(np.array([0, 4]), np.array([5, 5, 2, -1]), np.array([0.1, 0.2, 0.3, 9]))
    assert_allclose(vote(ties), [[2], [0.5]])


def test_a_store_and_the_estimator_give_newcomers_the_same_clusters(planted, tmp_path):
    graph, _ = planted(n=200)
    random = np.random.default_rng(0)
    vectors = gt.Embedding(graph.ids, graph.adjacency @ random.normal(size=(200, 12)))
    gt.DepthLGP(n_steps=0).fit(graph, vectors).save(tmp_path / "model")
    batch = [(f"x{i}", str(j)) for i in range(60) for j in random.choice(200, 3, replace=False)]
    batch += [(f"y{i}", f"x{i + j}") for i in range(50) for j in range(3)]
    with gt.Store(tmp_path / "model") as store:
        clusters, placed = store.cluster(4, graph=True), store.predict(batch)
        assert_array_equal(placed.clusters, clusters.predict(batch)[placed.ids])
        clusters, placed = store.cluster(4), store.predict(batch)
        assert_array_equal(placed.clusters, clusters.predict(placed))
