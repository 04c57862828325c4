import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphtide as gt
from graphtide.data.convert import as_embedding

EDGES = [("007", "red fox", 2.0), ("7", "red fox", 0.5)]


def test_folder_of_parquet_parts(tmp_path, rows):
    for day, (source, target, weight) in enumerate(EDGES):
        (folder := tmp_path / f"time={day}").mkdir()
        part = pa.table({"src": [source], "dst": [target], "weight": [weight]})
        pq.write_table(part, folder / "part-0.snappy.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert rows(tmp_path) == [(*EDGES[0], 0.0), (*EDGES[1], 1.0)]


VALUES = [[1.5, 0.5], [2.5, 0.25], [3.5, 0.125]]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1, 4, name="id"),
        pd.RangeIndex(10, 4, -2),
        pd.RangeIndex(3, name="paper"),
        pd.Index([7, 3, 5], name="paper"),
        pd.Index([7, 3, 5]),
        pd.Index(["a", "b", "c"]),
    ],
)
def test_the_index_of_pandas_holds_the_ids(tmp_path, index):
    frame = pd.DataFrame(VALUES, index, ["height", "width"])
    frame.to_parquet(tmp_path / "whole.parquet")
    (tmp_path / "parts").mkdir()
    for part, rows in enumerate((frame.iloc[:2], frame.iloc[2:])):
        rows.to_parquet(tmp_path / "parts" / f"{part}.parquet")
    for given in (frame, pa.table(frame), tmp_path / "whole.parquet", tmp_path / "parts"):
        found = as_embedding(given)
        assert (found.ids.tolist(), found.vectors.tolist()) == ([*map(str, index)], VALUES)


def test_a_range_index_may_be_an_end_of_the_edges(tmp_path, rows):
    frame = pd.DataFrame({"target": [5, 6]}, pd.RangeIndex(1, 3, name="source"))
    frame.to_parquet(tmp_path / "e.parquet")
    assert rows(tmp_path / "e.parquet") == [("1", "5"), ("2", "6")]


def test_sparks_vectors_and_arrows_tensors_are_vectors(tmp_path):
    spark = [
        {"type": 0, "size": 3, "indices": [0, 2], "values": [4.0, 5.0]},
        {"type": 1, "values": [1.0, 2.0, 3.0]},
        {"type": 0, "size": 3, "indices": [], "values": []},
    ]
    dense = [[4, 0, 5], [1, 2, 3], [0, 0, 0]]
    for column in (spark, pa.FixedShapeTensorArray.from_numpy_ndarray(np.float32(dense))):
        table = pa.table({"id": list("abc"), "age": [31, 47, 5], "features": column})
        pq.write_table(table, tmp_path / "v.parquet")
        for given in (table, tmp_path / "v.parquet"):
            assert as_embedding(given).vectors.tolist() == dense
    spark[0]["indices"] = [0, 3]
    with pytest.raises(gt.InputError, match="outside its vector"):
        as_embedding(pa.table({"id": list("abc"), "features": spark}))


def test_partitions_may_be_linked_or_oddly_named(tmp_path, rows):
    table = pa.table({"_from": ["007", "a/b"], "to": ["x", "y"]})
    pq.write_to_dataset(table, tmp_path / "t", partition_cols=["_from"])
    (tmp_path / "t" / "_from=007").rename(tmp_path / "elsewhere")
    (tmp_path / "t" / "_from=007").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "t" / "_temporary").mkdir()
    pq.write_table(table, tmp_path / "t" / "_temporary" / "part.parquet")
    assert rows(tmp_path / "t") == [("007", "x"), ("a/b", "y")]


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("t/_delta_log/0.json", "Delta"),
        ("t/.hoodie/x", "Hudi"),
        ("metadata/1.metadata.json", "Ice"),
    ],
)
def test_a_table_with_a_log_of_deletions_is_refused(tmp_path, log, name):
    pq.write_to_dataset(pa.table({"from": ["a"], "to": ["b"], "day": [1]}), tmp_path / "t", ["day"])
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).touch()
    for folder in ("t", "t/day=1"):
        with pytest.raises(gt.InputError, match=name):
            gt.read_graph(tmp_path / folder)


def test_sparks_old_times_reach_past_2262(tmp_path, rows):
    when = datetime.datetime(9999, 12, 31, tzinfo=datetime.UTC)
    table = pa.table({"from": ["a"], "to": ["b"], "time": [when]})
    pq.write_table(table, tmp_path / "e.parquet", use_deprecated_int96_timestamps=True)
    assert rows(tmp_path / "e.parquet") == [("a", "b", when.timestamp())]


def test_polars_integers_of_128_bits_keep_their_digits(tmp_path, rows):
    frame = pl.DataFrame(
        {"from": [2**100], "to": [-7], "weight": [2]},
        dict.fromkeys(["from", "to", "weight"], pl.Int128),
    )
    frame.write_parquet(tmp_path / "e.parquet")
    assert gt.Graph(frame).to_frame().to_numpy().tolist() == [["-7", str(2**100), 2]]
    with pytest.raises(gt.InputError, match="cast"):
        rows(tmp_path / "e.parquet")
