import logging
import pickle

import numpy as np
import pyarrow as pa
import pytest

import graphtide as gt
from graphtide.data import numbering
from graphtide.data.convert import as_graph


@pytest.mark.parametrize("repeats", ["max", "sum"])
def test_agrees_with_a_dense_oracle_in_any_row_order(repeats):
    random = np.random.default_rng(0)
    ends = (random.random((3000, 2)) ** 3 * 40).astype(int).tolist()
    weights = random.random(3000) * (random.random(3000) > 0.1)
    rows = [(*pair, weight, random.random()) for pair, weight in zip(ends, weights, strict=True)]
    ids = sorted({str(node) for pair in ends for node in pair})
    expected, earliest = np.zeros((40, 40)), np.full((40, 40), np.inf)
    latest = np.zeros((40, 40))
    for source, target, weight, time in rows:
        i, j = ids.index(str(source)), ids.index(str(target))
        if i != j and weight:
            merged = max(expected[i, j], weight) if repeats == "max" else expected[i, j] + weight
            expected[i, j] = expected[j, i] = merged
            earliest[i, j] = earliest[j, i] = min(earliest[i, j], time)
            latest[i, j] = latest[j, i] = max(latest[i, j], time)
    graph, backwards = gt.Graph(rows, repeats=repeats), gt.Graph(rows[::-1], repeats=repeats)
    assert graph.ids.tolist() == ids
    assert np.allclose(graph.adjacency.toarray(), expected, rtol=1e-12)
    assert np.array_equal(graph.adjacency.indices, expected.nonzero()[1])
    assert np.array_equal(graph.times, earliest[expected > 0])
    assert np.array_equal(graph.last_times, latest[expected > 0])
    assert np.array_equal(graph.adjacency.data, backwards.adjacency.data)
    assert graph.adjacency.indices.dtype == graph.adjacency.indptr.dtype == np.int32


@pytest.mark.parametrize("odd", ["3", "03", "-3", "x", "99999999999"])
def test_the_shortcuts_for_large_graphs_change_no_id(monkeypatch, odd):
    monkeypatch.setattr(numbering, "_MANY", 0)
    frame = gt.Graph(pa.table({"source": [10, 2, 0], "target": ["3", "10", odd]})).to_frame()
    assert set(map(frozenset, frame.to_numpy())) == {
        frozenset(pair) for pair in [("10", "3"), ("2", "10"), ("0", odd)]
    }


def test_dropped_edges_leave_their_nodes_and_a_note(caplog):
    caplog.set_level(logging.INFO, "graphtide")
    graph = gt.Graph([("q", "q"), ("y", "a", 0), ("a", "b"), ("b", "a")])
    assert (graph.ids.tolist(), graph.n_edges) == (["a", "b", "q", "y"], 1)
    assert all(note in caplog.text for note in ("1 self loop", "weight 0", "1 repeated edge"))
    assert graph.edge_list().nodes.to_pylist() == ["q", "y"]


def test_summed_repeats_are_weights():
    edges = gt.Graph([("x", "a"), ("a", "x"), ("x", "f")], repeats="sum").edge_list()
    assert edges.weight.tolist() == [2, 1]
    assert not gt.Graph([("x", "a")], repeats="sum").weighted


def test_an_edge_without_a_weight_is_remembered_as_such():
    graph = gt.Graph([("a", "b"), ("b", "c", 5)])
    assert graph.adjacency.data.tolist() == [1, 1, 5, 5]
    assert np.array_equal(graph.edge_list().weight, [np.nan, 5], equal_nan=True)
    assert gt.Graph([("a", "b")]).edge_list().weight is None


def test_the_ids_of_a_graph_are_final():
    graph = gt.Graph([(1, 1)], bipartite=("user:", "item:"))
    ends = gt.Graph(graph, bipartite=("user:", "item:")).edge_list().ends()
    assert [end.to_pylist() for end in ends] == [["user:1"], ["item:1"]]
    assert as_graph(graph) is graph


def test_a_graph_cannot_be_changed_even_after_pickling():
    graph = pickle.loads(pickle.dumps(gt.Graph([("a", "b", 2, 9)])))
    for array in (graph.ids, graph.adjacency.data, graph.adjacency.indices):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    graph.adjacency.data = np.zeros(2)
    frame = graph.to_frame()
    frame.loc[0, "weight"] = 0
    assert graph.to_frame().to_numpy().tolist() == [["a", "b", 2, 9]]


@pytest.mark.parametrize("repeats", ["max", "sum"])
def test_direction_is_kept_beside_the_undirected_matrix(repeats):
    rows = [("b", "a", 2, 7), ("a", "b", 3, 1), ("a", "b", 1, 4), ("c", "a", 5, 2)]
    graph, plain = gt.Graph(rows, directed=True, repeats=repeats), gt.Graph(rows, repeats=repeats)
    assert graph.to_frame(last_time=True).to_numpy().tolist() == [
        ["a", "b", 3 if repeats == "max" else 4, 1, 4],
        ["b", "a", 2, 7, 7],
        ["c", "a", 5, 2, 2],
    ]
    assert (graph.n_edges, plain.n_edges) == (3, 2)
    assert np.array_equal(graph.adjacency.toarray(), plain.adjacency.toarray())
    assert np.array_equal([graph.times, graph.last_times], [plain.times, plain.last_times])
    with pytest.raises(gt.InputError, match="direction"):
        gt.Graph(plain, directed=True)


def test_a_subgraph_keeps_the_roles_of_its_pairs():
    graph = gt.Graph([("b", "c", 2), ("c", "b", 3), ("a", "b", 1), ("d", "c", 4)], directed=True)
    frame = graph.subgraph(graph.adjacency.data > 1).to_frame()
    assert frame.to_numpy().tolist() == [["b", "c", 2], ["c", "b", 3], ["d", "c", 4]]


@pytest.mark.parametrize("name", ["edges.csv", "edges.parquet"])
def test_relations_and_direction_survive_an_export(name, tmp_path):
    rows = [("b", "a", -1, 2.0), ("b", "a", 1, 3.0), ("a", "b", 1, None), ("alone", "alone", 1, 1)]
    graph = gt.Graph(rows, relation=3, directed=True)
    graph.save(tmp_path / name)
    again = gt.read_graph(tmp_path / name, relation="relation", directed=True)
    assert (again.ids.tolist(), again.reading.relations) == (["a", "alone", "b"], ("-1", "1"))
    assert again.to_frame().fillna(0).to_numpy().tolist() == [
        ["a", "b", "1", 0],
        ["b", "a", "-1", 2],
        ["b", "a", "1", 3],
    ]
