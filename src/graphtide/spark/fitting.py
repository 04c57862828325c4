"""Fitting: the shared parameters from a sample on the driver, then every node's row by joins."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.data.convert import as_embedding, as_graph
from graphtide.data.reading import Reading
from graphtide.depthlgp.state.state import State
from graphtide.spark import tasks
from graphtide.spark.inputs.edges import Edges
from graphtide.spark.joins import Hubs, both_ways, bucket, hold
from graphtide.spark.placing import place
from graphtide.spark.sums import add_edges
from graphtide.spark.tables import Shared, Tables

if TYPE_CHECKING:
    from graphtide.models.depthlgp import DepthLGP

_SEED_SHARE = 1 / 16
_FAN_OUT = 16  # About this many of a node's edges are followed.
_EDGES_PER_NODE = 25


def fit_tables(
    estimator: "DepthLGP",
    edges: Edges,
    vectors: DataFrame,
    n_vectors: int,
    reading: Reading,
    *,
    sample_nodes: int,
    seed: int,
    limit: int,
) -> Tables:
    real = (f.col("source") != f.col("target")) & (f.coalesce("weight", f.lit(1)) > 0)
    pairs = edges.pairs.filter(real)
    degrees = hold(_degrees(pairs))
    hubs, lacking = Hubs.of(degrees, limit), hold(degrees.join(vectors, "id", "left_anti"))
    n_linked, n_lacking = degrees.count(), lacking.count()
    _check_coverage(n_linked, n_lacking, lacking, vectors)
    inner = pairs
    if n_lacking:
        inner = hold(_between(pairs, lacking, hubs, "left_anti"))
        degrees = hold(_degrees(inner))
        if degrees.isEmpty():
            raise InputError(
                "No edge joins two nodes that have vectors, so there is nothing to learn."
            )

    nodes = vectors if n_vectors <= sample_nodes else _sample(inner, degrees, sample_nodes, seed)
    state = _train(estimator, inner, vectors, nodes, _EDGES_PER_NODE * sample_nodes)
    shared = replace(Shared.of(state), reading=reading)
    weighed = edges._replace(pairs=inner).weighed(shared.unit).filter("weight > 0")

    def with_edges(rows: DataFrame, pairs: DataFrame) -> DataFrame:
        pairs = pairs.withColumns({"weight": f.col("weight") / shared.unit, "gain": f.lit(1)})
        size, layout = edges.length + rows.count(), shared.predictor.layout
        return hold(add_edges(rows, pairs, layout, hubs, size=size, limit=limit, entering=True))

    def fresh_rows(vectors: DataFrame, degrees: DataFrame, *, embedded: bool) -> DataFrame:
        inputs = vectors.select("id", "vector").join(degrees, "id", "left").fillna({"degree": 0})
        make_rows = partial(tasks.make_rows, shared.predictor, embedded)
        return hold(inputs.mapInArrow(make_rows, tasks.ROWS))

    given = vectors.withColumns({"confidence": f.lit(1).cast("float"), "inferred": f.lit(False)})
    rows = with_edges(fresh_rows(vectors, degrees, embedded=True), weighed)
    tables = Tables(shared, rows, given, weighed, weighed.limit(0))
    if not n_lacking:
        return tables

    everything = edges.weighed(shared.unit).filter("weight > 0")
    outer = hold(everything.join(inner, ["source", "target"], "left_anti"))
    found = hold(place(tables, outer, limit))
    placed = found.filter("vector is not null").drop("split").withColumn("inferred", f.lit(True))
    unplaced = found.filter("vector is null").select("id")
    n_placed = placed.count()
    logger.warning(
        "%s no vector: %s placed from their edges, %s unplaced.",
        counted(n_lacking, "node of the graph has", "nodes of the graph have"),
        *(f"{n_placed:,}", f"{n_lacking - n_placed:,}"),
    )
    joined = hold(_between(outer, unplaced, hubs, "left_anti"))
    return Tables(
        shared,
        with_edges(rows.unionByName(fresh_rows(placed, lacking, embedded=False)), joined),
        given.unionByName(placed),
        weighed.unionByName(joined),
        hold(_between(outer, unplaced, hubs, "left_semi")),
    )


def _degrees(pairs: DataFrame) -> DataFrame:
    return both_ways(pairs).groupBy(f.col("own").alias("id")).agg(f.count("*").alias("degree"))


def _between(pairs: DataFrame, nodes: DataFrame, hubs: Hubs, how: str) -> DataFrame:
    """Keep the pairs with both ends among the nodes (left_semi), or neither (left_anti)."""
    for end, far in (("source", "target"), ("target", "source")):
        pairs = hubs.join(pairs, end, far, nodes.select("id"), how)
    return pairs.select("source", "target", *pairs.drop("source", "target").columns)


def _check_coverage(n_linked: int, n_lacking: int, lacking: DataFrame, vectors: DataFrame) -> None:
    if n_linked == 0:
        raise InputError("The graph has no edges, so there is nothing to learn from.")
    if 2 * n_lacking > n_linked:
        without, given = (
            ", ".join(shown(row.id) for row in table.select("id").take(3)) or "none"
            for table in (lacking, vectors)
        )
        raise InputError(
            f"Only {n_linked - n_lacking:,} of the graph's {counted(n_linked, 'node')} have a "
            f"vector. Nodes without one: {without}. Ids of the vectors: {given}. Ids must be "
            "spelled alike on both sides."
        )


def _sample(pairs: DataFrame, degrees: DataFrame, size: int, seed: int) -> DataFrame:
    """Return random nodes and those within two steps of them, up to ``size`` in all.

    Nodes drawn one by one from a large graph would share no edges.
    """

    def some(nodes: DataFrame, count: int) -> DataFrame:
        return hold(nodes.orderBy(f.xxhash64("id", f.lit(seed))).limit(count))

    chosen = front = some(degrees, max(round(size * _SEED_SHARE), 1))
    for _ in range(2):
        arcs = both_ways(pairs).join(f.broadcast(front.withColumnRenamed("id", "own")), "own")
        arcs = arcs.filter(bucket(f.col("degree"), "own", "other", f.lit(seed)) < _FAN_OUT)
        reached = arcs.selectExpr("other as id").distinct().join(chosen, "id", "left_anti")
        front = some(degrees.join(reached, "id"), size - chosen.count())
        chosen = chosen.unionByName(front)
    return chosen


def _train(
    estimator: "DepthLGP", pairs: DataFrame, vectors: DataFrame, nodes: DataFrame, most_edges: int
) -> State:
    """Fit on the driver, on some nodes and at most about ``most_edges`` of the edges among them."""
    ids = f.broadcast(nodes.select("id"))
    for end in ("source", "target"):
        pairs = pairs.join(ids.withColumnRenamed("id", end), end, "left_semi")
    pairs = hold(pairs.select("source", "target", "weight", "time"))
    count, weights, times = pairs.agg(f.count("*"), f.count("weight"), f.count("time")).collect()[0]
    if count > most_edges:
        pairs = pairs.filter(bucket(count, "source", "target") < most_edges)
    unused = [name for name, used in (("weight", weights), ("time", times)) if not used]
    graph = as_graph(pairs.drop(*unused).toArrow())
    embedding = as_embedding(vectors.join(ids, "id", "left_semi").toArrow())
    logger.info(
        "Training on %s and %s.", counted(graph.n_nodes, "node"), counted(graph.n_edges, "edge")
    )
    return estimator.fit(graph, embedding).fitted_state()
