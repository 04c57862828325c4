import json

import igraph
import networkx as nx
import numpy as np
import pytest

import graphtide as gt
from graphtide.data.convert import as_edges, read_either

EDGES = [("007", "red fox", 2.0), ("7", "red fox", 0.5)]
MATRIX = np.array([[0, 2.0, 0], [2, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("name", ["graphml", "gexf", "gml", "pajek"])
def test_files_written_by_networkx(tmp_path, rows, name, named):
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from([*EDGES, ("007", "red fox", 1.0)])
    graph.add_node("alone")
    path = tmp_path / (f"graph.{name}" if named else "graph")
    getattr(nx, f"write_{name}")(graph, path)
    assert rows(path) == EDGES
    assert "alone" in read_either(path).ids


@pytest.mark.parametrize("name", ["graphml", "gml"])
def test_files_written_by_igraph_keep_their_names(tmp_path, rows, name):
    igraph.Graph.TupleList(EDGES, weights=True).write(str(tmp_path / f"g.{name}"))
    assert rows(tmp_path / f"g.{name}") == EDGES


def test_graphml_defaults_and_chosen_attributes(file, rows):
    path = file(
        '<graphml><key id="w" for="edge" attr.name="weight"><default>3</default></key>'
        '<key id="c" for="edge" attr.name="calls"/><graph><edge source="a" target="b">'
        '<data key="c">9</data></edge></graph></graphml>'
    )
    assert rows(path) == [("a", "b", 3.0)]
    assert rows(path, weight="calls") == [("a", "b", 9.0)]


def test_gml_with_repeated_edges_and_labels(file, rows):
    nodes = 'node [id 1 label "é"] node [id 2 label "é"]'
    edges = "edge [source 1 target 2 value 4] edge [source 2 target 1 value 5]"
    assert rows(file(f'Creator "me"\ngraph\n[ {nodes} {edges} ]')) == [("1", "2", 5.0)]


@pytest.mark.parametrize(
    "body",
    [
        '1 "x"\n2 "x"\n3 "y"\n*Arcs\n*Edges\n1 2 1 c Red\n2 1 1',
        "*Edgeslist\n1 2",
        "*Matrix\n0 1 0\n1 0 0\n0 0 0.0",
    ],
)
def test_pajek_without_usable_names(file, body):
    graph = gt.read_graph(file(f"% made by hand\n*Vertices 3\n{body}\n", "g.net"))
    assert graph.ids.tolist() == ["1", "2", "3"]
    assert np.array_equal(graph.adjacency.toarray(), MATRIX / 2)


def test_adjacency_list(tmp_path, rows):
    graph = nx.star_graph(2)
    graph.add_node(9)
    nx.write_adjlist(graph, tmp_path / "g.txt")
    assert gt.read_graph(tmp_path / "g.txt", format="adjlist").ids.tolist() == list("0129")
    assert rows(tmp_path / "g.txt", format="adjlist") == [("0", "1"), ("0", "2")]


def test_snap_and_konect(file, rows, notes):
    snap = (
        "# Directed graph: x\r\n# Nodes: 2 Edges: 2\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n2\t1\r\n"
    )
    assert rows(file(snap, "g.txt")) == [("1", "2")]
    assert "read as undirected" in notes.text
    konect = "% sym posweighted\n% 1 2 2\n1 2  3\t1200000000 \n"
    assert rows(file(konect, "out.g")) == [("1", "2", 3.0, 1.2e9)]


@pytest.mark.parametrize(
    "text",
    [
        '{"from": 10000000000000000000001, "to": "2020-01-01"}\n\n{"to": 7.0, "from": "007"}\n',
        '[10000000000000000000001, "2020-01-01"]\n["007", 7]',
        '[\n {"from": 10000000000000000000001, "to": "2020-01-01"},\n {"from": "007", "to": 7}\n]',
    ],
)
def test_json_keeps_ids(file, rows, text):
    assert rows(file(text, "g.jsonl")) == [("007", "7"), ("10000000000000000000001", "2020-01-01")]


BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BANNER + "2 2 2\n1 2 1\n", "Truncated.*cut short"),
        (BANNER + "2 2 1\n1 3 1\n", "Line 3: Column index out of bounds"),
        (BANNER + "2 3 1\n1 3 1\n", "--bipartite"),
        (BANNER + "2 2 1\n1 2 -1\n", r"entry \(1, 2\): weight is -1"),
        ("*Vertices 2\n*Edges\n1 3\n", "line 3: found '3'"),
        ('<graphml><graph>\n<edge source="a"/></graph></graphml>', "the target is missing"),
        ("<graphml><graph/><graph/></graphml>", "holds 2 graphs"),
        ("<graphml><graph>", "cut short"),
        ("graph [ node [ id 1 ", "cannot be read as GML"),
        ('{"from": "a", "to": "b"}\n{"from": ', "line 2: this is not valid JSON"),
        ("<!DOCTYPE html><html>", "a web page"),
    ],
)
def test_bad_files_name_the_cause(file, text, message):
    with pytest.raises(gt.InputError, match=message):
        gt.read_graph(file(text, "graph"))


