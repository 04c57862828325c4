import datetime

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors
from scipy import sparse

import graphtide as gt
from graphtide.data.convert import as_edges, as_embedding, as_id, as_ids

ROWS = [(0, 1, 2.0), (1, 2, 0.5)]
COLUMNS = {"source": [0, 1], "target": [1, 2], "weight": [2.0, 0.5]}
DENSE = np.array([[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]])
ENDS = {"source": pl.String, "target": pl.String}

EDGES = {
    "tuples": lambda: ROWS,
    "generator": lambda: (row for row in ROWS),
    "records": lambda: pd.DataFrame(COLUMNS).to_dict("records"),
    "named tuples": lambda: pd.DataFrame(COLUMNS).itertuples(index=False),
    "columns": lambda: COLUMNS,
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas floats": lambda: pd.DataFrame(COLUMNS, dtype=float),
    "pandas categories": lambda: pd.DataFrame(COLUMNS).astype(str).astype("category"),
    "pandas objects": lambda: pd.DataFrame(COLUMNS | {"source": ["0", 1], "junk": [{}, object()]}),
    "pandas unnamed": lambda: pd.DataFrame(ROWS),
    "pandas index": lambda: pd.DataFrame(COLUMNS).set_index(["source", "target"]),
    "polars": lambda: pl.DataFrame(COLUMNS).cast(ENDS),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS).cast(ENDS).cast({"source": pl.Categorical}),
    "arrow": lambda: pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
    "arrow batch": lambda: pa.record_batch(COLUMNS),
    "networkx": lambda: nx.Graph(DENSE),
    "networkx directed": lambda: nx.MultiDiGraph(DENSE),
    "networkx edges": lambda: nx.Graph(DENSE).edges(data=True),
    "networkx keys": lambda: nx.MultiGraph(DENSE).edges(keys=True, data=True),
    "networkx keys and weights": lambda: nx.MultiGraph(DENSE).edges(keys=True, data="weight"),
    "pandas adjacency": lambda: nx.to_pandas_adjacency(nx.Graph(DENSE)),
    "pandas adjacency by name": lambda: pd.DataFrame(DENSE, list("012"), list("012")),
    "igraph": lambda: igraph.Graph.Weighted_Adjacency(DENSE.tolist(), mode="undirected"),
    "igraph names": lambda: igraph.Graph.TupleList(ROWS[::-1], weights=True),
    "sparse array": lambda: sparse.csr_array(DENSE),
    "sparse triangle": lambda: sparse.lil_matrix(np.tril(DENSE)),
    "array of rows": lambda: np.array(ROWS),
}


@pytest.mark.parametrize("kind", EDGES)
def test_every_kind_of_edges_gives_the_same_graph(kind):
    graph = gt.Graph(EDGES[kind]())
    assert graph.ids.tolist() == ["0", "1", "2"]
    assert np.array_equal(graph.adjacency.toarray(), DENSE)


def test_the_key_of_a_multigraph_edge_is_no_weight():
    edges = nx.MultiGraph([("a", "b"), ("a", "b"), ("b", "c")]).edges
    assert gt.Graph(edges).to_frame().to_numpy().tolist() == [["a", "b"], ["b", "c"]]


def test_edge_index():
    graph = gt.Graph(np.array([[0, 1, 1], [1, 0, 2]]))
    assert np.array_equal(graph.adjacency.toarray(), DENSE > 0)


@pytest.mark.parametrize(
    "edges", [[], pd.DataFrame(), pd.DataFrame(columns=["a", "b"]), np.zeros((2, 0), int)]
)
def test_an_empty_batch_is_valid(edges):
    assert [len(end) for end in as_edges(edges).ends()] == [0, 0]
    assert gt.Graph(edges).n_nodes == 0


def test_a_rectangular_matrix_is_two_kinds_of_node():
    graph = gt.Graph(sparse.csr_array([[0, 1, 0]]), bipartite=("u", "i"))
    assert (graph.ids.tolist(), graph.n_edges) == (["i0", "i1", "i2", "u0"], 1)


@pytest.mark.parametrize("time", [1706659200, datetime.date(2024, 1, 31), "2024-01-31"])
def test_a_time_in_third_place_is_no_weight(time):
    edges = as_edges([("a", "b", time)])
    assert (edges.weight, edges.time.tolist()) == (None, [1706659200])


def test_a_blank_id_in_a_small_square_frame_is_named():
    frame = pd.DataFrame([(None, 2, 1), (0, 1, 2), (1, 2, 2)], dtype="Int64")
    with pytest.raises(gt.InputError, match=r"row 1.*source"):
        as_edges(frame)


