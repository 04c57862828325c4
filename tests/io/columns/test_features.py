import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import graphtide as gt
from graphtide.data.inputs.frames import as_feature_columns
from graphtide.io.read import read_features, read_names

IDS = ["007", "7", "x"]
COLUMNS = {
    "name": ["Lee, Ann", 'The "Bo"\nof old', None],
    "age": [31.5, None, 4.0],
    "country": ["NA", None, "SE"],
    "zip": ["01234", "12345", None],
    "member": [True, False, None],
    "team_id": [1.0, 1.0, 2.0],
}
FRAME = pd.DataFrame({"id": IDS} | COLUMNS)


def plain(found):
    return found[0].to_pylist(), found[1].to_pydict()


@pytest.mark.parametrize(
    "save",
    [
        lambda path: FRAME.to_csv(path),
        lambda path: FRAME.to_csv(path, sep=";", decimal=",", index=False),
        lambda path: FRAME.set_index("id").rename_axis("person").to_csv(path, sep="\t"),
        lambda path: FRAME.set_index("id").rename_axis("person").to_parquet(path),
        lambda path: FRAME.to_json(path, orient="records", lines=True),
        lambda path: FRAME.to_excel(path.open("wb"), index=False),
    ],
)
def test_each_format_gives_the_same_typed_columns(tmp_path, save):
    save(tmp_path / "features")
    assert plain(read_features(tmp_path / "features")) == (IDS, COLUMNS)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("id").rename_axis(None),
        FRAME.rename(columns={"id": "person"}).astype({"country": "category"}),
        pl.DataFrame({"person_id": IDS} | COLUMNS),
    ],
)
def test_frames_give_the_same_columns(frame):
    assert plain(as_feature_columns(frame)) == (IDS, COLUMNS)


def test_dates_and_vectors_are_read_from_text_unless_named_as_text(file):
    path = file('id,born,v,code\na,1970-01-02,"[1, 2.5]",12\nb,,,13\n')
    expected = {"born": [86400, None], "v": [[1, 2.5], None], "code": ["12", "13"]}
    assert plain(read_features(path, text=["code"]))[1] == expected
    frame = pl.DataFrame({"id": ["a"], "born": [datetime.date(1970, 1, 2)]})
    assert plain(as_feature_columns(frame))[1] == {"born": [86400]}


def test_a_typo_among_numbers_is_named(file, caplog):
    read_features(file("id,age\n" + "".join(f"n{k},{k + 1}\n" for k in range(20)) + "z,3O\n"))
    assert "line 22: '3O' is not a number" in caplog.text


def test_files_of_vectors_give_matrices(tmp_path):
    matrix = sparse.csr_array(np.eye(3))
    parts = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "f.npz", format="csr", ids=IDS, **parts)
    gt.Embedding(IDS, np.eye(3)).save(tmp_path / "f.txt")
    for name in ("f.npz", "f.txt"):
        ids, found = read_features(tmp_path / name)
        assert ids.to_pylist() == IDS
        assert np.array_equal(sparse.csr_array(found).toarray(), np.eye(3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age\na,1\na,2\n", r"line 3: the id 'a' already has features \(line 2\)"),
        ("id,age,age\na,1,2\n", "two columns are called 'age'"),
        ("height,colour\n1.5,red\n1.7,red\n", "which of the columns.*holds the ids"),
        ("id,date\na,45322\n", "serial dates"),
        ("id,age\na,1\nb,2\nTotal,3\n", "line 4: this is a row of totals"),
        ("source,target\na,b\n", "holds edges"),
    ],
)
def test_bad_features_name_the_cause(file, text, message):
    with pytest.raises(gt.InputError, match=message):
        read_features(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "movieId,title,genres\n1,A|B,x\n2,B,y\n",
        "name,id\nA|B,1\nB,2\n,3\n",
        "item,text\n1,A|B\n2,B\n",
        "movie,name\n1,A|B\n2,B\n",
        "1\tA|B\n2\tB\n",
    ],
)
def test_names_are_never_split(file, text):
    assert [part.tolist() for part in read_names(file(text))] == [["1", "2"], ["A|B", "B"]]
