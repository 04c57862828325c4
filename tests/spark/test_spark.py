"""One file, so that Spark starts once."""

import json
import re
import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from packaging.version import Version
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession

import graphtide as gt
from graphtide.data.reading import Reading
from graphtide.data.rules import weigh
from graphtide.io.options import ReadOptions
from graphtide.spark import SparkModel
from graphtide.spark.inputs.edges import choose_columns, read_edges
from graphtide.spark.inputs.vectors import read_vectors
from graphtide.spark.joins import Hubs
from tests.programs import need_program

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
EDGES = "source string, target string, weight double"
ROOT = Path(__file__).parents[2]
FORMAT_1 = ROOT / "tests/spark/format-1"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The folder in which Spark starts, and so looks for relative paths."""
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def spark(home):
    need_program("java")
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        # The tables are tiny, so planning and compiling would take most of the time.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.buffer.pageSize": "1m",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.chdir(home)
        session = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()
    with session:
        yield session


def table(rows, schema=EDGES):
    names = [part.split()[0] for part in schema.split(", ")]
    columns = [[(*row, None)[k] for row in rows] for k in range(len(names))]
    return pa.table(columns, names)


def frame(spark, rows, schema=EDGES):
    return spark.createDataFrame(table(rows, schema), schema)


@pytest.fixture(scope="module")
def graph():
    """Weighted edges among n0 to n119, in three communities, and the nodes' vectors."""
    rng = np.random.default_rng(0)
    pairs = nx.planted_partition_graph(3, 40, 0.2, 0.01, seed=0).edges
    edges = [(f"n{u}", f"n{v}", float(rng.integers(1, 6))) for u, v in pairs]
    vectors = np.eye(3, 20).repeat(40, axis=0) + rng.normal(0, 0.1, (120, 20))
    return edges, gt.Embedding([f"n{k}" for k in range(120)], vectors)


@pytest.fixture(scope="module")
def local(graph):
    return gt.DepthLGP(n_steps=10).fit(*graph)


@pytest.fixture(scope="module")
def model(spark, local):
    return SparkModel.from_local(spark, local)


def assert_same(result, placed):
    rows = {row.id: row for row in result}
    assert len(rows) == len(result)
    assert sorted(node for node, row in rows.items() if row.vector is None) == list(placed.unplaced)
    assert sorted(node for node, row in rows.items() if row.vector) == list(placed.ids)
    np.testing.assert_allclose([rows[n].vector for n in placed.ids], placed.vectors, atol=1e-5)
    np.testing.assert_allclose(
        [rows[n].confidence for n in placed.ids], placed.confidence, atol=1e-5
    )
    assert not any(row.split for row in result)


def awkward_batch(edges):
    (a, b, heavier), (c, d, lighter) = edges[0], edges[1]
    return [
        *[("lone", a, 2.0), (a, "lone", 7.0), ("lone", "n50"), ("lone", "n50", 0.5)],
        *[("p", b), ("q", "p", 3.0), ("r", "q"), ("r", b), ("q", d), ("💧 `x`", "n119")],
        *[("lost", "too"), ("loop", "loop"), ("zero", "n3", 0.0), ("007", "n1"), ("7", "n90")],
        *[(b, a, heavier + 4), (c, d, lighter / 2), ("n119", a, 9.0), ("n50", "n50")],
    ]


def test_a_converted_store_predicts_as_it_does_locally(spark, graph, local, tmp_path, monkeypatch):
    monkeypatch.setattr("graphtide.spark.tables._PART_BYTES", 20_000)
    local.save(tmp_path / "store")
    with gt.Store(tmp_path / "store") as store:
        store.add([("added", "n1"), ("w1", "w2"), ("w2", "w3"), ("w4", "w5"), ("w6", "w7")])
        store.remove(["n100"])
        batch = awkward_batch(graph[0])
        batch += [("w1", "added"), ("w2", "w1", 9.0), ("w4", "w4"), ("n100", "n101")]
        expected = store.predict(batch)
    converted = SparkModel.from_local(spark, tmp_path / "store")
    assert_same(converted.predict(frame(spark, batch)).collect(), expected)
    assert "w3" in expected

    with pytest.raises(gt.InputError, match="never replaced"):
        converted.save(tmp_path / "store")
    with pytest.raises(gt.InputError, match="from_local"):
        SparkModel.load(spark, tmp_path / "store")


def test_tables_of_format_1_still_predict(spark):
    """They are the store of format 1, converted. Neither is ever regenerated."""
    stored = json.loads((ROOT / "tests/store/format-1/expected.json").read_text("utf-8"))
    result = SparkModel.load(spark, FORMAT_1).predict(frame(spark, stored["batch"]))
    rows = sorted(result.collect())
    np.testing.assert_allclose([row.vector for row in rows], stored["placed"], atol=1e-5)
    np.testing.assert_allclose([row.confidence for row in rows], stored["confidence"], atol=1e-5)


