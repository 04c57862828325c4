"""Writing vectors, edges and other tables, whole or not at all, in the format that a name picks."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphtide._core.atomic import PathLike, atomic_file, check_destination
from graphtide._core.errors import InputError, logger
from graphtide.io.cells.ids import TEXT, column_from_values, is_text
from graphtide.io.cells.nested import unwrapped
from graphtide.io.formats import BY_NAME, check_format
from graphtide.io.records import Column, EdgeList, VectorList, as_text
from graphtide.io.source import split_suffix
from graphtide.io.tables.dialect import MISTAKEN
from graphtide.io.tables.json import write_json
from graphtide.io.unfit_ids import check_ids
from graphtide.io.vectors import word2vec
from graphtide.io.vectors.numpy_files import id_file

Content = Literal["vectors", "edges", "table"]

_TABLES = ("csv", "tsv", "parquet", "jsonl", "xlsx")
_VECTORS = (*_TABLES, "word2vec", "word2vec-binary", "glove", "npy", "npz")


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
    with table_writer(path, format) as write:
        write(columns)


@contextmanager
def table_writer(
    path: PathLike, format: str | None = None
) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yield a function that writes a block of rows, as `write_table` takes them."""
    format, name, writer = check_output(path, "table", format), os.fspath(path), None
    with _output(path) as file, ExitStack() as stack:

        def write(columns: Mapping[str, Any]) -> None:
            nonlocal writer
            block = pa.table({title: _column(values) for title, values in columns.items()})
            for column in block.columns:
                if is_text(column.type):
                    check_ids(column, name, format)
            writer = writer or stack.enter_context(_open_writer(file, block.schema, format, name))
            writer(block)

        yield write


@contextmanager
def _open_writer(
    file: BinaryIO, schema: pa.Schema, format: str, name: str
) -> Iterator[Callable[[pa.Table], None]]:
    if format == "parquet":
        import pyarrow.parquet as pq

        text = [field.name for field in schema if is_text(field.type)]
        with pq.ParquetWriter(file, schema, use_dictionary=text, write_page_checksum=True) as sink:
            yield lambda block: sink.write_table(block.cast(schema))
    elif format == "xlsx":
        from graphtide.io.tables.excel import write_workbook

        blocks: list[pa.Table] = []
        yield blocks.append
        write_workbook(file, pa.concat_tables(blocks, promote_options="permissive"), name)
    elif format == "jsonl":
        yield partial(write_json, file)
    else:
        delimiter = "," if format == "csv" else "\t"
        file.write(f"{delimiter.join(schema.names)}\n".encode())
        yield partial(_write_rows, file, delimiter)


def _write_rows(file: BinaryIO, delimiter: str, rows: pa.Table) -> None:
    """Write rows with no header. Their text is quoted only if some of it has to be."""
    texts = (column for column in rows.columns if is_text(column.type))
    special = f'{MISTAKEN}|[{delimiter}"\r\n]'
    quoted = any(pc.any(pc.match_substring_regex(text, special)).as_py() for text in texts)
    style = "needed" if quoted else "none"
    options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=style)
    csv.write_csv(rows, file, options)


def _column(values: Any) -> Column:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        typed = getattr(values, "dtype", object) != object  # noqa: E721 (dtypes compare by equality)
        values = pa.array(values, from_pandas=True) if typed else column_from_values(list(values))
    return values.cast(TEXT) if values.type == pa.null() else unwrapped(values, "A column")


def write_edges(path: PathLike, edges: EdgeList, format: str | None = None) -> None:
    """Write an edge table, in which a declared node is a self loop, and dates are dates again."""
    format, columns = check_output(path, "edges", format), edges.columns()
    if edges.time is not None and edges.time_kind == "dates":
        whole = bool((np.nan_to_num(edges.time) % 1 == 0).all())
        ticks = pa.array(np.round(edges.time * (1 if whole else 1e6)), from_pandas=True)
        dates = ticks.cast(pa.int64()).cast(pa.timestamp("s" if whole else "us", "UTC"))
        columns["time"] = dates if format == "parquet" else dates.cast(TEXT)
    if edges.nodes is not None:
        nodes = as_text(edges.nodes)
        for name, column in columns.items():  # A loop's other cells mean nothing.
            given = column.drop_null()
            cell = given[0] if len(given) else pa.scalar(1).cast(column.type)
            loops = nodes if name in ("source", "target") else pa.repeat(cell, len(nodes))
            columns[name] = pa.concat_arrays([column, loops])
    write_table(path, columns, format)


def write_vectors(path: PathLike, record: VectorList, format: str | None = None) -> None:
    """Write vectors, with confidence, inferred and cluster if the format has room for them."""
    format, name = check_output(path, "vectors", format), os.fspath(path)
    record = replace(record, vectors=np.ascontiguousarray(record.vectors))
    ids, vectors = record.ids, record.vectors
    check_ids(ids, name, format)
    extras = {title: pa.array(values) for title, values in record.extras().items()}
    if format in ("xlsx", "csv", "tsv"):
        write_table(path, record.columns(), format)
    elif format in ("parquet", "jsonl"):
        rows = pa.array([], pa.list_(pa.float32()))
        if vectors.shape[1]:
            rows = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
        write_table(path, {"id": ids, "vector": rows, **extras}, format)
    elif format == "npy":
        with atomic_file(id_file(name)) as listing, _output(path) as file:
            listing.writelines(f"{node}\n".encode() for node in ids.to_pylist())
            np.save(file, vectors)
        logger.info("Wrote the ids to %s.", id_file(name))
    else:
        with _output(path) as file:
            if format == "npz":
                arrays: Any = {"ids": np.array(ids.to_pylist(), str), "vectors": vectors}
                np.savez(file, **arrays | record.extras())
            else:
                word2vec.write(file, record, format)
    if format not in (*_TABLES, "npz") and (lost := sorted({*extras} - {"inferred"})):
        logger.info("%s has no room for %s; .parquet, .csv and .npz have.", name, " or ".join(lost))
