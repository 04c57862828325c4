"""Writing vectors, edges and other tables, whole or not at all, in the format that a name picks."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Values
from graphtide._core.atomic import PathLike, atomic_file, check_destination
from graphtide._core.errors import InputError, logger
from graphtide.io.cells.ids import UNSTORABLE, column_from_values, is_text, refuse_ids
from graphtide.io.formats import BY_NAME, check_format
from graphtide.io.records import Column, EdgeList, VectorList, as_text
from graphtide.io.source import split_suffix
from graphtide.io.tables.csv_output import write_delimited
from graphtide.io.tables.json import write_json
from graphtide.io.vectors.numpy_files import id_file
from graphtide.io.vectors.word2vec import write_binary, write_text

Content = Literal["vectors", "edges", "table"]

_TABLES = ("csv", "tsv", "parquet", "jsonl", "xlsx")
_VECTORS = (*_TABLES, "word2vec", "word2vec-binary", "glove", "npy", "npz")
UNFIT_IDS = {
    "npz": (r"\x00$", "a NumPy text array", "a NUL at its end"),
    "xlsx": (UNSTORABLE, "a workbook", "a control character or escape"),
    "npy": (r"[\x00\r\n]|^\x{feff}", "a list of ids", "a line break or NUL"),
} | {
    name: (r"[\x00 \t\r\n]|^\x{feff}", f"the {name} format", "a space, tab, line break or NUL")
    for name in ("word2vec", "word2vec-binary", "glove")
}


def check_output(path: PathLike, content: Content = "vectors", format: str | None = None) -> str:
    """Return the format that would be written, or raise. Call it before long work."""
    name = os.fspath(path)
    suffix, _ = split_suffix(name)
    allowed: Collection[str] = _VECTORS if content == "vectors" else _TABLES
    if format is not None:
        found: str | None = check_format(format)
    elif name == "-" or (not suffix and Path(name).exists() and not Path(name).is_file()):
        found = "tsv"
    elif suffix == ".txt":
        found = "word2vec" if content == "vectors" else "tsv"
    else:
        found = None if suffix == ".json" else BY_NAME.get(suffix[1:])
    if name != "-":
        check_destination(path)
    if found is None or found not in allowed:
        more = ", .txt (word2vec), .bin, .glove, .npy, .npz" if content == "vectors" else ""
        raise InputError(
            f"{name}: cannot write {content} as {format or suffix or 'a file with no extension'}; "
            f"end the name with .csv, .tsv, .parquet, .jsonl{more} or .xlsx."
        )
    if found == "npy" and not name.endswith(".npy"):
        raise InputError(f"{name}: NumPy's format needs a name that ends in .npy; or use .npz.")
    return found


@contextmanager
def _output(path: PathLike) -> Iterator[BinaryIO]:
    """Yield stdout for ``"-"``, or else an atomic file, compressed as its name asks."""
    name = os.fspath(path)
    if name == "-":
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            yield sys.stdout.buffer
        else:  # A notebook's stdout takes only text.
            yield (held := io.BytesIO())
            sys.stdout.write(held.getvalue().decode(errors="replace"))
        sys.stdout.flush()
        return
    packing = split_suffix(name)[1]
    with ExitStack() as stack:
        file: Any = stack.enter_context(atomic_file(path))
        if packing == "gzip":
            file = gzip.GzipFile("", "wb", 6, file, mtime=0)
        elif packing == "zstd":
            file = pa.CompressedOutputStream(file, "zstd")
        elif packing == "zip":
            archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
            file = archive.open(Path(name).stem, "w", force_zip64=True)
        elif packing:
            file = (bz2.BZ2File if packing == "bzip2" else lzma.LZMAFile)(file, "wb")
        yield cast(BinaryIO, stack.enter_context(file) if packing else file)


def write_table(path: PathLike, columns: Mapping[str, Any], format: str | None = None) -> None:
    """Write named columns of equal length: NumPy or Arrow arrays, or lists."""
    arrays = {name: _column(values) for name, values in columns.items()}
    _write_columns(path, arrays, check_output(path, "table", format))


def _column(values: Any) -> Column:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if getattr(values, "dtype", object) != object:  # noqa: E721 (dtypes compare by equality)
        return pa.array(values, from_pandas=True)
    return column_from_values(list(values))


def _write_columns(path: PathLike, columns: Mapping[str, Column], format: str) -> None:
    name = os.fspath(path)
    with _output(path) as file:
        if format == "parquet":
            import pyarrow.parquet as pq

            text = [title for title, column in columns.items() if is_text(column.type)]
            pq.write_table(
                pa.table(dict(columns)), file, use_dictionary=text, write_page_checksum=True
            )
        elif format == "xlsx":
            from graphtide.io.tables.excel import write_workbook

            write_workbook(file, columns, name)
        elif format == "jsonl":
            write_json(file, columns)
        else:
            write_delimited(file, columns, format, name)


def write_edges(path: PathLike, edges: EdgeList, format: str | None = None) -> None:
    """Write an edge table, in which a declared node is a self loop."""
    format = check_output(path, "edges", format)
    if edges.nodes is not None:
        nodes = as_text(edges.nodes)
        source, target = (pa.concat_arrays([end, nodes]) for end in edges.ends())
        edges = EdgeList(source, target, _padded(edges.weight, nodes), _padded(edges.time, nodes))
    _write_columns(path, edges.columns(), format)


def _padded(values: Values | None, nodes: pa.Array) -> Values | None:
    if values is None:
        return None
    filler = np.nanmin(values) if np.isfinite(values).any() else 1.0
    return np.concatenate([values, np.full(len(nodes), filler)])


def check_ids(ids: pa.Array, name: str, format: str) -> None:
    """Raise if a format for vectors cannot hold one of the ids."""
    if format in UNFIT_IDS:
        pattern, holder, fault = UNFIT_IDS[format]
        refuse_ids(ids, pattern, name, holder, fault)


def write_vectors(path: PathLike, record: VectorList, format: str | None = None) -> None:
    """Write vectors, with confidence, inferred and cluster if the format has room for them."""
    format, name = check_output(path, "vectors", format), os.fspath(path)
    record = replace(record, vectors=np.ascontiguousarray(record.vectors))
    ids, vectors = record.ids, record.vectors
    check_ids(ids, name, format)
    extras = {title: pa.array(values) for title, values in record.extras().items()}
    if format in ("xlsx", "csv", "tsv"):
        _write_columns(path, record.columns(), format)
    elif format in ("parquet", "jsonl"):
        rows = pa.array([], pa.list_(pa.float32()))
        if vectors.shape[1]:
            rows = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
        _write_columns(path, {"id": ids, "vector": rows, **extras}, format)
    elif format == "npz":
        text = np.array(ids.to_pylist(), str)
        with _output(path) as file:
            np.savez(file, ids=text, vectors=vectors, **record.extras())  # type: ignore[arg-type]
    else:
        _write_bare(path, record, format)
        if record.confidence is not None or record.clusters is not None:
            lost = "confidence" if record.confidence is not None else "clusters"
            logger.info("%s has no room for %s; .parquet, .csv and .npz have.", name, lost)


def _write_bare(path: PathLike, record: VectorList, format: str) -> None:
    """Write the formats that hold ids and vectors alone."""
    name, ids, vectors = os.fspath(path), record.ids, record.vectors
    if format == "npy":
        with atomic_file(id_file(name)) as listing, _output(path) as file:
            listing.writelines(f"{node}\n".encode() for node in ids.to_pylist())
            np.save(file, vectors)
        logger.info("Wrote the ids to %s.", id_file(name))
        return
    with _output(path) as file:
        if format == "word2vec-binary":
            write_binary(file, record)
        else:
            write_text(file, record, headed=format == "word2vec")
