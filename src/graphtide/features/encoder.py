"""The encoding of features, learned at the fit and kept as JSON values and plain arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from graphtide._core.arrays import Matrix
from graphtide._core.errors import InputError, counted, listed, logger, shown
from graphtide.features.columns import as_counts, as_numbers, as_vectors, kind_of, where
from graphtide.features.rows import FeatureRows, Features
from graphtide.features.scaling import Bins, Numbers, Terms, slots_for
from graphtide.features.table import FeatureTable

# This many columns of numbers that are mostly zero are counts, as of words.
_MANY_COLUMNS = 32
_MOSTLY_ZERO = 0.25
_MOST_BINNED = 16
_SCALERS: dict[str, Any] = {"numbers": Numbers, "bins": Bins, "terms": Terms}


@dataclass(frozen=True)
class Source:
    """What a block reads: columns of "numbers", or one column of "text" or of a "vector".

    A matrix is a column of vectors without a name. ``width`` counts the numbers in a row, and
    ``slots`` the terms that a node keeps.
    """

    kind: str
    columns: list[str]
    width: int = 0
    slots: int = 0


class Block(NamedTuple):
    """Columns that are encoded together. All blocks have about the same length."""

    source: Source
    numbers: Numbers | None = None
    bins: Bins | None = None
    terms: Terms | None = None


class Encoder:
    """Turns a table of features into `FeatureRows`. A row's result depends on that row alone."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.columns = [name for block in blocks for name in block.source.columns]
        self.text_columns = [b.source.columns[0] for b in blocks if b.source.kind == "text"]
        self._n_numbers = 1 + sum(block.source.width for block in blocks if block.numbers)
        self.n_columns = self._n_numbers + sum(len(b.terms.idf) for b in blocks if b.terms)

    @classmethod
    def fit(cls, table: FeatureTable) -> Encoder:
        blocks = [_fit_block(source, _read(source, table)) for source in _sources(table.values)]
        if not any(blocks):
            raise InputError("The features hold nothing but ids and blanks; leave them out.")
        return cls([block for block in blocks if block])

    @classmethod
    def from_part(cls, values: Mapping[str, Any], arrays: Mapping[str, Any]) -> Encoder:
        blocks = []
        for k, source in enumerate(values["blocks"]):
            scalers = {
                name: kind._make(arrays[f"{k}.{name}.{field}"] for field in kind._fields)
                for name, kind in _SCALERS.items()
                if f"{k}.{name}.{kind._fields[0]}" in arrays
            }
            blocks.append(Block(Source(**source), **scalers))
        return cls(blocks)

    def to_part(self) -> tuple[dict[str, Any], dict[str, Any]]:
        arrays = {
            f"{k}.{name}.{field}": array
            for k, block in enumerate(self.blocks)
            for name in _SCALERS
            if (scaler := getattr(block, name))
            for field, array in scaler._asdict().items()
        }
        return {"blocks": [asdict(block.source) for block in self.blocks]}, arrays

    def equals(self, other: Encoder | None) -> bool:
        if other is None:
            return False
        (values, arrays), (others, their_arrays) = self.to_part(), other.to_part()
        return values == others and all(
            np.array_equal(array, their_arrays.get(name, ())) for name, array in arrays.items()
        )

    def blank(self, count: int) -> FeatureRows:
        slots = sum(block.source.slots for block in self.blocks)
        return FeatureRows(
            np.zeros((count, self._n_numbers), np.float32),
            np.zeros((count, slots), np.int32),
            np.zeros((count, slots), np.float32),
        )

    def encode(self, table: FeatureTable) -> Features:
        """A node whose values are all blank, or all unseen at the fit, gets no features."""
        rows = self.blank(len(table.ids))
        if len(table.ids) == 0:
            return Features(table.ids, rows)
        table = table._replace(values=self._matched(table))
        present, column, slot, term = np.zeros(len(table.ids), bool), 1, 0, self._n_numbers
        for source, numbers, bins, terms in self.blocks:
            values = _read(source, table)
            if numbers:
                values = _dense(values)
                present |= ~np.isnan(values).all(axis=1)
                numbers.apply(values, rows.numbers, column)
                column += source.width
            if terms:
                counts = bins.counts(values) if bins else _sparse(values)
                places = slice(slot, slot + source.slots)
                terms.apply(counts, term, rows.terms, rows.weights, places)
                known = rows.weights[:, slot] != 0
                if source.kind == "text":
                    _note_unseen(source, table, ~known & (np.diff(counts.indptr) > 0))
                present, slot, term = present | known, places.stop, term + len(terms.idf)
        rows.numbers[:, 0] = present
        return Features(table.ids, rows)

    def _matched(self, table: FeatureTable) -> pa.Table | Matrix | scipy.sparse.csr_array:
        """Return the values in the shape of the fit's, or say what they lack."""
        values, first = table.values, self.blocks[0].source
        if not isinstance(values, pa.Table):
            if len(self.columns) == 1 and first.kind == "vector":
                return values
            numeric = len(self.blocks) == 1 and first.kind == "numbers"
            if numeric and values.shape[1] == first.width:
                return values
            given = f"a matrix of {counted(values.shape[1], 'column')}"
            raise InputError(f"features is {given}, but the fit had {self._wanted()}; give those.")
        names = values.column_names
        if len(self.columns) == len(names) == 1 and "" in (*self.columns, *names):
            return values.rename_columns(self.columns)
        if self.columns == [""] and first.kind == "vector":
            return _numbers(names, values)
        missing = sorted(set(self.columns) - set(names))
        others = sorted(set(names) - {"", *self.columns})
        if missing and (others or not table.from_records):
            hint = f" It does have {listed(list(map(shown, others)))}." if others else ""
            raise InputError(
                f"features lacks {listed(list(map(shown, missing)))}, which the fit had; give "
                f"every column of the fit, with blanks where a value is unknown.{hint}"
            )
        if others:
            logger.info("The fit did not use the features %s.", listed(list(map(shown, others))))
        for name in missing:
            values = values.append_column(name, pa.nulls(len(values)))
        return values

    def _wanted(self) -> str:
        return "text" if self.columns == [""] else listed(list(map(shown, self.columns)))


