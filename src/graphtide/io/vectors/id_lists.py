"""Files that hold only ids: one on each line, or a NumPy array of them."""

import numpy as np
import pyarrow as pa

from graphtide._core.atomic import PathLike
from graphtide._core.errors import InputError, counted
from graphtide.io.cells.ids import check_spelling, ids_from_values
from graphtide.io.columns.node_names import ID_NAMES
from graphtide.io.npy import Arrays
from graphtide.io.source import open_source, parsing
from graphtide.io.text import as_utf8

ID_KEYS = (*ID_NAMES, "nodes", "keys", "words", "names", "node_id", "node_ids", "vocab")


def read_id_list(path: PathLike, encoding: str | None = None) -> pa.Array:
    """Return the ids in a file, with its heading if it has one."""
    source = open_source(path)
    if source.is_folder:
        raise InputError(f"{source.name} is a folder; give a file with one id on each line.")
    if source.data[:6] == b"\x93NUMPY":
        return ids_from_array(Arrays(source)[""], source.name)
    source = as_utf8(source, encoding)
    text = str(source.data, "utf-8").replace("\r\n", "\n").rstrip("\n")

    def at(row: int) -> str:
        return f"{source.name}, line {row + 1}"

    check_spelling(ids := ids_from_values(text.split("\n") if text else [], at), at, source.how)
    return ids


def ids_from_array(values: np.ndarray, origin: str) -> pa.Array:
    if values.ndim != 1 or values.dtype.kind not in "iufSU":
        raise InputError(f"{origin}: the ids must be a flat array of text or integers.")
    with parsing(origin, "ids"):
        return ids_from_values(values, lambda row: f"{origin}, id {row + 1}")


def may_be_heading(ids: pa.Array) -> bool:
    """Return whether the first id is a usual name for a column of ids."""
    return len(ids) > 0 and ids[0].as_py().lower() in ID_KEYS


def ids_for_rows(path: PathLike, count: int, encoding: str | None) -> pa.Array:
    """Return the ids in a file that names ``count`` vectors."""
    ids = read_id_list(path, encoding)
    if len(ids) == count + 1 and may_be_heading(ids):
        ids = pa.concat_arrays([ids[1:]])
    return one_per_row(ids, count, path)


def one_per_row(ids: pa.Array, count: int, origin: PathLike) -> pa.Array:
    if len(ids) != count:
        found = f"{counted(count, 'vector')} but {counted(len(ids), 'id')}"
        raise InputError(f"{origin}: there are {found}; give one id per row.")
    return ids
