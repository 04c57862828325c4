import pyarrow as pa
import pyarrow.parquet as pq

EDGES = [("007", "red fox", 2.0), ("7", "red fox", 0.5)]


def test_folder_of_parquet_parts(tmp_path, rows):
    for day, (source, target, weight) in enumerate(EDGES):
        (folder := tmp_path / f"time={day}").mkdir()
        part = pa.table({"src": [source], "dst": [target], "weight": [weight]})
        pq.write_table(part, folder / "part-0.snappy.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert rows(tmp_path) == [(*EDGES[0], 0.0), (*EDGES[1], 1.0)]
