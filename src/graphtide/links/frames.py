"""Data frames of ids and numbers, made quickly: for one list, pandas takes longer than the walk."""

from functools import cache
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


def text_of(ids: Ids, rows: Rows) -> pa.Array:
    if len(rows) > _FEW:
        return ids.take(rows).to_arrow()
    text = ids.text.data
    spans = zip(ids.offsets[rows].tolist(), ids.offsets[1:][rows].tolist(), strict=True)
    return pa.array([bytes(text[start:stop]) for start, stop in spans], _ARROW_TEXT)


@cache
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def frame(**columns: Any) -> pd.DataFrame:
    """Return what `pandas.DataFrame` would for columns that are Arrow text or NumPy arrays."""
    if not (_from_blocks and getattr(_TEXT, "storage", None) == "pyarrow"):
        return pd.DataFrame({name: np.array(column) for name, column in columns.items()})
    arrays = [
        pd.arrays.ArrowStringArray(column, dtype=_TEXT)
        if isinstance(column, pa.Array)
        else column[None]
        for column in columns.values()
    ]
    blocks = [(array, np.array([k])) for k, array in enumerate(arrays)]
    return _from_blocks(
        blocks, pd.RangeIndex.from_range(range(arrays[0].shape[-1])), _header(tuple(columns)).view()
    )
