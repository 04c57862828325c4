import numpy as np
import pytest

from graphtide.data.entries import Entries, at_both_ends, positions_in, sort_entries
from graphtide.data.reading import Reading
from graphtide.data.rules import merge_repeats


def random_entries(rng, count, n_nodes, n_roles):
    ends = rng.integers(0, n_nodes, (2, count))
    roles = rng.integers(0, n_roles, count, dtype=np.int32)
    entries = Entries(ends.max(axis=0), ends.min(axis=0), rng.random(count), roles=roles)
    return entries.take(ends[0] != ends[1])


def rows(entries):
    nodes, neighbors, weights, _, _, roles = entries.filled()
    return list(zip(nodes, neighbors, roles, weights, strict=True))


@pytest.mark.parametrize(("count", "n_nodes"), [(50, 5), (3000, 40), (3000, 100_000)])
def test_sorting_goes_by_node_neighbour_and_role(count, n_nodes):
    entries = random_entries(np.random.default_rng(0), count, n_nodes, 4)
    found = rows(sort_entries(entries))
    assert [row[:3] for row in found] == sorted(row[:3] for row in rows(entries))
    assert sorted(found) == sorted(rows(entries))


def test_each_edge_stands_at_both_ends_in_opposite_roles():
    edges = merge_repeats(random_entries(np.random.default_rng(0), 200, 9, 4), "max")
    table = at_both_ends(edges, 10, Reading(directed=True).mirror)
    reverses = [(v, u, role ^ 1, weight) for u, v, role, weight in rows(edges)]
    assert rows(table.entries()) == sorted(rows(edges) + reverses)
    assert rows(table.entries(3, 5)) == [row for row in rows(table.entries()) if row[0] in (3, 4)]


@pytest.mark.parametrize("n_roles", [1, 3])
def test_entries_are_found_by_ends_and_role(n_roles):
    rng = np.random.default_rng(0)
    table = merge_repeats(random_entries(rng, 30, 8, n_roles), "max").filled()
    wanted = random_entries(rng, 200, 9, 3).filled()
    positions = {row[:3]: i for i, row in enumerate(rows(table))}
    expected = [positions.get(row[:3], -1) for row in rows(wanted)]
    assert positions_in(table, wanted).tolist() == expected