def test_the_manual_s_code_equals_a_local_fit_of_the_whole_graph(spark, graph, home, monkeypatch):
    edges = [*graph[0], ("bare", "n1"), ("bare", "bare2"), ("w1", "w2", 3.0), ("n0", "n0", 1.0)]
    vectors = gt.Embedding([*graph[1].ids, "apart"], np.vstack([graph[1].vectors, np.ones(20)]))
    batch = [*awkward_batch(edges), ("late", "bare2"), ("late", "w1"), ("late", "apart")]
    expected = gt.DepthLGP(n_steps=10).fit(edges, vectors)
    pq.write_table(table(edges), home / "edges")
    pq.write_table(table(batch), home / "new-edges")
    vectors.to_frame().to_parquet(home / "vectors")
    monkeypatch.setattr(SparkModel, "fit", partial(SparkModel.fit, n_steps=10, max_group_edges=40))
    manual, names = (ROOT / "docs/spark.md").read_text("utf-8"), {"spark": spark}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)

    assert_same(names["placed"].collect(), expected.predict(batch))
    for row in names["model"].vectors.collect():
        assert row.inferred == row.id.startswith("bare")
        np.testing.assert_allclose(
            row.vector, expected.embedding_[row.id], atol=1e-5 * row.inferred
        )
    saved = columns_of(home / "spark-model")
    assert all(saved[name][: len(first)] == first for name, first in columns_of(FORMAT_1).items())


def columns_of(model):
    files = model.glob("*/*.parquet")
    return {file.parent.name: [(c.name, c.type) for c in pq.read_schema(file)] for file in files}


def test_the_example_job_fits_a_two_sided_graph_on_a_sample(spark, tmp_path, monkeypatch, caplog):
    def job(command, *names):
        monkeypatch.setattr(sys, "argv", ["job", command, *(str(tmp_path / n) for n in names)])
        runpy.run_path(str(ROOT / "examples/spark_job.py"), run_name="__main__")

    rng = np.random.default_rng(1)
    bought = [(u, 2 * int(i) + u % 2) for u in range(200) for i in rng.choice(50, 4, replace=False)]
    batch = [(500.0 + k, float(item)) for k in range(2) for item in range(k, 8, 2)]
    for name, rows in (("edges", bought), ("batch", batch)):
        pq.write_table(table(rows, "user_id, item_id"), tmp_path / name)
    ids = [f"user:{k}" for k in range(200)] + [f"item:{k}" for k in range(100)]
    values = np.eye(2, 4)[np.arange(300) % 2] + rng.normal(0, 0.05, (300, 4))
    vectors = spark.createDataFrame(pa.table({"id": ids, "v": values.tolist()}))
    vectors.withColumn("v", array_to_vector("v")).write.parquet(str(tmp_path / "vectors"))
    monkeypatch.setattr(SparkSession, "stop", lambda _: None)
    with pytest.raises(gt.InputError, match="two kinds of node"):
        job("fit", "edges", "vectors", "model")

    options = {"bipartite": ("user:", "item:"), "sample_nodes": 100, "n_steps": 30}
    monkeypatch.setattr(SparkModel, "fit", partial(SparkModel.fit, **options))
    with caplog.at_level("INFO", "graphtide"):
        job("fit", "edges", "vectors", "model")
    trained = next(r.args[0] for r in caplog.records if r.msg.startswith("Training on"))
    assert 30 < int(trained.split()[0]) <= 100
    job("predict", "model", "batch", "placed")
    placed = gt.read_embedding(tmp_path / "placed")
    assert (list(placed.ids), list(placed.vectors.argmax(1))) == (["user:500", "user:501"], [0, 1])


@pytest.mark.parametrize("repeats", ["max", "sum"])
@pytest.mark.parametrize("roles", [{}, {"directed": True, "relation": "relation"}])
def test_random_rows_obey_the_local_input_rules(spark, repeats, roles):
    """Few ids make self loops, and repeats in both directions with every mix of weights."""
    rng = np.random.default_rng(len(roles))
    ids = [*map(str, range(22)), "é", "Z", "\uffee", "💧"]
    values = ids, ids, [None, 0.0, 1e-305, 0.25, 3.0], ["likes", "knows"]
    rows = [tuple(column[rng.integers(len(column))] for column in values) for _ in range(1500)]
    schema = f"{EDGES}, relation string"
    graph = gt.Graph(table(rows, schema), repeats=repeats, **roles)
    e = graph.entries.entries().filled()
    weights = weigh(e.weights, 2.0)
    found = zip(graph.ids[e.nodes], graph.ids[e.neighbors], e.roles, weights, strict=True)
    expected = {(a, b, role): weight for a, b, role, weight in found if a < b and weight}

    edges = frame(spark, rows, schema)
    columns = choose_columns(edges, graph.reading.batch_options({}))
    pairs = read_edges(edges, columns, graph.reading, batch=True).weighed(2.0).collect()
    assert {row[:3]: row.weight for row in pairs if row.weight} == pytest.approx(expected)


