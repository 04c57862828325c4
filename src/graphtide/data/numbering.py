"""Giving each distinct id its row: the rank of its text in code-point order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Bytes, Rows, Starts
from graphtide._core.kernels import kernel, readonly, run_tasks
from graphtide.data.ids import Ids
from graphtide.io.cells.ids import TEXT
from graphtide.io.records import Column

# Below this many ends, hashing them as text costs less than loading a kernel.
_MANY = 1_000_000


def number_nodes(columns: list[Column]) -> tuple[Ids, list[Rows]]:
    """Return the distinct ids, sorted, and each column as int32 rows among them."""
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    chunks = [chunk for chunk in chunks if len(chunk)]
    if not chunks:
        return Ids.from_strings([]), [np.zeros(0, np.int32) for _ in columns]
    codes = np.empty(sum(map(len, chunks)), np.int32)
    if len(codes) >= _MANY and _fill_with_numbers(chunks, codes):
        present = np.zeros(int(codes.max()) + 1, bool)
        present[codes] = True
        used = np.flatnonzero(present)
        distinct = pa.array(used).cast(TEXT)
    else:
        distinct = _fill_by_hashing([chunk.cast(TEXT) for chunk in chunks], codes)
        used = np.arange(len(distinct))
    order = np.asarray(pc.sort_indices(distinct))  # UTF-8 bytes sort as code points do.
    rank = np.empty(used[-1] + 1, np.int32)
    rank[used[order]] = np.arange(len(order), dtype=np.int32)
    bounds = np.cumsum([len(column) for column in columns[:-1]])
    return Ids.from_arrow(distinct.take(order)), np.split(rank[codes], bounds)


def _fill_by_hashing(chunks: list[pa.Array], codes: Rows) -> pa.Array:
    """Write each id's place among the distinct ones, and return those."""
    text = pa.chunked_array(chunks)
    # Arrow encodes on one thread, so shares are encoded apart. More would cost more to merge.
    count = min(pa.cpu_count(), 4) if len(codes) >= _MANY else 1
    size = -(-len(codes) // count)
    starts = range(0, len(codes), size)
    shares = run_tasks(_encode, (text[start : start + size] for start in starts), n_jobs=count)
    if len(shares) == 1:
        distinct, codes[:] = shares[0]
        return distinct
    distinct, merged = _encode(pa.chunked_array([some for some, _ in shares]))
    for start, (some, places) in zip(starts, shares, strict=True):
        codes[start : start + size] = merged[places]
        merged = merged[len(some) :]
    return distinct


def _encode(text: pa.ChunkedArray) -> tuple[pa.Array, Rows]:
    chunks = text.dictionary_encode().chunks
    return chunks[-1].dictionary, np.concatenate([np.asarray(chunk.indices) for chunk in chunks])


def _fill_with_numbers(chunks: list[pa.Array], codes: Rows) -> bool:
    """Write the ids' values, if all are plain numbers small enough to index a table by."""
    most, start = min(4 * len(codes), 2**31 - 1), 0
    for chunk in chunks:
        out = codes[start : (start := start + len(chunk))]
        if pa.types.is_integer(chunk.type):
            values = np.asarray(chunk)
            if values.min() < 0 or values.max() > most:
                return False
            out[:] = values
        else:
            text = Ids.from_arrow(chunk)
            if not _parse_numbers(readonly(text.text), text.offsets, most, out):
                return False
    return True


@kernel
def _parse_numbers(text: Bytes, offsets: Starts, most: int, out: Rows) -> bool:
    # "007" is not "7", so a leading zero rules the shortcut out.
    for row in range(len(out)):
        start, stop = offsets[row], offsets[row + 1]
        if not 0 < stop - start <= 10 or (text[start] == 48 and stop - start > 1):
            return False
        value = 0
        for position in range(start, stop):
            if not 48 <= text[position] <= 57:
                return False
            value = 10 * value + (text[position] - 48)
        if value > most:
            return False
        out[row] = value
    return True
