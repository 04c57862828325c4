import pickle

import numpy as np
import pytest

import graphtide as gt


def test_behaves_like_a_read_only_mapping():
    vectors = pickle.loads(pickle.dumps(gt.Embedding(["b", 7], [[1, 2], [3, 4]])))
    assert list(vectors) == ["b", "7"]
    assert vectors[[7.0, "b"]].tolist() == [[3, 4], [1, 2]]
    assert (7 in vectors, "007" in vectors, None in vectors) == (True, False, False)
    assert (vectors.confidence.tolist(), vectors.inferred.tolist()) == ([1, 1], [False, False])
    for error in (KeyError, gt.InputError):
        with pytest.raises(error, match="no vector for the id 'x'"):
            vectors["x"]
    with pytest.raises(ValueError, match="read-only"):
        vectors["b"][0] = 0


@pytest.mark.parametrize(
    ("ids", "values", "message"),
    [
        ([7, "7"], [[1], [2]], "row 2: the id '7' already has a vector"),
        (["a", "b"], [[1], [np.nan]], "row 2: the vector of 'b'"),
        (["a"], [[1e60]], "float32's range"),
        (["a"], [[1], [2]], "1 id but 2 vectors"),
        (["a", "b"], [[1], [2, 3]], "equal length"),
        (["a"], [1, 2], r"shape \(2,\)"),
        ("ab", [[1], [2]], "collection of ids"),
    ],
)
def test_bad_vectors_name_the_cause(ids, values, message):
    with pytest.raises(gt.InputError, match=message):
        gt.Embedding(ids, values)


def test_a_placement_knows_its_unplaced_nodes():
    placed = gt.Placement.from_parts(["x"], np.ones((1, 2), "f"), np.float32([0.5]), ["q"])
    placed = pickle.loads(pickle.dumps(placed))
    assert (placed.unplaced.tolist(), placed.clusters) == (["q"], None)
    assert placed.to_frame().to_numpy().tolist() == [["x", 1, 1, 0.5, True]]
    with pytest.raises(KeyError, match="unplaced"):
        placed["q"]


@pytest.mark.parametrize("k", [1, 3, 10, 9000])
@pytest.mark.parametrize("among", [None, "n1", "n11", ["n5", "n11", "n900", "absent"], []])
def test_most_similar_agrees_with_a_full_sort(k, among):
    random = np.random.default_rng(0)
    values = random.normal(size=(6000, 8)) * 10.0 ** random.integers(-36, 37, (6000, 1))
    vectors = gt.Embedding([f"n{i}" for i in range(6000)], values)
    units = values / np.linalg.norm(values, axis=1, keepdims=True)
    cosines = dict(zip(vectors.ids, units @ units[11], strict=True))
    allowed = [
        node
        for node in cosines
        if among is None or (node.startswith(among) if isinstance(among, str) else node in among)
    ]
    expected = sorted((cosines[node] for node in allowed if node != "n11"), reverse=True)[:k]
    found = vectors.most_similar("n11", k, among)
    assert [cosine for _, cosine in found] == pytest.approx(expected, abs=1e-5)
    assert [cosines[node] for node, _ in found] == pytest.approx(expected, abs=1e-5)


def test_most_similar_to_a_vector():
    vectors = gt.Embedding(["a", "zero", "b"], [[1, 0], [0, 0], [2, 0]])
    assert vectors.most_similar([5, 0]) == [("a", 1), ("b", 1), ("zero", 0)]
    assert gt.Embedding([], np.zeros((0, 2))).most_similar([1, 0]) == []
    for query in ([0, 0], [1, 2, 3], [np.nan, 1], "zero"):
        with pytest.raises(gt.InputError):
            vectors.most_similar(query)
