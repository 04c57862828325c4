"""Files and folders that are still being written, and must not outlive an interruption."""

import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_lock = threading.Lock()
_unfinished: set[Path] = set()


def delete(path: Path) -> None:
    """Delete a file or a folder, if it exists."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def unfinished(path: Path) -> Iterator[Path]:
    """Delete ``path`` if the block fails, or if the process gives up while it runs."""
    with _lock:
        _unfinished.add(path)
    try:
        yield path
    except BaseException:
        delete(path)
        raise
    finally:
        with _lock:
            _unfinished.discard(path)


def scratch_beside(path: Path) -> Path:
    """Return an unused hidden name in the folder of ``path``, from which a rename is atomic."""
    return path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.partial")


def give_up() -> None:
    """Delete all that is unfinished, and let nothing finish. The process must end next."""
    _lock.acquire()
    for path in _unfinished:
        delete(path)
