import pickle

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from tests.depthlgp.helpers import TRI, TRI_VECTORS, planted
from tests.links.shops import assert_same_lists, fit, shop, taste

VISIT = [("guest", "i1"), ("guest", "i7"), ("guest", "i13")]


def test_lists_come_in_the_order_asked_and_hold_only_new_items(trained, log):
    found = trained.recommend(["u7", "u3", "u7"], k=5)
    assert list(found) == ["id", "rank", "candidate", "score"]
    assert found.id.tolist() == ["u7"] * 5 + ["u3"] * 5
    assert found["rank"].tolist() == [1, 2, 3, 4, 5] * 2
    assert found.groupby("id").score.is_monotonic_decreasing.all()
    assert found.score.between(0, 1).all()
    assert found.candidate.str.startswith("i").all()
    assert found.merge(log, left_on=["id", "candidate"], right_on=["source", "target"]).empty
    assert trained.recommend("i4").candidate.str.startswith("u").all()
    assert trained.recommend([]).shape == (0, 4)


@pytest.mark.parametrize("model", ["small", "trained"])
def test_lists_follow_tastes(model, request):
    found = request.getfixturevalue(model).recommend([f"u{k}" for k in range(100)], k=5)
    assert (found.id.map(taste) == found.candidate.map(taste)).mean() > 0.85


def test_a_long_list_holds_every_other_item_once(trained, log):
    found = trained.recommend("u0", k=10**9).candidate
    assert sorted(found) == sorted(set(log.target) - set(log.target[log.source == "u0"]))


def test_a_pair_with_a_visitor_is_scored_from_its_edges_in_either_order(trained):
    best = trained.recommend("guest", edges=VISIT)
    turned = [(item, "guest") for item in best.candidate]
    np.testing.assert_allclose(trained.score_links(turned, edges=iter(VISIT)), best.score)


def test_a_visitor_is_served_alike_in_any_form_and_any_company(trained):
    alone = trained.recommend("guest", edges=VISIT)
    assert alone.candidate.map(taste).eq(1).all()
    others = pd.DataFrame([*VISIT[::-1], ("x", "i1"), ("x", "i2"), ("u0", "i1")])
    others.columns = ["source", "target"]
    both = trained.recommend(["guest", "x", "u5"], edges=others)
    pd.testing.assert_frame_equal(both[:10], alone, check_exact=True)
    assert both.candidate[20:].tolist() == trained.recommend("u5").candidate.tolist()


def test_edges_in_the_call_join_a_known_nodes_own(trained):
    first = trained.recommend("u0").candidate[0]
    after = trained.recommend("u0", edges=[("u0", first)]).candidate
    assert first not in set(after)
    assert after.map(taste).eq(0).mean() > 0.8


def test_a_newcomer_is_served_through_another():
    model = fit(planted(90)[0])
    found = model.recommend("x", k=2, edges=[("x", "y"), ("y", "n4"), ("y", "n7")])
    assert set(found.candidate) == {"n4", "n7"}


def test_score_links_gives_the_scores_of_the_lists_in_the_order_of_the_pairs(trained):
    found = trained.recommend(["guest", "u1", "i3"], k=30, edges=VISIT).sample(
        frac=0.6, random_state=0
    )
    assert trained.score_links(found, edges=VISIT).tolist() == found.score.tolist()
    pairs = [*zip(found.id, found.candidate, strict=True)] * 2
    assert trained.score_links(pairs, edges=VISIT).tolist() == found.score.tolist() * 2
    assert trained.score_links([]).shape == (0,)


def test_scores_tell_likely_pairs_from_unlikely_ones_and_add_up_to_about_one(trained, log):
    pairs = pd.MultiIndex.from_product([[f"u{k}" for k in range(20)], log.target.unique()])
    pairs = pairs.difference(pd.MultiIndex.from_frame(log)).to_frame(name=["source", "target"])
    scores, alike = trained.score_links(pairs), pairs.source.map(taste) == pairs.target.map(taste)
    assert (scores[alike][:, None] > scores[~alike]).mean() > 0.85
    assert 0.5 < scores.sum() / 20 < 2


def test_among_confines_the_list_and_changes_no_score(trained):
    wanted = ["i299", "i6", "i8", "nobody"]
    found = trained.recommend("guest", edges=VISIT, among=wanted)
    assert set(found.candidate) == set(wanted[:3])
    assert trained.score_links(found, edges=VISIT).tolist() == found.score.tolist()
    assert trained.recommend("u1", among="i2").candidate.str.startswith("i2").sum() == 10


def test_a_node_without_edges_gets_what_is_popular(small):
    counts = shop().target.value_counts()
    found = small.recommend("guest", k=4, edges=[("guest", "unheard of")])
    assert counts[found.candidate].tolist() == counts[:4].tolist()


def test_six_nodes_give_sensible_lists():
    model = gt.DepthLGP(n_steps=0).fit(TRI, TRI_VECTORS)
    assert model.recommend("a").candidate.tolist() == ["d", "e", "f"]
    assert model.recommend("x", k=1, edges=[("x", "e"), ("x", "f")]).candidate[0] == "d"


def test_declared_sides_hold_where_ids_collide():
    rows = [(user[1:], item[1:]) for user, item in shop().to_numpy()]
    model = fit(gt.Graph([*rows, ("999", "999")], bipartite=("user:", "item:")))
    found = model.recommend(["user:999", "user:new"], edges=[("new", "1")])
    assert len(found) == 20
    assert found.candidate.str.startswith("item:").all()
    with pytest.raises(gt.InputError, match="carry a prefix; write 'user:7' or 'item:7'"):
        model.recommend(7)


def test_neither_threads_nor_order_nor_pickling_change_a_list(trained, log):
    users = [f"u{k}" for k in range(200)]
    again = pickle.loads(pickle.dumps(fit(log[::-1], n_jobs=3)))
    pd.testing.assert_frame_equal(
        again.recommend(users), trained.recommend(users), check_exact=True
    )


def test_the_unit_of_weights_does_not_matter():
    log = shop().assign(weight=np.random.default_rng(0).uniform(1, 9, 600))
    scaled = fit(log.assign(weight=1000 * log.weight))
    assert_same_lists(scaled.recommend(["u1", "u2"]), fit(log).recommend(["u1", "u2"]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.recommend(["u1", "nobody"]), "no node 'nobody'"),
        (lambda m: m.recommend("nobody", edges=VISIT), "no node 'nobody'"),
        (lambda m: m.score_links([("u1", "nothing")]), "no node 'nothing'"),
        (lambda m: m.explain("u1", "nothing"), "no node 'nothing'"),
        (lambda m: m.recommend("u1", k=0), "k is 0"),
        (lambda m: m.recommend("u1", among="item:"), "no id starts with 'item:'"),
        (lambda m: m.recommend("u1", among=["nothing"]), "matches no node"),
        (lambda m: m.recommend("u1", among=5), "among is 5"),
        (lambda m: m.recommend("u1", among="u"), "only nodes on the side of 'u1'"),
        (lambda m: m.recommend("u1", relation="likes"), "without relations"),
        (lambda m: m.recommend("u1", direction="up"), "direction is 'up'"),
        (lambda m: m.recommend("u1", features={"u1": "tall"}), "without features"),
        (lambda m: m.score_links(("u1", "i1")), "pairs holds 'u1'"),
        (lambda m: m.score_links(pd.DataFrame({"a": [1], "b": [2], "c": [3]})), "two columns"),
    ],
)
def test_bad_input_names_its_cause(small, call, cause):
    with pytest.raises(gt.InputError, match=cause):
        call(small)
