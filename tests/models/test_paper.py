"""The paper's recipe, its variants and its theorems."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone

import graphtide as gt
from graphtide.depthlgp.training.recipe import PAPER
from graphtide.depthlgp.transform.network import transform
from tests.depthlgp.helpers import cosine, dense_states, planted
from tests.depthlgp.trainers import make_trainer

EDGES, VECTORS = planted(120, 6, weighted=True)
NEW = [("x", "n0", 1.5), ("x", "n3"), ("y", "x"), ("y", "n6", 0.5)]


def paper_transform(layers, states):
    """x + g~(x), with LeakyReLU. Rows and columns beyond the vectors' width are padding."""
    values = states
    for layer in layers:
        raw = values @ layer[: values.shape[1]] + layer[-1]
        values = np.maximum(raw, 0.1 * raw)
    return states + raw[:, : states.shape[1]] if layers else states


VARIANTS = {
    "published": {},
    "hLGP": {"hidden_layers": ()},
    "deep": {"hidden_layers": (16, 16, 16)},
    "first order": {"second_order": False},
    "shared weights": {"node_weights": "shared"},
    "shared strengths": {"strengths": "shared"},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_predicts_by_the_papers_formula(variant, tmp_path):
    model = gt.DepthLGP(recipe="paper", n_steps=8, **VARIANTS[variant]).fit(EDGES, VECTORS)
    state, ids = model.state_, model.embedding_.ids.tolist()
    p, table, unit = state.predictor, state.base.table, state.settings.unit
    weights, (eta, zeta) = table[:, state.layout.weight][:, :6], p.strengths[:, :6]
    assert (np.ptp(weights, axis=1).max() == 0) == (variant == "shared weights")
    assert (np.ptp(eta) == 0) == (variant == "shared strengths")
    assert (not zeta.any()) == (variant == "first order")
    assert abs(table[:, :6] - (model.embedding_.vectors - p.space[0]) / p.space[1]).max() > 0.01

    grown = nx.Graph()
    grown.add_weighted_edges_from((a, b, w[0] / unit if w else 1) for a, b, *w in EDGES + NEW)
    states = dense_states(
        nx.to_numpy_array(grown, [*ids, "x", "y"]), table[:, :6], weights, eta, zeta
    )
    layers = [p.first, *p.hidden.reshape(-1, 17, 16), p.last] if len(p.first) else []
    assert len(layers) == {"hLGP": 0, "deep": 4}.get(variant, 2)
    expected = paper_transform(layers, states) * p.space[1] + p.space[0]
    model.save(tmp_path / "model")
    loaded = gt.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(NEW).vectors, expected, atol=1e-4)
    np.testing.assert_array_equal(loaded.embedding_[ids], VECTORS[ids])
    assert clone(loaded).make_recipe() == model.make_recipe()


def test_the_papers_recipe_places_newcomers_in_their_community_for_any_threads():
    one, four = (
        gt.DepthLGP(recipe="paper", n_steps=30, n_jobs=n).fit(EDGES, VECTORS) for n in (1, 4)
    )
    assert cosine(one.predict(NEW).vectors, VECTORS["n0"]).min() > 0.9
    np.testing.assert_array_equal(one.predict(NEW).vectors, four.predict(NEW).vectors)


def test_the_default_recipe_takes_the_variants_too():
    options = {"hidden_layers": (), "node_weights": "per_dimension", "n_steps": 10}
    model = gt.DepthLGP(**options).fit(EDGES, VECTORS)
    assert np.ptp(model.state_.base.table[:, model.state_.layout.weight], axis=1).max() > 0
    assert cosine(model.predict(NEW)["x"], VECTORS["n0"]) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"recipe": "ours"},
        {"objective": "links", "recipe": "paper"},
        {"hidden_layers": 64},
        {"hidden_layers": (0,)},
        {"node_weights": True},
        {"strengths": "each"},
    ],
)
def test_bad_option_is_named(options):
    with pytest.raises(gt.InputError, match=next(iter(options))):
        gt.DepthLGP(**options).fit(EDGES, VECTORS)


def recovered(edges, vectors, **changes):
    """Train on single nodes in their whole neighbourhood, then recover each node by Algorithm 1."""
    graph = gt.Graph(edges)
    rates = {"latent_rate": 0.05, "network_rate": 0.1, "shards": 1, "steps": 400, "subgraphs": 12}
    recipe = replace(PAPER, walk_nodes=1, far_share=100, **rates | changes)
    trainer = make_trainer(graph, vectors, recipe)
    trainer.run(1, lambda _: None)
    weights, width, rows = trainer.node_weights(trainer.table, slice(None)), vectors.shape[1], []
    for node in range(graph.n_nodes):
        order = np.r_[np.delete(np.arange(graph.n_nodes), node), node]
        adjacency, known = graph.adjacency.toarray()[np.ix_(order, order)], order[:-1]
        rows.append(
            dense_states(
                adjacency, trainer.table[known, :width], weights[known], *trainer.strengths
            )
        )
    states = np.pad(np.vstack(rows), ((0, 0), (0, 16 - width)))
    return transform(trainer.linear, trainer.layers, trainer.ranges, states, 0 * states)[0][
        :, :width
    ]


def test_theorem_1_any_vectors_can_be_recovered():
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (3, 5)]
    vectors = np.random.default_rng(0).normal(size=(6, 4))
    assert np.linalg.norm(recovered(edges, vectors) - vectors, axis=1).max() < 0.05


def test_theorem_2_without_the_second_order_two_leaves_of_a_hub_cannot_be_told_apart():
    edges, vectors = [("hub", "left"), ("hub", "right")], np.array([[0.0, 1], [1, 0], [-1, 0]])
    first_order = recovered(edges, vectors, zeta=0.0, steps=100)
    # Equal predictions for vectors that lie 2 apart leave an error of at least 1.
    np.testing.assert_allclose(first_order[1], first_order[2], atol=1e-12)
    assert np.linalg.norm(first_order - vectors, axis=1).max() >= 1
    assert np.linalg.norm(recovered(edges, vectors, zeta=10.0) - vectors, axis=1).max() < 0.05
