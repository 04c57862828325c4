"""Progress bars, drawn on stderr when it is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

# Notes and bars share a console, so that a note appears above a running bar.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(label: str, total: float, *, show: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar by its argument."""
    if not (show and console.is_terminal):
        yield lambda _: None
        return
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(label, total=total)
        yield lambda amount: bars.advance(task, amount)
