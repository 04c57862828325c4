"""Placing a batch: from pairs to newcomers' arcs, to groups, to tasks that solve them."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

from graphtide._core.errors import counted, logger
from graphtide.spark import tasks
from graphtide.spark.groups import assign_tasks
from graphtide.spark.joins import (
    Hubs,
    both_ways,
    bucket,
    hold,
    hold_next,
    merged,
    narrowed,
    with_rows,
)
from graphtide.spark.sums import add_edges
from graphtide.spark.tables import Shared, Tables


def place(
    tables: Tables, pairs: DataFrame, limit: int, features: DataFrame | None = None
) -> DataFrame:
    """Return id, vector, confidence and split for the unknown ids of ``pairs`` and ``features``.

    A pair of weight 0 only names its ends.
    """
    shared, real = tables.shared, f.col("weight") > 0
    if features is not None:
        ends = features.selectExpr("id as source", "id as target", "0 as role", "0d as weight")
        pairs = pairs.unionByName(ends.withColumn("blank", f.lit(False)))
    pairs = pairs.withColumn("named", f.lit(True))
    if any_waiting := not tables.waiting.isEmpty():
        waiting = tables.waiting.withColumns({"named": f.lit(False), "blank": f.lit(False)})
        pairs = hold(_merge(pairs.unionByName(waiting), shared, f.bool_or("named").alias("named")))

    by_end = both_ways(pairs, "weight", "named").groupBy(f.col("own").alias("id"))
    ends = hold(by_end.agg(f.count_if(real).alias("degree"), f.bool_or("named").alias("named")))
    n_ends, hubs = ends.count(), Hubs.of(ends, limit)
    rows = narrowed(tables.nodes, ends, n_ends, "id")
    newcomers = hold(ends.join(rows.select("id"), "id", "left_anti"))

    edges = pairs.filter(real).drop("named")
    for end, far in (("source", "target"), ("target", "source")):
        marks = newcomers.select("id", f.lit(True).alias(f"new_{end}"))
        edges = hubs.join(edges, end, far, marks, "left")
    news = f.count_if("new_source"), f.count_if("new_target")
    among_new = f.col("new_source") & f.col("new_target")
    among_known = f.col("new_source").isNull() & f.col("new_target").isNull()
    edges = hold(edges)
    n_arcs, n_links, n_known = edges.agg(
        news[0] + news[1], f.count_if(among_new), f.count_if(among_known)
    ).collect()[0]

    links = edges.filter(among_new).select("source", "target")
    members = assign_tasks(newcomers, links, n_links=n_links, n_arcs=n_arcs + n_ends, limit=limit)
    if any_waiting:
        members = hold(members)
        members = members.join(members.filter("named").select("group").distinct(), "group")
    members = hold(members.select("id", "degree", "task", "split"))

    if n_known:
        raised = _raised(tables, edges.filter(among_known), n_known)
        size = n_ends + n_known
        rows = add_edges(hold(rows), raised, shared.predictor.layout, hubs, size=size, limit=limit)

    in_units = edges.filter(~among_known).withColumn("weight", f.col("weight") / shared.unit)
    arcs = hubs.join(both_ways(in_units, "weight", "role"), "own", "other", members)
    # An arc to itself brings every newcomer to its task, even one that has no edge.
    loops = members.withColumns({"own": f.col("id"), "other": f.col("id"), "weight": f.lit(0.0)})
    loops = loops if features is None else loops.join(features, "id", "left")
    loops = loops.withColumn("role", f.lit(0)).drop("id")
    arcs = hold(arcs.unionByName(loops, allowMissingColumns=True))
    blank = shared.encoder.blank(1) if shared.encoder else None
    solve = partial(tasks.place, shared.predictor, shared.reading, blank)
    if n_split := n_arcs > limit and members.filter("split").count():
        logger.warning(
            "%s in groups of more than %s, which were split. Their vectors are approximate, and "
            "marked in the column `split`; raise max_group_edges to solve them whole.",
            *(counted(n_split, "newcomer is", "newcomers are"), counted(limit, "edge")),
        )
        rows = hold(rows)
    placed = with_rows(arcs.filter("not split"), rows, solve, tasks.PLACED)
    if n_split:
        placed = placed.unionByName(_place_pieces(arcs.filter("split"), rows, solve, hubs, limit))
    if any_waiting:  # Those that go on waiting are listed only if the batch names them.
        placed = placed.join(newcomers.select("id", "named"), "id")
        placed = placed.filter("named or vector is not null")
    return placed.drop("row", "named")


def _merge(pairs: DataFrame, shared: Shared, other: Column) -> DataFrame:
    """Merge a batch's edges with stored ones. A blank weight loses to one that is stored."""
    given = f.when(~f.col("blank"), f.col("weight"))
    weight = f.coalesce(merged(given, shared.reading.repeats), f.lit(shared.unit)).alias("weight")
    blank = f.bool_and("blank").alias("blank")
    return pairs.groupBy("source", "target", "role").agg(weight, blank, other)


