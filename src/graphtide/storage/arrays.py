"""A generation's arrays, as .npy files whose checksums the manifest holds."""

import io
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtide._core.errors import DamagedError
from graphtide.storage.manifest import Manifest

_CHUNK_BYTES = 1 << 24
# Arrays up to this size are verified whenever a model is opened; larger ones only on request.
_VERIFIED_BYTES = 1 << 24

Arrays = dict[str, NDArray[Any]]


def open_arrays(manifest: Manifest) -> Arrays:
    """Map the arrays read-only, after checking every size and the small ones' contents."""
    arrays = {}
    for name, expected in manifest.arrays.items():
        path = manifest.folder / manifest.generation / f"{name}.npy"
        try:
            if (size := path.stat().st_size) != expected["bytes"]:
                found = f"{path.name} has {size:,} bytes instead of {expected['bytes']:,}"
                cut = ", so it was truncated" if size < expected["bytes"] else ""
                raise DamagedError(manifest.folder, found + cut)
            with path.open("rb") as file:
                if zlib.crc32(file.read(expected["header_bytes"])) != expected["header_crc32"]:
                    raise DamagedError(manifest.folder, f"the header of {path.name} has changed")
            arrays[name] = np.asarray(np.lib.format.open_memmap(path, "r"))
        except FileNotFoundError:
            raise DamagedError(manifest.folder, f"{path.name} is missing") from None
    verify(manifest, {k: v for k, v in arrays.items() if v.nbytes <= _VERIFIED_BYTES})
    return arrays


def verify(manifest: Manifest, arrays: Arrays) -> None:
    """Compare arrays with the checksums that they were written with."""
    for name, array in arrays.items():
        checksum = 0
        for chunk in _chunks(array):
            checksum = zlib.crc32(chunk, checksum)
        if checksum != manifest.arrays[name]["crc32"]:
            raise DamagedError(manifest.folder, f"{name}.npy does not match its checksum")


def _chunks(array: NDArray[Any]) -> Iterator[Any]:
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, len(content), _CHUNK_BYTES):
        yield content[start : start + _CHUNK_BYTES]


def write_array(path: Path, array: NDArray[Any]) -> dict[str, int]:
    header = io.BytesIO()
    description = np.lib.format.header_data_from_array_1_0(array) | {"fortran_order": False}
    np.lib.format.write_array_header_1_0(header, description)
    checksum = 0
    with path.open("xb") as file:
        file.write(header.getvalue())
        for chunk in _chunks(array):
            checksum = zlib.crc32(chunk, checksum)
            file.write(chunk)
            if len(chunk) == _CHUNK_BYTES:
                os.fsync(file.fileno())  # Chunk by chunk, so that Ctrl-C never waits long.
        file.flush()
        os.fsync(file.fileno())
        return {
            "bytes": file.tell(),
            "crc32": checksum,
            "header_bytes": header.tell(),
            "header_crc32": zlib.crc32(header.getvalue()),
        }
