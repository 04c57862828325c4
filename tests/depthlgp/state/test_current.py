import numpy as np

import graphtide as gt
from graphtide.depthlgp.state.change import EDGE, rows_of
from graphtide.depthlgp.state.current import row_of
from graphtide.depthlgp.state.edges import LayeredEdges


def test_old_copies_of_a_hub_that_keeps_changing_do_not_pile_up():
    graph = gt.Graph(np.array([np.zeros(20_000, int), np.arange(1, 20_001)]))
    edges, used = LayeredEdges(graph.entries, graph.reading), []
    for leaf in range(1, 41):
        edges.set(rows_of(EDGE, [0], leaf, 0, np.nan, np.nan, 0))
        table, start, stop = row_of(edges.current(), 0)
        assert np.array_equal(table.neighbors[start:stop], np.arange(leaf + 1, 20_001))
        used.append(stop)
    assert max(used) < 20 * 20_000
    table, start, stop = row_of(edges.current(), 1)
    assert start == stop
