"""How well the kernels use the machine: vector instructions, threads, memory and arithmetic.

python benchmarks/hardware.py DATA
"""

import functools
import os
import re
import subprocess
import sys
import tempfile

import numpy as np
from common import arguments, quick_model, race, read_edges, split
from figures import duration, publish, table
from threadpoolctl import threadpool_limits

import graphtide as gt
from graphtide._core.kernels import run_blocks
from graphtide._core.signatures import all_signatures
from graphtide.depthlgp.placement import arrivals, batches, pending
from graphtide.depthlgp.solver import conjugate, solve
from graphtide.depthlgp.solver import table as node_table
from graphtide.depthlgp.solver.groups import make_groups
from graphtide.depthlgp.transform import finish
from graphtide.embedders import skipgram

KERNELS = {
    "Skip-gram step": skipgram._train,
    "Sums over neighbours": node_table.add_neighbors,
    "Lone newcomers": solve.solve_lone,
    "Conjugate gradients": conjugate.solve_groups,
    "The network's layers": finish.finish_rows,
}
_X86 = r"^\s*v?(?:add|sub|mul|div|fn?madd\d*|fn?msub\d*)([ps])[sd]\s"
_ARM = r"^\s*f(?:add|sub|mul|div|mla|mls|madd|msub)\s+([vsd])\d"


def instructions():
    """Count the floating-point arithmetic in each kernel's assembly, before any is cached."""
    signatures = dict(signature.resolve() for signature in all_signatures()[::-1])
    for name, kernel in KERNELS.items():
        kernel.compile(signatures[kernel])
        code = kernel.inspect_asm(signatures[kernel])
        kinds = re.findall(_X86, code, re.MULTILINE) + re.findall(_ARM, code, re.MULTILINE)
        packed = sum(kind in "pv" for kind in kinds)
        yield (
            name,
            packed,
            len(kinds) - packed,
            512 if "zmm" in code else 256 if "ymm" in code else 128,
        )


def threads(data, model, new):
    graph = gt.Graph(read_edges(data, "dblp"))
    tasks = {
        "`embed` DBLP, one walk from each node": (
            lambda jobs: gt.Node2Vec(n_walks=1, n_jobs=jobs).fit(graph),
            5,
        ),
        "Batch `predict`": (lambda jobs: model.set_params(n_jobs=jobs).predict(new), 15),
    }
    for task, (work, rounds) in tasks.items():
        one, two = race({jobs: functools.partial(work, jobs) for jobs in (1, 2)}, rounds).values()
        yield task, duration(one), duration(two), f"{one / two:.2f}"


def limits(model, new, jobs):
    """Compare predict with the time that its reads and its products take at the machine's best."""
    state = model.state_
    placed = pending.place_pending(state, arrivals.resolve(state, batches.read_batch(state, new)))
    batch, rows, count = placed.batch, state.table.base, len(placed.rows)
    apart = solve.System(
        batch,
        make_groups(batch, np.arange(count)),
        state.table.layers()[:2],
        state.predictor.strengths,
    )
    features = np.zeros((count, 16), np.float32)
    matrices = [getattr(state.predictor, name) for name in ("linear", "first", "hidden", "last")]
    operations = 2 * count * sum(matrix.size for matrix in matrices)
    read = len(batch.old_nodes) * rows[0].nbytes
    square = np.ones((2048, 2048), np.float32)

    def stream(start, stop):
        return rows[start:stop].view(np.int64).max()

    with threadpool_limits(jobs, "blas"):
        times = race(
            {
                "predict": lambda: model.set_params(n_jobs=jobs).predict(new),
                "gather": lambda: solve.solve(apart, n_jobs=jobs),
                "network": lambda: state.predictor.finish(placed.states, features, jobs),
                "stream": lambda: run_blocks(stream, len(rows), n_jobs=jobs, block=16_384),
            },
            rounds=11,
        )
        times |= race({"product": lambda: square @ square})  # Apart, as its threads spin on.
    bandwidth, peak = rows.nbytes / times["stream"], 2 * len(square) ** 3 / times["product"]
    for stage, ours, best, unit, limit in (
        (
            "Solving every newcomer as lone",
            read / times["gather"],
            bandwidth,
            "GB/s",
            "a sequential read",
        ),
        ("The network", operations / times["network"], peak, "GFLOP/s", "a large BLAS product"),
    ):
        yield (
            stage,
            f"{ours / 1e9:.1f} {unit}",
            f"{best / 1e9:.1f} {unit}, {limit}",
            f"{ours / best:.0%}",
        )
    floor = read / bandwidth + operations / peak
    both = f"{duration(floor)}, those two at their limits"
    yield "All of `predict`", duration(times["predict"]), both, f"{floor / times['predict']:.0%}"


if __name__ == "__main__":
    options = arguments(__doc__, [])
    if "FRESH_KERNELS" not in os.environ:  # Numba has no assembly for what it takes from a cache.
        with tempfile.TemporaryDirectory() as cache:
            fresh = os.environ | {"FRESH_KERNELS": "1", "NUMBA_CACHE_DIR": cache}
            sys.exit(subprocess.call([sys.executable, *sys.argv], env=fresh))
    header = ["Kernel", "Vector instructions:", "Scalar:", "Register bits:"]
    publish("instructions", table(header, instructions()))
    old, new = split(read_edges(options.data, "com_dblp"), 50_000)
    model = quick_model(old, options.jobs)
    header = ["Task", "One thread:", "Two:", "Gain:"]
    publish("threads", table(header, threads(options.data, model, new)))
    header = ["Stage", "graphtide:", "The machine's limit", "Share:"]
    publish("limits", table(header, limits(model, new, options.jobs)))
