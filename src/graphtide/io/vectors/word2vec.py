"""Vectors as word2vec text and binary, and as GloVe text, which is word2vec text with no header.

gensim reads these too, but takes over twenty times as long on text, and names no line in errors.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Vectors
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io import limits
from graphtide.io.cells.ids import TEXT, check_spelling
from graphtide.io.cells.numbers import FLOAT, looks_numeric
from graphtide.io.columns.vectors import check_vectors, describe
from graphtide.io.records import VectorList, as_text
from graphtide.io.source import Bytes, Source, is_ascii
from graphtide.io.table import counts_up
from graphtide.io.tables.regular import parse_regular
from graphtide.io.text import Line, lines_of

_HEADER = re.compile(
    rb"(?:[ \t]*(?:#[^\r\n]*)?[\r\n]){0,200}+[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r*\n|\r|\Z)"
)
_NUMBER = re.compile(FLOAT)
_STRIDE = 1 << 26


def _cells(text: str) -> list[str]:
    """Split at ASCII spaces and tabs only: other white space can be part of a word."""
    return [cell for cell in text.rstrip("\r\n").replace("\t", " ").split(" ") if cell]


def _rows(data: Bytes, start: int = 0, number: int = 1) -> Iterator[Line]:
    return (line for line in lines_of(data, start, number) if line.text.strip(" \t\r\n"))


def recognise(data: Bytes, suffix: str) -> str | None:
    """Return ``word2vec`` or ``word2vec-binary`` if the data starts like one of them."""
    if not (header := _HEADER.match(data)):
        return None
    count, width = int(header[1]), int(header[2])
    after = data[header.end() : header.end() + (1 << 21)]
    cells = _cells(next(_rows(after), Line(0, 0, "")).text)
    if not cells:
        return "word2vec" if count == 0 else None
    if len(cells) > width > 0 and all(_NUMBER.fullmatch(cell) for cell in cells[-width:]):
        # With one dimension, the header looks like any other row.
        if width > 1 and len(cells) > 2:
            return "word2vec"
        if width == 1 and sum(1 for _ in islice(_rows(data), count + 2)) == count + 1:
            return "word2vec"
        return None
    if suffix == ".bin" or re.search(rb"[\x00-\x08\x0e-\x1f]", after[:65_536]):
        return "word2vec-binary"
    return "word2vec" if len(cells) > 2 and width > 0 else None


def counts_match(data: Bytes) -> bool:
    """Return whether the data is word2vec text beyond doubt, with as many rows as it declares."""
    header = _HEADER.match(data)
    if not header or int(header[2]) < 2 or recognise(data, "") != "word2vec":
        return False
    rows = _rows(data, header.end())
    if not all(len(_cells(row.text)) == int(header[2]) + 1 for row in islice(rows, 20)):
        return False
    return int(header[2]) > 3 or sum(1 for _ in _rows(data, header.end())) == int(header[1]) > 1


def looks_like_glove(data: Bytes) -> bool:
    """Return whether the first lines are each a bare word and numbers, between single spaces."""
    rows = [line.text.rstrip(" \r\n").split(" ") for line in islice(_rows(data), 50)]
    if not rows or len(rows[0]) < 3 or not all(map(_NUMBER.fullmatch, rows[0][1:])):
        return False
    if counts_up(rows[0][1:], 0, 1):
        return False
    ids = [row[0] for row in rows]
    fractions = all(looks_numeric(node) for node in ids) and not all(map(str.isdigit, ids))
    marked = any(all(re.search(mark, node) for node in ids) for mark in ('^".*"$', "[,;|\t]"))
    return all(ids) and not (fractions or marked) and len(rows[0]) == len(rows[-1])


def _read_header(source: Source) -> tuple[int, int, int]:
    if not (header := _HEADER.match(source.data)):
        raise InputError(
            f"{source.name}, line 1: a word2vec file starts with the number of vectors and of "
            "dimensions; if this one has no such line, use the format 'glove'."
        )
    count, width = int(header[1]), int(header[2])
    limits.check("DIMENSIONS", width, f"{source.name}, line 1", "the number of dimensions")
    if count and not width:
        raise InputError(f"{source.name}, line 1: it declares 0 dimensions; 1 or more are needed.")
    return count, width, header.end()


def _miscount(source: Source, count: int, found: str) -> InputError:
    return InputError(
        f"{source.name}: the first line declares {counted(count, 'vector')}, but the file "
        f"{found}. If it was cut short, copy it again; if it was edited, correct that line."
    )


def read_text(source: Source, *, headed: bool) -> VectorList:
    """Read lines of an id and its numbers, after a line of two counts if ``headed``."""
    count, width, start = _read_header(source) if headed else (None, 0, 0)
    number = source.line_at(start)
    first = next(_rows(source.data, start), None)
    if not headed:
        width = len(_cells(first.text)) - 1 if first else 0
        limits.check("DIMENSIONS", width, source.name, "the number of dimensions")
        if first and not width:
            raise InputError(f"{source.name}, line {first.number}: no numbers follow the id.")
    ids, vectors = pa.array([], TEXT), np.zeros((0, width), np.float32)
    counts = headed and _has_counts(source, start, width)
    if first:
        trailing = first.text.rstrip("\r\n").endswith(" ")  # The original C tool writes one.
        found = _read_regular(source.data, start, width + counts, trailing)
        ids, vectors = found or _read_irregular(source, start, number, width + counts)
        vectors = np.ascontiguousarray(vectors[:, int(counts) :])
    if count is not None and count != len(ids):
        raise _miscount(source, count, f"holds {len(ids):,}")

    def at(row: int) -> str:
        line = next(islice(_rows(source.data, start, number), row, None))
        return f"{source.name}, line {line.number}"

    check_spelling(ids, at, source.how)
    check_vectors(ids, vectors, at)
    what = "Cleora's text" if counts else "word2vec text" if headed else "text with no header"
    source.report(what, describe(vectors))
    return VectorList(ids, vectors)


def _has_counts(source: Source, start: int, width: int) -> bool:
    """Return whether a count follows each id, as Cleora writes. Raise if no row fits the header."""
    rows = [_cells(row.text)[1:] for row in islice(_rows(source.data, start), 50)]
    if len({*map(len, rows)}) != 1 or len(rows[0]) in (0, width):
        return False
    counts = len(rows[0]) == width + 1 and all(row[0].isdecimal() for row in rows)
    counts = counts and any("." in "".join(row) for row in rows)
    if not counts and all(_NUMBER.fullmatch(row[0]) for row in rows):
        raise InputError(
            f"{source.name}: the first line declares {counted(width, 'dimension')}, but the rows "
            f"have {counted(len(rows[0]), 'value')}; correct the first line."
        )
    return counts


def with_cut_ids_escaped(source: Source) -> Source:
    """Escape the ids that word2vec's C tool cut inside a character, in text that is else UTF-8."""
    text = "" if is_ascii(source.data) else str(source.data, "utf-8", "surrogateescape")
    rest, count = re.subn("[\udcc2-\udcf4][\udc80-\udcbf]{0,2}(?= )", "", text)
    # An accent of Windows-1252 before a space looks the same, but is one byte among no UTF-8.
    accents = rest.isascii() and len(text) - len(rest) == count
    accents = accents and not re.search("[a-z]\udcc3", text)  # No word ends in that capital.
    if not count or accents or re.search("[\udc80-\udcff]", rest):
        return source
    _warn_of_cut(source, count)
    return replace(source, data=str(source.data, "utf-8", "backslashreplace").encode())


