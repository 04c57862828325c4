"""`compile`: all kernels ahead of their first use."""

import time

from graphtide._core.errors import counted, logger
from graphtide.cli.options import Jobs, Json
from graphtide.cli.output import print_json


def compile(jobs: Jobs = None, as_json: Json = False) -> None:
    """Compile all numerical routines now, as for an image, so that no later run has to wait.

    They serve this version of graphtide on this kind of processor. To serve any x86 processor with
    AVX2, set `NUMBA_CPU_NAME=x86-64-v3` and an empty `NUMBA_CPU_FEATURES`, now and in later runs.
    """
    from graphtide._core.ahead import compile_all
    from graphtide._core.checks import check_jobs

    started = time.perf_counter()
    files = compile_all(n_jobs=check_jobs(jobs), verbose=True)
    folders = sorted({str(file.parent) for file in files})
    count, seconds = counted(len(files), "kernel"), time.perf_counter() - started
    logger.info("%s are ready after %.0f s, in %s.", count, seconds, " and ".join(folders))
    if as_json:
        print_json({"kernels": len(files), "folders": folders})
