import gzip
import io
import json
import pickle
import tracemalloc
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphtide as gt
from graphtide.io import limits
from graphtide.io.read import read_labels


@pytest.mark.parametrize("read", [gt.read_graph, gt.read_embedding])
@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_pickles_are_refused_whatever_their_name(file, read, protocol):
    with pytest.raises(gt.InputError, match=r"pickle can run any code.*save_word2vec_format"):
        read(file(pickle.dumps({"a": [1.0]}, protocol), "data.txt"))


def test_object_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "v.npz", ids=np.array(["a"], object), vectors=[[1.0]])
    with pytest.raises(gt.InputError, match=r"pickle.*astype\(str\)"):
        gt.read_embedding(tmp_path / "v.npz")


@pytest.mark.parametrize("root", ["graphml", "gexf"])
@pytest.mark.parametrize("entity", ['"text"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_not_expanded(file, root, entity):
    text = f'<!DOCTYPE g [<!ENTITY e {entity}>]><{root}><graph><node id="&e;"/></graph></{root}>'
    with pytest.raises(gt.InputError, match="entity"):
        gt.read_graph(file(text))


def npy_header(shape):
    buffer = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer, header)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (gt.read_graph, "*Vertices 9999999\n*Edges\n1 2\n", "MAX_NODES"),
        (
            gt.read_graph,
            "%%MatrixMarket matrix coordinate pattern general\n9999999999 9999999999 0\n",
            "MAX_NODES",
        ),
        pytest.param(gt.read_graph, "a," * 70_000, "MAX_DIMENSIONS", id="columns"),
        (gt.read_embedding, "1 999999999\na 1 2\n", "MAX_DIMENSIONS"),
        (gt.read_embedding, b"999999999999 2\na \0\0\0\0\0\0\0\0", "too short"),
        (gt.read_embedding, npy_header((10**12, 0)), "MAX_NODES"),
    ],
)
def test_declared_sizes_are_refused_in_little_memory(file, read, content, message):
    path = file(content, "data")
    with pytest.raises(gt.InputError, match=message):
        read(path)
    tracemalloc.start()  # After the first call, so that imports are not counted.
    try:
        with pytest.raises(gt.InputError):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("packing", ["gzip", "zip"])
def test_extreme_compression_is_refused_until_the_limit_is_raised(file, monkeypatch, packing):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 16)
    text, path = b"a,b\n" * 100_000, file(b"")
    if packing == "gzip":
        path.write_bytes(gzip.compress(text))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("e.csv", text)
    with pytest.raises(gt.InputError, match="GRAPHTIDE_MAX_EXPANSION"):
        gt.read_graph(path)
    monkeypatch.setenv("GRAPHTIDE_MAX_EXPANSION", "1e4")
    assert gt.read_graph(path).n_edges == 1
    monkeypatch.setenv("GRAPHTIDE_MAX_UNPACKED_BYTES", "1000")
    with pytest.raises(gt.InputError, match="GRAPHTIDE_MAX_UNPACKED_BYTES"):
        gt.read_graph(path)


def test_line_length(file, monkeypatch):
    path = file("a,b\n" * 50 + "c," + "d" * 200 + "\n")
    monkeypatch.setenv("GRAPHTIDE_MAX_LINE_BYTES", "100")
    with pytest.raises(gt.InputError, match=r"line 51.*GRAPHTIDE_MAX_LINE_BYTES"):
        gt.read_graph(path)
    monkeypatch.setenv("GRAPHTIDE_MAX_LINE_BYTES", "300")
    assert gt.read_graph(path).n_nodes == 4


def test_an_array_that_declares_more_than_it_holds_is_refused(file):
    with pytest.raises(gt.InputError, match="cut short"):
        gt.read_embedding(file(npy_header((10**9, 128)), "v.npy"))


LONG = "x" * 20_000


def repeating_parquet(path, *, nested=False, **options):
    column = pa.DictionaryArray.from_arrays(np.zeros(2000, "i4"), [LONG])
    column = pa.ListArray.from_arrays([0, 2000], column) if nested else column
    if "column_encoding" in options:
        column = column.cast(pa.string())
    pq.write_table(
        pa.table({"from": column, "to": ["b"] * len(column)}),
        path,
        compression="zstd",
        write_statistics=False,
        **options,
    )


@pytest.mark.parametrize(
    "write",
    [
        repeating_parquet,
        partial(repeating_parquet, store_schema=False),
        partial(repeating_parquet, store_schema=False, nested=True),
        partial(repeating_parquet, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
        lambda path: path.write_text(f"*Vertices 2\n1 {LONG}\n2 b\n*Edges\n" + "1 2\n" * 2000),
        lambda path: path.write_text(
            f'<graphml><key id="weight"><default>{LONG}</default></key><graph>'
            + '<edge source="a" target="b"/>' * 2000
            + "</graph></graphml>"
        ),
        lambda path: path.with_suffix(".adjlist").write_text(LONG + " b" * 2000),
    ],
)
def test_a_long_id_that_a_small_file_repeats_keeps_to_the_limit(tmp_path, monkeypatch, write):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    write(tmp_path / "edges")
    with pytest.raises(gt.InputError, match="GRAPHTIDE_MAX_EXPANSION"):
        gt.read_graph(next(tmp_path.iterdir()))


def test_the_parts_of_a_folder_share_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    for part in range(3):
        pq.write_table(
            pa.table({"from": [LONG] * 30, "to": ["b"] * 30}),
            tmp_path / f"{part}.pq",
            compression="zstd",
            write_statistics=False,
        )
    assert gt.read_graph(tmp_path / "0.pq").n_edges == 1
    with pytest.raises(gt.InputError, match="GRAPHTIDE_MAX_EXPANSION"):
        gt.read_graph(tmp_path)


def test_labels_matrices_and_narrow_arrays_keep_to_the_limit(file, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    labels = file(json.dumps([{"node": LONG, "label": [*map(str, range(2000))]}]), "l.json")
    ids = [10 * LONG, *(f"n{i}" for i in range(300))]
    square = pd.DataFrame(0, ids, ids)
    square.iloc[0] = square.iloc[:, 0] = 1
    np.savez_compressed(tmp_path / "v.npz", vectors=np.zeros((500_000, 1), "i1"))
    for read, given in (
        (read_labels, labels),
        (gt.Graph, square),
        (gt.read_embedding, tmp_path / "v.npz"),
    ):
        with pytest.raises(gt.InputError, match="GRAPHTIDE_MAX_EXPANSION"):
            read(given)


def test_the_defaults_of_a_graph_are_not_copied_to_each_edge(file):
    keys = "".join(f'<key id="k{i}"><default>2</default></key>' for i in range(1000))
    edges = '<edge source="a" target="b"/>' * 1000
    path = file(f"<graphml>{keys}<graph>{edges}</graph></graphml>")
    assert gt.read_graph(path, weight="k7").to_frame()["weight"].tolist() == [2]
    tracemalloc.start()
    try:
        gt.read_graph(path)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()
