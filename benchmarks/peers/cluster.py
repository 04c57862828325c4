"""Cluster with one tool on one thread, in that tool's own environment.

python cluster.py TOOL OUTPUT INPUT...

An INPUT is a NumPy file of vectors for EVoC, and of edges for NetworKit. Both keep their defaults.
A first run on a part of the input compiles. Then the labels and processor time of each are saved.
"""

import os
import sys
import time
from functools import partial

os.environ |= dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")

import numpy as np


def evoc(vectors):
    from evoc import EVoC

    return partial(EVoC().fit_predict, vectors)


def networkit(edges):
    import networkit as nk

    graph = nk.GraphFromCoo(tuple(np.array(edges.T, np.uint64, order="C")), int(edges.max()) + 1)
    return lambda: nk.community.PLM(graph).run().getPartition().getVector()


if __name__ == "__main__":
    tool, output, *paths = sys.argv[1:]
    prepare, found = {"evoc": evoc, "networkit": networkit}[tool], {}
    prepare(np.load(paths[0])[:5000])()
    for number, path in enumerate(paths):
        work = prepare(np.load(path))
        start = time.process_time()
        found[f"labels{number}"] = work()
        found[f"seconds{number}"] = time.process_time() - start
    np.savez(output, **found)
