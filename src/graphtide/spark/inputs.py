"""Users' DataFrames of edges and vectors, under the input rules."""

from math import inf
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f
from pyspark.sql import types as t

from graphtide._errors import InputError, counted, logger
from graphtide.data.convert import as_edges
from graphtide.data.edge_inputs import Prefixes
from graphtide.depthlgp.arrivals import check_weight_range
from graphtide.io.edge_columns import _TIMES, _WEIGHTS, named_ends, paired_ends
from graphtide.io.table import listed, plain, shown
from graphtide.spark.joins import hold

Name = str | bool | None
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
        weight = f.greatest("weight", f.when(f.col("blank"), unit))
        real = (f.col("source") != f.col("target")) & (weight > unit * 1e-300)
        return self.pairs.select(
            "source", "target", f.when(real, weight).otherwise(0.0).alias("weight")
        )


def _check_frame(name: str, frame: Any) -> None:
    if not isinstance(frame, DataFrame):
        raise InputError(
            f"{name} is a {type(frame).__name__}; give a Spark DataFrame, such as "
            "spark.read.parquet(path) or spark.createDataFrame(table)."
        )


def _column(name: str) -> Column:
    """Refer to a column whatever its name holds, such as dots."""
    return f.col("`" + name.replace("`", "``") + "`")


def choose_columns(
    edges: DataFrame, source: Name, target: Name, weight: Name, time: Name
) -> Columns:
    """Return the columns that were named, and for the other roles those with the usual names."""
    _check_frame("edges", edges)
    names = edges.columns
    given = {"source": source, "target": target, "weight": weight, "time": time}
    for role, name in given.items():
        if name is not None and name is not False and name not in names:
            raise InputError(f"{role} is {shown(name)}, but edges has only {listed(names)}.")

    def measure(choice: Name, usual: tuple[str, ...]) -> str | None:
        if choice is not None:
            return str(choice) if choice else None
        free = [name for name in names if name not in given.values()]
        return next((name for word in usual for name in free if plain(name) == word), None)

    weight, time = measure(weight, _WEIGHTS), measure(time, _TIMES)
    free = [name for name in names if name not in (weight, time)]
    if (named := named_ends(free)) and len(named[0]) == len(named[1]) == 1:
        free = [free[named[0][0]], free[named[1][0]]]
    elif pair := paired_ends(free):
        free = [free[pair[0]], free[pair[1]]]
    free = [name for name in free if name not in (source, target)]
    if not (source and target) and len(free) != (not source) + (not target):
        raise InputError(
            f"Cannot tell which of the columns {listed(names)} hold the two ends of an edge; "
            "name them with source= and target=."
        )
    columns = Columns(str(source or free[0]), str(target or free[-1]), weight, time)
    if ignored := [name for name in names if name not in columns]:
        logger.info("Ignored these columns of the edges: %s.", listed(ignored))
    return columns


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
        f.min(f.when(bad, f.struct("source", "target", "lightest", "weight"))).alias("bad"),
        f.count_if(f.col("source") == f.col("target")).alias("loops"),
        f.count_if((weight == 0) & ~f.col("blank")).alias("zeros"),
        f.count_if("blank").alias("blanks"),
        f.max(weight).alias("heaviest"),
    ).collect()[0]
    if found.nameless:
        raise InputError(
            f"edges: in {counted(found.nameless, 'row')}, {shown(columns.source)} or "
            f"{shown(columns.target)} is missing, or is a float too large to hold all its digits; "
            "fill the ids in or filter those rows out."
        )
    if found.bad:
        source, target, lightest, heaviest = found.bad
        raise InputError(
            f"edges: the weight between {shown(source)} and {shown(target)} is "
            f"{lightest if lightest < 0 else heaviest}; weights must be finite numbers, 0 or more."
        )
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


def read_vectors(vectors: DataFrame) -> DataFrame:
    """Return id and vector, checked, without the vectors that are null or all zero."""
    _check_frame("vectors", vectors)
    name, column = _vector_columns(vectors)
    table = hold(
        vectors.select(
            _as_id(vectors, name).alias("id"), column.cast("array<float>").alias("vector")
        )
    )
    largest = f.greatest(f.array_max("vector"), -f.array_min("vector"))
    holes = f.array_contains("vector", f.lit(inf).cast("float")).isNull()
    bad = f.col("vector").isNotNull() & (holes | (largest > 1e36))
    each = table.groupBy("id").agg(
        f.count("*").alias("rows"),
        f.bool_or(bad).alias("bad"),
        f.bool_or(largest == 0).alias("zero"),
        f.max(f.array_size("vector")).alias("size"),
    )
    found = each.agg(
        f.bool_or(f.col("id").isNull()).alias("nameless"),
        f.min(f.when(f.col("rows") > 1, f.col("id"))).alias("twice"),
        f.min(f.when(f.col("bad"), f.col("id"))).alias("bad"),
        f.count_if("zero").alias("zeros"),
        f.min("size").alias("shortest"),
        f.max("size").alias("longest"),
    ).collect()[0]
    if found.nameless:
        raise InputError(f"vectors: an id in {shown(name)} is missing; fill it in or drop the row.")
    if found.twice:
        raise InputError(
            f"vectors: the id {shown(found.twice)} occurs twice; keep one of its rows."
        )
    if found.bad:
        raise InputError(
            f"vectors: that of {shown(found.bad)} has a value that is missing, not finite or "
            "beyond 1e36; correct it or drop the row."
        )
    if found.shortest != found.longest:
        raise InputError(
            f"vectors have from {found.shortest} to {found.longest} values; all need as many."
        )
    if found.zeros:
        zeros = counted(found.zeros, "vector is", "vectors are")
        logger.warning("%s all zero, which counts as none.", zeros)
    return table.filter(largest > 0)
