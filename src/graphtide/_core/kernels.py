"""Compiling kernels, and running them on threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from numba.core import event

from graphtide._core.arrays import AnyArray
from graphtide._core.compiler.dispatchers import Kernel
from graphtide._core.errors import logger

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")


def _compile(function: F, **options: Any) -> F:
    return cast(F, Kernel(function, options | {"nogil": True, "error_model": "numpy"}))


def kernel(function: F) -> F:
    """Compile on the first call, keep the result on disk, and release the GIL while running.

    Kernels check no bounds, so callers validate first.
    """
    return _compile(function)


def inner_kernel(function: F) -> F:
    """Like `kernel`, but it counts no references even if it passes parts of its arguments on.

    It creates no array, and only other inner kernels may take one from it.
    """
    return _compile(function, _nrt=False)


def subroutine(function: F) -> F:
    """Like `inner_kernel`, for one that is always copied into the kernels that call it."""
    return _compile(function, _nrt=False, forceinline=True)


def summing_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract"})


def readonly(array: AnyArray) -> AnyArray:
    """Return a read-only view, so that memory maps and plain arrays share one compilation."""
    view = array.view()
    view.setflags(write=False)
    return view


def run_tasks(
    function: Callable[[T], R],
    tasks: Iterable[T],
    *,
    n_jobs: int,
    done: Callable[[T], object] | None = None,
) -> list[R]:
    """Return ``function(task)`` for each task, in order, calling ``done(task)`` after each.

    One task or one job starts no pool. An exception, Ctrl-C included, drops the tasks that have
    not started, so keep each well under a second.
    """
    tasks = list(tasks)
    pool = ThreadPoolExecutor(n_jobs) if n_jobs > 1 and len(tasks) > 1 else None
    results = []
    try:
        for task, result in zip(tasks, (pool.map if pool else map)(function, tasks), strict=True):
            results.append(result)
            if done:
                done(task)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return results


def run_blocks(
    function: Callable[..., R], count: int, *arguments: Any, n_jobs: int, block: int = 4096
) -> list[R]:
    """Call ``function(start, stop, *arguments)`` on blocks of ``range(count)``.

    The blocks do not depend on ``n_jobs``, so neither do the results.
    """
    if count <= block:
        return [function(0, count, *arguments)]
    return run_tasks(
        lambda start: function(start, min(start + block, count), *arguments),
        range(0, count, block),
        n_jobs=n_jobs,
    )


class _CompilationNote(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.given and module.startswith("graphtide."):
            self.given = True
            logger.info("Compiling the kernels that this step needs. Later runs will reuse them.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNote())
