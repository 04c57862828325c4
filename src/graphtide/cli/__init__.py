"""The `graphtide` command. Modules here import numerical libraries only inside commands."""

import gc
import os
import sys
from contextlib import suppress

from graphtide.cli.process import prepare

__all__ = ["main"]


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: 2 for bad input, 1 for a failure of the system, 130 for Ctrl-C."""
    try:
        if arguments is None:
            prepare(sys.argv[1:])
        from graphtide.cli.app import run  # Here, so that an early Ctrl-C shows no traceback.

        run(sys.argv[1:] if arguments is None else arguments)
    except (KeyboardInterrupt, SystemExit) as stop:
        status = stop.code if isinstance(stop, SystemExit) else 130
        if arguments is None and status in (130, 143):
            with suppress(OSError):
                sys.stderr.flush()
            os._exit(int(status))  # All is unwound, and unloading the libraries can take a second.
        if arguments is None:
            gc.freeze()  # Or else Python would search all modules for garbage as it ends.
        sys.exit(status)
