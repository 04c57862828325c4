"""Adding edges to the sums in the rows of the node table."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from graphtide.depthlgp.solver.table import Layout
from graphtide.spark import tasks
from graphtide.spark.joins import Hubs, both_ways, bucket, task_count, with_rows


def add_edges(
    rows: DataFrame,
    pairs: DataFrame,
    layout: Layout,
    hubs: Hubs,
    *,
    size: int,
    limit: int,
    entering: bool = False,
) -> DataFrame:
    """Return ``rows`` with ``pairs`` in their sums. ``size`` is about the length of both together.

    A pair has its weight in the model's unit, and its ``gain`` in degree: 1, or 0 if it only got
    heavier. A hub's sums are made in shares, which are added up afterwards.
    """
    count = task_count(2 * size, limit)
    arcs = both_ways(pairs, "weight", "gain")
    arcs = arcs.withColumn("task", bucket(count, "own", hubs.share("own", "other")))
    # A neighbour's own sum S, which is nearly half of its row, is of no use here.
    span = 4 * layout.width
    slim = f.concat(f.substring("row", 1, span), f.substring("row", 2 * span + 1, 2**30))
    neighbors = rows.withColumn("row", slim)
    parts = with_rows(arcs, neighbors, partial(tasks.sum_neighbors, layout, entering), tasks.ROWS)
    together = rows.unionByName(parts).withColumn("task", bucket(count, f.col("id")))
    return together.groupBy("task").applyInArrow(lambda t: tasks.add_rows(layout, t), tasks.ROWS)
