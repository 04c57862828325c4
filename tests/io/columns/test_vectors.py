import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphtide as gt
from graphtide.io.read import read_points

IDS, VALUES = ["007", "7"], [[0.5, -1.0, 2.0], [1.25, 0.0, 3.0]]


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


def test_parquet_with_one_column_per_dimension_or_null_vectors(tmp_path):
    pd.DataFrame(VALUES, IDS, ["a", "b", "c"]).to_parquet(tmp_path / "wide.parquet")
    pq.write_table(pa.table({"id": [*IDS, "x"], "v": [*VALUES, None]}), tmp_path / "null.parquet")
    for name in ("wide.parquet", "null.parquet"):
        assert pairs(gt.read_embedding(tmp_path / name)) == (IDS, VALUES)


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
        ('id,age,features\na,3,"(3,[1],[5.0])"\n', "'features' does not hold lists"),
        ("id,x0,x1\na,0,5,1,5\nb,2,5,3,5\n", "the rows below are alike.*decimal commas"),
        ("source,target,weight\n1,2,3\n", "holds edges"),
        (b"2 2\na " + np.float32([1, 2]).tobytes() + b"\nbbbbbb \0\0", "ends after 1"),
    ],
)
def test_bad_vectors_name_the_cause(file, text, message):
    with pytest.raises(gt.InputError, match=message):
        gt.read_embedding(file(text, "vectors"))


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


def test_fractions_are_points_whatever_their_columns_are_called(file):
    points = read_points(file("start,end,strength\n0.1,0.2,0.3\n0.4,0.5,0.6\n"))
    assert points.columns == ["start", "end", "strength"]
