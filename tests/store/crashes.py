"""Kill writers at random moments, or fill their disk, and check what is left.

Batch k adds the nodes k.0 to k.4, so a store shows which batches it holds, and whether in part.
"""

import multiprocessing
import os
import signal
import time

import numpy as np

import graphtide as gt
from graphtide.store.access import locks

SIZE = 5
# Forking from a server that has loaded the kernels makes a round cost milliseconds.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.store.warm"])


def batch(number):
    rows = [(f"{number}.{k}", f"n{(number + k) % 20}") for k in range(SIZE)]
    return [*rows, (f"{number}.0", f"{number}.1")]


def write(folder, first, count, activity, pipe):
    """Add batches, doing ``activity`` after each, and acknowledge them through ``pipe``."""
    if activity == "layer":
        locks._LAYER_BACKLOG = 0
    with gt.Store(folder, n_jobs=1) as store:
        pipe.send(None)
        for number in range(first, first + count):
            store.add(batch(number))
            pipe.send(number)
            if activity not in ("add", "layer"):
                getattr(store, activity)()


def write_to_full_disk(folder, first, activity, limit, pipe):
    """No file may grow beyond ``limit`` bytes, so writes fail part of the way through."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    try:
        write(folder, first, 200, activity, pipe)
    except OSError:
        os._exit(7)


def start(target, *arguments):
    ours, theirs = CONTEXT.Pipe(duplex=False)
    process = CONTEXT.Process(target=target, args=(*arguments, theirs))
    process.start()
    theirs.close()
    return process, ours


def acknowledged(process, pipe):
    numbers = set()
    with pipe:
        while pipe.poll(120):
            try:
                numbers.add(pipe.recv())
            except EOFError:
                break
    process.kill()
    process.join()
    return numbers - {None}


def batches_in(store):
    """Return the numbers of the batches in a store, after checking that each is whole."""
    graph, vectors = store.graph(), store.export()
    for ids in (graph.ids, vectors.ids):
        names = [int(node.split(".")[0]) for node in ids if "." in node]
        numbers, counts = np.unique(names, return_counts=True)
        assert (counts == SIZE).all()
    added = np.array(["." in node for node in graph.ids])
    assert graph.adjacency[added].nnz == (SIZE + 2) * added.sum() // SIZE
    assert np.isfinite(vectors.vectors).all()
    return set(numbers.tolist())


def check(folder, expected):
    with gt.Store(folder) as store:
        store.verify()
        held = batches_in(store)
    assert expected <= held
    return held


def kill_round(folder, number, activity, rng):
    """Return the batches that a writer acknowledged before it was killed."""
    process, pipe = start(write, folder, 10_000 * number, 10_000, activity)
    pipe.recv()
    first = pipe.recv()
    time.sleep(
        rng.uniform(0, {"add": 0.02, "layer": 0.05, "compact": 0.1, "refresh": 0.5}[activity])
    )
    process.kill()
    return acknowledged(process, pipe) | {first}
