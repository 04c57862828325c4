import os
import re
import subprocess
import sys
import time

import httpx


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
