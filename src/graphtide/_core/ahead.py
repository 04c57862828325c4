"""Compiling kernels before they are called, in other processes: Numba compiles one at a time.

A worker runs this module. It is a fresh interpreter, so it neither inherits the program's threads
nor runs its script again. Its results come back through the cache on disk.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, cast

from graphtide._core.compiler.cache import folders, writable_folder
from graphtide._core.kernels import run_tasks
from graphtide._core.progress import progress
from graphtide._core.signatures import all_signatures

_MOST_WORKERS = 8  # With more, all would wait for the largest kernel.
# A worker takes each of these stages backwards, until it meets the fit that works forwards.
_HELPED = "train", "predict", "fit"
_FIRST_FIT = threading.Lock()  # Never released, so that a process starts one worker at most.


def compile_all(*, n_jobs: int, verbose: bool) -> list[Path]:
    """Compile every kernel that is not on disk yet, and return the files of all."""
    signatures = all_signatures()
    idle: SimpleQueue[tuple[IO[bytes], IO[bytes]]] = SimpleQueue()

    def compile_one(line: int) -> Path:
        orders, answers = worker = idle.get()
        try:
            orders.write(b"%d\n" % line)
            answer = os.fsdecode(answers.readline())
        finally:
            idle.put(worker)
        if not answer:
            raise ChildProcessError(f"The process that compiled {signatures[line].name} died.")
        if not answer.strip():
            tried = " or ".join(str(folder.parent) for folder in folders())
            raise OSError(
                f"Kernels cannot be written to {tried}; set NUMBA_CACHE_DIR to a folder that "
                "may be written to and has room."
            )
        return Path(answer.rstrip("\r\n"))

    with ExitStack() as stack:
        for _ in range(min(n_jobs, _MOST_WORKERS)):
            idle.put(stack.enter_context(_worker()))
        advance = stack.enter_context(progress("Compiling", len(signatures), show=verbose))
        lines, count = range(len(signatures)), idle.qsize()
        return run_tasks(compile_one, lines, n_jobs=count, done=lambda _: advance(1))


@contextmanager
def compiling_for_fit(n_jobs: int) -> Iterator[None]:
    """During the first fit of an install, let a worker compile what the fit and `predict` need.

    The block compiles whatever it does not find, and never waits for the worker.
    """
    with ExitStack() as stack:
        # Where Python is embedded or frozen, `sys.executable` may be the user's own program.
        is_python = Path(sys.executable or "").name.lower().startswith("python")
        if n_jobs > 1 and is_python and _FIRST_FIT.acquire(blocking=False) and _is_cold():
            stages = [signature.stage for signature in all_signatures()]
            lines = [k for stage in _HELPED for k in range(len(stages))[::-1] if stages[k] == stage]
            with suppress(OSError):
                orders, _ = stack.enter_context(_worker())
                orders.write(b"".join(b"%d\n" % line for line in lines))
        yield


def _is_cold() -> bool:
    """Return whether most kernels of a fit are missing, and could be kept. No fit needs all."""
    try:
        needed = [signature.resolve() for signature in all_signatures() if signature.stage == "fit"]
    except (AttributeError, ImportError):  # A kernel was renamed, and `make signatures` must fit.
        return False
    missing = sum(not kernel.file(arguments) for kernel, arguments in needed)
    return missing > len(needed) / 2 and writable_folder() is not None


@contextmanager
def _worker() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Start a process that takes the numbers of signatures, and answers each with its file."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    ) as process:
        try:
            yield cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        finally:
            process.kill()


def _work() -> None:
    signatures = all_signatures()
    for line in sys.stdin:
        kernel, arguments = signatures[int(line)].resolve()
        if not kernel.file(arguments) and writable_folder():
            kernel.compile(arguments)
        os.write(sys.stdout.fileno(), os.fsencode(kernel.file(arguments) or "") + b"\n")


if __name__ == "__main__":
    _work()
