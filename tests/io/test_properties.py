"""Seeded properties. Set GRAPHTIDE_TEST_EFFORT=50 for a longer search."""

import contextlib
import gzip
import json
import os
import random
import re
from unittest import mock

import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import graphtide as gt
from graphtide.data.convert import read_either
from graphtide.io.read import read_labels, read_points
from graphtide.io.tables import delimited

EFFORT = int(os.environ.get("GRAPHTIDE_TEST_EFFORT", "1"))
seeded = settings(max_examples=25 * EFFORT, derandomize=True, database=None, deadline=None)

AWKWARD = "source target id x0 weight NA nan 007 7 1.0 1e5 # % // --- (1 =A1 [1] {} 2020-01-01"
ids = st.one_of(
    st.text(min_size=1, max_size=6),
    st.text(" \t\r\n,;|\"'#%\\a1.\u00a0\ufeff", min_size=1, max_size=4),
    st.sampled_from(AWKWARD.split()),
)
# What each format cannot hold. It must hold everything else.
NO_SPACES, NO_CONTROLS = "[\0 \t\r\n]|^\ufeff", "[\0-\x08\x0b-\x1f\ufffe\uffff]"
NO_FORMULAS = r"\0|^\s*=(?s:.)"
TABLES = {
    "csv": NO_FORMULAS,
    "tsv": NO_FORMULAS,
    "parquet": "(?!)",
    "jsonl": "(?!)",
    "xlsx": NO_CONTROLS,
}
VECTORS = TABLES | dict.fromkeys(["txt", "bin", "glove"], NO_SPACES)
VECTORS |= {"npy": "[\0\r\n]|^\ufeff", "npz": "\0\\Z"}


@st.composite
def embeddings(draw):
    names = draw(st.lists(ids, min_size=1, max_size=5, unique=True))
    values = st.floats(width=32, allow_nan=False, allow_infinity=False)
    shape = len(names), draw(st.integers(1, 4))
    return gt.Embedding(names, draw(arrays(np.float32, shape, elements=values)))


@st.composite
def graphs(draw):
    nodes = st.sampled_from(draw(st.lists(ids, min_size=1, max_size=6)))
    cells = [nodes, nodes, st.floats(0, 1e300), st.floats(-1e12, 1e12)][: draw(st.integers(2, 4))]
    return gt.Graph(draw(st.lists(st.tuples(*cells), max_size=8)))


def saved(thing, folder, suffix):
    """Return the path written, or None after checking that the refusal was right and clean."""
    path = folder / f"saved.{suffix}"
    if not any(re.search(VECTORS[suffix], node) for node in thing.ids):
        thing.save(path)
        return path
    with pytest.raises(gt.InputError, match="cannot hold the id"):
        thing.save(path)
    assert not list(folder.iterdir())
    return None


@pytest.mark.parametrize("suffix", VECTORS)
@seeded
@given(embeddings())
def test_an_embedding_survives_each_format(tmp_path_factory, suffix, vectors):
    if path := saved(vectors, tmp_path_factory.mktemp("v"), suffix):
        back = gt.read_embedding(path)
        assert back.ids.tolist() == vectors.ids.tolist()
        assert np.array_equal(back.vectors, vectors.vectors)


@pytest.mark.parametrize("suffix", TABLES)
@seeded
@given(graphs())
def test_a_graph_survives_each_table_format(tmp_path_factory, suffix, graph):
    if path := saved(graph, tmp_path_factory.mktemp("g"), suffix):
        back = gt.read_graph(path)
        assert back.ids.tolist() == graph.ids.tolist()
        assert back.to_frame().to_numpy().tolist() == graph.to_frame().to_numpy().tolist()


@pytest.mark.parametrize("name", ["graphml", "gexf", "gml"])
@seeded
@given(graphs().filter(lambda graph: not re.search(NO_CONTROLS, "".join(graph.ids))))
def test_a_graph_survives_each_graph_format(tmp_path_factory, name, graph):
    path = tmp_path_factory.mktemp("g") / f"g.{name}"
    other = nx.relabel_nodes(nx.Graph(graph.adjacency.copy()), dict(enumerate(graph.ids)))
    getattr(nx, f"write_{name}")(other, path)
    back = gt.read_graph(path)
    assert back.ids.tolist() == graph.ids.tolist()
    assert not (back.adjacency != graph.adjacency).nnz