@pytest.mark.parametrize(("repeats", "large_types"), [("max", False), ("sum", True)])
def test_features_and_roles_give_the_local_vectors(spark, graph, tmp_path, repeats, large_types):
    large_types &= Version(spark.version) >= Version("4.3")
    schema, rng = "who string, whom string, stars double, how string", np.random.default_rng(0)

    def typed(edges):
        return [(*(*edge, None)[:3], str(rng.choice(["buys", "sees"]))) for edge in edges]

    def described(ids):
        colours = [["red", "green", "blue", None][k % 4] for k in range(len(ids))]
        return pa.table({"id": ids, "colour": colours, "size": rng.normal(size=len(ids))})

    options = {"source": "who", "target": "whom", "weight": "stars", "relation": "how"}
    old = [*typed(graph[0]), ("w1", "w2", 0.5, "buys"), ("n0", "n70", 0.5, "buys")]
    fitted = gt.Graph(table(old, schema), directed=True, repeats=repeats, **options)
    local = gt.DepthLGP(n_steps=10).fit(fitted, graph[1], described(list(graph[1].ids)))
    batch = typed(awkward_batch(graph[0]) * 2)
    batch += [("w1", "w2", None, "buys"), ("w1", "n0", 1.0, "sees"), ("n0", "n70", None, "buys")]
    features = described(["p", "alone", "lost", "n3"])

    spark.conf.set("spark.sql.execution.arrow.useLargeVarTypes", large_types)
    try:
        SparkModel.from_local(spark, local).save(tmp_path / "tables")
        model = SparkModel.load(spark, tmp_path / "tables")
        edges, rows = frame(spark, batch, schema), spark.createDataFrame(features)
        expected = local.predict(table(batch, schema), features)
        assert_same(model.predict(edges, rows).collect(), expected)
    finally:
        spark.conf.unset("spark.sql.execution.arrow.useLargeVarTypes")
    assert {"alone", "too", "w2"} <= set(expected.ids)
    if not large_types:
        assert_same(model.predict(features=rows).collect(), local.predict(features=features))
        with pytest.raises(gt.InputError, match="lacks 'size'"):
            model.predict(edges, rows.drop("size"))
        with pytest.raises(gt.InputError, match=r"'hates' was not seen.*buys"):
            model.predict(frame(spark, [("x", "n1", 1.0, "hates")], schema))


@pytest.mark.parametrize(
    "columns",
    [
        {"x1": [2.0, 4.0], "degree": [7, 9], "node": ["a", "b"], "x0": [1.0, 3.0]},
        {"label": [0, 1], "name": ["a", "b"], "p": [1, 3], "q": [2, 4]},
        {"id": [b"a", b"b"], "tags": [["x"], ["y"]], "embedding": ["[1, 2]", "[3,4e0]"]},
    ],
)
def test_a_vector_s_columns_are_chosen_as_locally(spark, columns):
    rows = read_vectors(spark.createDataFrame(pa.table(columns)))[0].collect()
    assert dict(rows) == {"a": [1, 2], "b": [3, 4]}


def test_many_groups_and_a_hub_are_exact_when_no_task_can_hold_them_all(spark, local, model):
    batch = [(f"x{k}", "n0") for k in range(0, 400, 2)]
    batch += [(f"x{k}", f"x{k + 1}") for k in range(400) if k % 4 < 3]
    result = model.predict(frame(spark, batch), max_group_edges=40).collect()
    assert_same(result, local.predict(batch))


def test_a_hubs_edges_are_joined_in_even_shares(spark):
    edges = spark.range(4000).selectExpr("'hub' as own", "string(id) as other")
    hubs = Hubs.of(frame(spark, [("hub", 4000), ("leaf", 1)], "id string, degree long"), 1000)
    shares = edges.groupBy(hubs.share("own", "other")).count().collect()
    assert max(row["count"] for row in shares) < 400
    assert hubs.join(edges, "own", "other", frame(spark, [("hub",)], "id string")).count() == 4000


