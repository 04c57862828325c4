import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors

import graphtide as gt
from graphtide.io.read import file_kind, read_labels, read_points
from graphtide.io.write import check_output, write_table

IDS, VALUES = ["007", "7"], [[0.5, -1.0, 2.0], [1.25, 0.0, 3.0]]
WITH_EXTRAS = ["csv", "tsv", "parquet", "jsonl", "npz", "xlsx", "csv.gz", "tsv.zst", "csv.zip"]
BARE = ["txt", "bin", "glove", "npy", "txt.bz2", "bin.xz"]


def pairs(embedding):
    return embedding.ids.tolist(), embedding.vectors.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "2 3\n007 0.5 -1 2\n7 1.25 0 3\n",
        "2 3\r\n007 0.5 -1 2 \r\n7 1.25 0 3 \r\n\r\n",
        "2 3\n007\t0.5  -1 2\n7\t1.25 0 3",
        "007 0.5 -1 2\n7 1.25 0 3\n",
        "007\t0.5 -1 2\n7\t1.25 0 3\n",
        "007,0.5,-1,2\n7,1.25,0,3\n",
        "007;0,5;-1;2\n7;1,25;0;3\n",
        ",0,1,2\n007,0.5,-1,2\n7,1.25,0,3\n",
        "node,0,1,2\n007,0.5,-1,2\n7,1.25,0,3\n",
        "type,e_0,e_1,e_2\n007,0.5,-1,2\n7,1.25,0,3\n",
        "item_id,name,e0,e1,e2\n007,Ann,0.5,-1,2\n7,Bo,1.25,0,3\n",
        "d2,year,d0,id,d1,label\n2,1999,0.5,007,-1,1\n3,2001,1.25,7,0,2\n",
        'id,embedding\n007,"[0.5, -1, 2]"\n7,"[1.25 0.  3. ]"\n',
        '{"id": "007", "embedding": [0.5, -1, 2]}\n{"id": 7, "embedding": [1.25, 0, "3"]}\n',
    ],
)
def test_text_as_other_tools_write_it(file, text):
    assert pairs(gt.read_embedding(file(text, "vectors"))) == (IDS, VALUES)


def test_words_that_look_like_syntax(file):
    words = [",", '"', "#", "%", "a\u00a0b", "1.5"]
    text = "".join(f"{word} 0.5 1.5\n" for word in words)
    for header in ("", "6 2\n"):
        assert gt.read_embedding(file(header + text, "v.txt")).ids.tolist() == words


def test_a_matrix_without_ids_numbers_its_rows(tmp_path):
    np.savetxt(tmp_path / "v.txt", VALUES)
    np.save(tmp_path / "v.npy", np.asfortranarray(VALUES))
    pd.DataFrame(VALUES).to_csv(tmp_path / "v.csv", index=False)
    for name in ("v.txt", "v.npy", "v.csv"):
        assert pairs(gt.read_embedding(tmp_path / name)) == (["0", "1"], VALUES)


def test_npy_with_an_id_file(tmp_path, file):
    np.save(tmp_path / "v.npy", VALUES)
    assert pairs(gt.read_embedding(tmp_path / "v.npy", ids=file("007\r\n7\r\n"))) == (IDS, VALUES)
    with pytest.raises(gt.InputError, match="2 vectors but 1 id"):
        gt.read_embedding(tmp_path / "v.npy", ids=file("a\n"))


def test_parquet_with_one_column_per_dimension_or_null_vectors(tmp_path):
    pd.DataFrame(VALUES, IDS, ["a", "b", "c"]).to_parquet(tmp_path / "wide.parquet")
    pq.write_table(pa.table({"id": [*IDS, "x"], "v": [*VALUES, None]}), tmp_path / "null.parquet")
    for name in ("wide.parquet", "null.parquet"):
        assert pairs(gt.read_embedding(tmp_path / name)) == (IDS, VALUES)


