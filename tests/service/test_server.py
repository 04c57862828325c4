import json
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import numpy as np
import pytest

import graphtide as gt
from tests.service.servers import until

TOKEN = "open-sesame-0123456789"


@pytest.fixture(scope="module")
def restarted(serve):
    """Kill a server amid adds, and start two workers in its place."""
    server, acknowledged = serve(), {}
    batches = [[[f"x{k}", "a"], [f"y{k}", f"x{k}"]] for k in range(2000)]

    def send(first):
        for k in range(first, len(batches), 4):
            try:
                acknowledged[k] = server.post("add", batches[k])["nodes"]
            except httpx.TransportError:
                return k
        return k

    with ThreadPoolExecutor(4) as pool:
        interrupted = pool.map(send, range(4))
        until(lambda: len(acknowledged) >= 30)
        server.process.kill()
    server.process.wait()
    again = serve("--workers", 2, model=server.model, port=server.port)
    return again, batches, acknowledged, list(interrupted)


def test_acknowledged_adds_survive_a_kill_and_the_rest_can_be_sent_again(restarted):
    again, batches, acknowledged, interrupted = restarted
    stored = gt.load(again.model).embedding_
    assert all(f"x{k}" in stored for k in acknowledged)
    assert all((f"x{k}" in stored) == (f"y{k}" in stored) for k in range(len(batches)))

    assert all(again.post("add", batches[k])["nodes"] == acknowledged[k] for k in acknowledged)
    assert all(len(again.post("add", batches[k])["nodes"]) == 2 for k in interrupted)


def assert_finishes_on_sigterm(server, route):
    body = json.dumps({"edges": [["last", "a"]]}).encode()
    head = (
        f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Authorization: Bearer {TOKEN}\r\n"
        f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    connect = partial(socket.create_connection, ("127.0.0.1", server.port), 120)
    with connect() as client, connect() as idle:
        idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b"200 OK" in idle.recv(1000)
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(1000)
        server.process.terminate()
        idle.makefile().read()  # A server that is stopping closes its idle connections.
        client.sendall(body)
        assert b"200 OK" in client.recv(1000)
    assert server.process.wait(60) == 0


def test_workers_follow_other_writers_without_a_failed_request(restarted):
    server, done, seen = restarted[0], threading.Event(), []
    edges = [["x", "a"], ["x", "n30"]]

    def placed():
        return float(re.search(r'outcome="placed"} (.*)', server.http.get("/metrics").text)[1])

    before = placed()

    def ask():
        with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as http:
            for _ in range(10_000):
                answer = http.post("/v1/predict", json={"edges": edges}).raise_for_status().json()
                seen.append((answer["space"], len(answer["nodes"][0]["vector"])))
                if done.wait(0.01):
                    return

    with gt.Store(server.model) as store, ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(ask) for _ in range(3)]
        try:
            until(lambda: seen)
            store.add([("outside", "a")])
            assert server.post("add", [["inside", "outside"]])["unplaced"] == []
            store.compact()
            old = store.export()
            store.refresh(gt.Embedding(old.ids, old.vectors[:, :4]))
            answer = server.post("predict", edges)
            np.testing.assert_allclose(
                answer["nodes"][0]["vector"], store.predict(edges)["x"], 1e-6
            )
            assert (answer["space"], answer["version"]) == (2, store.version)
        finally:
            done.set()
        for client in clients:
            client.result()
    assert set(seen) <= {(1, 8), (2, 4)}
    assert placed() - before == len(seen) + 3
    assert_finishes_on_sigterm(server, "add")
    assert "last" in gt.load(server.model).embedding_


def test_a_token_is_required_and_read_only_refuses_changes(serve):
    server = serve("--read-only", token=TOKEN)
    assert server.http.get("/healthz").status_code == 200
    assert server.http.head("/healthz").status_code == 200
    for wrong in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xff"):
        for path in ("/v1/info", "/metrics", "/openapi.json"):
            response = server.http.get(path, headers={"authorization": wrong})
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")

    server.http.headers.update({"authorization": f"Bearer {TOKEN}", "host": "proxy.example"})
    assert server.post("predict", [["x", "a"]])["nodes"]
    assert server.http.get("/openapi.json").json()["security"] == [{"token": []}]
    assert server.http.post("/v1/add", json={"edges": [["x", "a"]]}).status_code == 403
    assert server.http.delete("/v1/nodes?id=a").status_code == 403
    assert server.http.post("/v1/remove", json={"ids": ["a"]}).status_code == 403
    assert server.http.get("/v1/info").json()["version"] == 0
    assert_finishes_on_sigterm(server, "predict")
    assert TOKEN not in server.log


@pytest.mark.parametrize(
    ("host", "token"), [("0.0.0.0", ""), ("::", " "), ("", ""), ("127.0.0.1", "two words")]
)
def test_an_exposed_service_needs_a_usable_token(run, fitted, monkeypatch, host, token):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It would listen."))
    monkeypatch.setenv("GRAPHTIDE_TOKEN", token)
    status, _, message = run("serve", fitted, "--host", host)
    assert status == 2
    assert "GRAPHTIDE_TOKEN" in message
    assert "two words" not in message


def test_a_busy_port_and_a_missing_model_are_explained(run, fitted):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Choose another --port" in run("serve", fitted, "--port", port).err
        assert "nowhere does not exist" in run("serve", "nowhere", "--port", port).err


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['fastapi'] = None; import graphtide.cli; graphtide.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "serve", "m"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert 'pip install ".[serve]"' in done.stderr
