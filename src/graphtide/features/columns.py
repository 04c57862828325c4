"""From the columns of a table to plain numbers, or to counts of terms."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from graphtide._core.arrays import Matrix, Values
from graphtide._core.errors import InputError, shown

_HASHES = 2**31 - 1
_CATEGORY_WORDS = 4  # A value of up to this many words is also a term as a whole.
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s!-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u9fff\uff00-\uff0f]+")


def kind_of(name: str, column: pa.ChunkedArray) -> str | None:
    """Return "numbers", "vector" or "text", or None for a column of blanks."""
    kind, types = column.type, pa.types
    if column.null_count == len(column):
        return None
    if _is_list(kind):
        if types.is_null(kind.value_type):
            return None
        lengths = pc.min_max(pc.list_value_length(column))
        even = lengths["min"] == lengths["max"]
        if types.is_floating(kind.value_type) or (even and _is_number(kind.value_type)):
            return "vector"
        kind = kind.value_type
    elif _is_number(kind):
        return None if np.isnan(as_numbers(name, column)).all() else "numbers"
    if types.is_nested(kind):
        raise InputError(
            f"{where(name)} holds {column.type}; give numbers, text, or lists of either."
        )
    return "text"


def as_numbers(name: str, column: pa.ChunkedArray) -> Values:
    """Return floats, with NaN for blanks. A date becomes its seconds since 1970."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if "string" in str(column.type) and not _is_list(column.type):
        text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
        column = pc.if_else(pc.equal(text, ""), None, text)
        for kind in (pa.float64(), pa.bool_(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                column = column.cast(kind)
                break
    if pa.types.is_temporal(column.type):
        with suppress(pa.ArrowNotImplementedError):
            unit = pa.duration("s") if pa.types.is_duration(column.type) else pa.timestamp("s")
            column = column.cast(unit, safe=False).cast(pa.int64())
    try:
        return column.cast(pa.float64(), safe=False).to_numpy()  # type: ignore[no-any-return]
    except pa.ArrowException as error:
        raise InputError(f"{where(name)} had numbers at the fit. {error}.") from None


def as_vectors(name: str, column: pa.ChunkedArray, width: int | None) -> Matrix:
    """Return a column of lists as a matrix. ``width`` is that of the fit, if there was one."""
    if column.null_count == len(column):
        return np.full((len(column), width or 0), np.nan)
    if not _is_list(column.type):
        raise InputError(f"{where(name)} had lists of {width} numbers at the fit; give the same.")
    lengths = pc.list_value_length(column.drop_null()).to_numpy()
    width = width or int(lengths[0])
    if len(others := lengths[lengths != width]):
        raise InputError(f"{where(name)} has a list of {others[0]} numbers, and needs {width}.")
    values = np.full((len(column), width), np.nan)
    given = column.is_valid().to_numpy()
    values[given] = as_numbers(name, pc.list_flatten(column)).reshape(-1, width)
    return values


def as_counts(name: str, column: pa.ChunkedArray) -> scipy.sparse.csr_array:
    """Count the words of a text, or the tags of a list, by their hashes.

    A model thus holds nobody's text. Each distinct value is split and hashed once.
    """
    from sklearn.feature_extraction import FeatureHasher

    cells, rows = column.combine_chunks(), np.arange(len(column))
    if _is_list(cells.type):
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        cells, rows = cells.flatten(), rows.repeat(lengths)
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    try:
        encoded = cells.cast(pa.large_string()).fill_null("").dictionary_encode()
    except pa.ArrowException:
        raise InputError(f"{where(name)} holds {column.type}; give text or categories.") from None
    hasher = FeatureHasher(_HASHES, input_type="string", alternate_sign=False)
    counts = hasher.transform([*map(_terms, encoded.dictionary.to_pylist()), []])
    counts = counts[encoded.indices.to_numpy()]
    starts = counts.indptr[np.searchsorted(rows, np.arange(len(column) + 1))]
    counts = scipy.sparse.csr_array((counts.data, counts.indices, starts), (len(column), _HASHES))
    counts.sum_duplicates()
    return counts


def where(name: str) -> str:
    """Return the start of a message about a column. Features that are one value have no name."""
    return f"Column {shown(name)} of the features" if name else "features"


def _terms(value: str) -> list[str]:
    value = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    words = _WORD.findall(value)
    whole = value and len(words) <= _CATEGORY_WORDS and words != [value]
    return [*words, value] if whole else words


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_number(kind: pa.DataType) -> bool:
    types = pa.types
    tests = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean
    return any(test(kind) for test in (*tests, types.is_temporal))