def outcome(path):
    try:
        graph = gt.read_graph(path)
    except gt.InputError as error:
        return str(error)
    return graph.ids.tolist(), graph.to_frame().to_csv()


@pytest.mark.parametrize("delimiter", [",", "\t", " "])
def test_the_fast_parser_agrees_with_the_careful_one(file, delimiter):
    chance = random.Random(0)
    odd = [
        '"',
        '""',
        '"a b"',
        " ",
        "\t",
        "#",
        "# ",
        "%",
        "\r",
        "\n",
        "",
        "\u00a0",
        "---",
        "{}",
        ",",
    ]
    for _ in range(100 * EFFORT):
        pieces = ["a", delimiter, "b", "\n", "c", delimiter, "d", "\n"] * 3
        for _ in range(chance.randint(1, 2)):
            pieces[chance.randrange(len(pieces))] = chance.choice(odd) + chance.choice(["", "e"])
        path = file(f"from{delimiter}to\n" + "".join(pieces))
        with mock.patch.object(delimited, "read_regular", return_value=None):
            careful = outcome(path)
        assert outcome(path) == careful, path.read_bytes()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    graph = gt.Graph([("a", "é", 1.5, 3), ("é", "c", 2, 4), ("c", "d", 3, 5)])
    for suffix in TABLES:
        graph.save(folder / f"g.{suffix}")
    for suffix in VECTORS:
        gt.Embedding(graph.ids, np.arange(12).reshape(4, 3) / 8).save(folder / f"v.{suffix}")
    for name in ("graphml", "gexf", "gml", "pajek", "adjlist"):
        getattr(nx, f"write_{name}")(nx.Graph(graph.adjacency.copy()), folder / f"g.{name}")
    scipy.io.mmwrite(folder / "g.mtx", graph.adjacency)
    sparse.save_npz(folder / "g.npz", graph.adjacency, compressed=False)
    dated = b'Title\nfrom;to;weight;date\na;"b";1,5;31/01/2024\nb;c;1.200,5;1 Feb 2024\n'
    linked = nx.node_link_data(nx.Graph(graph.adjacency.copy()), edges="links")
    (folder / "g.json").write_text(json.dumps(linked))
    (folder / "g.square").write_text(",a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0\n")
    (folder / "g.dated").write_bytes(dated)
    (folder / "g.gz").write_bytes(gzip.compress(dated))
    return folder


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        stop = start + chance.choice([0, 1, 1, 1, 4, 20, len(data)])
        marks = [bytes([mark]) for mark in b'\n", \t#[]{}-0']
        fills = [
            b"",
            chance.randbytes(1),
            chance.randbytes(4),
            b"9" * 30,
            b"1e999",
            b"null",
            *marks,
        ]
        data[start:stop] = chance.choice(fills)
    return bytes(data)


OTHERS = [
    "graphml",
    "gexf",
    "gml",
    "pajek",
    "adjlist",
    "mtx",
    "npz",
    "json",
    "square",
    "dated",
    "gz",
]


@pytest.mark.parametrize(
    "name", [f"g.{suffix}" for suffix in [*TABLES, *OTHERS]] + [f"v.{suffix}" for suffix in VECTORS]
)
def test_damage_raises_input_error_or_leaves_a_valid_result(samples, file, name):
    chance, whole = random.Random(name), (samples / name).read_bytes()
    for _ in range(20 * EFFORT):
        path = file(damaged(whole, chance), name)
        with contextlib.suppress(gt.InputError):
            found = (gt.read_graph if name[0] == "g" else gt.read_embedding)(path)
            assert all(found.ids)
            assert np.isfinite(found.adjacency.data if name[0] == "g" else found.vectors).all()
        others = [read_either, read_labels, read_points, gt.read_graph, gt.read_embedding]
        with contextlib.suppress(gt.InputError):
            chance.choice(others)(path)