@pytest.mark.parametrize("name", ["graphml", "gml", "pajek"])
def test_igraph_weights_keep_their_exponents(tmp_path, name):
    graph = igraph.Graph([(0, 1), (1, 2)], edge_attrs={"weight": [1e-05, 3e20]})
    graph.write(str(tmp_path / "g"), format=name)
    assert gt.read_graph(tmp_path / "g").to_frame()["weight"].tolist() == [1e-05, 3e20]


@pytest.mark.parametrize("name", ["gexf", "pajek", "edgelist", "json", "object"])
def test_an_edge_without_a_weight_weighs_one_where_its_format_says_so(tmp_path, name):
    graph, path = nx.Graph([("a", "b"), ("b", "c", {"weight": 9})]), tmp_path / "g"
    if name == "json":
        path.write_text(json.dumps(nx.node_link_data(graph, edges="links")))
    elif name != "object":
        getattr(nx, f"write_{name}")(graph, path)
    assert sorted(as_edges(graph if name == "object" else path).weight) == [1, 9]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_networkx_edge_lists_with_numpy_weights(tmp_path, rows, delimiter):
    graph = nx.Graph([("a", "b", {"c": "x", "weight": np.float64(2.5)}), ("b", "c", {"weight": 1})])
    nx.write_edgelist(graph, tmp_path / "g.txt", delimiter=delimiter)
    assert rows(tmp_path / "g.txt") == [("a", "b", 2.5), ("b", "c", 1)]


def test_nested_graphs_and_repeated_edge_ids_lose_no_edge(file, rows):
    inner = '<graph><node id="b"/><node id="c"/><edge id="e" source="b" target="c"/></graph>'
    outer = '<edge id="e" source="a" target="b"/>' * 2
    path = file(f'<graphml><graph><node id="a">{inner}</node>{outer}</graph></graphml>')
    assert rows(path, repeats="sum") == [("a", "b", 2), ("b", "c", 1)]


def test_xml_names_its_own_encoding(file, rows):
    text = (
        '<?xml version="1.0" encoding="KOI8-R"?><gexf><graph><edges><edge source="да" target="b"/>'
    )
    assert rows(file(f"{text}</edges></graph></gexf>".encode("koi8-r"))) == [("b", "да")]


def test_lists_that_would_pass_for_edges_are_refused(tmp_path):
    nx.write_multiline_adjlist(nx.path_graph(3), tmp_path / "g.adjlist")
    igraph.Graph.TupleList([("a", "b", 2)], weights=True).write(str(tmp_path / "g.lgl"))
    for name in ("g.adjlist", "g.lgl"):
        with pytest.raises(gt.InputError, match="save it as GraphML"):
            gt.read_graph(tmp_path / name)
