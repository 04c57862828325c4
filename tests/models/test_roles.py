"""Models and stores whose edges have a direction or a relation."""

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from tests.depthlgp.helpers import cosine

CENTERS = np.random.default_rng(0).normal(size=(4, 8))
STEPS = {"next": 1, "across": 2}  # A relation leads this many groups on.


def frame(rows):
    return pd.DataFrame(rows, columns=["source", "target", "kind"])


@pytest.fixture(scope="module")
def typed():
    rng = np.random.default_rng(0)
    rows = [
        (f"n{k}", f"n{4 * rng.integers(75) + (k + STEPS[kind]) % 4}", kind)
        for k in range(300)
        for kind in rng.choice(list(STEPS), 2)
    ]
    vectors = CENTERS[np.arange(300) % 4] + rng.normal(0, 0.1, (300, 8))
    graph = gt.Graph(frame(rows), directed=True, relation="kind")
    return gt.DepthLGP(n_steps=60).fit(graph, {f"n{k}": v for k, v in enumerate(vectors)})


def group_of(vectors):
    return np.argmax(cosine(vectors[..., None, :], CENTERS), axis=-1).tolist()


def test_the_same_neighbour_means_another_place_in_each_role(typed):
    batch = frame([("x", "n0", "next"), ("n0", "y", "next"), ("z", "n0", "across")])
    assert group_of(typed.predict(batch).vectors) == [3, 1, 2]


def test_a_vector_ignores_the_rest_of_the_batch(typed):
    rng = np.random.default_rng(0)
    batch = [("x", "n0", "next"), ("x", "n0", "across"), ("n9", "x", "next"), ("y", "x", "next")]
    others = [(f"a{k % 900}", f"n{k % 299}", rng.choice(list(STEPS))) for k in range(3000)]
    alone, mixed = typed.predict(frame(batch)), typed.predict(frame(others + batch[::-1]))
    np.testing.assert_array_equal(mixed[alone.ids], alone.vectors)


def test_a_store_remembers_the_roles_of_waiting_and_revised_nodes(typed, tmp_path):
    typed.save(tmp_path / "store")
    first, second = frame([("x", "n0", "next")]), frame([("n6", "x", "next")])
    gt.Store(tmp_path / "store").add(first)
    store = gt.Store(tmp_path / "store")
    store.compact()
    expected = typed.predict(pd.concat([first, second]))["x"]
    np.testing.assert_allclose(store.add(second, revise=True)["x"], expected, atol=1e-5)
    store.refresh(gt.load(tmp_path / "store").embedding_)
    assert group_of(store.predict(frame([("n0", "y", "next")]))["y"]) == 1


def test_tuples_keep_their_direction():
    rows = [(f"n{k}", f"n{(k + step) % 200}") for k in range(200) for step in (1, 5)]
    vectors = {f"n{k}": CENTERS[k % 4] for k in range(200)}
    model = gt.DepthLGP(n_steps=60).fit(gt.Graph(rows, directed=True), vectors)
    assert [group_of(model.predict([edge])["x"]) for edge in (("x", "n0"), ("n0", "x"))] == [3, 1]


def test_an_unseen_relation_is_an_error_that_lists_the_known_ones(typed):
    with pytest.raises(gt.InputError, match=r"'likes'.*across, next"):
        typed.predict(frame([("x", "n0", "likes")]))


def test_the_node_table_does_not_grow_with_the_relations():
    rows = [(f"n{k}", f"n{(k + 1) % 400}", f"r{k}") for k in range(400)]
    vectors = {f"n{k}": CENTERS[k % 4] for k in range(400)}
    state = gt.DepthLGP(n_steps=2).fit(gt.Graph(frame(rows), relation="kind"), vectors).state_
    assert state.base.table.shape == (400, 48)
    assert sum(array.size for array in state.predictor) < 400 * 100
