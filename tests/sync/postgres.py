"""A PostgreSQL server of one's own, on loopback. The benchmark of `sync` uses it too."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def postgres_server(*settings):
    """Yield the URL of a new server, with its password and without a database."""
    programs, password = Path(shutil.which("initdb")).resolve().parent, secrets.token_hex(8)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        login = "--username=ann", "--auth=scram-sha-256", "--pwfile=password"
        initdb = [programs / "initdb", "data", *login, "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run(initdb, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        address = "listen_addresses=127.0.0.1", f"port={port}", "unix_socket_directories="
        command = [programs / "postgres", "-D", "data", *(f"--{s}" for s in (*address, *settings))]
        log = Path(folder, "log")
        with log.open("w") as file:
            server = subprocess.Popen(command, cwd=folder, user=user, stderr=file)
        try:
            while "ready to accept connections" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            yield f"postgresql://ann:{password}@127.0.0.1:{port}"
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()
