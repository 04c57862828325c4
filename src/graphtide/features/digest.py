"""A digest of features as they were given, by which a store knows a batch again.

It owes nothing to the encoder, which a refresh may learn anew between a batch and its retry.
Stores keep the result, so it must not change.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import scipy
from numpy.typing import NDArray

from graphtide._core.arrays import Matrix
from graphtide._core.errors import InputError
from graphtide.features.columns import as_counts, as_numbers, as_vectors, kind_of
from graphtide.features.table import FeatureTable


def digest(table: FeatureTable) -> bytes:
    """Sum up ids and values, whatever the order of rows and columns."""
    ids, values, _ = table.take(table.ids.order())
    summary = hashlib.blake2b(ids.offsets.tobytes(), digest_size=16)
    summary.update(ids.text[: ids.offsets[-1]].data)
    for name, column in _columns(values) if isinstance(values, pa.Table) else [("", values)]:
        summary.update(name.encode() + b"\0")
        for part in _arrays(column):
            summary.update(np.ascontiguousarray(part).data)
    return summary.digest()


def _columns(table: pa.Table) -> Iterator[tuple[str, Matrix | scipy.sparse.csr_array]]:
    for name, column in sorted(dict(zip(table.column_names, table.columns, strict=True)).items()):
        with suppress(InputError):  # No model can use such a column, so it is not content.
            if (kind := kind_of(name, column)) == "numbers":
                yield name, as_numbers(name, column)
            elif kind == "text":
                yield name, as_counts(name, column)
            elif kind == "vector":
                yield name, as_vectors(name, column, None)


def _arrays(values: Matrix | scipy.sparse.csr_array) -> Iterator[NDArray[Any]]:
    if isinstance(values, scipy.sparse.csr_array):
        yield from (values.indptr.astype(np.int64), values.indices.astype(np.int64))
        values = values.data
    yield np.fmin(values, np.inf, dtype=float)  # A blank has many spellings.
