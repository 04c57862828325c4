import socket
from contextlib import ExitStack

import numpy as np
import pytest

import graphtide as gt
from tests.service.servers import until


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    """A store whose full reply is more than sockets buffer."""
    n, folder = 8000, tmp_path_factory.mktemp("wide") / "model"
    vectors = gt.Embedding(range(n), np.random.default_rng(0).normal(size=(n, 128)))
    gt.DepthLGP(n_steps=0).fit([(k, (k + 1) % n) for k in range(n)], vectors).save(folder)
    return serve(model=folder)


def test_a_copy_is_kept_in_step_by_bookmarks(server):
    def changes(**query):
        return server.http.get("/v1/changes", params=query)

    everything = changes().json()
    with gt.Store(server.model) as store:
        vectors = store.export()
        assert [node["id"] for node in everything["nodes"]] == vectors.ids.tolist()
        assert (np.float32([n["vector"] for n in everything["nodes"]]) == vectors.vectors).all()
        added = server.post("add", [["x", 1]])["nodes"]
        store.remove([2])
        later = changes(since=everything["bookmark"]).json()
        assert (later["nodes"], later["removed"]) == ([added[0] | {"inferred": True}], ["2"])
        assert changes(since=later["bookmark"]).json() == later | {"nodes": [], "removed": []}
        store.compact(purge=True)
    assert [changes(since=s).status_code for s in (later["bookmark"], "what")] == [410, 422]


def test_few_clients_may_hold_a_copy_and_those_that_leave_make_room(server):
    with ExitStack() as stack:
        for _ in range(4):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", server.port))
            client.sendall(b"GET /v1/changes HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert client.recv(12) == b"HTTP/1.1 200"
        assert server.http.get("/v1/changes").status_code == 503
        assert server.post("predict", [["y", 1]])["nodes"]
    until(lambda: server.http.get("/v1/changes?since=what").status_code == 422)


def test_damage_that_appears_while_it_serves_is_not_served(server, run):
    with gt.Store(server.model) as store:
        store.add([("z", 1)])
        store.compact()
        vector = store.get(7000).vectors.tobytes()
    for path in server.model.rglob("*"):
        if path.is_file() and (at := path.read_bytes().find(vector)) >= 0:
            with path.open("r+b") as file:
                file.seek(at)
                file.write(bytes([vector[0] ^ 1]))
    for path in ("nodes?id=7000", "similar?id=1", "changes"):
        assert server.http.get(f"/v1/{path}").status_code == 503
    assert server.http.post("/v1/predict", json={"edges": [["y", 7000]]}).status_code == 503
    assert "is damaged" in server.log
    assert "is damaged" in run("serve", server.model, "--port", server.port).err
