"""Data frames of ids and numbers, made quickly: for one list, pandas takes longer than the walk."""

from array import array
from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphtide._core.arrays import Rows
from graphtide.data.ids import Ids

try:
    from pandas.api.internals import create_dataframe_from_blocks as _from_blocks
except ImportError:  # It came with pandas 3.
    _from_blocks = None

_FEW = 32
_ARROW_TEXT = pa.large_string()
_TEXT = pd.Series([""]).dtype
_as_column = getattr(  # It skips the constructor's checks, where pandas has it.
    pd.array([""], _TEXT), "_from_pyarrow_array", partial(pd.arrays.ArrowStringArray, dtype=_TEXT)
)


def text_of(ids: Ids, rows: Rows) -> pa.Array:
    if len(rows) > _FEW:
        return ids.take(rows).to_arrow()
    text, start = ids.text.data, ids.offsets.item
    if len(ids) == 1:
        return _packed([text[start(0) : start(1)]] * len(rows))
    return _packed([text[start(row) : start(row + 1)] for row in rows.tolist()])


def _packed(parts: Sequence[bytes | memoryview]) -> pa.Array:
    """Return what `pyarrow.array` would for a few texts in UTF-8."""
    offsets = array("q", accumulate(map(len, parts), initial=0))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(parts))]
    return pa.Array.from_buffers(_ARROW_TEXT, len(parts), buffers, 0)


@cache
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def frame(**columns: Any) -> pd.DataFrame:
    """Return what `pandas.DataFrame` would for columns that are Arrow text or NumPy arrays."""
    if not (_from_blocks and getattr(_TEXT, "storage", None) == "pyarrow"):
        return pd.DataFrame({name: np.array(column) for name, column in columns.items()})
    blocks = [
        (_as_column(column) if isinstance(column, pa.Array) else column[None], np.array([k]))
        for k, column in enumerate(columns.values())
    ]
    index = pd.RangeIndex.from_range(range(len(next(iter(columns.values())))))
    return _from_blocks(blocks, index, _header(tuple(columns)).view())
