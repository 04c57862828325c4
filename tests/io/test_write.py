from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.io.content import file_kind
from graphtide.io.read import read_labels
from graphtide.io.write import check_output, table_writer, write_table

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


def test_an_unknown_extension_is_refused_beforehand(tmp_path):
    with pytest.raises(gt.InputError, match=r"\.docx; end the name with \.csv"):
        check_output(tmp_path / "v.docx")


FORMULAS = [
    "=1+1",
    " =A1",
    "\t=x",
    "+1+1",
    "-2+3",
    "-A1",
    "@SUM(A1)",
    "-cmd|' /C calc'!A0",
    "+f(1)",
]


@pytest.mark.parametrize("name", ["v.csv", "v.tsv.gz", "-"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_no_formula_reaches_delimited_text(tmp_path, monkeypatch, capfd, name, formula):
    monkeypatch.chdir(tmp_path)
    for thing in (gt.Embedding([formula], [[1]]), gt.Graph([("a", "b", formula)], relation=3)):
        with pytest.raises(
            gt.InputError, match=r"run as a formula; write \.parquet, \.jsonl or \.xlsx"
        ):
            thing.save(name)
    assert not list(tmp_path.iterdir())
    assert not capfd.readouterr().out


def test_ids_that_only_start_like_formulas_are_written_as_they_are(tmp_path):
    ids = ["@ann", "@ann-lee", "@scope/pkg", "-5", "+4412", "-1.5e-3", "-", "--", "a=b", "-ing"]
    gt.Embedding(ids, np.ones((len(ids), 1))).save(tmp_path / "v.csv")
    assert (tmp_path / "v.csv").read_text().split()[1:] == [f"{node},1" for node in ids]


def test_one_long_id_does_not_pad_an_npz_to_gigabytes(tmp_path):
    vectors = gt.Embedding([*range(10_000), "x" * 100_000], np.ones((10_001, 1)))
    with pytest.raises(gt.InputError, match=r"is longer than.*\.parquet"):
        vectors.save(tmp_path / "v.npz")


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "parquet", "jsonl", "xlsx"])
def test_a_table_is_written_block_after_block_or_not_at_all(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    with suppress(KeyboardInterrupt), table_writer(path) as write:
        write({"id": ["a"], "label": [1]})
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with table_writer(path) as write:
        for ids in ([], ["a", "b"], ["#c, d"]):
            write({"id": ids, "label": np.arange(len(ids))})
    assert [part.tolist() for part in read_labels(path)] == [["a", "b", "#c, d"], ["0", "1", "0"]]
