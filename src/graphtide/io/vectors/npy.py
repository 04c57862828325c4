"""Arrays in NumPy's .npy and .npz files, read without pickle."""

import io
import math
import zipfile

import numpy as np

from graphtide._core.checks import Array
from graphtide._core.errors import InputError
from graphtide.io import limits
from graphtide.io.source import Bytes, Source, parsing


def parse_array(data: Bytes, where: str) -> Array:
    """Return a view of an .npy file's array, once its declared size proves to be true."""
    head = io.BytesIO(data[:65_536])
    with parsing(where, "a NumPy array"):
        formats = np.lib.format
        old = formats.read_magic(head) == (1, 0)
        read = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
        shape, fortran, dtype = read(head)
        if dtype.hasobject:
            raise InputError(
                f"{where} holds Python objects, stored as a pickle, and loading a pickle can run "
                "any code. If you trust it, load it with numpy.load(..., allow_pickle=True) and "
                "save it again with ids as text, by ids.astype(str), and numbers as floats."
            )
        size, present = math.prod(shape) * dtype.itemsize, len(data) - head.tell()
        if size != present or min(shape, default=0) < 0:
            raise ValueError(f"it declares {size:,} bytes of data and has {present:,}")
        limits.check("NODES", max(shape, default=0) if not size else 0, where, "the declared size")
        flat = np.frombuffer(data, dtype, math.prod(shape), head.tell())
        return flat.reshape(shape, order="F" if fortran else "C")


class Archive:
    """The arrays of an .npz file, each parsed only if it is asked for."""

    def __init__(self, source: Source) -> None:
        self.origin = source.name
        with parsing(source.name, "a NumPy archive"):
            self._zip = zipfile.ZipFile(source.stream())
        self.names = [name.removesuffix(".npy") for name in self._zip.namelist()]

    def __getitem__(self, name: str) -> Array:
        with parsing(self.origin, "a NumPy archive"):
            data = self._zip.read(f"{name}.npy")
        return parse_array(data, f"{self.origin}, array {name!r}")

    def holds_matrix(self) -> bool:
        return {"format", "data", "shape"} <= set(self.names)
