import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

import graphtide as gt
from graphtide.links.following import current_scene
from tests.links.shops import assert_same_lists, fit, shop, taste


def titles(items):
    return {i: f"kind{taste(i)} sort{taste(i)} word{int(i[1:]) % 5}" for i in items}


NEW = titles(f"i{k}" for k in range(900, 912))


@pytest.fixture(scope="module", params=["fixed rule", "trained"])
def model(request, log):
    log = log if request.param == "trained" else shop()
    return fit(log, titles(log.target))


def test_an_item_without_a_buyer_goes_to_those_who_bought_its_like(model):
    users = [f"u{k}" for k in range(60)]
    found = model.recommend(users, k=1, features=NEW, among=NEW)
    assert (found.id.map(taste) == found.candidate.map(taste)).mean() > 0.9
    assert model.score_links(found, features=NEW) == pytest.approx(found.score, rel=1e-5)
    basket = [("guest", "i1"), ("guest", "i2")]
    assert model.explain("guest", "i901", basket, NEW).via.tolist() == ["i1"]


def test_a_stored_item_without_a_buyer_enters_lists_and_finds_buyers(model, tmp_path):
    model.save(tmp_path / "model")
    with gt.Store(tmp_path / "model") as store:
        store.add(None, features=NEW)
        offered = store.recommend([f"u{k}" for k in range(30)], k=60).query("candidate in @NEW")
        assert (offered.id.map(taste) == offered.candidate.map(taste)).sum() > 40
        buyers = store.recommend("i902").candidate
        assert buyers.str.startswith("u").all()
        assert buyers.map(taste).eq(2).mean() > 0.7
        assert buyers.tolist() == model.recommend("i902", features=NEW).candidate.tolist()


def code(node):
    """An id that does not show its side."""
    return str(zlib.crc32(node.encode()))


@pytest.mark.parametrize("described", ["u", "i", "ui"])
def test_features_show_the_side_of_a_node_without_edges(described):
    nodes = [f"u{k}" for k in range(130)] + [f"i{k}" for k in range(100)]
    kinds = {code(node): node[0] for node in nodes}
    rows = {
        code(node): {"bio" if node[0] == "u" else "title": f"kind{taste(node)}"}
        for node in nodes
        if node[0] in described
    }
    found = (model := fit(shop().map(code), rows)).recommend(model.node_ids(), k=200)
    assert (found.id.map(kinds) != found.candidate.map(kinds)).all()
    assert set(rows) <= set(found.candidate)


def test_a_visitor_with_features_is_not_offered_to_another():
    log = shop().map(code)
    model = fit(log, {node: f"word{int(node) % 5}" for node in log.to_numpy().ravel()})
    edges, rows = [("ann", code("i1")), ("bob", code("i7"))], {"ann": "word1", "bob": "word1"}
    together = model.recommend(["ann", "bob"], 200, edges, rows).query("id == 'ann'")
    assert_same_lists(together, model.recommend("ann", 200, edges[:1], {"ann": "word1"}))


def test_with_one_kind_of_node_a_visitor_is_offered_only_if_it_is_named():
    edges = [(f"i{k}", f"i{(k + step) % 60}") for k in range(60) for step in (6, 12)]
    model = fit(edges, titles(f"i{k}" for k in range(60)))
    visits, rows = [("i901", "i1"), ("i907", "i7")], titles(["i901", "i907", "i913"])
    found = set(model.recommend("i901", 99, visits, rows).candidate)
    assert found & set(rows) == {"i913"}
    assert model.recommend("i901", 1, visits, rows, among=["i907"]).candidate[0] == "i907"


def test_a_first_buyer_who_bought_nothing_else_does_not_cost_an_item_its_list(model, tmp_path):
    model.save(tmp_path / "model")
    with gt.Store(tmp_path / "model") as store:
        store.add([("stranger", "i902")], features=NEW)
        assert store.recommend("i902").candidate.map(taste).eq(2).mean() > 0.7


def test_cosines_are_those_of_the_dense_rows():
    log, rng = shop(), np.random.default_rng(0)
    rows = {
        item: {"title": text, "price": rng.normal()} for item, text in titles(log.target).items()
    }
    model = fit(log, rows)
    content, nodes = current_scene(model.state_).content, np.arange(40)
    dense = normalize(content.of(nodes).matrix(content.n_columns).toarray()[:, 1:])
    seeds = np.array([[3, 9, 20], [5, -1, -1]])
    found = content.pool(nodes).cosines(content, np.array([0, 1]), seeds)
    for own, row in enumerate(seeds):
        mine = dense[row[row >= 0]]
        profiles = np.vstack([dense[own], normalize(mine.sum(axis=0, keepdims=True))])
        expected = np.column_stack([dense @ profiles.T, (dense @ mine.T).max(axis=1).clip(0)])
        assert found[own] == pytest.approx(expected, abs=1e-5)


def test_a_node_without_edges_is_offered_for_the_relation_that_its_like_fill():
    homes = [(f"u{k}", f"c{k % 8}", "lives in") for k in range(40)]
    bought = [(f"u{k}", f"p{(k + j) % 12}", "bought") for k in range(40) for j in range(4)]
    graph = gt.Graph(
        pd.DataFrame(homes + bought, columns=["source", "target", "by"]), relation="by"
    )
    texts = {f"c{k}": f"town map region{k % 4}" for k in range(10)}
    texts |= {f"p{k}": f"shop sale kind{k % 4}" for k in range(14)}
    new = {node: texts.pop(node) for node in ("c8", "c9", "p12", "p13")}
    model = fit(graph, texts)
    for relation, kind in (("lives in", "c"), ("bought", "p")):
        found = model.recommend("u0", k=4, features=new, among=new, relation=relation)
        assert [node[0] == kind for node in found.candidate] == [True, True, False, False]
        assert found.score[2] < found.score[1] / 10
        scores = model.score_links(found, features=new, relation=relation)
        assert scores == pytest.approx(found.score, rel=1e-5)
