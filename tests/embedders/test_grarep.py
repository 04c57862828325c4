import networkx as nx
import numpy as np
import pytest
from sklearn.preprocessing import normalize

import graphtide as gt
from graphtide.embedders import grarep


def planted(size, inside, seed=0):
    graph = nx.planted_partition_graph(4, size, inside, inside / 20, seed=seed)
    rng = np.random.default_rng(seed)
    return gt.Graph([(a, b, rng.uniform(0.5, 2)) for a, b in graph.edges])


def textbook(graph, order, rank):
    walk = graph.adjacency.toarray()
    walk /= walk.sum(axis=1, keepdims=True)
    parts = []
    for k in range(1, order + 1):
        power = np.linalg.matrix_power(walk, k)
        left, values, _ = np.linalg.svd(np.log(np.maximum(len(walk) * power / power.sum(0), 1)))
        parts.append(left[:, :rank] * np.sqrt(values[:rank]))
    return np.hstack(parts)


def gram_error(ours, exact):
    return np.linalg.norm(ours @ ours.T - exact @ exact.T) / np.linalg.norm(exact @ exact.T)


@pytest.mark.parametrize(("size", "inside"), [(10, 0.6), (150, 0.025)])
def test_small_graph_equals_the_dense_formula(size, inside):
    graph = planted(size, inside)
    ours = gt.GraRep(n_components=12, order=3).fit_transform(graph).vectors
    assert gram_error(ours, textbook(graph, 3, 4)) < 1e-4


def test_iterative_factorisations_agree_with_the_dense_formula(monkeypatch):
    monkeypatch.setattr(grarep, "_DIRECT", 0)
    monkeypatch.setattr(grarep, "_ROWS", 64)
    graph = planted(80, 0.2)
    one, four = (gt.GraRep(n_components=12, order=3, n_jobs=n).fit_transform(graph) for n in (1, 4))
    assert gram_error(one.vectors, textbook(graph, 3, 4)) < 1e-3
    np.testing.assert_array_equal(one.vectors, four.vectors)


def test_error_falls_as_landmarks_are_added():
    graph = planted(100, 0.2)
    exact = textbook(graph, 3, 4)
    errors = [
        gram_error(
            gt.GraRep(n_components=12, order=3, n_landmarks=n).fit_transform(graph).vectors, exact
        )
        for n in (30, 200, 400)
    ]
    assert errors[0] > errors[1] > errors[2]
    assert errors[1] < 0.1


def test_graph_smaller_than_the_vectors_and_with_an_isolated_node():
    vectors = gt.GraRep().fit_transform([("a", "b"), ("b", "c"), ("d", "e"), ("z", "z")])
    assert vectors.ids.tolist() == list("abcde")
    assert vectors.vectors.shape == (5, 128)
    assert np.isfinite(vectors.vectors).all()
    assert vectors.vectors.any(axis=1).all()


def test_tiny_components_are_told_apart():
    pairs = [(f"a{k}", f"b{k}") for k in range(30)]
    rows = [*nx.planted_partition_graph(40, 15, 0.9, 0.001, seed=0).edges, *pairs]
    found = gt.GraRep(n_components=16, order=2).fit_transform(rows)
    ends = [normalize(found[list(side)]) for side in zip(*pairs, strict=True)]
    assert (ends[0] @ ends[1].T).argmax(axis=1).tolist() == list(range(30))


def test_a_star_with_less_rank_than_dimensions_repeats():
    star = nx.star_graph(1100)
    first, second = (gt.GraRep(n_components=8, order=1).fit_transform(star) for _ in range(2))
    np.testing.assert_allclose(first.vectors, second.vectors, atol=1e-6)
    assert first.vectors.any(axis=0).sum() == 2


def test_each_step_needs_a_dimension():
    with pytest.raises(gt.InputError, match="a dimension for each step"):
        gt.GraRep(n_components=3).fit([("a", "b")])
