from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import graphtide as gt
from graphtide.depthlgp.training.recipe import PAPER
from graphtide.depthlgp.training.subgraphs import SubgraphSampler
from tests.depthlgp.helpers import dense_states, planted
from tests.depthlgp.trainers import make_trainer

EDGES, VECTORS = planted(120, 6, weighted=True)


def test_subgraphs_follow_a_walk_and_keep_to_the_papers_limits():
    graph = nx.barabasi_albert_graph(3000, 3, seed=0)
    graph.add_edges_from((0, node) for node in range(1, 1500))
    adjacency = nx.to_scipy_sparse_array(graph, range(3000), float)
    sampler = SubgraphSampler(adjacency, np.arange(3000), replace(PAPER, subgraphs=1))
    sizes = []
    for seed in range(20):
        sample = sampler.draw(np.random.default_rng(seed))
        hidden, count = sample.hidden.tolist(), len(sample.neighbors[0]) - 1
        near, far = set(sample.nodes[:count].tolist()), set(sample.nodes[count:].tolist())
        boundary = nx.node_boundary(graph, hidden)
        assert 2 <= len(hidden) <= 4
        assert nx.is_connected(graph.subgraph(hidden))
        assert near <= boundary
        assert far <= nx.node_boundary(graph, near) - boundary - set(hidden)
        assert len(near) == min(len(boundary), 512)
        assert 0 < len(far) < len(near) / 2
        sizes.append(len(near))
    assert min(sizes) < 512 == max(sizes)


def test_training_runs_algorithm_1_on_each_induced_subgraph():
    graph, rng = gt.Graph(EDGES), np.random.default_rng(0)
    trainer = make_trainer(graph, VECTORS[graph.ids], PAPER, np.float64)
    trainer.tolerance = 1e-12
    for values in (trainer.offsets, trainer.log_strengths):
        values += rng.normal(size=values.shape)
    sampler, parts = trainer.samplers[0], []
    around = sampler._around
    sampler._around = lambda *given: parts.append(around(*given)) or parts[-1]
    sample = sampler.draw(rng)
    states, weights = trainer.forward(sample)[1], trainer.node_weights(trainer.table, slice(None))
    assert len(parts) == PAPER.subgraphs
    for k, (hidden, near, far, _) in enumerate(parts):
        known = np.r_[near, far]
        induced = graph.adjacency.toarray()[np.ix_(np.r_[known, hidden], np.r_[known, hidden])]
        expected = dense_states(
            induced, trainer.table[known, :6], weights[known], *trainer.strengths
        )
        np.testing.assert_allclose(states[sample.labels == k, :6], expected, atol=1e-8)


def test_gradients_add_up_over_overlapping_subgraphs():
    graph, rng = gt.Graph(EDGES), np.random.default_rng(0)
    trainer = make_trainer(graph, VECTORS[graph.ids], PAPER, np.float64)
    trainer.tolerance = 1e-13
    trainer.layers = [layer + 0.1 * rng.normal(size=layer.shape) for layer in trainer.layers]
    sample, _ = trainer.sample(0, 0)
    assert len(np.unique(sample.nodes)) < len(sample.nodes)
    found = trainer.gradient(sample, rng)
    for values, slope in (
        (trainer.table[:, :6], found.latent[:, :6]),
        (trainer.offsets, found.offsets),
    ):
        step = 1e-6 * rng.normal(size=values.shape)
        values += step
        above = trainer.gradient(sample, rng).loss
        values -= 2 * step
        change = (above - trainer.gradient(sample, rng).loss) / 2
        values += step
        assert change == pytest.approx(np.sum(slope * step[found.nodes]), rel=1e-4)
