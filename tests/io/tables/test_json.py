import json

import networkx as nx
import pandas as pd
import pytest

import graphtide as gt
from graphtide.data.convert import read_either
from graphtide.io.read import read_features, read_labels

EDGES = [("a", "b", 2.0), ("b", "c", 3.0)]
FRAME = pd.DataFrame(EDGES, columns=["source", "target", "weight"])
DOCUMENTS = {
    "NetworkX": nx.node_link_data(nx.from_pandas_edgelist(FRAME, edge_attr=True), edges="edges"),
    "D3": {
        "nodes": [{"name": "c"}, {"name": "b"}, {"name": "a"}],
        "links": [{"source": 2, "target": 1, "weight": 2}, {"source": 0, "target": 1, "weight": 3}],
    },
    "positions": {
        "nodes": [{"id": "c"}, {"id": "b"}, {"id": "a"}],
        "links": [{"source": 2, "target": 1, "weight": 2}, {"source": 0, "target": 1, "weight": 3}],
    },
    "Gephi": {
        "options": {"type": "undirected"},
        "nodes": [{"key": node, "attributes": {"label": "x"}} for node in "abc"],
        "edges": [{"source": a, "target": b, "attributes": {"weight": w}} for a, b, w in EDGES],
    },
    "Cytoscape": nx.cytoscape_data(nx.from_pandas_edgelist(FRAME, edge_attr=True)),
    "links alone": {"edges": [{"from": a, "to": b, "weight": w} for a, b, w in EDGES]},
    "pandas": FRAME.to_dict(),
    "columns": FRAME.to_dict("list"),
    "rows": FRAME.to_dict("records"),
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_kind_of_document_gives_the_same_graph(file, rows, name, indent):
    path = file(json.dumps(DOCUMENTS[name], indent=indent), "graph.json")
    assert rows(path) == EDGES
    assert isinstance(read_either(path), gt.Graph)


def test_a_declared_node_stays_and_a_broken_link_is_named(file):
    document = {"nodes": [{"id": "alone"}], "links": [{"source": 1, "target": 2}]}
    assert gt.read_graph(file(json.dumps(document))).ids.tolist() == ["1", "2", "alone"]
    document["links"].append({"source": 1})
    with pytest.raises(gt.InputError, match="edge 2"):
        gt.read_graph(file(json.dumps(document)))


@pytest.mark.parametrize(
    "document",
    [
        {"a": [1.5, 2], "b": [3, 4]},
        {"from": [1.5, 2], "to": [3, 4], "cat": [5, 6]},
        {"a": [1.5] * 10},
        {"name": [1, 2], "index": [3, 4], "data": [5, 6]},
        {"columns": [1, 2], "data": [3, 4]},
    ],
)
def test_vectors_may_be_one_object_by_id(file, document):
    vectors = gt.read_embedding(file(json.dumps(document), "vectors.json"))
    assert {node: vectors[node].tolist() for node in vectors} == document


@pytest.mark.parametrize("graph", [nx.grid_2d_graph(2, 2), nx.Graph([(2, 0), (0, 1)])])
def test_nodes_that_are_tuples_or_numbers_are_those_of_the_graph(file, rows, graph):
    path = file(json.dumps(nx.node_link_data(graph, edges="links")))
    assert rows(path) == list(gt.Graph(graph).to_frame().itertuples(index=False, name=None))


LAYOUTS = ["columns", "index", "split", "table"]
VECTORS = pd.DataFrame([[1.5, 2], [3, 4.5], [5, 6]], ["7", "3", "9"], ["x0", "x1"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_edges_labels_and_features_in_each_layout_of_pandas(file, rows, layout):
    assert rows(file(FRAME.to_json(orient=layout))) == EDGES
    labels = pd.Series(["x", "y", "x"], ["a", "b", "c"], name="genre")
    for given in (labels, labels.to_frame()):
        text = given.to_json(orient="index" if layout == "columns" and given is labels else layout)
        assert dict(zip(*read_labels(file(text)), strict=True)) == labels.to_dict()
    features = pd.DataFrame({"age": [30, 41, 30], "city": ["p", "q", "r"]}, labels.index)
    ids, table = read_features(file(features.to_json(orient=layout)))
    assert (ids.to_pylist(), table.to_pydict()) == (["a", "b", "c"], features.to_dict("list"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "frame",
    [
        VECTORS,
        VECTORS.rename_axis("user"),
        VECTORS.rename_axis("id").reset_index(),
        VECTORS.set_axis([0, 1], axis=1),
        pd.DataFrame({"vector": VECTORS.to_numpy().tolist()}, VECTORS.index),
    ],
)
def test_vectors_in_each_layout_of_pandas(file, frame, layout):
    found = gt.read_embedding(file(frame.to_json(orient=layout)))
    assert {node: found[node].tolist() for node in found} == VECTORS.T.to_dict("list")


@pytest.mark.parametrize(
    "frame", [VECTORS.set_axis(["p", "q"], axis=1), pd.DataFrame([[1, 2]] * 3)]
)
def test_an_object_that_may_be_columns_or_rows_is_refused(file, frame):
    with pytest.raises(gt.InputError, match=r"columns or rows.*records"):
        gt.read_embedding(file(frame.to_json()))
