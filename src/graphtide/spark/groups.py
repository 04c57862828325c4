"""Finding the groups of newcomers, and sharing them out among tasks."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from graphtide.spark import tasks
from graphtide.spark.joins import Hubs, both_ways, bucket, hold, hold_next, task_count

# A link is two ids, with no row or vector, so a task can hold more of them than of edges to solve.
_LINKS_PER_EDGE = 4


def assign_tasks(
    newcomers: DataFrame, links: DataFrame, *, n_links: int, n_arcs: int, limit: int
) -> DataFrame:
    """Return the newcomers, who have an id and a degree, with ``group``, ``task`` and ``split``.

    ``links`` are the pairs of newcomers. A group's size is the sum of its members' degrees. Small
    groups share tasks, a large one has its own, and one over ``limit`` is split among several.
    """
    members = newcomers.withColumns({"leader": f.col("id"), "size": f.col("degree")})
    leaders = members.select("leader", "size")
    if n_links > _LINKS_PER_EDGE * limit:
        members, links = _contract(members.drop("size"), links, limit)
        leaders = hold(members.groupBy("leader").agg(f.sum("degree").alias("size")))
        members = members.join(leaders, "leader")

    arcs = both_ways(links).join(leaders.withColumnRenamed("leader", "own"), "own")
    pieces = arcs.groupBy(f.lit("all")).applyInArrow(
        lambda table: tasks.find_pieces(limit, table), tasks.PIECES
    )
    members = members.join(pieces, "leader", "left")
    group, size = f.coalesce("group", "leader"), f.coalesce("group_size", "size")
    # Those who follow a leader that is too large by itself are dealt out at random.
    part = f.when(f.col("size") > limit, bucket(f.ceil(f.col("size") / limit), "id"))
    alone = f.xxhash64(group, "piece", part)
    task = f.when(size > limit / 4, alone).otherwise(bucket(task_count(n_arcs, limit), group))
    return members.select(
        *newcomers.columns, group.alias("group"), task.alias("task"), (size > limit).alias("split")
    )


def _contract(members: DataFrame, links: DataFrame, limit: int) -> tuple[DataFrame, DataFrame]:
    """Merge linked newcomers under leaders, until one task can hold the links between leaders.

    In a round, everyone follows whoever has the least hash among itself and its neighbours. That
    removes a fixed share of the leaders on average, even along a chain, so rounds are few.
    """
    moves: list[DataFrame] = []
    count = _LINKS_PER_EDGE * limit + 1
    while count > _LINKS_PER_EDGE * limit:
        own, other = (f.struct(f.xxhash64(end, f.lit(len(moves))), end) for end in ("own", "other"))
        best = f.least(own.cast("struct<h:long,id:string>"), other.cast("struct<h:long,id:string>"))
        arcs = both_ways(links).groupBy(f.col("own").alias("id"))
        move = hold(arcs.agg(f.min(best)["id"].alias("to"), f.count("*").alias("degree")))
        hubs, moved = Hubs.of(move, limit), links
        for end, far in (("source", "target"), ("target", "source")):
            moved = hubs.join(moved, end, far, move.select("id", "to"))
            moved = moved.drop(end).withColumnRenamed("to", end)
        ends = f.least("source", "target"), f.greatest("source", "target")
        moved = moved.filter("source != target").select(*ends).toDF("source", "target")
        links, count = hold_next(moved.distinct(), links)
        moves.append(move.select(f.col("id").alias("leader"), "to"))
    links.unpersist()
    for move in moves:
        members = members.join(move, "leader", "left")
        members = members.withColumn("leader", f.coalesce("to", "leader")).drop("to")
    return hold(members), links
