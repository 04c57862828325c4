from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import graphtide as gt
from graphtide.depthlgp.training.recipe import RECIPES
from graphtide.depthlgp.training.sampling import Sampler, choose_seeds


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