def test_a_time_after_the_year_9999_is_read():
    times = np.array([17 * 10**11], "datetime64[s]")
    edges = as_edges(pd.DataFrame({"source": ["a"], "target": ["b"], "time": times}))
    assert edges.time.tolist() == [1.7e12]


def test_no_input_is_modified_or_aliased():
    matrix = sparse.csr_array(([1.0, 1.0, 2.0], [1, 1, 0], [0, 2, 3]))
    values, ids = np.ones((1, 2), np.float32), np.array([7])
    graph, vectors = gt.Graph(matrix), gt.Embedding(ids, values)
    assert matrix.nnz == 3
    matrix.data[:], values[:], ids[:] = 9, 9, 9
    assert (graph.adjacency.data.tolist(), vectors[7].tolist()) == ([2, 2], [1, 1])


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("a", "b", 1), ("a", "c", -1)], "row 2: weight is -1"),
        ([("a", "b", float("nan"))], "row 1: weight is nan"),
        ([("a", "b", "heavy")], "row 1: the weight is 'heavy'"),
        ([("a", "b", [1])], "must be a number"),
        ([("a", "b"), ("a", None)], "row 2: the target is missing"),
        ([("", "b")], "row 1: the source is missing"),
        ([("\ud800", "b")], "not valid Unicode"),
        (("ab", "cd"), "row 1: found 'ab'"),
        (pd.DataFrame({"from": [1, None], "to": [2, 3]}), "row 2: the source is missing"),
        (pd.DataFrame({"from": [1e17], "to": [2]}), "too large to hold all its digits"),
        (pd.DataFrame({"user": [1], "item": [1]}), "bipartite"),
        (nx.Graph([(7, "7")]), "node 2: the id '7' already has a node"),
        (sparse.csr_array([[0, -1], [-1, 0]]), r"entry \(0, 1\): weight is -1"),
        (DENSE, "csr_array"),
        (None, "edges is a NoneType"),
    ],
)
def test_bad_edges_name_the_cause(edges, message):
    with pytest.raises(gt.InputError, match=message):
        as_edges(edges)


def test_id_rules():
    values = [7, 7.0, np.int8(7), np.float32(7), np.str_("7"), b"7", "007", 1.5, 10**22]
    expected = ["7"] * 6 + ["007", "1.5", "1" + "0" * 22]
    assert [as_id(value) for value in values] == as_ids(values).strings.tolist() == expected
    for missing in (None, float("nan"), pd.NA, pd.NaT, ""):
        with pytest.raises(gt.InputError, match="missing"):
            as_id(missing)


IDS, VALUES = ["5", "3"], [[0.5, 1.0], [2.0, 3.0]]


def keyed_vectors():
    vectors = KeyedVectors(2)
    vectors.add_vectors(IDS, VALUES)
    return vectors


VECTORS = {
    "dict": lambda: {5: VALUES[0], "3": np.array(VALUES[1])},
    "pandas index": lambda: pd.DataFrame(VALUES, [5, 3]),
    "pandas named index": lambda: pd.DataFrame(VALUES, pd.Index([5, 3], name="who"), ["a", "b"]),
    "pandas index and names": lambda: pd.DataFrame(VALUES, pd.Index(IDS, name="n")).assign(
        name="a"
    ),
    "pandas id column": lambda: pd.DataFrame(VALUES, [8, 9]).assign(user_id=[5, 3]),
    "pandas lists": lambda: pd.DataFrame({"name": IDS, "v": list(np.array(VALUES))}),
    "pandas series": lambda: pd.Series(VALUES, IDS),
    "polars": lambda: pl.DataFrame({"id": IDS, "vector": np.array(VALUES)}),
    "arrow": lambda: pa.table({"id": IDS, "vector": VALUES}),
    "gensim": keyed_vectors,
}


@pytest.mark.parametrize("kind", VECTORS)
def test_every_kind_of_vectors_gives_the_same_embedding(kind):
    vectors = as_embedding(VECTORS[kind]())
    assert (vectors.ids.tolist(), vectors.vectors.tolist()) == (IDS, VALUES)
    assert vectors.vectors.dtype == np.float32


@pytest.mark.parametrize("kind", [list, np.array, pd.DataFrame])
def test_a_bare_matrix_numbers_its_rows(kind):
    vectors = as_embedding(kind([[4, 5], [6, 7]]))
    assert (vectors.ids.tolist(), vectors["1"].tolist()) == (["0", "1"], [6, 7])
