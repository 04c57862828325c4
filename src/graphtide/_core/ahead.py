"""Compiling kernels before they are called, in other processes: Numba compiles one at a time.

A worker runs this module. It is a fresh interpreter, so it neither inherits the program's threads
nor runs its script again. Its results come back through the cache on disk.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, cast

from numba.core import event

from graphtide._core.kernel_cache import folders, writable_folder
from graphtide._core.kernels import run_tasks
from graphtide._core.progress import progress
from graphtide._core.signatures import all_signatures

_MOST_WORKERS = 8  # With more, all would wait for the largest kernel.
_HELPED = "rank", "predict", "fit"  # The stages that a worker takes during a fit, each backwards.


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
    """If the block has to compile, let a worker compile what a fit needs last, and `predict`."""
    with ExitStack() as stack:
        # Where Python is embedded or frozen, `sys.executable` may be the user's own program.
        if n_jobs > 1 and Path(sys.executable or "").name.lower().startswith("python"):
            stack.enter_context(event.install_listener("numba:compile", _Helper(stack)))
        yield


class _Helper(event.Listener):  # type: ignore[misc]
    """Starts a worker at the first compilation, which works until ``stack`` closes."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._started = stack, False

    def on_start(self, _: object) -> None:
        if self._started:
            return
        self._started, stages = True, [signature.stage for signature in all_signatures()]
        lines = [k for stage in _HELPED for k in range(len(stages))[::-1] if stages[k] == stage]
        with suppress(OSError):  # The fit compiles whatever it does not find.
            orders, _ = self._stack.enter_context(_worker())
            orders.write(b"".join(b"%d\n" % line for line in lines))

    def on_end(self, _: object) -> None:
        pass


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
