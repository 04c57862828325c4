import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphtide as gt


@pytest.fixture(scope="session")
def grown(tmp_path_factory):
    """Three groups of 20, clustered in January, and again after the first group gained ten."""
    graph = nx.planted_partition_graph(3, 20, 0.5, 0.02, seed=0)
    ids = [f"n{k}" for k in range(60)]
    vectors = np.eye(3, 8).repeat(20, axis=0) + np.random.default_rng(0).normal(0, 0.1, (60, 8))

    def dated(pairs, day):
        return pd.DataFrame(pairs, columns=["source", "target"]).assign(time=pd.Timestamp(day))

    edges = dated([(ids[u], ids[v]) for u, v in graph.edges], "2024-01-15")
    folder = tmp_path_factory.mktemp("grown") / "model"
    gt.DepthLGP(n_steps=3).fit(edges, gt.Embedding(ids, vectors)).save(folder)
    with gt.Store(folder) as store:
        store.cluster(3)
        pairs = [(f"new{k}", ids[k + step]) for k in range(10) for step in (0, 3, 7)]
        store.add(dated(pairs, "2024-02-15"))
        store.cluster(3)
    return folder
