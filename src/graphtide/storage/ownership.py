"""New files in a store get the owner and the mode of those that they follow."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def inherit(path: Path, model: Path) -> None:
    """Give ``path`` the mode of ``model``, if it exists, and its owner and group if we may."""
    try:
        status = model.stat()
    except FileNotFoundError:
        return
    if hasattr(os, "chown"):
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):  # Only root may do the second.
            with suppress(OSError):
                os.chown(path, *owner)
    with suppress(PermissionError):  # Some file systems have no modes.
        path.chmod(stat.S_IMODE(status.st_mode))
