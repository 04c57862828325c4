import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import normalize

import graphtide as gt
from graphtide._core.random import stream
from graphtide.embedders.walks import fill_walks, make_walker
from tests.depthlgp.helpers import edges, planted


def walks_on(graph, starts, length, **bias):
    walks = np.empty((len(starts), length), np.int32)
    fill_walks(make_walker(graph.adjacency, **bias), np.asarray(starts), stream(0), walks)
    return walks


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2), (4, 0.25), (1e-3, 1), (1e3, 1e3)])
def test_steps_have_the_exact_probabilities(p, q, weighted):
    rows = edges("0 1 1; 1 2 3; 0 2 1; 1 3 0.5; 1 4 2; 3 4 1; 2 5 1; 5 6 1")
    graph = gt.Graph(rows if weighted else [row[:2] for row in rows])
    weights = graph.adjacency.toarray()
    walks = walks_on(graph, np.arange(140_000) % 7, 3, p=p, q=q)
    counts = np.zeros((7, 7, 7))
    np.add.at(counts, tuple(walks.T), 1)
    bias = np.where(np.eye(7, dtype=bool), 1 / p, np.where(weights > 0, 1, 1 / q))
    second = weights[None] * bias[:, None]
    first = weights / weights.sum(axis=1, keepdims=True)
    expected = 20_000 * first[:, :, None] * second / second.sum(axis=2, keepdims=True)
    assert (abs(counts - expected) <= 5 * np.sqrt(expected) + (expected > 0)).all()


def test_dead_ends_invent_no_node():
    graph = gt.Graph(edges("1 2; 2 3; 4 3"))
    walks = walks_on(graph, np.arange(4), 50, p=2, q=0.5)
    assert graph.adjacency.toarray()[walks[:, :-1], walks[:, 1:]].all()
    vectors = gt.Node2Vec(n_components=3).fit_transform(graph)
    assert vectors.ids.tolist() == ["1", "2", "3", "4"]
    assert np.isfinite(vectors.vectors).all()


def accuracy(rows, **options):
    vectors = gt.Node2Vec(**options).fit_transform(rows)
    groups = [int(node[1:]) % 5 for node in vectors.ids]
    return cross_val_score(LogisticRegression(), vectors.vectors, groups).mean()


def test_recovers_a_planted_partition():
    rows, _ = planted(groups=5)
    assert accuracy(rows, n_components=20, n_walks=1, walk_length=2) < 0.5
    assert accuracy(rows, n_components=20, walk_length=30, n_jobs=2) > 0.95


@pytest.mark.parametrize(("width", "blocks"), [(5, 1), (70, 2)])
def test_smoothing_equals_the_dense_formula(width, blocks):
    rng = np.random.default_rng(0)
    graph = gt.Graph(
        [(k, (k + far) % 1500, rng.uniform(1, 3)) for k in range(1500) for far in (1, 2)]
    )
    embedder = gt.Node2Vec(n_components=width, n_walks=1, walk_length=5, n_jobs=1)
    vectors = embedder.fit_transform(graph).vectors.astype(float)
    step = np.eye(1500) / 4 + 0.75 * normalize(graph.adjacency.toarray(), "l1")

    def averaged(vectors, passes):
        parts = [normalize(part) for part in np.hsplit(vectors, blocks)]
        for _ in range(passes):
            parts = [normalize(step @ part) for part in parts]
        return np.hstack(parts)

    vectors = averaged(vectors - vectors.mean(axis=0), 4)
    left, _, right = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    found = embedder.set_params(smoothing=6).fit_transform(graph).vectors
    np.testing.assert_allclose(found, 3 * normalize(averaged(left @ right, 2)), atol=2e-3)


@pytest.mark.parametrize("rows", ["a b", "a b; b c; c a", "a b; a c; a d; e f; q q"])
def test_smoothing_keeps_the_length_in_a_graph_smaller_than_the_vectors(rows):
    vectors = gt.Node2Vec(smoothing=40).fit_transform(edges(rows)).vectors
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 3, rtol=1e-4)


def test_smoothing_bears_weights_whose_ratio_no_float_holds():
    rows = [(0, 1, 1e-300), (1, 2, 1e300), (2, 3, 1.0), (4, 5, 1e-300)]
    vectors = gt.Node2Vec(n_components=8, smoothing=6).fit_transform(rows).vectors
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 3, rtol=1e-4)


def test_smoothing_makes_up_for_short_walks():
    rows, _ = planted(groups=5)
    short = {"n_components": 20, "n_walks": 1, "walk_length": 3, "n_jobs": 1}
    assert accuracy(rows, **short) < 0.8
    assert accuracy(rows, **short, smoothing=8) > 0.95


def test_one_thread_repeats_exactly_for_any_row_order():
    rows, _ = planted(500)
    embedder = gt.Node2Vec(n_components=8, n_walks=2, q=2, n_jobs=1)
    first = embedder.fit_transform(rows).vectors
    np.testing.assert_array_equal(embedder.fit_transform(rows[::-1]).vectors, first)
    assert not np.array_equal(
        embedder.set_params(random_state=1).fit_transform(rows).vectors, first
    )


def test_a_hub_needs_no_table_of_its_own():
    star = gt.Graph(np.c_[np.zeros(50_000, int), np.arange(1, 50_001)].T)
    embedder = gt.Node2Vec(n_components=16, n_walks=1, walk_length=10, p=0.5, q=2)
    embedder.fit(edges("a b"))
    tracemalloc.start()
    vectors = embedder.fit_transform(star).vectors
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert vectors.shape == (50_001, 16)
    assert abs(vectors).max() < 10
    assert peak < 50e6


def test_long_training_on_tiny_components_stays_bounded():
    rows = [(f"a{k}", f"b{k}") for k in range(20)]
    vectors = gt.Node2Vec(n_components=16, n_walks=200, window=40).fit_transform(rows).vectors
    assert np.linalg.norm(vectors, axis=1).max() < 15


def test_a_node_without_edges_gets_no_vector(caplog):
    assert gt.Node2Vec(n_components=2).fit_transform(edges("a b; q q")).ids.tolist() == ["a", "b"]
    assert "No vector for 1 node" in caplog.text
    with pytest.raises(gt.InputError, match="no edges"):
        gt.Node2Vec().fit(edges("q q"))


@pytest.mark.parametrize(
    "options",
    [
        {"p": 0},
        {"q": np.nan},
        {"window": 0},
        {"smoothing": -1},
        {"walk_length": 1},
        {"n_components": 10**9},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(gt.InputError, match=f"^{next(iter(options))} is"):
        gt.Node2Vec(**options).fit(edges("a b"))
