"""Features as users give them, brought to one of two shapes: named columns, or a matrix."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from graphtide._core.arrays import Matrix, Rows
from graphtide._core.errors import InputError, counted, shown
from graphtide.data.embedding import Embedding
from graphtide.data.ids import Ids
from graphtide.data.inputs.frames import as_feature_columns, is_instance
from graphtide.data.inputs.vectors import as_ids


class FeatureTable(NamedTuple):
    """A row of ``values`` for each of the distinct ``ids``. In a matrix, NaN is a blank.

    ``from_records`` says that the columns are the keys that occurred, so that others are blank.
    """

    ids: Ids
    values: pa.Table | Matrix | scipy.sparse.csr_array
    from_records: bool = False

    def take(self, rows: Rows) -> FeatureTable:
        values = self.values.take(rows) if isinstance(self.values, pa.Table) else self.values[rows]
        return self._replace(ids=self.ids.take(rows), values=values)


def as_features(features: Any, *, text: Collection[str] = ()) -> FeatureTable:
    """Return features given in any form. A file's columns named in ``text`` are read as text."""
    if isinstance(features, FeatureTable):
        return features
    table = _convert(features, text)
    if len(table.ids) and not table.values.shape[1]:
        raise InputError("features has ids and no other column; add some, or leave it out.")
    if (count := table.values.shape[0]) != len(table.ids):
        raise InputError(
            f"features has {counted(len(table.ids), 'id')} but {counted(count, 'row')}; give one "
            "row for each id."
        )
    repeats = np.flatnonzero(table.ids.find(table.ids) != np.arange(count))
    if len(repeats):
        raise InputError(
            f"features has several rows for {shown(table.ids[repeats[0]])}; give one row for each "
            "id, with a list where a column has several values."
        )
    return table


def _convert(features: Any, text: Collection[str]) -> FeatureTable:
    if isinstance(features, str | os.PathLike):
        from graphtide.io.read import read_features

        ids, values = read_features(features, text=text)
        return FeatureTable(as_ids(ids), _values(values))
    if isinstance(features, Embedding):
        return FeatureTable(features.id_table, features.vectors)
    if isinstance(features, list) and features and all(isinstance(r, Mapping) for r in features):
        ids, columns = as_feature_columns(_from_rows(features))  # type: ignore[misc]
        return FeatureTable(as_ids(ids), columns, from_records=True)
    if isinstance(features, tuple | list) and len(features) == 2:
        return FeatureTable(as_ids(features[0]), _values(features[1]))
    if isinstance(features, Mapping) or is_instance(features, "pandas", "Series"):
        return _from_mapping(features)
    if (columns := as_feature_columns(features)) is not None:
        return FeatureTable(as_ids(columns[0]), columns[1])
    raise InputError(
        f"features is a {type(features).__name__}; give a data frame or a file with an id column, "
        "a dict from id to features, an Embedding, or a pair (ids, matrix)."
    )


def _values(values: Any) -> pa.Table | Matrix | scipy.sparse.csr_array:
    if isinstance(values, pa.Table):
        return values
    if scipy.sparse.issparse(values):
        matrix = scipy.sparse.csr_array(values)
        if not matrix.has_canonical_format or not matrix.data.all():
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        return matrix
    if hasattr(values, "columns"):
        return pa.table({str(name): _column(name, list(values[name])) for name in values.columns})
    if isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "biuf":
        values = values.astype(np.float32 if values.dtype == np.float32 else float, copy=False)
        return np.ascontiguousarray(np.ma.filled(values, np.nan))
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise InputError(f"features holds {shown(values)} beside its ids; give a matrix there.")
    return _from_rows(list(values))


def _from_mapping(features: Any) -> FeatureTable:
    keys, rows = [key for key, _ in features.items()], [row for _, row in features.items()]
    if "id" in keys and all(_is_sequence(row) for row in rows):  # Columns, by name.
        columns = {str(key): _column(key, list(row)) for key, row in zip(keys, rows, strict=True)}
        if len(keys) > 1 and len({len(column) for column in columns.values()}) == 1:
            vectors = all(pa.types.is_floating(column.type) for column in columns.values())
            if not vectors:
                del columns["id"]
                return FeatureTable(as_ids(features["id"]), pa.table(columns))
    records = any(isinstance(row, Mapping) for row in rows)
    return FeatureTable(as_ids(keys), _from_rows(rows), from_records=records)


def _from_rows(rows: list[Any]) -> pa.Table | Matrix:
    """Each row is a record, a sequence of numbers, a text, a list of tags, a number or None."""
    if any(isinstance(row, Mapping) for row in rows):
        if others := [row for row in rows if not isinstance(row, Mapping | None)]:
            raise InputError(f"features has dicts for some ids, but also {shown(others[0])}.")
        names = dict.fromkeys(name for row in rows for name in row or ())
        cells = {name: [(row or {}).get(name) for row in rows] for name in names}
        columns = {str(name): _column(name, values) for name, values in cells.items()}
        return pa.table(columns or {"": pa.nulls(len(rows))})
    return pa.table({"": _column("", rows)})


def _column(name: object, values: list[Any]) -> pa.Array:
    cells = [_listed(value) if _is_sequence(value) else value for value in values]
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        if any(isinstance(cell, list | Mapping) for cell in cells):
            raise InputError(
                f"features{f', column {shown(name)},' if name else ''} mixes kinds of value; give "
                "every id numbers, or text, or a list of tags."
            ) from None
        return pa.array([None if cell is None or cell != cell else str(cell) for cell in cells])


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) > 0


def _listed(values: Any) -> list[Any]:
    return values.tolist() if hasattr(values, "tolist") else list(values)
