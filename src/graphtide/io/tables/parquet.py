"""Tables from Parquet files, and from folders of parts as Spark and Hive write them."""

from functools import cache
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphtide._core.errors import InputError, counted
from graphtide.io import limits
from graphtide.io.records import Column
from graphtide.io.source import Source, open_source, parsing
from graphtide.io.table import Table


def read_parquet(source: Source) -> Table:
    how = [*source.how, "Parquet"]
    if source.is_folder:
        parts = _read_parts(Path(source.name))
        how.append(counted(len(parts), "part"))
        with parsing(source.name, "Parquet parts with the same columns"):
            table = pa.concat_tables(parts, promote_options="permissive")
    else:
        table = _read_file(source)
    column = cache(lambda i: _plain(table.column(i)))
    return Table(source.name, table.column_names, table.num_columns, len(table), column, how=how)


def _read_file(source: Source) -> pa.Table:
    with parsing(source.name, "Parquet"):
        file = pq.ParquetFile(source.stream(), page_checksum_verification=True)
        about = file.metadata
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        size = max(size, 4 * about.num_rows * about.num_columns)
        limits.check_unpacked(size, len(source.data), source.name)
        table = file.read()
        table.validate(full=True)
        if len(table) != about.num_rows or len(table.column_names) != table.num_columns:
            raise ValueError("rows are missing")
    return table


def _read_parts(folder: Path) -> list[pa.Table]:
    import pyarrow.dataset as ds

    if (folder / "manifest.json").exists():
        raise InputError(f"{folder} is a model; give a file, such as one from `graphtide export`.")
    with parsing(str(folder), "a folder of Parquet parts"):
        paths = ds.dataset(folder.resolve(), pa.schema([]), ignore_prefixes=["."]).files
    tables = []
    for path in sorted(map(Path, paths)):
        steps = path.relative_to(folder.resolve()).parts
        if any(step[0] == "_" and "=" not in step for step in steps):  # Spark's rule.
            continue
        if (part := open_source(folder.joinpath(*steps))).data[:4] != b"PAR1":
            raise InputError(
                f"{folder} is a folder, and {path.name} in it is not Parquet; give one file, or a "
                "folder that holds only Parquet parts."
            )
        table = _read_file(part)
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


def _plain(column: Column) -> Column:
    """Unwrap the dense vectors of Spark ML, and tensors."""
    if isinstance(column.type, pa.BaseExtensionType) and "tensor" in column.type.extension_name:
        return column.cast(column.type.storage_type)
    if pa.types.is_struct(column.type):
        fields = [field.name for field in column.type]
        sparse = fields == ["type", "size", "indices", "values"]
        if sparse and pc.all(pc.equal(pc.struct_field(column, "type"), 1)).as_py():
            return pc.struct_field(column, "values")
    return column