@pytest.mark.parametrize("suffix", ["txt", "bin"])
def test_gensim_loads_ours_and_we_load_gensims(tmp_path, suffix):
    ours = gt.Embedding(["é", "#", "7"], np.random.default_rng(0).normal(size=(3, 5)))
    ours.save(tmp_path / f"ours.{suffix}")
    theirs = KeyedVectors.load_word2vec_format(tmp_path / f"ours.{suffix}", binary=suffix == "bin")
    assert (theirs.index_to_key, theirs.vectors.tolist()) == pairs(ours)
    theirs.save_word2vec_format(str(tmp_path / "theirs"), binary=suffix == "bin")
    assert pairs(gt.read_embedding(tmp_path / "theirs")) == pairs(ours)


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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 2\na 0.5 1.5\nb 0.5 1.5\n", "declares 3 vectors"),
        ("2 2\na 0.5 1.5\nb 0.5\n", "line 3: 1 value"),
        ("2 2\na 0.5 1.5\nb 0.5 1.5 2.5\n", "line 3: 3 values"),
        ("2 2\na 0.5 1.5\nb 0.5 x\n", "line 3: 'x' is not a number"),
        ("2 2\na 1 2\na 3 4\n", r"line 3: the id 'a' already has a vector \(line 2\)"),
        ("a 1 2\nb nan 2\n", "line 2: the vector of 'b'"),
        ("id,x0,x1\na,1.5,1e60\n", "line 2: the vector of 'a'"),
        ("id,x0,x1\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: this is a row of totals"),
        ("id,x0,confidence\na,1,7\n", "line 2: confidence is 7"),
        ('{"id": "a", "v": [1, 2]}\n{"id": "b", "v": [1]}', "line 2: the vector has 1 values"),
        ("source,target,weight\n1,2,3\n", "holds edges"),
        (b"2 2\na " + np.float32([1, 2]).tobytes() + b"\nbbbbbb \0\0", "ends after 1"),
    ],
)
def test_bad_vectors_name_the_cause(file, text, message):
    with pytest.raises(gt.InputError, match=message):
        gt.read_embedding(file(text, "vectors"))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("2 2\n1 0.5 1.5\n2 1.5 0.5\n", "vectors"),
        ("a 0.5 1.5\nb 1.5 0.5\n", "vectors"),
        ("name,x1,x2\na,1,2\n", "vectors"),
        ("1 2 0.5\n2 3 1.5\n", "edges"),
        ("2 2\n2 3\n3 4\n", "edges"),
        ("node_1,node_2\n1,2\n", "edges"),
        ("from,to,a,b,c\n1,2,3,4,5\n", "edges"),
    ],
)
def test_edges_are_told_from_vectors(file, text, kind):
    assert file_kind(file(text, "data")) == kind


@pytest.mark.parametrize(
    "text", ["007 1\n007 2\n7 1\n", "Label,Node\n1,007\n2,007\n,8\n1,7\n", "a,b\n007,1\n007,2\n7,1"]
)
def test_labels(file, text):
    nodes, labels = read_labels(file(text))
    assert (nodes.tolist(), labels.tolist()) == (["007", "007", "7"], ["1", "2", "1"])


@pytest.mark.parametrize(
    ("text", "ids", "columns", "ignored"),
    [
        ("0.1 2\n3 4\n", None, ["column 1", "column 2"], []),
        ("x,y,class\n0.1,2,1\n3,4,1\n", None, ["x", "y"], ["class"]),
        ("lon,town,lat,size\n0.1,a,2,big\n3,b,4,big\n", ["a", "b"], ["lon", "lat"], ["size"]),
        ("id,x1,x2\n5,0.1,2\n6,3,4\n", ["5", "6"], ["x1", "x2"], []),
    ],
)
def test_points(file, text, ids, columns, ignored):
    points = read_points(file(text))
    assert points.coordinates.tolist() == [[0.1, 2], [3, 4]]
    assert (points.ids and points.ids.to_pylist()) == ids
    assert (points.columns, points.ignored) == (columns, ignored)


@pytest.mark.parametrize("name", ["v.tsv", "v.txt", "v.npz"])
def test_ids_from_another_file_name_the_rows_of_any_matrix(file, name):
    path, matrix = file("", name), np.arange(9).reshape(3, 3) / 8
    if name == "v.npz":
        np.savez(path, matrix)
    else:
        np.savetxt(path, matrix, delimiter="\t" if name == "v.tsv" else " ")
    listing = file("id\nred fox\nb\nc\n", "ids.txt")
    assert gt.read_embedding(path, ids=listing)["red fox"].tolist() == matrix[0].tolist()
    assert read_points(path, ids=listing).ids.to_pylist() == ["red fox", "b", "c"]
    with pytest.raises(gt.InputError, match="3 vectors but 2 ids"):
        gt.read_embedding(path, ids=file("a\nb\n", "ids.txt"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3.0e+00 0.5 0.1\n1.0e+00 0.5 0.2\n2.0e+00 0.1 0.3\n", "saved as floats"),
        (",0,1,paper\n0,0.5,0.1,35\n1,0.5,0.2,40\n2,0.1,0.3,7\n", "'paper' may hold the ids"),
    ],
)
def test_rows_are_not_numbered_if_a_column_looks_like_their_ids(file, text, message):
    with pytest.raises(gt.InputError, match=message):
        gt.read_embedding(file(text, "v.txt"))
    assert gt.read_embedding(file(text, "v.txt"), id_column=False).ids.tolist() == ["0", "1", "2"]


@pytest.mark.parametrize(
    "text",
    [
        "movie,label\n1,A|B\n2,B\n",
        'id,label\n1,"A, B"\n2,B\n',
        "id,label\n1,\"['A', 'B']\"\n2,['B']\n3,[]\n",
        '{"id": 1, "labels": ["A", "B"]}\n{"id": 2, "labels": ["B"]}\n',
    ],
)
def test_a_cell_may_hold_several_labels(file, text):
    assert list(zip(*read_labels(file(text)), strict=True)) == [("1", "A"), ("1", "B"), ("2", "B")]


def test_a_label_with_a_comma_or_a_space_stays_whole(file):
    labels = ["Law, Ethics", "deep learning", "learning"]
    text = "id\tlabel\n" + "".join(f"{k}\t{label}\n" for k, label in enumerate(labels))
    assert read_labels(file(text))[1].tolist() == labels
