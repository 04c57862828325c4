"""`graphtide sync` beside a bare COPY of the same rows, on a PostgreSQL server started here.

    python benchmarks/sync.py DATA [copy]

It needs the `postgres` extra, and PostgreSQL with pgvector on PATH. The vectors are random.
"""

import itertools
import runpy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import psycopg
from common import race, read_edges, run_parts, seconds, versus
from pgvector.psycopg import register_vector

import graphtide as gt
from graphtide.sync import rows
from graphtide.sync.mirror import sync

SERVER = Path(__file__).parents[1] / "tests" / "sync" / "postgres.py"
NAMES = (f"t{number}" for number in itertools.count())


def bare_copy(url, write, key="PRIMARY KEY"):
    with psycopg.connect(url) as connection:
        register_vector(connection)
        name, columns = next(NAMES), f"id text {key}, vector vector(128), confidence real"
        connection.execute(f"CREATE TABLE {name} ({columns}, cluster integer)")
        statement = f"COPY {name} ({rows.COLUMNS}) FROM STDIN (FORMAT BINARY)"
        with connection.cursor().copy(statement) as copy:
            write(copy)


def by_row(vectors):
    """The way that pgvector's manual shows."""

    def write(copy):
        copy.set_types(["vector", "real", "integer", "text"])
        for node, vector in zip(vectors.ids, vectors.vectors, strict=True):
            copy.write_row([vector, 1.0, None, node])

    return write


def ready_made(vectors):
    """Bytes that are encoded before the clock starts."""
    blocks = [rows.HEADER, *(block for _, block in rows.encoded_blocks(vectors)), rows.TRAILER]
    return lambda copy: [copy.write(block) for block in blocks]


def copy(data, jobs):
    graph, rng = gt.Graph(read_edges(data, "dblp")), np.random.default_rng(0)
    vectors = gt.Embedding(graph.ids, rng.standard_normal((graph.n_nodes, 128), np.float32))
    with runpy.run_path(SERVER)["postgres_server"]() as server, tempfile.TemporaryDirectory() as to:
        gt.DepthLGP(n_steps=0, n_jobs=jobs).fit(graph, vectors).save(f"{to}/model")
        url, store, ready = f"{server}/postgres", gt.Store(f"{to}/model"), ready_made(vectors)
        sync(store, url, "mirror")
        contestants = {
            "first": lambda: sync(store, url, next(NAMES)),
            "again": lambda: sync(store, url, "mirror", full=True),
            "by row": lambda: bare_copy(url, by_row(vectors)),
            "ready": lambda: bare_copy(url, ready),
            "no key": lambda: bare_copy(url, ready, key=""),
        }
        took = race(contestants, rounds=5)
        rounds = []
        for day in range(5):
            known = rng.choice(graph.ids, graph.n_nodes // 100)
            added = store.add([(f"{day}.{k}", node) for k, node in enumerate(known)])
            steps = partial(sync, store, url, "mirror"), partial(bare_copy, url, by_row(added))
            rounds.append([seconds(step) for step in steps])
        took["change"], took["its rows"] = np.median(rounds, axis=0)
    peers = {
        "by row": "psycopg's COPY, row by row",
        "ready": "COPY of ready bytes",
        "no key": "COPY of ready bytes, with no primary key",
    }
    for task, ours in {"First sync": "first", "Replacing every row": "again"}.items():
        yield from (versus(task, took[ours], took[name], peer) for name, peer in peers.items())
    yield versus("After adding 1%", took["change"], took["its rows"], peers["by row"])


if __name__ == "__main__":
    run_parts("sync", __doc__, {"copy": copy})
