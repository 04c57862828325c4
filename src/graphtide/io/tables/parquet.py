"""Tables from Parquet files, and from folders of parts as Spark and Hive write them."""

from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphtide._core.errors import InputError, counted
from graphtide.io import limits
from graphtide.io.source import Source, open_source, parsing
from graphtide.io.table import Table
from graphtide.io.tables.arrow import from_arrow

_BATCH_CELLS = 1 << 22  # Decoding a batch takes several times its size.


def read_parquet(source: Source) -> Table:
    parts = _read_parts(Path(source.name)) if source.is_folder else [_read_file(source)]
    with parsing(source.name, "Parquet parts with the same columns"):
        table = from_arrow(parts, source.name)
    table.how = [*source.how, "Parquet", *[counted(len(parts), "part")] * source.is_folder]
    return table


def _read_file(source: Source) -> pa.Table:
    """Read in batches that keep to the limit on expansion even if each row repeats a long text."""
    with parsing(source.name, "Parquet"):
        about = pq.read_metadata(source.stream())
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        packed, size, batches = len(source.data), 0, []
        declared = sum(max(c.total_uncompressed_size, 4 * c.num_values) for c in chunks)
        limits.check_unpacked(declared, packed, source.name)
        # One row may hold any number of texts in a list, so those are not spelled out yet.
        nested = [c.path_in_schema for c in chunks if c.num_values > about.num_rows]
        file = pq.ParquetFile(
            source.stream(),
            read_dictionary=nested,
            coerce_int96_timestamp_unit="us",  # Nanoseconds end in 2262.
            page_checksum_verification=True,
        )
        room = max(limits.FREE_BYTES, limits.limit("EXPANSION") * packed)
        most = 1 + _BATCH_CELLS * about.num_rows // max(sum(c.num_values for c in chunks), 1)
        for batch in file.iter_batches(min(1 + room // _longest_row(source, chunks), most)):
            batch.validate(full=True)
            size += sum(map(_spelled_size, batch.columns))
            limits.check_unpacked(size, packed, source.name)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        if len(table) != about.num_rows or len(table.column_names) != table.num_columns:
            raise ValueError("rows are missing")
    return table


def _longest_row(source: Source, chunks: list[pq.ColumnChunkMetaData]) -> int:
    """Return the most bytes that a row can repeat, from a dictionary or from the row above."""
    whole = [c for c in chunks if "DELTA_BYTE_ARRAY" in c.encodings or "FIXED" in c.physical_type]
    coded = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"}
    coded -= {c.path_in_schema for c in whole}
    file = pq.ParquetFile(source.stream(), read_dictionary=list(coded))
    sizes = [chunk.total_uncompressed_size for chunk in whole]
    for group in range(file.num_row_groups):  # A group's first row brings its whole dictionary.
        for batch in islice(file.iter_batches(1, [group], list(coded)), 1):
            sizes.append(sum(_spelled_size(column, longest=True) for column in batch.columns))
    slots = sum(getattr(field.type, "list_size", 0) for field in file.schema_arrow)  # Even if null.
    return 1 + 8 * slots + max(sizes, default=0)


def _spelled_size(column: pa.Array, *, longest: bool = False) -> int:
    """Return a column's bytes with its dictionaries spelled out, or their ``longest`` entries'."""
    if pa.types.is_struct(column.type):
        return sum(_spelled_size(field, longest=longest) for field in column.flatten())
    if isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _spelled_size(column.values, longest=longest)
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        lengths = pc.binary_length(column.dictionary)
        size = pc.max(lengths) if longest else pc.sum(lengths.take(column.indices))
        return int(size.as_py() or 0)
    return int(column.get_total_buffer_size())


def _read_parts(folder: Path) -> list[pa.Table]:
    import pyarrow.dataset as ds

    if (folder / "manifest.json").exists():
        raise InputError(f"{folder} is a model; give a file, such as one from `graphtide export`.")
    root = next(path for path in (folder, *folder.resolve().parents) if "=" not in path.name)
    for log, name in (("_delta_log", "Delta"), (".hoodie", "Hudi"), ("../metadata", "Iceberg")):
        if any((root / log).glob("*.metadata.json" if name == "Iceberg" else "*")):
            raise InputError(
                f"{folder} belongs to a {name} table, whose files also hold deleted rows; export "
                "its current rows as Parquet, or read it with its own library and pass the frame."
            )
    with parsing(str(folder), "a folder of Parquet parts"):
        paths = ds.dataset(folder.resolve(), pa.schema([]), ignore_prefixes=["."]).files
    tables, size, packed = [], 0, 0
    for path in sorted(map(Path, paths)):
        steps = path.relative_to(folder.resolve()).parts
        if any(step[0] == "_" and "=" not in step for step in steps):  # Spark's rule.
            continue
        if (part := open_source(folder.joinpath(*steps))).data[:4] != b"PAR1":
            raise InputError(
                f"{folder} is a folder, and {path.name} in it is not Parquet; give one file, or a "
                "folder that holds only Parquet parts."
            )
        table, packed = _read_file(part), packed + len(part.data)
        size += sum(_spelled_size(chunk) for column in table.columns for chunk in column.chunks)
        size += len(table) * len("".join(steps[:-1]))
        limits.check_unpacked(size, packed, str(folder))
        # Arrow would take the partition id=007 for the number 7.
        for name, _, value in (step.partition("=") for step in steps[:-1] if "=" in step):
            if unquote(name) not in table.column_names:
                text = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                cells = pa.repeat(pa.scalar(text, "string"), len(table))
                table = table.append_column(unquote(name), cells)
        tables.append(table)
    if not tables:
        raise InputError(f"{folder} is a folder with no Parquet parts; give a file.")
    return tables
