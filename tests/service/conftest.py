import os
import re
import shutil
import subprocess
import sys
import time

import httpx
import networkx as nx
import numpy as np
import pytest

import graphtide as gt


class Server:
    """`graphtide serve` in a process of its own, on a loopback port, with a client for it."""

    def __init__(self, model, *options, token="", port=0):
        self.model, self._log = model, model.with_name(f"{time.time_ns()}.log")
        command = [sys.executable, "-m", "graphtide", "serve", model, "--port", port, *options]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                map(str, command), stderr=log, env=os.environ | {"GRAPHTIDE_TOKEN": token}
            )
        until(lambda: "describes it" in self.log or self.process.poll() is not None)
        found = re.search(r"http://127.0.0.1:(\d+)", self.log)
        assert found, self.log
        self.url, self.port = found[0], int(found[1])
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    @property
    def log(self):
        return self._log.read_text()

    def post(self, route, edges, **fields):
        response = self.http.post(f"/v1/{route}", json={"edges": edges, **fields})
        assert response.status_code == 200, response.text
        return response.json()

    def stop(self):
        self.http.close()
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()


def until(condition):
    """Wait for something that must happen. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(name="until")
def until_fixture():
    return until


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
