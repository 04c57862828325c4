import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

import graphtide as gt
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.training.objectives import Targets
from graphtide.depthlgp.training.recipe import SKIP_GRAM
from graphtide.depthlgp.training.skipgram import SkipGramTrainer, skip_gram_loss
from graphtide.depthlgp.transform.known import table_rows
from tests.depthlgp.helpers import cosine, dense_states, planted

EDGES, VECTORS = planted(150, 5, weighted=True)
NEW = [("x", "n0"), ("x", "n3"), ("x", "n6")]
SMALL = {"n_components": 16, "n_walks": 5, "walk_length": 20, "n_steps": 25, "n_jobs": 1}


@pytest.fixture(scope="module")
def model():
    return gt.Node2VecPlusPlus(**SMALL).fit([*EDGES, ("alone", "alone")])


def make_trainer(dtype, **changes):
    graph, layout, rng = gt.Graph(EDGES), Layout(16, False), np.random.default_rng(0)
    targets = Targets(VECTORS[graph.ids].astype(dtype), np.full(5, 0.1, dtype), 1.3)
    table = table_rows(targets.vectors, np.array([[0.1] * 5, [1.3] * 5]), layout).astype(dtype)
    table[:, layout.degree] = np.diff(graph.adjacency.indptr)
    walks = {"contexts": 0.3 * rng.normal(size=(150, 5)), "window": 3, "p": 0.5, "q": 2.0}
    recipe = replace(SKIP_GRAM, **changes)
    return SkipGramTrainer(graph.adjacency, None, table, layout, targets, recipe, 0, **walks)


def test_the_loss_is_skip_gram_with_five_negatives():
    rng = np.random.default_rng(0)
    vectors, contexts, negatives = (rng.normal(size=s) for s in ((3, 4), (3, 2, 4), (7, 4)))
    terms = [
        0.75 * np.log1p(np.exp(-v @ near))
        + 0.25 * np.log1p(np.exp(-v @ far))
        + 5 * np.mean(np.log1p(np.exp(negatives @ v)))
        for v, (near, far) in zip(vectors, contexts, strict=True)
    ]
    loss = skip_gram_loss(vectors, contexts, np.array([0.75, 0.25]), negatives)[0]
    assert loss == pytest.approx(np.mean(terms))


def test_gradients_equal_finite_differences():
    trainer, rng = make_trainer(np.float64), np.random.default_rng(1)
    trainer.tolerance = 1e-13
    sample, _ = trainer.sample(0, 0)

    def gradient():
        return trainer.gradient(sample, np.random.default_rng(2))

    found = gradient()
    for values, rows, slope in [
        (trainer.contexts, *found.own),
        (trainer.table[:, :5], found.nodes, found.latent[:, :5]),
        (trainer.log_strengths, slice(None), found.shared[1]),
    ]:
        step = 1e-6 * rng.normal(size=values.shape)
        values += step
        above = gradient().loss
        values -= 2 * step
        change = (above - gradient().loss) / 2
        values += step
        assert change == pytest.approx(np.sum(slope * step[rows]), rel=1e-4)


def test_training_lowers_the_loss_and_moves_the_contexts():
    trainer = make_trainer(np.float32, steps=40)
    samples, start = (
        [trainer.sample(1000, 0)[0], trainer.sample(1001, 0)[0]],
        trainer.contexts.copy(),
    )

    def loss():
        return sum(trainer.gradient(sample, np.random.default_rng(0)).loss for sample in samples)

    before = loss()
    trainer.run(1, lambda _: None)
    assert loss() < 0.95 * before
    assert (trainer.contexts != start).any(axis=1).all()


def test_a_nodes_own_vector_is_algorithm_1_with_that_node_left_out():
    trainer = make_trainer(np.float32, layers=(), linear=False, steps=5)
    trainer.run(1, lambda _: None)
    weights = trainer.node_weights(trainer.table, slice(None))
    for node in (0, 70, 149):
        order = np.r_[np.delete(np.arange(150), node), node]
        adjacency, known = trainer.adjacency.toarray()[np.ix_(order, order)], order[:-1]
        state = dense_states(
            adjacency, trainer.table[known, :5], weights[known], *trainer.strengths
        )
        np.testing.assert_allclose(trainer.targets.vectors[node], 1.3 * state[0] + 0.1, atol=1e-4)


def test_it_finds_communities_and_places_newcomers_among_them(model):
    vectors = model.embedding_
    assert "alone" not in vectors
    nearest = [(node, vectors.most_similar(node, k=1)[0][0]) for node in vectors]
    assert np.mean([int(a[1:]) % 3 == int(b[1:]) % 3 for a, b in nearest]) > 0.9
    assert {int(n[1:]) % 3 for n, _ in vectors.most_similar(model.predict(NEW)["x"], k=5)} == {0}


def test_it_repeats_saves_loads_and_pickles(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = gt.load(tmp_path / "model")
    assert type(loaded) is gt.Node2VecPlusPlus
    assert loaded.get_params() == model.get_params() | {"n_jobs": None}
    again = clone(model).fit(reversed([*EDGES, ("alone", "alone")]))
    for other in (loaded, again, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict(NEW).vectors, model.predict(NEW).vectors)


def test_it_refuses_vectors_that_it_would_ignore():
    with pytest.raises(gt.InputError, match="fit a DepthLGP"):
        gt.Node2VecPlusPlus().fit(EDGES, VECTORS)


def test_a_refresh_trains_it_again_in_the_old_orientation(model, tmp_path):
    model.save(path := tmp_path / "model")
    with gt.Store(path, n_jobs=1) as store:
        store.add(NEW)
        assert store.refresh().given_cosine > 0.8
        assert not store.get(["x"]).inferred.any()
        assert cosine(store.predict([("y", "n9")])["y"], model.predict([("y", "n9")])["y"]) > 0.8
        assert type(gt.load(path)) is gt.Node2VecPlusPlus
        store.refresh(VECTORS)
    assert type(gt.load(path)) is gt.DepthLGP
