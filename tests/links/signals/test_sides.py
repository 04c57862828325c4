import networkx as nx
import pytest

import graphtide as gt
from tests.depthlgp.helpers import edges
from tests.links.shops import fit, shop


def opaque(log):
    """Give users and items names that do not tell them apart, and turn half of the rows round."""
    names = {node: f"n{k}" for k, node in enumerate(dict.fromkeys(log.to_numpy().ravel()))}
    rows = [(names[a], names[b])[:: (-1) ** k] for k, (a, b) in enumerate(log.to_numpy())]
    return rows, {name: node[0] for node, name in names.items()}


@pytest.mark.parametrize("strays", [0, 3])
def test_two_sides_are_evident_from_the_edges_even_with_a_few_strays(strays):
    log = shop()
    for k in range(strays):
        log.loc[len(log)] = f"u{k}", f"u{k + 50}"
    rows, side = opaque(log)
    found = fit(rows).recommend(list(side), k=40)
    assert len(found) == 40 * len(side)
    assert (found.id.map(side) != found.candidate.map(side)).all()


def test_a_path_has_one_side_and_a_tiny_shop_two():
    assert fit(nx.path_graph(6)).recommend(0).candidate[0] == "2"
    tiny = edges("ann tea; bob tea; bob beer; cid beer; cid nuts")
    assert fit(tiny).recommend("ann").candidate.tolist() == ["beer", "nuts"]
    assert fit(gt.Graph(tiny, bipartite=("", ""))).recommend("ann").candidate[0] == "bob"


def test_a_separate_part_gets_its_sides_from_its_ids_or_no_guess():
    log = shop()
    log.loc[len(log)] = "u900", "i900"
    found = fit(log).recommend(["u900", "i900"], k=3)
    assert found.candidate.str[0].tolist() == list("iiiuuu")
    rows, side = opaque(log)
    assert fit(rows).recommend(list(side)[-2:]).empty
