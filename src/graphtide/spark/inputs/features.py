"""A DataFrame of newcomers' features, encoded on the executors."""

from functools import partial

from pyspark.sql import DataFrame

from graphtide._core.errors import InputError, shown
from graphtide.data.ids import Ids
from graphtide.features.encoder import Encoder
from graphtide.features.fitted import check_prefixes
from graphtide.spark import tasks
from graphtide.spark.inputs.frames import NO_ID, as_array, as_id, by_node
from graphtide.spark.joins import hold
from graphtide.spark.tables import Shared


def read_features(features: DataFrame, shared: Shared) -> DataFrame:
    """Return id and ``features``, which holds a node's encoded row as one binary value."""
    if shared.encoder is None:
        raise InputError("This model was fitted without features, so it cannot use any.")
    encoder: Encoder = shared.encoder
    key = features.columns[by_node("features", features)[1]]
    others = (as_array(features, name).alias(name) for name in features.columns if name != key)
    table = features.select(as_id(features, key).alias("id"), *others)
    counts = table.groupBy("id").count()
    if fault := counts.filter("id is null or count > 1").head():
        raise InputError(
            f"features: an id in {shown(key)} {NO_ID}."
            if fault.id is None
            else f"features has several rows for {shown(fault.id)}; give one row for each id."
        )
    # Trying some rows here reports a wrong column as an `InputError`, not as a failed task.
    head = table.limit(1000).toArrow()
    check_prefixes(Ids.from_arrow(head.column(0)), shared.reading.prefixes)
    list(tasks.encode(encoder, head.to_batches()))
    return hold(table.mapInArrow(partial(tasks.encode, encoder), tasks.FEATURES))
