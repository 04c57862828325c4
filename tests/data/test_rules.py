"""The input rules give the same edges wherever they are applied."""

import numpy as np
import pytest

import graphtide as gt
from graphtide.data.convert import as_edges
from graphtide.depthlgp.placement.arrivals import resolve
from tests.depthlgp.helpers import TRI, TRI_VECTORS


@pytest.fixture(scope="module")
def model():
    return gt.DepthLGP(n_steps=3).fit([(*edge, 2.0) for edge in TRI], TRI_VECTORS)


def messy_rows(rng, names, count):
    weights = rng.choice([None, 0, 0.2, 1.0, 5.0], count).tolist()
    return [(*rng.choice(names, 2).tolist(), weight) for weight in weights]


@pytest.mark.parametrize("seed", range(10))
def test_a_batch_has_the_edges_of_its_graph(model, seed):
    rng = np.random.default_rng(seed)
    rows = messy_rows(rng, list("uvwxyz"), rng.integers(1, 30))
    graph = gt.Graph(rows).edge_list()
    weights = np.full(len(graph), np.nan) if graph.weight is None else graph.weight
    ends = (end.to_pylist() for end in graph.ends())
    expected = dict(zip(zip(*ends, strict=True), np.nan_to_num(weights, nan=2), strict=True))

    arrivals = resolve(model.state_, as_edges(rows))
    ends = (arrivals.coming.strings[end - 6] for end in (arrivals.low, arrivals.high))
    assert dict(zip(zip(*ends, strict=True), arrivals.weights, strict=True)) == expected
