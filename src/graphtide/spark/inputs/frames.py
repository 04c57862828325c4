"""What all DataFrames share: checks, ids, and a view for the local rules that choose columns."""

from collections import Counter
from functools import cache
from typing import Any

from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as f
from pyspark.sql import types as t

from graphtide._core.errors import InputError, listed, shown
from graphtide.io.cells.nested import unwrapped
from graphtide.io.columns.id_column import choose_id_column
from graphtide.io.options import DEFAULTS
from graphtide.io.table import Table

NO_ID = (
    "is missing, is a float too large to hold all its digits, or is bytes that are not UTF-8; fill "
    "the ids in, make them text (with hex() for bytes), or filter those rows out"
)


def check_frame(name: str, frame: Any) -> None:
    if not isinstance(frame, DataFrame):
        raise InputError(
            f"{name} is a {type(frame).__name__}; give a Spark DataFrame, such as "
            "spark.read.parquet(path) or spark.createDataFrame(table)."
        )
    check_session(frame.sparkSession)
    if frame.isStreaming:
        raise InputError(f"{name} is a stream; call this on each of its batches, in foreachBatch.")
    counts = Counter(column.lower() for column in frame.columns)  # Spark ignores case.
    if twice := [column for column, count in counts.items() if count > 1]:
        raise InputError(f"{name} has two columns called {shown(twice[0])}; drop or rename one.")


def check_session(spark: Any) -> None:
    if not isinstance(spark, SparkSession):
        kind = f"{type(spark).__module__}.{type(spark).__name__}"
        raise InputError(f"The session is a {kind}; give a classic SparkSession, not Connect.")


def column_of(name: str) -> Column:
    """Refer to a column whatever its name holds, such as dots."""
    return f.col("`" + name.replace("`", "``") + "`")


def as_id(frame: DataFrame, name: str) -> Column:
    """Return a column as text, in which 7.0 is "7". What cannot be an id becomes null."""
    column, kind = column_of(name), frame.schema[name].dataType
    if not isinstance(kind, t.AtomicType | t.NullType):
        raise InputError(
            f"{shown(name)} holds {kind.simpleString()}; ids must be text or integers."
        )
    text = column.cast("string")
    if isinstance(kind, t.BinaryType):  # Decoding other bytes would make one id of many.
        text = f.when(f.is_valid_utf8(text), text)
    if isinstance(kind, t.FractionalType):
        whole = column.try_cast("decimal(38,0)")
        text = f.when(whole == column, whole.cast("string")).otherwise(text)
        if not isinstance(kind, t.DecimalType):
            text = f.when(f.abs(column) < 2.0 ** (24 if kind == t.FloatType() else 53), text)
    return f.nullif(text, f.lit(""))


def example(table: DataFrame, fault: Column) -> Row:
    return table.filter(fault).orderBy(*table.columns[:2]).take(1)[0]


def first_rows(name: str, frame: DataFrame, count: int) -> Table:
    """Return the first rows as a local table. They are fetched only if a cell is asked for."""
    head = cache(lambda: frame.limit(count).toArrow())
    column = cache(lambda i: unwrapped(head().column(i), name))
    return Table(name, frame.columns, len(frame.columns), count, column)


def by_node(name: str, frame: DataFrame) -> tuple[Table, int]:
    """Return the first rows of a table with a row for each node, and the column of its ids."""
    check_frame(name, frame)
    table = first_rows(name, frame, 200)
    table.height = len(table.column(0))
    if (key := choose_id_column(table, DEFAULTS, needed=True)) is None:
        raise InputError(
            f"{name} has the columns {listed(frame.columns)}, and none of them looks like ids; "
            "call that column `id`."
        )
    return table, key


def as_array(frame: DataFrame, name: str) -> Column:
    """Return a column of Spark ML vectors as arrays, and any other as it is."""
    if not isinstance(frame.schema[name].dataType, t.UserDefinedType):
        return column_of(name)
    from pyspark.ml.functions import vector_to_array

    return vector_to_array(column_of(name))
