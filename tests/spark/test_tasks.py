import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

import graphtide as gt
from graphtide.spark import tasks


@pytest.mark.parametrize("sampled", [3, 30])
def test_a_hub_stands_in_with_its_whole_weight_however_few_of_its_edges_came(sampled):
    vectors = gt.Embedding(np.arange(34), np.random.default_rng(0).normal(size=(34, 4)))
    state = gt.DepthLGP(n_steps=0).fit(nx.karate_club_graph(), vectors).fitted_state()
    known = [f"n{k}" for k in range(sampled)]
    rows = pa.table({"id": known, "row": tasks.pack_rows(state.base.table[:sampled])})
    arcs = [
        {"own": "hub", "other": other, "weight": weight, "role": 0, "degree": 30, "split": True}
        for other, weight in [("hub", 0.0), *((node, 2.0) for node in known)]
    ]
    placed = tasks.place(state.predictor, state.reading, None, pa.Table.from_pylist(arcs), rows)
    stand_in = np.frombuffer(placed["row"][0].as_py(), "<f4")
    *_, mass = state.layout.parts
    assert stand_in[mass] == pytest.approx(60)
