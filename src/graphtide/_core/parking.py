"""Large arrays that wait on disk while the memory is needed for something else."""

import mmap
import tempfile
from pathlib import Path

import numpy as np

from graphtide._core.arrays import AnyArray


class _Parked(mmap.mmap):
    """A read-only map of our own, whose pages can be dropped with no loss."""


def parked(array: AnyArray, folder: Path) -> AnyArray:
    """Return a read-only copy in a nameless file in ``folder``, or the array if that fails."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(np.ascontiguousarray(array).reshape(-1).data)
            file.flush()
            content = _Parked(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):  # No room, no permission, or nothing to map.
        return array
    return np.ndarray(array.shape, array.dtype, content)  # type: ignore[return-value]


def put_away(array: object) -> None:
    """Give back the memory of what has been read of a `parked` array. Any other stays as it is."""
    while isinstance(array, np.ndarray):
        array = array.base
    if isinstance(array, _Parked) and hasattr(mmap, "MADV_DONTNEED"):
        array.madvise(mmap.MADV_DONTNEED)
