from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import graphtide as gt
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.training.objectives import Targets
from graphtide.depthlgp.training.recipe import RECIPES
from graphtide.depthlgp.training.sampling import Sampler, choose_seeds
from graphtide.depthlgp.training.trainer import Trainer
from graphtide.depthlgp.transform.inputs import describe
from graphtide.depthlgp.transform.known import table_rows
from graphtide.depthlgp.transform.network import transform
from graphtide.depthlgp.transform.predictor import pack_predictor
from tests.depthlgp.helpers import planted

WIDTH = 5
VARIANTS = {
    "vectors": RECIPES["vectors"],
    "links": RECIPES["links"],
    "per dimension": replace(
        RECIPES["vectors"], weights_per_dimension=True, strengths_per_dimension=False
    ),
    "deep, residual": replace(RECIPES["vectors"], layers=(7, 20, 6), linear=False),
    "no network": replace(RECIPES["vectors"], layers=(), linear=False),
}


def shaken_trainer(recipe, dtype):
    """Return a trainer whose parameters are far from their start and from any optimum."""
    rng = np.random.default_rng(0)
    edges, vectors = planted(80, WIDTH, weighted=True)
    graph = gt.Graph(edges)
    targets = Targets(vectors[graph.ids].astype(dtype), np.full(WIDTH, 0.1, dtype), 1.3)
    layout = Layout(16, recipe.weights_per_dimension)
    space = np.array([targets.center, [targets.scale] * WIDTH], np.float32)
    table = table_rows(targets.vectors, space, layout).astype(dtype)
    table[:, layout.degree] = np.diff(graph.adjacency.indptr)
    recipe = replace(recipe, hidden_share=0.3)
    trainer = Trainer(graph.adjacency, None, table, layout, targets, recipe, seed=0)
    trainer.tolerance = 1e-13
    trainer.measure_inputs()
    trainer.linear = trainer.linear.astype(dtype)
    trainer.layers = [layer.astype(dtype) for layer in trainer.layers]
    for values in [*trainer.shared, trainer.offsets]:
        values += 0.1 * rng.normal(size=values.shape)
    return trainer, space


@pytest.mark.parametrize("variant", VARIANTS)
def test_gradients_equal_finite_differences(variant):
    trainer, _ = shaken_trainer(VARIANTS[variant], np.float64)
    sample, _ = trainer.sample(0, 0)
    assert len(trainer.forward(sample)[0].groups.anchors) > 0

    def gradient():
        return trainer.gradient(sample, np.random.default_rng(1))

    found = gradient()
    latent, offsets = np.zeros((80, WIDTH)), np.zeros_like(trainer.offsets)
    latent[found.nodes], offsets[found.nodes] = found.latent[:, :WIDTH], found.offsets
    pairs = [*zip(trainer.shared, found.shared, strict=True)]
    pairs += [(trainer.table[:, :WIDTH], latent), (trainer.offsets, offsets)]
    rng = np.random.default_rng(2)
    for values, slope in pairs:
        step = 1e-6 * rng.normal(size=values.shape)
        values += step
        above = gradient().loss
        values -= 2 * step
        below = gradient().loss
        values += step
        assert values.size == 0 or abs(above - below) > 1e-11
        assert (above - below) / 2 == pytest.approx(np.sum(slope * step), rel=1e-4, abs=1e-13)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_kernel_applies_the_transform_that_was_trained(variant):
    trainer, space = shaken_trainer(VARIANTS[variant], np.float32)
    system, states, _ = trainer.forward(trainer.sample(0, 0)[0])
    inputs = describe(*system[:3], 16)
    network = trainer.linear, trainer.layers
    expected = transform(*network, trainer.ranges, states, inputs)[0][:, :WIDTH]
    constants = np.vstack([trainer.ranges, np.zeros((6, 16))])
    predictor = pack_predictor(trainer.strengths, *network, constants, space, np.zeros((1, 3)))
    vectors, _ = predictor.finish(states, inputs)
    np.testing.assert_allclose(vectors, expected * space[1] + space[0], atol=1e-5)


def test_a_sample_stays_small_beside_a_hub_in_a_large_graph():
    count = 200_000
    ring = np.arange(1, count)
    ends = np.r_[ring, ring], np.r_[np.zeros_like(ring), np.roll(ring, 1)]
    half = sp.csr_array((np.ones(2 * len(ring)), ends), (count, count))
    adjacency = sp.csr_array(half + half.T)
    sampler = Sampler(adjacency, np.r_[np.zeros(count // 10, int), ring], RECIPES["vectors"])
    for seed in range(3):
        sample = sampler.draw(np.random.default_rng(seed))
        assert len(sample.nodes) + len(sample.neighbors[1]) < 15_000
        assert not np.isin(sample.nodes, sample.hidden).any()


def test_sampled_neighbours_are_reweighted_to_stand_for_all():
    adjacency = sp.csr_array(1 - np.eye(200))
    recipe = replace(RECIPES["vectors"], hidden_nodes=1)
    sample = Sampler(adjacency, np.arange(200), recipe).draw(np.random.default_rng(0))
    starts, _, weights = sample.neighbors
    assert np.diff(starts).max() < 50
    assert np.add.reduceat(weights, starts[:-1]).mean() == pytest.approx(198, abs=2)


def test_times_favour_the_latest_arrivals():
    graph = gt.Graph([(f"{k:03}", f"{k + 1:03}", 1.0, k) for k in range(99)])
    assert np.mean(choose_seeds(graph.adjacency, None) >= 89) == 0.11
    assert np.mean(choose_seeds(graph.adjacency, graph.times) >= 89) > 0.5
