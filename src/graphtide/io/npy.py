"""Arrays in NumPy's .npy and .npz files, read without pickle."""

import zipfile
from typing import Any

import numpy as np
import pyarrow as pa

from graphtide._core.errors import InputError
from graphtide.io import limits
from graphtide.io.source import Bytes, Source, parsing


def parse_array(data: Bytes, where: str) -> np.ndarray:
    """Return the array in an .npy file."""
    with parsing(where, "a NumPy array"):
        if b"'|O'" in data[10:4096].partition(b"\n")[0]:
            raise InputError(
                f"{where} holds Python objects, stored as a pickle, and loading a pickle can run "
                "any code. If you trust it, load it with numpy.load(..., allow_pickle=True) and "
                "save it again with ids as text, by ids.astype(str), and numbers as floats."
            )
        array: np.ndarray = np.load(pa.BufferReader(pa.py_buffer(data)), allow_pickle=False)
        limits.check_declared(max(array.shape, default=0), array.nbytes, where)
    return array


class Archive:
    """The arrays of an .npz file, each parsed only if it is asked for."""

    def __init__(self, source: Source) -> None:
        self.origin, self._source = source.name, source
        with parsing(source.name, "a NumPy archive"):
            self._zip = zipfile.ZipFile(source.stream())
        self.names = [name.removesuffix(".npy") for name in self._zip.namelist()]

    def __getitem__(self, name: str) -> np.ndarray:
        with parsing(self.origin, "a NumPy archive"):
            member = self._zip.getinfo(f"{name}.npy")
            data = self._zip.open(member).read(member.file_size)
        return parse_array(data, f"{self.origin}, array {name!r}")

    def holds_matrix(self) -> bool:
        return {"format", "data", "shape"} <= set(self.names)

    def matrix(self) -> Any:
        """Return the matrix that ``scipy.sparse.save_npz`` saved."""
        from scipy import sparse

        with parsing(self.origin, "a SciPy sparse matrix"):
            shape, entries = self["shape"], self["data"].size
            limits.check_declared(int(shape[0]), entries, self.origin)
            matrix = sparse.load_npz(self._source.stream())
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
        return matrix