def test_a_group_over_the_limit_is_split_marked_and_still_placed(spark, local, model, caplog):
    batch = [(f"x{k}", f"x{k + 1}") for k in range(30)] + [(f"x{k}", f"n{k}") for k in range(30)]
    batch += [("star", "x0"), *(("star", f"leaf{k}") for k in range(60))]
    batch += [("small", "n50"), *((f"far{k}", f"far{k + 1}") for k in range(30))]
    expected = local.predict(batch)
    rows = {r.id: r for r in model.predict(frame(spark, batch), max_group_edges=50).collect()}
    assert "which were split" in caplog.text
    assert [node for node, row in rows.items() if not row.split] == ["small"]
    assert sorted(n for n, row in rows.items() if row.vector is None) == list(expected.unplaced)
    ours = np.array([rows[node].vector for node in expected.ids])
    norms = np.linalg.norm(ours, axis=1) * np.linalg.norm(expected.vectors, axis=1)
    cosines = pd.Series((ours * expected.vectors).sum(axis=1) / norms, expected.ids)
    assert cosines[[f"x{k}" for k in range(5, 31)]].min() > 0.98
    assert cosines[["star", *(f"leaf{k}" for k in range(60))]].min() > 0.9


def test_no_edges_give_no_rows(spark, model):
    result = model.predict(frame(spark, [("x", "n0")]).limit(0))
    assert (result.columns, result.collect()) == (["id", "vector", "confidence", "split"], [])


@pytest.mark.parametrize(
    ("rows", "schema", "message"),
    [
        ([("x", None), ("", "a")], EDGES, "in 2 rows, 'source' or 'target' is missing"),
        ([("x", "a", -1.0), ("x", "a", 1.0)], EDGES, "between 'a' and 'x' is -1.0"),
        ([("x", "a", "heavy")], "from string, to string, weight string", "is nan"),
        ([(b"\xfe", b"a"), (b"\xff", b"a")], "source binary, target binary", r"hex\(\)"),
        ([("x", "a", 1e30)], EDGES, "cap the weights"),
        ([(1e17, 1.0)], "source double, target double", "float too large"),
        ([("x", "a", "b")], "one string, two string, three string", "source= and target="),
        ([("x", "a", 2.0)], "_c0 string, _c1 string, _c2 double", "edges.toDF"),
        ([("x", "a", "b")], "source string, target string, Target string", "two columns called"),
    ],
)
def test_bad_edges_are_explained(spark, model, rows, schema, message):
    with pytest.raises(gt.InputError, match=message):
        model.predict(frame(spark, rows, schema))


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        ("dst|src|Weight (kg)|ts", {}, ("src", "dst", "Weight (kg)", "ts")),
        ("user_name|user_id|item_id|rating", {}, ("user_id", "item_id", None, None)),
        ("a|b|weight|n", {"source": "B", "target": 1, "weight": "n"}, ("b", "a", "n", None)),
        ("a|b|weight", {"weight": False}, ("a", "b", None, None)),
    ],
)
def test_columns_are_chosen_as_locally(spark, names, options, expected):
    edges = spark.range(1).select(*["id"] * len(names.split("|"))).toDF(*names.split("|"))
    assert choose_columns(edges, ReadOptions(**options))[:4] == expected


def test_times_that_cannot_be_read_are_not_dropped_in_silence(spark, caplog):
    rows = [("a", "b", "2024-01-02"), ("b", "c", "soon")]
    edges = frame(spark, rows, "source string, target string, date string")
    pairs = read_edges(edges, choose_columns(edges, ReadOptions()), Reading(), batch=False).pairs
    assert "'date' has no readable time for 1 edge," in caplog.text
    assert [row.time for row in pairs.collect()] == [None, None]


def test_misuse_is_explained(spark, local, model):
    with pytest.raises(TypeError, match="from_local"):
        SparkModel()
    with pytest.raises(gt.InputError, match="classic SparkSession"):
        SparkModel.from_local(local, spark)
    with pytest.raises(gt.InputError, match="foreachBatch"):
        model.predict(spark.readStream.format("rate").load())
    with pytest.raises(gt.InputError, match="cannot take directed="):
        SparkModel.fit(None, None, directed=True)
    with pytest.raises(gt.InputError, match="two roles"):
        model.predict(frame(spark, [("x", "a")]), source="source", target="source")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", [1.0]), ("a", [2.0])], "'a' occurs twice"),
        ([("a", [1.0, None]), ("b", [2.0, 1.0])], "that of 'a'"),
        ([("a", [1.0]), ("b", [float("nan")])], "that of 'b'"),
        ([("a", [1.0]), ("b", [1.0, 2.0])], "from 1 to 2 values"),
    ],
)
def test_bad_vectors_are_explained(spark, rows, message):
    vectors = frame(spark, rows, "id string, vector array<double>")
    with pytest.raises(gt.InputError, match=message):
        read_vectors(vectors)


def test_ids_that_do_not_match_are_shown(spark):
    vectors = frame(spark, [("A", [1.0]), ("B", [2.0])], "id string, vector array<double>")
    with pytest.raises(gt.InputError, match="Ids of the vectors: 'A', 'B'"):
        SparkModel.fit(frame(spark, [("a", "b")]), vectors)


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['pyspark'] = None; import graphtide.spark"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[spark]"' in done.stderr
