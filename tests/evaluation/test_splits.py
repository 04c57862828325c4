import networkx as nx
import numpy as np
import pytest

import graphtide as gt
from graphtide.evaluation.splits import entry_rows, hide_links, make_splits

GROWTH = nx.barabasi_albert_graph(200, 3, seed=0)
TIMED = gt.Graph([(a, b, 1 + a % 3, max(a, b) // 10) for a, b in GROWTH.edges])


def held_out(split):
    return {int(n) for n in set(split.graph.ids) - set(split.graph.subgraph(split.earlier).ids)}


def test_times_hold_out_the_latest_tenth_and_repeats_step_back():
    first, second = make_splits(TIMED, "auto", 2, seed=0)
    assert held_out(first) == set(range(180, 200))
    assert held_out(second) == set(range(160, 180))
    frame = TIMED.to_frame()
    earlier = TIMED.subgraph(first.earlier).to_frame()
    assert earlier.equals(frame[frame.time < 18].reset_index(drop=True))


def test_a_late_edge_between_old_nodes_is_not_in_the_earlier_graph():
    graph = gt.Graph([*TIMED.to_frame().itertuples(index=False), ("100", "101", 1, 19)])
    (split,) = make_splits(graph, "time", 1, seed=0)
    assert graph.subgraph(split.earlier).to_frame().time.max() == 17


def test_times_that_are_all_equal_give_a_random_split_unless_asked_for():
    graph = gt.Graph([(a, b, 1, 5) for a, b in GROWTH.edges])
    assert "random" in next(make_splits(graph, "auto", 1, 0)).description
    with pytest.raises(gt.InputError, match="too few can be held out"):
        next(make_splits(graph, "time", 1, 0))


def test_walks_give_ten_splits_of_256_small_nodes_that_lie_together():
    network = nx.random_geometric_graph(6000, 0.027, seed=0)
    graph = gt.Graph(list(network.edges))
    walks = [held_out(split) for split in make_splits(graph, "walk", 10, seed=0)]
    assert len({frozenset(held) for held in walks}) == 10
    for held in walks:
        assert 256 <= len(held) < 270
        assert sum(degree < 16 for _, degree in network.degree(held)) >= 256
        assert network.subgraph(held).number_of_edges() > 300  # At random there would be 75.


def test_half_of_the_newcomers_edges_are_hidden_in_both_directions():
    new = TIMED.ids.astype(int) >= 180
    hidden = hide_links(TIMED, new, np.random.default_rng(0))
    rows, columns = entry_rows(TIMED)[hidden], TIMED.adjacency.indices[hidden]
    assert set(zip(rows, columns, strict=True)) == set(zip(columns, rows, strict=True))
    assert (new[rows] | new[columns]).all()
    assert hidden.sum() == 60


@pytest.mark.parametrize(
    ("edges", "split", "cause"),
    [
        (nx.path_graph(8), "auto", "too few to hold"),
        (nx.complete_graph(30), "walk", "degree under 16"),
        (GROWTH, "time", "no times"),
        (GROWTH, "latest", "give one of"),
        (GROWTH, [1, 2, "nobody"], "'nobody'"),
    ],
)
def test_impossible_split_says_why(edges, split, cause):
    with pytest.raises(gt.InputError, match=cause):
        next(make_splits(gt.Graph(edges), split, 1, 0))
