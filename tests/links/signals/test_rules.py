import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from tests.links.shops import fit


@pytest.fixture(scope="module", params=[80, 700], ids=["fixed rule", "trained"])
def model(request):
    """People live in towns, are citizens of their town's country, and visit other places."""
    rng = np.random.default_rng(0)
    rows = [(f"town{k}", f"land{k % 4}", "in") for k in range(12)]
    for k in range(request.param):
        rows += [(f"p{k}", f"town{k % 12}", "lives"), (f"p{k}", f"land{k % 4}", "citizen")]
        rows += [(f"p{k}", f"town{town}", "visits") for town in rng.choice(12, 2, replace=False)]
    table = pd.DataFrame(rows, columns=["source", "target", "relation"])
    return fit(gt.Graph(table, directed=True, relation="relation"))


@pytest.mark.parametrize("town", range(4))
def test_the_role_asked_for_is_filled_by_the_path_that_implies_it(model, town):
    known = [("x", f"town{town}", "lives")] + [("x", f"town{town + k}", "visits") for k in (1, 5)]
    found = model.recommend("x", k=2, edges=known, relation="citizen")
    assert found.candidate[0] == f"land{town}"
    assert model.explain("x", f"land{town}", known, relation="citizen").via[0] == f"town{town}"
    assert model.score_links(found, known, relation="citizen").tolist() == found.score.tolist()


def test_only_neighbours_in_the_role_asked_for_are_left_out(model):
    known = [("x", "town0", "visits"), ("x", "land0", "citizen")]
    assert "town0" in set(model.recommend("x", 5, known, relation="lives").candidate)
    assert "town0" not in set(model.recommend("x", 999, known, relation="visits").candidate)
    assert not {"town0", "land0"} & set(model.recommend("x", 999, known).candidate)


def test_direction_chooses_the_end(model):
    found = model.recommend("land1", k=5, relation="citizen", direction="in")
    assert found.candidate.str.startswith("p").all()
    with pytest.raises(gt.InputError, match="'likes' was not seen at the fit, which had citizen"):
        model.recommend("p1", relation="likes")


@pytest.mark.parametrize("direction", ["out", "in"])
def test_a_table_of_edges_is_scored_as_those_edges_from_either_end(model, direction):
    rows = [("p1", "town4", "lives"), ("p2", "land3", "citizen"), ("p3", "town4", "lives")]
    step = 1 if direction == "out" else -1
    wanted = [
        model.score_links([row[:2][::step]], relation=row[2], direction=direction)[0]
        for row in rows
    ]
    table = pd.DataFrame(rows, columns=["source", "target", "relation"])
    for form in (table, table.iloc[:, ::-1].rename(columns=str.title)):
        assert model.score_links(form, direction=direction).tolist() == wanted
    assert model.score_links(table, relation="lives", direction=direction)[0] == wanted[0]
    with pytest.raises(gt.InputError, match="'likes' was not seen"):
        model.score_links(table.assign(relation="likes"))
