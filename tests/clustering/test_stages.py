"""The fast stages of the clustering, each against a plain formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import expm
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari

from graphtide.clustering.cuts.kmeans import Rows, after_merges
from graphtide.clustering.cuts.metastable import _consensus
from graphtide.clustering.flow.chain import start_chain
from graphtide.clustering.flow.lumping import lump
from graphtide.clustering.flow.merging import MERGED, merge_tree
from graphtide.clustering.flow.scan import scan_times
from graphtide.clustering.graphs import neighbors


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize(("dimension", "order"), [(2, 2), (20, 2), (20, 1)])
def test_neighbours_are_exact_on_small_inputs(dimension, order, own):
    points, queries = np.random.default_rng(0).normal(size=(2, 300, dimension))
    table = cdist(points if own else queries, points, "minkowski", p=order)
    distances, rows, _ = neighbors.nearest(
        points, None if own else queries, 5, order=order, n_jobs=2
    )
    assert_array_equal(rows, table.argsort(axis=1)[:, int(own) : 5 + own])
    assert_allclose(distances, np.take_along_axis(table, rows, axis=1))


@pytest.mark.parametrize("clumped", [False, True])
def test_approximate_neighbours_are_mostly_right_and_ignore_threads(monkeypatch, clumped):
    random = np.random.default_rng(0)
    points = random.normal(size=(4000, 4)) @ random.normal(size=(4, 24))
    if clumped:  # Short codes cannot tell the members of a clump apart.
        points = 0.01 * points + random.normal(size=(20, 24))[np.arange(4000) % 20]
    table = cdist(points[:200], points)
    exact = table.argsort(axis=1)[:, 1:11]
    monkeypatch.setattr(neighbors, "EXACT_POINTS", 0)
    one, two = (neighbors.nearest(points, None, 10, n_jobs=jobs) for jobs in (1, 2))
    assert_array_equal(one.rows, two.rows)
    assert_array_equal(np.sort(one.tour), np.arange(4000))
    assert (one.rows[:200, :, None] == exact[:, None]).any(axis=2).mean() > 0.97
    scanned = neighbors.nearest(points, points[:50], 11).distances  # In single precision.
    assert_allclose(scanned, np.sort(table[:50])[:, :11], atol=1e-3)


def test_near_ties_vote_on_a_border_and_an_unlike_cut_has_no_say():
    states = np.arange(20)
    best, usual, unlike = ((side * 1) for side in (states > 11, states > 9, states % 2))
    votes = np.array([1, 0.9, 0.9, 0.9, 0.9, 0.9])
    found = [best, usual, 1 - usual, unlike, unlike, unlike]
    assert ari(_consensus(found, votes, best, np.ones(20)), usual) == 1


def random_chain(n):
    random = np.random.default_rng(n)
    points = random.random((n, 2))
    weights = sparse.csr_array(
        np.maximum(np.exp(-cdist(points, points, "sqeuclidean") * 20) - 0.1, 0)
    )
    return start_chain(weights, weights.data * random.random(weights.nnz), random.integers(1, 4, n))


def test_lumps_add_up_weights_and_sizes_and_keep_every_way_out():
    chain = random_chain(300)
    ladder = lump(chain, 25, 0.6, seed=0)
    small, members = ladder.chains[-1], np.eye(25)[ladder.state_of]
    assert_allclose(small.weights.toarray(), members.T @ chain.weights @ members)
    assert_allclose(small.sizes, chain.sizes @ members)
    # A lump's rate to another is an average of its members' rates.
    outward = (chain.matrix(chain.rates) @ members) * (1 - members)
    rates = small.matrix(small.rates).toarray()
    for state in range(25):
        own = outward[ladder.state_of == state]
        assert (own.min(axis=0) - 1e-12 <= rates[state]).all()
        assert (rates[state] <= own.max(axis=0) + 1e-12).all()
        assert_array_equal(rates[state] > 0, own.any(axis=0))


def test_scan_holds_the_cosines_between_the_rows_of_expm():
    chain = random_chain(40)
    scan, q = scan_times(chain, 3.0), chain.matrix(chain.rates).toarray() - np.diag(chain.exits)
    assert 3.0 in scan.times
    for t, overlaps in zip(scan.times, scan.overlaps, strict=True):
        laws = expm(t * q)
        rows = laws / np.sqrt(chain.mass @ laws)
        assert_allclose(overlaps, 1 - cdist(rows, rows, "cosine"), atol=1e-5)


def test_weighted_ward_is_ward_on_repeated_rows_and_k_means_improves_on_it():
    random = np.random.default_rng(0)
    points, counts = random.normal(size=(40, 3)), random.integers(1, 5, 40)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    rows = Rows((points @ points.T).astype(np.float32), counts * 1.0)
    repeated = np.repeat(points, counts, axis=0)

    def inertia(labels):
        labels = np.repeat(labels, counts)
        return sum(
            repeated[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels)
        )

    for k in (2, 5, 11):
        ward = after_merges(rows.pairs, k)
        assert ari(np.repeat(ward, counts), fcluster(linkage(repeated, "ward"), k, "maxclust")) == 1
        labels, explained = rows.improve(ward)
        assert counts.sum() - explained == pytest.approx(inertia(labels), rel=1e-4)
        assert inertia(labels) <= inertia(ward)


def test_merge_tree_always_joins_the_pair_that_overlaps_first():
    chain = random_chain(25)
    scan = scan_times(chain)
    tree, groups = merge_tree(scan, chain.sizes), dict(enumerate(np.diag(chain.sizes)))

    def crossing(a, b):
        cosines = [0, *(a @ g @ b / np.sqrt((a @ g @ a) * (b @ g @ b)) for g in scan.overlaps)]
        first = np.argmax(np.array(cosines) >= MERGED)
        return np.interp(MERGED, cosines[first - 1 : first + 1], [first - 2, first - 1])

    for merge, (a, b) in enumerate(tree.children):
        earliest = min(crossing(groups[i], groups[j]) for i in groups for j in groups if i < j)
        assert tree.positions[merge] == pytest.approx(earliest, abs=1e-3)
        assert crossing(groups[a], groups[b]) == pytest.approx(earliest, abs=1e-3)
        groups[25 + merge] = groups.pop(a) + groups.pop(b)
