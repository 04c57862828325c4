"""A DataFrame of edges, under the input rules of `graphtide.data.rules`.

Those rules work on arrays, so they are stated here again for Spark. A property test holds the two
together.
"""

import re
from math import inf
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f
from pyspark.sql import types as t

from graphtide._core.errors import InputError, counted, listed, logger, shown
from graphtide.data.graph import Graph
from graphtide.data.reading import Prefixes, Reading
from graphtide.data.rules import LEAST_UNITS, check_weight_range
from graphtide.io.columns import edge_columns
from graphtide.io.options import ReadOptions
from graphtide.spark.inputs.frames import NO_ID, as_id, check_frame, column_of, example, first_rows
from graphtide.spark.joins import hold, merged

_HEAD_ROWS = 10_000


class Columns(NamedTuple):
    source: str
    target: str
    weight: str | None
    time: str | None
    relation: str | None


class Edges(NamedTuple):
    """``pairs`` has each edge once, and keeps self loops and zero weights, whose ends are nodes.

    Its weight is null if it is blank: no row gave one above 0, and some row gave none.
    """

    pairs: DataFrame
    length: int
    blanks: int
    heaviest: float

    def weighed(self, unit: float) -> DataFrame:
        """Return source, target, role, ``blank`` and weight, which is 0 for whatever is no edge."""
        check_weight_range(self.heaviest, unit)
        weight = f.coalesce("weight", f.lit(unit))
        real = (f.col("source") != f.col("target")) & (weight > unit * LEAST_UNITS)
        blank = (real & f.col("weight").isNull()).alias("blank")
        weight = f.when(real, weight).otherwise(0.0).alias("weight")
        return self.pairs.select("source", "target", "role", weight, blank)


def choose_columns(edges: DataFrame, options: ReadOptions) -> Columns:
    """Choose as the local reader does. Cells are fetched only where names do not settle it."""
    check_frame("edges", edges)
    names = edges.columns
    made_up = all(re.fullmatch(r"_c?\d+", name) for name in names)
    if made_up and len(names) > 2 and options.weight is None:
        raise InputError(
            f"edges has only the names that Spark makes up, {listed(names)}, so it is not clear "
            'which holds weights; name them, as in edges.toDF("source", "target", "weight").'
        )
    table = first_rows("edges", edges, _HEAD_ROWS)
    chosen = edge_columns.choose_columns(table, edge_columns.with_remembered(table, options))
    if ignored := [i for i in range(len(names)) if i not in chosen]:
        logger.info("Ignored these columns of the edges: %s.", table.titles(ignored))
    return Columns._make(None if i is None else names[i] for i in chosen)


def _as_weight(edges: DataFrame, name: str | None) -> Column:
    """Return null for a blank, which in a column of floats may be NaN, and NaN for other text."""
    if name is None:
        return f.lit(None).cast("double")
    column, kind = column_of(name), edges.schema[name].dataType
    if not isinstance(kind, t.NumericType | t.StringType | t.BooleanType | t.NullType):
        raise InputError(f"{shown(name)} holds {kind.simpleString()}; weights must be numbers.")
    if isinstance(kind, t.DoubleType | t.FloatType):
        return f.when(~f.isnan(column), column.cast("double"))
    filled = column != "" if isinstance(kind, t.StringType) else column.isNotNull()
    return f.when(filled, f.coalesce(column.try_cast("double"), f.lit(float("nan"))))


def _as_time(name: str | None) -> Column:
    if name is None:
        return f.lit(None).cast("double")
    text = column_of(name).cast("string")
    return f.coalesce(text.try_cast("double"), text.try_cast("timestamp").cast("double"))


def _as_role(edges: DataFrame, name: str | None, reading: Reading) -> Column:
    """Return the role at the source, which is null for a relation that the model does not know."""
    if name is None or not reading.relations:
        return f.lit(reading.role())
    roles = [f.lit(x) for r in reading.relations for x in (r, reading.role(r))]
    return f.try_element_at(f.create_map(*roles), as_id(edges, name))


