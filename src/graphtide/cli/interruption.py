"""Stopping promptly and cleanly on Ctrl-C or termination."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from graphtide._core.scratch import give_up

_GRACE_SECONDS = 1.0
_SIGNALS = signal.SIGINT, signal.SIGTERM


def _unwind(number: int, _: object) -> None:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn a signal into an exit that unwinds, and force the exit if that takes too long.

    Python hears a signal only between its own instructions, and the compiler swallows exceptions.
    So a thread listens too. Stores need no unwinding: they survive being killed.
    """
    listener, bell = socket.socketpair()
    finished = threading.Event()

    def watch() -> None:
        while heard := listener.recv(1):
            # A command such as `serve` may have put in a handler of its own.
            if signal.getsignal(heard[0]) is _unwind and not finished.wait(_GRACE_SECONDS):
                give_up()
                os.write(2, b"\x1b[?25h\n" if os.isatty(2) else b"")  # A bar hides the cursor.
                os._exit(128 + heard[0])

    bell.setblocking(False)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    wakeup = signal.set_wakeup_fd(bell.fileno())
    handlers = {number: signal.signal(number, _unwind) for number in _SIGNALS}
    try:
        yield
    finally:
        finished.set()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        bell.shutdown(socket.SHUT_WR)
        watcher.join()
        bell.close()
        listener.close()
