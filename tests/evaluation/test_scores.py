import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import f1_score, roc_auc_score

from graphtide.evaluation.labels import Classifier
from graphtide.evaluation.scores import LinkTest, auc, estimate, f1_scores, resamples, weighted_mean


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_f1_and_auc_equal_scikit_learns_under_any_weights(rng):
    weights = resamples(60, rng)[:3]
    chosen, truth = rng.random((2, 60, 5)) < 0.3
    positive, negative = rng.integers(2, 9, 60), rng.integers(6, size=60)
    padded = (np.pad(matrix, ((0, 0), (0, 1))) for matrix in (chosen, truth))
    found = np.c_[*f1_scores(weights, *padded), auc(weights, positive, negative)]
    for w, row in zip(weights, found, strict=True):
        f1 = [f1_score(truth, chosen, average=k, sample_weight=w) for k in ("macro", "micro")]
        area = roc_auc_score(
            np.repeat([1, 0], 60), np.r_[positive, negative], sample_weight=np.r_[w, w]
        )
        np.testing.assert_allclose(row, [*f1, area], rtol=1e-5)


@pytest.mark.parametrize(("repeats", "shift"), [(1, 0), (10, 0), (10, 0.3)])
def test_intervals_cover_the_truth_about_as_often_as_they_claim(rng, repeats, shift):
    weights = resamples(100, rng)

    def covers():
        draws = rng.normal(size=(repeats, 100)) + shift * rng.normal(size=(repeats, 1))
        _, low, high = estimate(np.array([weighted_mean(weights, draw) for draw in draws]))
        return low < 0 < high

    assert 0.88 < np.mean([covers() for _ in range(300)]) < 0.99


@pytest.mark.parametrize("two_sided", [False, True])
def test_links_are_scored_against_real_strangers_and_by_exact_search(rng, two_sided):
    whole = nx.to_numpy_array(nx.gnp_random_graph(60, 0.3, seed=0))
    sides = np.arange(60) % 2 == 0 if two_sided else None
    if two_sided:
        whole *= sides[:, None] != sides
    new, usable = np.arange(60) < 15, np.arange(60) < 58
    hidden = np.triu(whole * (rng.random((60, 60)) < 0.5) * new[:, None])
    hidden += hidden.T
    test = LinkTest(sp.csr_array(hidden), sp.csr_array(whole - hidden), new, usable, sides, rng)
    own, partner, stranger = test.triples
    assert hidden[own, partner].all()
    assert not whole[own, stranger].any()
    assert (own != stranger).all()
    assert usable[test.triples].all()
    assert not two_sided or (sides[own] != sides[stranger]).all()

    vectors = rng.normal(size=(60, 4))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    recalls = []
    for node in np.flatnonzero(new & hidden[:, usable].any(axis=1)):
        allowed = usable & (whole[node] == hidden[node]) & (np.arange(60) != node)
        allowed &= sides != sides[node] if two_sided else True
        nearest = sorted(np.flatnonzero(allowed), key=lambda k: -unit[k] @ unit[node])[:10]
        recalls.append(hidden[node, nearest].sum() / hidden[node, usable].sum())
    _, recall = test.score(vectors, np.ones((1, 15)), np.arange(60))
    assert recall[0] == pytest.approx(np.mean(recalls))


def test_classifier_ignores_scale_and_never_chooses_a_class_that_it_has_not_seen(rng):
    truth = np.c_[rng.random((200, 3)) < 0.4, np.zeros(200, bool)]
    vectors = truth + 0.1 * rng.normal(size=truth.shape)
    for scale in (1e-8, 1, 1e8):
        classifier = Classifier(scale * vectors, truth)
        np.testing.assert_array_equal(classifier.choose(scale * vectors, truth.sum(axis=1)), truth)
        assert not classifier.choose(scale * vectors, np.full(200, 4))[:, 3].any()
