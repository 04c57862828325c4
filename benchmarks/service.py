"""The service beside an empty FastAPI route, under the same load, and its memory over time.

    python benchmarks/service.py DATA [rate] [memory] [add]

Both servers are started here, on loopback, with one worker. Memory is read from Linux's /proc.
"""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import uvloop
from common import arguments, quick_model, read_edges
from figures import duration, publish, table

ROUNDS, REQUESTS, EDGES_PER_NODE = 5, 4_000, 5
HEADER = "Route", "Connections:", "Requests a second:", "Median:", "99th percentile:"
EMPTY = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.post("/v1/predict")
async def empty():
    return {}
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[-1]), log_level="warning", access_log=False,
            server_header=False, proxy_headers=False)
"""


@contextmanager
def server(*command):
    """Yield the port and the process id of a server whose command ends in a port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"GRAPHTIDE_TOKEN": ""}
    process = subprocess.Popen([sys.executable, *map(str, command), str(port)], env=environment)
    try:
        for _ in range(1200):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0 or process.poll() is not None:
                    break
            time.sleep(0.1)
        yield port, process.pid
    finally:
        process.terminate()
        process.wait()


def requests(route, ids, count):
    """Return requests that each bring another newcomer, with edges to random known nodes."""
    rng, messages = np.random.default_rng(0), []
    for k in range(count):
        edges = [[f"new{k}", node] for node in rng.choice(ids, EDGES_PER_NODE, replace=False)]
        body = json.dumps({"edges": edges})
        head = f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        messages.append(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    return messages


class Client(asyncio.Protocol):
    """Sends the next request when a reply is complete. A library client would be the bottleneck."""

    def __init__(self, messages, latencies):
        self.messages, self.latencies = messages, latencies
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        self.received, self.start = b"", time.perf_counter()
        if message := next(self.messages, None):
            self.transport.write(message)
        else:
            self.done.set_result(None)
            self.transport.close()

    def data_received(self, data):
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        if body and len(body) == int(re.search(rb"content-length: (\d+)", head)[1]):
            self.latencies.append(time.perf_counter() - self.start)
            if head.startswith(b"HTTP/1.1 200"):
                self.send()
            else:
                self.done.set_exception(RuntimeError(self.received))


def load(port, messages, connections):
    """Return requests per second, and the median and 99th percentile of latency in seconds."""

    async def run():
        loop, queue = asyncio.get_running_loop(), iter(messages)
        clients = [Client(queue, latencies) for _ in range(connections)]
        for client in clients:
            await loop.create_connection(lambda client=client: client, "127.0.0.1", port)
        await asyncio.wait_for(asyncio.gather(*(client.done for client in clients)), 120)

    latencies, start = [], time.perf_counter()
    uvloop.run(run())
    return len(messages) / (time.perf_counter() - start), *np.percentile(latencies, [50, 99])


def cells(figures):
    return f"{figures[0]:,.0f}", *map(duration, figures[1:])


def rate(port, _, ids):
    messages, rows = requests("predict", ids, REQUESTS), []
    with server("-c", EMPTY) as (empty, _):
        for connections, part in ((16, messages), (1, messages[: REQUESTS // 4])):
            rounds = [
                [load(p, part, connections) for p in (port, empty)] for _ in range(ROUNDS + 1)
            ]
            ours, theirs = np.median(rounds[1:], axis=0)
            rows.append(("`/v1/predict`", connections, *cells(ours), f"{ours[0] / theirs[0]:.2f}"))
            rows.append(("empty", connections, *cells(theirs), ""))
    publish("service-rate", table([*HEADER, "Ratio of rates:"], rows))


def memory(port, pid, ids):
    messages, sizes = requests("predict", ids, 110_000), []
    for start in range(0, len(messages), 10_000):
        load(port, messages[start : start + 10_000], 16)
        status = Path(f"/proc/{pid}/status").read_text()
        sizes.append(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024)
    text = f"Over 100,000 requests, resident memory went from {sizes[0]:.1f} to {sizes[-1]:.1f} MiB"
    publish("service-memory", f"{text}, and peaked at {max(sizes):.1f}.")


def add(port, _, ids):
    messages = requests("add", ids, 4100)
    load(port, messages[:100], 1)
    runs = (16, messages[100:2100]), (1, messages[2100:])
    rows = [("`/v1/add`", count, *cells(load(port, part, count))) for count, part in runs]
    publish("service-add", table(HEADER, rows))


def main():
    parts = {part.__name__: part for part in (rate, memory, add)}
    options = arguments(__doc__, parts)
    model = quick_model(read_edges(options.data, "dblp"), options.jobs)
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        with server("-m", "graphtide", "serve", f"{folder}/model", "--port") as (port, pid):
            for name in options.parts:
                parts[name](port, pid, model.embedding_.ids)


if __name__ == "__main__":
    main()
