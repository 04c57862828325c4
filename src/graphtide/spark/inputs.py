"""Users' DataFrames of edges and vectors, under the input rules."""

import re
from collections import Counter
from functools import cache
from math import inf
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as f
from pyspark.sql import types as t

from graphtide._core.errors import InputError, counted, listed, logger, shown
from graphtide.data.convert import as_edges
from graphtide.data.reading import Prefixes
from graphtide.data.rules import LEAST_UNITS, check_weight_range
from graphtide.io.columns import edges as edge_columns
from graphtide.io.options import ReadOptions
from graphtide.io.table import Table
from graphtide.spark.joins import hold

_HEAD_ROWS = 10_000
_EXTRAS = ("confidence", "inferred", "cluster", "split")


class Columns(NamedTuple):
    source: str
    target: str
    weight: str | None
    time: str | None


class Edges(NamedTuple):
    """``pairs`` keeps self loops and zero weights, whose ends are still nodes.

    Its weight is null if no row gave one, and ``blank`` says whether any row gave none.
    """

    pairs: DataFrame
    length: int
    blanks: int
    heaviest: float

    def weighed(self, unit: float) -> DataFrame:
        """Return source, target and weight, which is 0 for whatever is no edge."""
        check_weight_range(self.heaviest, unit)
        weight = f.when(f.col("weight") > 0, f.col("weight")).when(f.col("blank"), unit)
        real = (f.col("source") != f.col("target")) & (weight > unit * LEAST_UNITS)
        return self.pairs.select(
            "source", "target", f.when(real, weight).otherwise(0.0).alias("weight")
        )


def _check_frame(name: str, frame: Any) -> None:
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


def _column(name: str) -> Column:
    """Refer to a column whatever its name holds, such as dots."""
    return f.col("`" + name.replace("`", "``") + "`")


def choose_columns(edges: DataFrame, options: ReadOptions) -> Columns:
    """Choose as the local reader does. Cells are fetched only where names do not settle it."""
    _check_frame("edges", edges)
    names = edges.columns
    made_up = all(re.fullmatch(r"_c?\d+", name) for name in names)
    if made_up and len(names) > 2 and options.weight is None:
        raise InputError(
            f"edges has only the names that Spark makes up, {listed(names)}, so it is not clear "
            'which holds weights; name them, as in edges.toDF("source", "target", "weight").'
        )
    head = cache(lambda i: edges.select(_column(names[i])).limit(_HEAD_ROWS).toArrow().column(0))
    table = Table("edges", names, len(names), _HEAD_ROWS, head)
    chosen = source, target, weight, time = edge_columns.choose_columns(table, options)
    if ignored := [i for i in range(len(names)) if i not in chosen]:
        logger.info("Ignored these columns of the edges: %s.", table.titles(ignored))
    weight_name, time_name = (None if i is None else names[i] for i in (weight, time))
    return Columns(names[source], names[target], weight_name, time_name)


def _as_id(frame: DataFrame, name: str) -> Column:
    """Return a column as text, in which 7.0 is "7". What cannot be an id becomes null."""
    column, kind = _column(name), frame.schema[name].dataType
    if not isinstance(kind, t.AtomicType | t.NullType):
        raise InputError(
            f"{shown(name)} holds {kind.simpleString()}; ids must be text or integers."
        )
    text = column.cast("string")
    if isinstance(kind, t.FractionalType):
        whole = column.try_cast("decimal(38,0)")
        text = f.when(whole == column, whole.cast("string")).otherwise(text)
        if not isinstance(kind, t.DecimalType):
            text = f.when(f.abs(column) < 2.0 ** (24 if kind == t.FloatType() else 53), text)
    return f.nullif(text, f.lit(""))


