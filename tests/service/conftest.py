import shutil

import networkx as nx
import numpy as np
import pytest

import graphtide as gt
from tests.service.servers import Server


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """Three communities of 20, with the nodes a, b and n2 to n59."""
    graph = nx.planted_partition_graph(3, 20, 0.5, 0.02, seed=0)
    ids = ["a", "b", *(f"n{k}" for k in range(2, 60))]
    vectors = np.eye(3, 8).repeat(20, axis=0) + np.random.default_rng(0).normal(0, 0.1, (60, 8))
    edges = [(ids[u], ids[v]) for u, v in graph.edges]
    folder = tmp_path_factory.mktemp("fitted") / "model"
    gt.DepthLGP(n_steps=5).fit(edges, gt.Embedding(ids, vectors)).save(folder)
    return folder


@pytest.fixture(scope="module")
def serve(fitted, tmp_path_factory):
    """Start servers, each on a copy of the model unless one is given. All stop with the module."""
    servers = []

    def serve(*options, model=None, **more):
        model = model or shutil.copytree(fitted, tmp_path_factory.mktemp("served") / "model")
        servers.append(Server(model, *options, **more))
        return servers[-1]

    yield serve
    for server in servers:
        server.stop()
