"""Files that appear whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from graphtide._core.errors import InputError
from graphtide._core.scratch import scratch_beside, unfinished

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike) -> None:
    """Raise unless a file can be written at ``path``. Call it before long work."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist; create it first.")
    if not os.access(path if _is_stream(path) else path.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write in {path.parent}.")


def sync_folder(path: Path) -> None:
    """Make the names in a folder durable, where the system has a call for that.

    Windows has none, and some shared and virtual file systems refuse it.
    """
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF):
                raise
        finally:
            os.close(descriptor)


@contextmanager
def atomic_file(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces ``path`` only if the block ends without an exception."""
    check_destination(path)
    if _is_stream(Path(path)):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    with unfinished(scratch_beside(target)) as scratch:
        with scratch.open("xb") as file:
            yield file
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    sync_folder(target.parent)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a folder that becomes ``path``, which is missing or empty, if the block ends well."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not an empty folder; choose another name.")
    target = path.resolve()
    if not target.exists():
        check_destination(path)
    with unfinished(scratch_beside(target / target.name if target.exists() else target)) as scratch:
        scratch.mkdir()
        yield scratch
        if scratch.parent == target:  # It may be a mount point or someone's working directory.
            for entry in list(scratch.iterdir()):
                entry.rename(target / entry.name)
            scratch.rmdir()
        else:
            scratch.rename(target)
    sync_folder(scratch.parent)


def _is_stream(path: Path) -> bool:
    """Pipes and devices are written in place: a rename would destroy them."""
    return path.exists() and not path.is_file()