def _as_weight(edges: DataFrame, name: str | None) -> Column:
    """Return null for a blank, which in a column of floats may be NaN, and NaN for other text."""
    if name is None:
        return f.lit(None).cast("double")
    column, kind = _column(name), edges.schema[name].dataType
    if not isinstance(kind, t.NumericType | t.StringType | t.BooleanType | t.NullType):
        raise InputError(f"{shown(name)} holds {kind.simpleString()}; weights must be numbers.")
    if isinstance(kind, t.DoubleType | t.FloatType):
        return f.when(~f.isnan(column), column.cast("double"))
    filled = column != "" if isinstance(kind, t.StringType) else column.isNotNull()
    return f.when(filled, f.coalesce(column.try_cast("double"), f.lit(float("nan"))))


def _as_time(edges: DataFrame, name: str | None) -> Column:
    if name is None:
        return f.lit(None).cast("double")
    text = _column(name).cast("string")
    return f.coalesce(text.try_cast("double"), text.try_cast("timestamp").cast("double"))


def _example(table: DataFrame, fault: Column) -> Row:
    return table.filter(fault).orderBy(*table.columns[:2]).take(1)[0]


def read_edges(edges: DataFrame, columns: Columns, prefixes: Prefixes | None) -> Edges:
    """Merge repeats, in either direction, and check everything. The input is read once."""
    ends = [
        f.concat(f.lit(prefix), _as_id(edges, name))
        for prefix, name in zip(prefixes or ("", ""), columns[:2], strict=True)
    ]
    rows = edges.select(
        f.when(ends[0].isNotNull() & ends[1].isNotNull(), f.least(*ends)).alias("source"),
        f.greatest(*ends).alias("target"),
        _as_weight(edges, columns.weight).alias("weight"),
        _as_time(edges, columns.time).alias("time"),
    )
    weight = f.col("weight")
    pairs = hold(
        rows.groupBy("source", "target").agg(
            f.max(weight).alias("weight"),  # NaN is Spark's largest number.
            f.min(weight).alias("lightest"),
            f.bool_or(weight.isNull()).alias("blank"),
            f.min("time").alias("time"),
            f.count("*").alias("repeats"),
        )
    )
    bad = (f.col("lightest") < 0) | (weight >= inf)
    found = pairs.agg(
        f.count("*").alias("pairs"),
        f.sum("repeats").alias("rows"),
        f.sum(f.when(f.col("source").isNull(), f.col("repeats"))).alias("nameless"),
        f.count_if(bad).alias("bad"),
        f.count_if(f.col("source") == f.col("target")).alias("loops"),
        f.count_if((weight == 0) & ~f.col("blank")).alias("zeros"),
        f.count_if("blank").alias("blanks"),
        f.count_if(f.col("time").isNull()).alias("untimed"),
        f.max(weight).alias("heaviest"),
    ).collect()[0]
    if found.nameless:
        raise InputError(
            f"edges: in {counted(found.nameless, 'row')}, {shown(columns.source)} or "
            f"{shown(columns.target)} is missing, or is a float too large to hold all its digits; "
            "fill the ids in or filter those rows out."
        )
    if found.bad:
        source, target, heaviest, lightest, *_ = _example(pairs, bad)
        raise InputError(
            f"edges: the weight between {shown(source)} and {shown(target)} is "
            f"{lightest if lightest < 0 else heaviest}; weights must be finite numbers, 0 or more."
        )
    if columns.time and found.untimed:
        logger.warning(
            "%s has no readable time for %s, so no times are used; give numbers or timestamps.",
            *(shown(columns.time), counted(found.untimed, "edge")),
        )
        pairs = pairs.withColumn("time", _as_time(edges, None))
    if found.loops:
        logger.info("Dropped %s.", counted(found.loops, "self loop"))
    if found.zeros:
        logger.info("Dropped %s of weight 0.", counted(found.zeros, "edge"))
    if repeats := (found.rows or 0) - found.pairs:
        logger.info("Merged %s, keeping the largest weight.", counted(repeats, "repeated edge"))
    return Edges(pairs, found.pairs, found.blanks, found.heaviest or 0.0)


