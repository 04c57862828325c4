"""A DataFrame of the known nodes' vectors."""

from math import inf

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io.columns.dimensions import choose_dimensions, is_list
from graphtide.spark.inputs.frames import NO_ID, as_array, as_id, by_node, column_of, example
from graphtide.spark.joins import hold


def _vector_columns(vectors: DataFrame) -> tuple[str, Column]:
    """Return the name of the ids, and the vectors: one column of them, or one per dimension."""
    table, key = by_node("vectors", vectors)
    taken, names = choose_dimensions(table, key), vectors.columns
    if ignored := sorted(set(range(len(names))) - {key, *taken}):
        logger.info("Ignored these columns of the vectors: %s.", table.titles(ignored))
    if not is_list(table.column(taken[0])):
        values = f.array(*(column_of(names[i]).try_cast("float") for i in taken))
    elif vectors.dtypes[taken[0]][1] == "string":
        values = f.regexp_extract_all(column_of(names[taken[0]]), f.lit(r"([^\s,\[\]{}]+)"))
    else:
        values = as_array(vectors, names[taken[0]])
    return names[key], values.try_cast("array<float>")


def read_vectors(vectors: DataFrame) -> tuple[DataFrame, int]:
    """Return id and vector, checked, without those that are null or all zero, and their number."""
    name, column = _vector_columns(vectors)
    table = vectors.select(as_id(vectors, name), column).toDF("id", "vector")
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
        raise InputError(f"vectors: an id in {shown(name)} {NO_ID}.")
    if found.twice:
        node = shown(example(each, twice).id)
        raise InputError(f"vectors: the id {node} occurs twice; keep one of its rows.")
    if found.bad:
        node = shown(example(each, bad).id)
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