def _warn_of_cut(source: Source, count: int) -> None:
    logger.warning(
        r"%s: %s cut inside a character; the bytes that are left are spelled like \xe3.",
        *(source.name, counted(count, "id is", "ids are")),
    )


def _read_regular(
    data: Bytes, start: int, width: int, trailing: bool
) -> tuple[pa.Array, Vectors] | None:
    types = [pa.string()] + [pa.float32()] * width + [pa.string()] * trailing
    ids, blocks = [], []
    while start < len(data):
        end = data.find(b"\n", start + _STRIDE) + 1 or len(data)
        columns = parse_regular(memoryview(data)[start:end], " ", types, quoted=False)
        if columns is None or (trailing and columns[-1].unique().to_pylist() != [""]):
            return None
        ids += columns[0].chunks
        numbers = pa.table(columns[1 : width + 1], names=[""] * width)
        blocks += [batch.to_tensor().to_numpy() for batch in numbers.to_batches() if len(batch)]
        start = end
    text = as_text(pa.chunked_array(ids, pa.string()))
    return None if text.index("").as_py() >= 0 else (text, np.concatenate(blocks))


def _read_irregular(
    source: Source, start: int, number: int, width: int
) -> tuple[pa.Array, Vectors]:
    ids, rows, spaced = [], [], []
    for line in _rows(source.data, start, number):
        where, cells = f"{source.name}, line {line.number}", _cells(line.text)
        name, values = cells[: len(cells) - width], cells[len(cells) - width :]
        fraction = len(name) > 1 and _NUMBER.fullmatch(name[-1]) and not name[-1].isdigit()
        if len(cells) <= width or fraction or (len(name) > 1 and all(map(looks_numeric, name))):
            raise InputError(
                f"{where}: {counted(len(cells) - 1, 'value')} follow the id {shown(cells[0])}, "
                f"but vectors here have {width}; correct the line or remove it."
            )
        try:
            with np.errstate(over="ignore"):
                rows.append(np.array(values, np.float32))
        except ValueError:
            bad = next((value for value in values if not _NUMBER.fullmatch(value)), values[0])
            raise InputError(
                f"{where}: {shown(bad)} is not a number; correct the line or remove it."
            ) from None
        ids.append(" ".join(name))
        if len(name) > 1:
            spaced.append((where, shown(ids[-1])))
    if spaced:
        logger.warning(
            "%s: read %s as an id with a space in it (%s in all); check that this is right.",
            *(*spaced[0], counted(len(spaced), "such id")),
        )
    return pa.array(ids, TEXT), np.array(rows, np.float32)