def check_sides(edges: DataFrame, columns: Columns, prefixes: Prefixes | None) -> None:
    """Show the first rows to the local reader, which refuses to merge user 1 with item 1."""
    ends = edges.select(*(_as_id(edges, name).alias(name) for name in columns[:2]))
    head = ends.limit(_HEAD_ROWS).toArrow()
    as_edges(head, bipartite=prefixes, source=columns.source, target=columns.target)


def _vector_columns(vectors: DataFrame) -> tuple[str, Column]:
    """Return the name of the ids, and the vectors: one column of them, or one per dimension."""
    kinds = {field.name: field.dataType for field in vectors.schema}
    packed = [n for n, kind in kinds.items() if isinstance(kind, t.ArrayType | t.UserDefinedType)]
    plain_names = [name for name in kinds if name not in packed and name not in _EXTRAS]
    name = "id" if "id" in kinds else next(iter(plain_names), None)
    packed = ["vector"] if "vector" in packed else packed
    spread = [other for other in plain_names if other != name]
    if name and len(packed) == 1:
        kind = kinds[packed[0]]
        if not isinstance(kind, t.ArrayType):
            from pyspark.ml.functions import vector_to_array

            return name, vector_to_array(_column(packed[0]), "float32")
        if isinstance(kind.elementType, t.NumericType):
            return name, _column(packed[0])
    elif (
        name and spread and not packed and all(isinstance(kinds[n], t.NumericType) for n in spread)
    ):
        return name, f.array(*map(_column, spread))
    raise InputError(
        f"vectors has the columns {listed(vectors.columns)}; give a column `id` and a column "
        "`vector` that holds arrays of numbers."
    )


def read_vectors(vectors: DataFrame) -> tuple[DataFrame, int]:
    """Return id and vector, checked, without those that are null or all zero, and their number."""
    _check_frame("vectors", vectors)
    name, column = _vector_columns(vectors)
    table = vectors.select(_as_id(vectors, name), column.cast("array<float>")).toDF("id", "vector")
    # Looking for a value gives null if the array lacks it and has a null.
    whole = f.array_contains("vector", f.lit(inf).cast("float")).isNotNull()
    largest = f.when(whole, f.greatest(f.array_max("vector"), -f.array_min("vector")))
    largest = largest.when(f.col("vector").isNotNull(), inf)
    table = hold(table.withColumn("largest", largest))
    each = table.groupBy("id").agg(
        f.count("*").alias("rows"),
        f.max("largest").alias("largest"),
        f.max(f.array_size("vector")).alias("size"),
    )
    twice, bad = f.col("rows") > 1, f.col("largest") > 1e36
    found = each.agg(
        f.count_if(f.col("id").isNull()).alias("nameless"),
        f.count_if(twice).alias("twice"),
        f.count_if(bad).alias("bad"),
        f.count_if(f.col("largest") == 0).alias("zeros"),
        f.count_if(f.col("largest") > 0).alias("usable"),
        f.min("size").alias("shortest"),
        f.max("size").alias("longest"),
    ).collect()[0]
    if found.nameless:
        raise InputError(f"vectors: an id in {shown(name)} is missing; fill it in or drop the row.")
    if found.twice:
        node = shown(_example(each, twice).id)
        raise InputError(f"vectors: the id {node} occurs twice; keep one of its rows.")
    if found.bad:
        node = shown(_example(each, bad).id)
        raise InputError(
            f"vectors: that of {node} has a value that is missing, not finite or "
            "beyond 1e36; correct it or drop the row."
        )
    if found.shortest != found.longest:
        raise InputError(
            f"vectors have from {found.shortest} to {found.longest} values; all need as many."
        )
    if found.zeros:
        zeros = counted(found.zeros, "vector is", "vectors are")
        logger.warning("%s all zero, which counts as none.", zeros)
    return table.filter("largest > 0").drop("largest"), found.usable
