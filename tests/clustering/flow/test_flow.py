import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import expm
from scipy.spatial.distance import cdist

from graphtide.clustering.flow.chain import start_chain
from graphtide.clustering.flow.lumping import lump
from graphtide.clustering.flow.merging import MERGED, merge_tree
from graphtide.clustering.flow.scan import scan_times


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


def test_large_chains_that_hardly_shrink_are_not_kept_and_the_lumps_stay_the_same(monkeypatch):
    links = sparse.random_array((600, 600), density=0.01, random_state=np.random.default_rng(0))
    weights = sparse.csr_array(links + links.T)
    chain = start_chain(weights, weights.data, np.ones(600))
    whole = lump(chain, 5, 0.6, seed=0)
    monkeypatch.setattr("graphtide.clustering.flow.lumping._LARGE", 0)
    thinned = lump(chain, 5, 0.6, seed=0)
    assert len(thinned.chains) < len(whole.chains)
    assert_array_equal(thinned.state_of, whole.state_of)
