import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.io.content import file_kind
from graphtide.io.write import check_output, write_table

IDS, VALUES = ["007", "7"], [[0.5, -1.0, 2.0], [1.25, 0.0, 3.0]]
WITH_EXTRAS = ["csv", "tsv", "parquet", "jsonl", "npz", "xlsx", "csv.gz", "tsv.zst", "csv.zip"]
BARE = ["txt", "bin", "glove", "npy", "txt.bz2", "bin.xz"]


def pairs(embedding):
    return embedding.ids.tolist(), embedding.vectors.tolist()


@pytest.mark.parametrize("suffix", WITH_EXTRAS)
def test_a_placement_reads_back_with_its_extras(tmp_path, suffix):
    confidence = np.array([0.1, 1], np.float32)
    placed = gt.Placement.from_parts(IDS, np.float32(VALUES), confidence, [], np.array([3, -1]))
    placed.save(tmp_path / f"v.{suffix}")
    back = gt.read_embedding(tmp_path / f"v.{suffix}")
    pd.testing.assert_frame_equal(back.to_frame(), placed.to_frame())
    assert list(back.to_frame()) == ["id", "x0", "x1", "x2", "confidence", "inferred", "cluster"]
    assert file_kind(tmp_path / f"v.{suffix}") == "vectors"


@pytest.mark.parametrize("suffix", WITH_EXTRAS + BARE)
def test_ids_with_spaces_come_back_or_leave_no_file(tmp_path, suffix):
    vectors, path = gt.Embedding(["red fox", "route 66"], VALUES), tmp_path / f"v.{suffix}"
    if suffix in BARE and suffix != "npy":
        with pytest.raises(gt.InputError, match="'red fox'"):
            vectors.save(path)
        assert not list(tmp_path.iterdir())
    else:
        vectors.save(path)
        assert pairs(gt.read_embedding(path)) == pairs(vectors)


@pytest.mark.parametrize("suffix", WITH_EXTRAS + BARE)
def test_an_empty_embedding_reads_back(tmp_path, suffix):
    gt.Embedding([], np.zeros((0, 3))).save(tmp_path / f"v.{suffix}")
    assert len(gt.read_embedding(tmp_path / f"v.{suffix}")) == 0


def test_stdout_gets_tsv(capfd):
    gt.Embedding(["a"], [[0.1, 2]]).save("-")
    write_table("-", {"id": np.array(["a"], object), "cluster": np.array([1])})
    assert capfd.readouterr().out == "id\tx0\tx1\na\t0.1\t2\nid\tcluster\na\t1\n"


def test_csv_keeps_a_formula_and_warns(tmp_path, caplog):
    gt.Embedding(["=1+1", "-5"], VALUES).save(tmp_path / "v.csv")
    assert "1 id, such as '=1+1'" in caplog.text
    assert pd.read_csv(tmp_path / "v.csv").id.tolist() == ["=1+1", "-5"]


def test_an_unknown_extension_is_refused_beforehand(tmp_path):
    with pytest.raises(gt.InputError, match=r"\.docx; end the name with \.csv"):
        check_output(tmp_path / "v.docx")