def read_binary(source: Source) -> VectorList:
    count, width, position = _read_header(source)
    if count * (4 * width + 1) > len(source.data) - position:
        raise _miscount(source, count, "is too short to hold them")
    data, size = source.data, 4 * width
    ids, vectors, cut = [], np.empty((count, width), "<f4"), 0
    cells = vectors.reshape(-1).view(np.uint8).data
    for row in range(count):
        space = data.find(b" ", position)
        if space < 0 or space + 1 + size > len(data):
            raise _miscount(source, count, f"ends after {row:,}")
        word = data[position:space].lstrip(b"\n")
        try:
            ids.append(word.decode())
        except UnicodeDecodeError as error:
            whole = error.reason != "unexpected end of data"
            ids.append("" if whole else word.decode(errors="backslashreplace"))
            cut += 1
        if not ids[-1]:
            raise InputError(
                f"{source.name}, vector {row + 1}: the id {shown(bytes(data[position:space]))} is "
                "not UTF-8 text; the file is damaged, or its values are not float32."
            )
        position = space + 1 + size
        cells[row * size : (row + 1) * size] = data[space + 1 : position]
    if data[position:].strip():
        raise _miscount(source, count, "goes on after them")
    if cut:
        _warn_of_cut(source, cut)
    text = pa.array(ids, TEXT)
    check_vectors(text, vectors, lambda row: f"{source.name}, vector {row + 1}")
    source.report("word2vec binary", describe(vectors))
    return VectorList(text, vectors.astype(np.float32, copy=False))


def write(file: BinaryIO, record: VectorList, format: str) -> None:
    """Write one of the three formats. Text has the fewest digits that read back exactly."""
    if format != "glove":
        file.write(b"%d %d\n" % record.vectors.shape)
    width = record.vectors.shape[1]
    for start in range(0, len(record.ids), step := 1 + (1 << 20) // max(width, 1)):
        block = record.vectors[start : start + step]
        if format == "word2vec-binary":
            rows = [row.tobytes() for row in block.astype("<f4")]
        else:
            cells = pa.array(block.ravel()).cast(pa.string())
            lists = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, width), cells)
            rows = pc.binary_join(lists, " ").cast(pa.binary()).to_pylist()
        ids = record.ids[start : start + step].cast(pa.large_binary()).to_pylist()
        file.write(b"".join(b"%s %s\n" % line for line in zip(ids, rows, strict=True)))