def _raised(tables: Tables, pairs: DataFrame, count: int) -> DataFrame:
    """Return what pairs of known nodes add to the edges that the model has."""
    shared, ends = tables.shared, ["source", "target"]
    stored = narrowed(tables.edges, pairs, count, *ends).join(pairs, ends, "left_semi")
    stored = stored.withColumns({"before": f.col("weight"), "blank": f.lit(False)})
    both = pairs.unionByName(stored, allowMissingColumns=True)
    roles = _merge(both, shared, f.max("before").alias("before"))
    sums = (merged(name, shared.reading.repeats).alias(name) for name in ("weight", "before"))
    pairs = roles.groupBy(*ends).agg(*sums)
    added = (f.col("weight") - f.coalesce("before", f.lit(0.0))) / shared.unit
    gain = f.col("before").isNull().cast("int")
    changes = pairs.select("source", "target", added.alias("weight"), gain.alias("gain"))
    return hold(changes.filter("weight > 0"))


def _place_pieces(
    arcs: DataFrame,
    rows: DataFrame,
    solve: Callable[..., pa.Table],
    hubs: Hubs,
    limit: int,
) -> DataFrame:
    """Solve the pieces of split groups: first apart, then with each other's results as known.

    Further rounds carry vectors to the pieces that still lack some, for as long as any is gained.
    Neighbours that lack one take part as guests, since they draw a vector towards the centre. A
    last round lets everyone see the vectors that came late, as a hub's often does.
    """

    def solve_round(arcs: DataFrame, rows: DataFrame, guests: bool) -> DataFrame:
        thinned = _thinned(arcs, rows, hubs, limit)
        return with_rows(thinned, rows, partial(solve, guests=guests), tasks.PLACED)

    def known(placed: DataFrame) -> DataFrame:
        return rows.unionByName(placed.filter("row is not null").select("id", "row"))

    owners = arcs.filter("own = other").select(f.col("own").alias("id"), "task")
    placed, pending, before = hold(solve_round(arcs, rows, guests=False)), arcs, -1
    any_late = not placed.filter("row is null").isEmpty()
    while True:
        again = solve_round(pending, known(placed), guests=True)
        if pending is not arcs:
            again = again.unionByName(
                placed.join(pending.selectExpr("own as id"), "id", "left_anti")
            )
        placed, _ = hold_next(again, placed)
        lacking = placed.filter("row is null").select("id")
        if (count := lacking.count()) in (0, before):
            placed.unpersist()
            return solve_round(arcs, known(placed), guests=True) if any_late else placed
        unfinished = owners.join(lacking, "id").select("task").distinct()
        pending, before = hold(arcs.join(f.broadcast(unfinished), "task")), count


def _thinned(arcs: DataFrame, rows: DataFrame, hubs: Hubs, limit: int) -> DataFrame:
    """Leave a newcomer at most about ``limit`` neighbours with a row, and as many without."""
    if hubs.most <= limit:
        return arcs
    heavy = (f.col("degree") > limit) & (f.col("own") != f.col("other"))
    marks = rows.selectExpr("id as other", "true as usable")
    marked = arcs.filter(heavy).join(marks, "other", "left").fillna({"usable": False})
    drawn = marked.join(f.broadcast(marked.groupBy("own", "usable").count()), ["own", "usable"])
    drawn = drawn.filter(bucket(f.col("count"), "own", "other") < limit).drop("usable", "count")
    return hold(arcs.filter(~heavy).unionByName(drawn))