def _prefixed(ids: Column, prefix: str, carried: list[str]) -> Column:
    """Put ``prefix`` before the ids that start with none of the prefixes ``carried``."""
    marked = f.lit(False)
    for one in carried:
        marked |= ids.startswith(one)
    return f.when(marked, ids).otherwise(f.concat(f.lit(prefix), ids))


def read_edges(edges: DataFrame, columns: Columns, reading: Reading, *, batch: bool) -> Edges:
    """Merge repeats and check everything. The ids of a ``batch`` may carry their prefixes."""
    prefixes = reading.prefixes or ("", "")
    carried = [prefix for prefix in prefixes if batch and prefix and not prefix[-1].isalnum()]
    source, target = (
        _prefixed(as_id(edges, name), prefix, carried)
        for name, prefix in zip(columns[:2], prefixes, strict=True)
    )
    role, given = _as_role(edges, columns.relation, reading), _as_weight(edges, columns.weight)
    rows = edges.select(
        f.when(source.isNotNull() & target.isNotNull(), f.least(source, target)).alias("source"),
        f.greatest(source, target).alias("target"),
        f.when(source > target, role + int(reading.directed)).otherwise(role).alias("role"),
        (f.coalesce(given, f.lit(1.0)) if reading.repeats == "sum" else given).alias("weight"),
        _as_time(columns.time).alias("time"),
    )
    weight = f.col("weight")
    whole = merged(weight, reading.repeats)  # NaN is Spark's largest number.
    pairs = hold(
        rows.groupBy("source", "target", "role").agg(
            f.when((whole > 0) | f.bool_and(weight.isNotNull()), whole).alias("weight"),
            f.min(weight).alias("lightest"),
            f.min("time").alias("time"),
            f.count("*").alias("repeats"),
        )
    )
    bad = (f.col("lightest") < 0) | (weight >= inf)
    found = pairs.agg(
        f.count("*").alias("pairs"),
        f.sum("repeats").alias("rows"),
        f.sum(f.when(f.col("source").isNull(), f.col("repeats"))).alias("nameless"),
        f.count_if(f.col("role").isNull()).alias("unseen"),
        f.count_if(bad).alias("bad"),
        f.count_if(f.col("source") == f.col("target")).alias("loops"),
        f.count_if(weight == 0).alias("zeros"),
        f.count_if(weight.isNull()).alias("blanks"),
        f.count_if(f.col("time").isNull()).alias("untimed"),
        f.max(weight).alias("heaviest"),
    ).collect()[0]
    if found.nameless:
        raise InputError(
            f"edges: in {counted(found.nameless, 'row')}, {shown(columns.source)} or "
            f"{shown(columns.target)} {NO_ID}."
        )
    if found.unseen and columns.relation:
        unseen = edges.filter(role.isNull()).select(as_id(edges, columns.relation)).take(1)[0][0]
        reading.source_roles(pa.array([unseen or ""]), 1)  # Raises, and lists the known ones.
    if found.bad:
        row = example(pairs, bad)
        raise InputError(
            f"edges: the weight between {shown(row.source)} and {shown(row.target)} is "
            f"{row.lightest if row.lightest < 0 else row.weight}; weights must be finite numbers, "
            "0 or more."
        )
    if columns.time and found.untimed:
        logger.warning(
            "%s has no readable time for %s, so no times are used; give numbers or timestamps.",
            *(shown(columns.time), counted(found.untimed, "edge")),
        )
        pairs = pairs.withColumn("time", _as_time(None))
    if found.loops:
        logger.info("Dropped %s.", counted(found.loops, "self loop"))
    if found.zeros:
        logger.info("Dropped %s of weight 0.", counted(found.zeros, "edge"))
    if repeats := (found.rows or 0) - found.pairs:
        logger.info("Merged %s by their %s.", counted(repeats, "repeated edge"), reading.repeats)
    return Edges(pairs, found.pairs, found.blanks, found.heaviest or 0.0)


def check_sides(edges: DataFrame, columns: Columns, prefixes: Prefixes | None) -> None:
    """Show the first rows to the local reader, which refuses to merge user 1 with item 1."""
    ends = edges.select(*(as_id(edges, name).alias(name) for name in columns[:2]))
    head = ends.limit(_HEAD_ROWS).toArrow()
    Graph(head, bipartite=prefixes, source=columns.source, target=columns.target)
