"""Vectors in word2vec's binary format."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa

from graphtide._core.errors import InputError, shown
from graphtide.io.cells.ids import TEXT
from graphtide.io.columns.vectors import check_vectors, describe
from graphtide.io.records import VectorList
from graphtide.io.source import Source
from graphtide.io.vectors.word2vec import miscount, read_header, warn_of_cut


def read_binary(source: Source) -> VectorList:
    count, width, position = read_header(source)
    if count * (4 * width + 1) > len(source.data) - position:
        raise miscount(source, count, "is too short to hold them")
    data, size = source.data, 4 * width
    ids, vectors, cut = [], np.empty((count, width), "<f4"), 0
    cells = vectors.reshape(-1).view(np.uint8).data
    for row in range(count):
        space = data.find(b" ", position)
        if space < 0 or space + 1 + size > len(data):
            raise miscount(source, count, f"ends after {row:,}")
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
        raise miscount(source, count, "goes on after them")
    if cut:
        warn_of_cut(source, cut)
    text = pa.array(ids, TEXT)
    check_vectors(text, vectors, lambda row: f"{source.name}, vector {row + 1}")
    source.report("word2vec binary", describe(vectors))
    return VectorList(text, vectors.astype(np.float32, copy=False))


def write_binary(file: BinaryIO, record: VectorList) -> None:
    file.write(b"%d %d\n" % record.vectors.shape)
    for start in range(0, len(record.ids), 4096):
        ids = record.ids[start : start + 4096].cast(pa.large_binary()).to_pylist()
        rows = zip(ids, record.vectors[start : start + 4096].astype("<f4"), strict=True)
        file.write(b"".join(b"%s %s\n" % (node, row.tobytes()) for node, row in rows))
