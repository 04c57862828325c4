"""Arrays in NumPy's .npy and .npz files, read without pickle."""

from typing import Any

import numpy as np

from graphtide._core.errors import InputError
from graphtide.io import limits
from graphtide.io.source import Source, parsing


class Arrays:
    """The arrays of an .npz file, each loaded if it is asked for. An .npy file's is called ""."""

    def __init__(self, source: Source) -> None:
        self._source, self.single = source, source.data[:6] == b"\x93NUMPY"
        with parsing(source.name, "a NumPy file"):
            self._archive = None if self.single else np.lib.npyio.NpzFile(source.stream())
        self.names: list[str] = [""] if self._archive is None else self._archive.files

    def __getitem__(self, name: str) -> np.ndarray:
        origin = self._source.name
        with parsing(origin, "a NumPy array"):
            try:
                array = self._archive[name] if self._archive else np.load(self._source.stream())
            except ValueError as error:
                if "Object arrays" not in str(error):
                    raise
                raise InputError(
                    f"{origin} holds Python objects, stored as a pickle, and loading a pickle can "
                    "run any code. If you trust it, load it with allow_pickle=True and save it "
                    "again with ids as text, by ids.astype(str), and numbers as floats."
                ) from None
            limits.check_declared(max(array.shape, default=0), array.nbytes, origin)
        return np.asarray(array)

    def holds_matrix(self) -> bool:
        return {"format", "data", "shape"} <= set(self.names)

    def matrix(self) -> Any:
        """Return the matrix that ``scipy.sparse.save_npz`` saved."""
        from scipy import sparse

        with parsing(self._source.name, "a SciPy sparse matrix"):
            limits.check_declared(int(self["shape"][0]), self["data"].size, self._source.name)
            matrix = sparse.load_npz(self._source.stream())
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
        return matrix
