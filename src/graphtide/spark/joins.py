"""The ways in which tables meet, chosen so that no task gets more than its share.

*Pairs* are edges, each once and with the lesser id first: source, target, the role at the source,
and weight. *Arcs* are edges seen from one end: own, other and weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

# Up to this many keys are sent to every executor, as 8-byte hashes.
_BROADCAST_KEYS = 4_000_000
_MOST_SHARES = 1024
_FEWEST_TASKS, _SMALL_TASK = 64, 5_000


def hold(frame: DataFrame) -> DataFrame:
    """Compute a table now and forget how. It goes to the checkpoint folder if one is set."""
    if frame.sparkSession.sparkContext.getCheckpointDir():
        return frame.checkpoint()
    return frame.localCheckpoint()


def hold_next(frame: DataFrame, previous: DataFrame) -> tuple[DataFrame, int]:
    """`hold` the table that replaces ``previous`` in a loop, and return it with its length.

    Spark estimates a join's size as the product of its inputs' sizes, even through checkpoints, so
    in a loop the estimate's digits grow exponentially. A cached table has a measured size.
    """
    held = hold(frame).cache()
    count = held.count()
    previous.unpersist()
    return held, count


def merged(weights: Column | str, repeats: str) -> Column:
    """Aggregate the weights of repeats, or of a pair's roles, by a model's rule."""
    return f.sum(weights) if repeats == "sum" else f.max(weights)


def bucket(count: int | Column, *keys: str | Column) -> Column:
    return f.pmod(f.xxhash64(*keys), count if isinstance(count, Column) else f.lit(count))


def task_count(rows: int, limit: int) -> int:
    """Return how many calls should share some rows, so that each gets at most half the limit."""
    return max(ceil(2 * rows / limit), min(_FEWEST_TASKS, rows // _SMALL_TASK), 1)


def both_ways(pairs: DataFrame, *kept: str) -> DataFrame:
    ends = [("source", "target"), ("target", "source")]
    arcs = [f.struct(f.col(a).alias("own"), f.col(b).alias("other")) for a, b in ends]
    return pairs.select(f.inline(f.array(*arcs)), *kept)


def narrowed(table: DataFrame, wanted: DataFrame, count: int, *keys: str) -> DataFrame:
    """Drop most of ``table`` that ``count`` wanted rows cannot match, before any shuffle."""
    if count > _BROADCAST_KEYS:
        return table
    hashes = f.broadcast(wanted.select(f.xxhash64(*keys).alias("wanted")))
    return table.join(hashes, f.xxhash64(*keys) == f.col("wanted"), "left_semi")


@dataclass(frozen=True)
class Hubs:
    """The ids with too many edges for one task, and the number of shares to cut those into.

    ``most`` is their highest degree.
    """

    ids: list[str]
    shares: int
    most: int

    @classmethod
    def of(cls, degrees: DataFrame, limit: int) -> "Hubs":
        """Find them in a table of id and degree."""
        share = ceil(limit / 4)
        found = degrees.filter(f.col("degree") > share).select("id", "degree").collect()
        most = max((degree for _, degree in found), default=1)
        return cls([node for node, _ in found], min(ceil(most / share), _MOST_SHARES), most)

    def share(self, key: str, other: str) -> Column:
        """Number the shares of a hub's edges. Any other node's edges are all in share 0."""
        return f.when(f.col(key).isin(self.ids), bucket(self.shares, other)).otherwise(0)

    def join(
        self, edges: DataFrame, key: str, other: str, table: DataFrame, how: str = "inner"
    ) -> DataFrame:
        """Join the end ``key`` of some edges to the ids of a table."""
        table = table.withColumnRenamed("id", key)
        if not self.ids:
            return edges.join(table, key, how)
        last = f.when(f.col(key).isin(self.ids), self.shares - 1).otherwise(0)
        copies = table.withColumn("share", f.explode(f.sequence(f.lit(0), last)))
        shared = edges.withColumn("share", self.share(key, other))
        return shared.join(copies, [key, "share"], how).drop("share")


def with_rows(
    arcs: DataFrame, rows: DataFrame, call: Callable[[pa.Table, pa.Table], pa.Table], schema: str
) -> DataFrame:
    """Call ``call`` on the arcs of each ``task`` and the rows of their other ends.

    A row goes to a task once, however many arcs need it, so a hub costs one row per task.
    """
    needed = arcs.select(f.col("task").alias("needer"), f.col("other").alias("id")).distinct()
    # Sorting the wide rows, as Spark would by default, costs more than hashing the narrow keys.
    sent = rows.join(needed.hint("shuffle_hash"), "id").select("needer", "id", "row")
    both = arcs.groupBy("task").cogroup(sent.groupBy("needer"))
    return both.applyInArrow(lambda arcs, rows: call(arcs, rows), schema)
