import numpy as np
import pytest

import graphtide as gt
from graphtide.evaluation import baselines
from tests.depthlgp.helpers import cosine, planted

EDGES, VECTORS = planted(120, 6, weighted=True)
GRAPH = gt.Graph([*EDGES, ("x", "y"), ("y", "n1")])
KNOWN = np.array([node in VECTORS and int(node[1:]) % 5 > 0 for node in GRAPH.ids])
GIVEN, DENSE = VECTORS[GRAPH.ids[KNOWN]], GRAPH.adjacency.toarray()


def test_local_average_is_the_weighted_mean_of_known_neighbours():
    found = baselines.local_average(GRAPH.adjacency, KNOWN, GIVEN)
    for row, weights in zip(found, DENSE[~KNOWN][:, KNOWN], strict=True):
        expected = np.average(GIVEN, axis=0, weights=weights if weights.any() else None)
        np.testing.assert_allclose(row, expected, atol=1e-5)


def test_label_propagation_reaches_the_harmonic_solution():
    laplacian = (np.diag(DENSE.sum(axis=1)) - DENSE)[~KNOWN]
    expected = np.linalg.solve(laplacian[:, ~KNOWN], -laplacian[:, KNOWN] @ GIVEN)
    found = baselines.label_propagation(GRAPH.adjacency, KNOWN, GIVEN)
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_manifold_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    outputs, step, wanted = (
        rng.normal(size=(10, 3)),
        rng.normal(size=(10, 3)),
        rng.normal(size=(4, 3)),
    )
    above, below = (baselines.manifold_loss(outputs + h * step, wanted)[0] for h in (1e-6, -1e-6))
    slope = np.vdot(baselines.manifold_loss(outputs, wanted)[1], step)
    assert (above - below) / 2e-6 == pytest.approx(slope, rel=1e-6)


def test_manifold_network_learns_what_an_average_cannot():
    rng = np.random.default_rng(0)
    edges = [(f"u{k}", f"i{i}") for k in range(60) for i in rng.choice(20, 3, replace=False)]
    graph = gt.Graph(edges)
    vectors = np.array([[1, 0] if node[0] == "u" else [0, 1] for node in graph.ids], np.float32)
    known = ~np.isin(graph.ids, ["u0", "u1", "u2"])
    arguments = graph.adjacency, known, vectors[known]
    assert cosine(baselines.local_average(*arguments), [1, 0]).max() < 0.1
    assert cosine(baselines.manifold_network(*arguments), [1, 0]).min() > 0.8
