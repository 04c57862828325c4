import pandas as pd
import pytest

import graphtide as gt
from graphtide.data.convert import as_embedding
from graphtide.io.read import read_labels

VECTORS = pd.DataFrame({"x0": [1.5, 2.5, 3.5], "x1": 0.5}, pd.RangeIndex(1, 4))


def test_a_range_of_ids_that_partitions_have_lost_is_refused(tmp_path):
    frame = VECTORS.assign(part=["x", "y", "x"])
    frame.to_parquet(tmp_path / "lost", partition_cols=["part"])
    with pytest.raises(gt.InputError, match="index=True"):
        gt.read_embedding(tmp_path / "lost")
    frame.to_parquet(tmp_path / "kept", partition_cols=["part"], index=True)
    assert gt.read_embedding(tmp_path / "kept")["3"][0] == 3.5


def test_an_index_of_tuples_holds_the_ids():
    frame = VECTORS.set_axis(pd.MultiIndex.from_tuples([(0, 1), (0, 2), (1, 1)]))
    assert as_embedding(frame)["(0, 2)"][0] == 2.5


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("kind", ["csv", "parquet", "excel"])
def test_edges_saved_without_names_read_as_the_frame_does(tmp_path, rows, kind, index):
    edges, path = [("a", "b", 2.5), ("b", "c", 1.0), ("c", "d", 3.0)], tmp_path / "e.xlsx"
    path = path if kind == "excel" else path.with_suffix(f".{kind}")
    getattr(pd.DataFrame(edges), f"to_{kind}")(path, index=index)
    assert rows(path) == edges


@pytest.mark.parametrize("name", [None, "label", "genre"])
def test_a_series_saved_with_its_index_gives_labels(file, name):
    labels = pd.Series(["0", "1", "0"], ["a", "b", "c"], name=name)
    assert dict(zip(*read_labels(file(labels.to_csv())), strict=True)) == labels.to_dict()


def test_one_column_beside_an_unnamed_index_has_its_header(file):
    frame = pd.DataFrame({"vector": [[1.5, 2], [3, 4]]}, ["a", "b"])
    assert gt.read_embedding(file(frame.to_csv()))["b"].tolist() == [3, 4]


def test_a_title_in_the_second_column_is_no_such_header(file):
    assert gt.read_embedding(file(",My title,\na,1.5,2\nb,2,3\n"))["b"].tolist() == [2, 3]