def _sources(values: pa.Table | Matrix | scipy.sparse.csr_array) -> Iterator[Source]:
    if not isinstance(values, pa.Table):
        yield Source("vector", [""], values.shape[1])
        return
    names = values.column_names
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"features has two columns called {shown(twice)}; rename one.")
    kinds = {name: kind_of(name, values[name]) for name in names}
    numeric = [name for name, kind in kinds.items() if kind == "numbers"]
    sparse = {name for name in numeric if _density(as_numbers(name, values[name])) <= 0.5}
    sparse = sparse if len(sparse) >= _MANY_COLUMNS else set()
    for wanted in (False, True):
        if columns := [name for name in numeric if (name in sparse) == wanted]:
            yield Source("numbers", columns, len(columns))
    for name in sorted(kinds):
        if (kind := kinds[name]) in ("text", "vector"):
            yield Source(kind, [name])


def _fit_block(source: Source, values: Matrix | scipy.sparse.csr_array) -> Block | None:
    width = 0 if source.kind == "text" else values.shape[1]
    numbers = bins = None
    if source.kind == "text" or (width >= _MANY_COLUMNS and _density(values) <= _MOSTLY_ZERO):
        counts = _sparse(values)
    else:
        values = _dense(values)
        if np.isnan(values).all():
            return None
        values = np.where(np.isnan(values).all(axis=0), 0, values)
        numbers = Numbers.fit(values)
        if width > _MOST_BINNED:
            return Block(Source(source.kind, source.columns, width), numbers)
        bins = Bins.fit(values)
        counts = bins.counts(values)
    if counts.nnz == 0:
        return None
    slots = width if bins else slots_for(counts)
    return Block(
        Source(source.kind, source.columns, width, slots), numbers, bins, Terms.fit(counts)
    )


def _read(source: Source, table: FeatureTable) -> Matrix | scipy.sparse.csr_array:
    values, name = table.values, source.columns[0]
    if isinstance(values, pa.Table):
        if source.kind == "text":
            return as_counts(name, values[name])
        if source.kind == "vector":
            values = as_vectors(name, values[name], source.width or None)
        else:
            values = _numbers(source.columns, values)
    if source.width and values.shape[1] != source.width:
        raise InputError(
            f"features has {counted(values.shape[1], 'column')} of numbers, but the fit had "
            f"{source.width:,}; give the same columns."
        )
    if np.isinf(values.data if scipy.sparse.issparse(values) else values).any():
        rows, columns = np.nonzero(abs(values) == np.inf)
        name = source.columns[columns[0]] if source.kind == "numbers" else name
        raise InputError(
            f"{where(name)} is infinite for {shown(table.ids[rows[0]])}; give a finite number, or "
            "a blank."
        )
    return values


def _numbers(names: list[str], table: pa.Table) -> Matrix:
    return np.column_stack([as_numbers(name, table[name]) for name in names])


def _density(values: Matrix | scipy.sparse.csr_array) -> float:
    """Return the share of the values that are not zero, blanks aside."""
    stored = values.data if isinstance(values, scipy.sparse.csr_array) else values
    blanks = int(np.isnan(stored).sum())
    return float((np.count_nonzero(stored) - blanks) / max(np.prod(values.shape) - blanks, 1))


def _dense(values: Matrix | scipy.sparse.csr_array) -> Matrix:
    return values.toarray().astype(float) if isinstance(values, scipy.sparse.csr_array) else values


def _sparse(values: Matrix | scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    counts = scipy.sparse.csr_array(values)
    if np.isnan(counts.data).any():
        counts = counts.copy()
        counts.data[np.isnan(counts.data)] = 0
        counts.eliminate_zeros()
    return counts


def _note_unseen(source: Source, table: FeatureTable, unseen: Any) -> None:
    if count := int(unseen.sum()):
        logger.info(
            "%s has %s that the fit did not see, as for %s; such a value counts as blank.",
            where(source.columns[0]),
            counted(count, "value"),
            shown(table.ids[int(unseen.argmax())]),
        )
