"""Clients that send too much, too slowly or nothing, and that have no token."""

import json
import select
import socket
from contextlib import ExitStack, suppress

import pytest

import graphtide as gt

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
POST = b"POST /v1/add HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
TOKEN = b"Authorization: Bearer secret\r\n"


@pytest.fixture(scope="module")
def server(serve):
    return serve("--max-connections", 4, "--max-wait", 2, token="secret")


@pytest.fixture
def connect(server):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 120))


def until_closed(client):
    received = b""
    with suppress(ConnectionResetError):
        while part := client.recv(1 << 16):
            received += part
    return received


def test_headers_up_to_the_limit_are_read_and_longer_ones_refused(connect):
    def answer(size):
        client = connect()
        client.sendall(HEALTH + b"Connection: close\r\nX-Long: " + b"a" * size + b"\r\n\r\n")
        return until_closed(client)

    assert answer(61_000).startswith(b"HTTP/1.1 200")
    head, _, body = answer(66_000).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 431")
    assert "POST /v1/nodes" in json.loads(body)["error"]


@pytest.mark.parametrize(
    ("start", "more"),
    [
        (b"GET /", b"a"),
        (HEALTH, b"X: a\r\n"),
        (POST + TOKEN + b"Transfer-Encoding: chunked\r\n\r\n1\r\n \r\n0\r\nX: ", b"a"),
        (b"", HEALTH + b"\r\n"),
    ],
    ids=["url", "headers", "trailer", "pipeline"],
)
def test_what_never_ends_is_cut_off_by_its_size(connect, start, more):
    client = connect()
    with pytest.raises(ConnectionError):
        client.sendall(start + more * ((32 << 20) // len(more)))
    assert b"408" not in until_closed(client)[:20]


def test_silent_and_dripping_clients_are_closed_but_not_one_that_waits_for_the_store(
    server, connect
):
    body = b'{"edges": [["patient", "a"]]}'
    with gt.Store(server.model) as store, store._access.changing():  # Another writer is busy.
        patient, silent, in_head, in_body = (connect() for _ in range(4))
        patient.sendall(POST + TOKEN + b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        in_head.sendall(HEALTH + b"X: ")
        in_body.sendall(POST + TOKEN + b"Content-Length: 9999\r\n\r\n")
        for _ in range(1200):
            closed = select.select([in_head, in_body], [], [], 0.1)[0]
            if len(closed) == 2:
                break
            for client in {in_head, in_body} - set(closed):
                with suppress(ConnectionError):
                    client.send(b" ")
        assert [until_closed(c)[:12] for c in (silent, in_head, in_body)] == [b"HTTP/1.1 408"] * 3
    assert patient.recv(12) == b"HTTP/1.1 200"


def test_idle_connections_make_way_for_one_with_a_request(serve):
    server = serve("--max-connections", 3, "--max-wait", 600)
    with ExitStack() as stack:
        address = "127.0.0.1", server.port
        idle = [stack.enter_context(socket.create_connection(address, 120)) for _ in range(8)]
        client = stack.enter_context(socket.create_connection(address, 120))
        client.sendall(HEALTH + b"\r\n")
        assert client.recv(12) == b"HTTP/1.1 200"
        closed = select.select(idle, [], [], 0)[0]
        assert [until_closed(client)[:12] for client in closed] == [b"HTTP/1.1 503"] * 6
