"""Lists from a store that changes."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import graphtide as gt
from tests.links.shops import assert_same_lists, fit, shop, taste

VISIT = [("guest", "i1"), ("guest", "i7"), ("guest", "i13")]


def stored(model, folder):
    model.save(folder / "model")
    return gt.Store(folder / "model", n_jobs=1)


def timed_shop():
    return shop().assign(time=np.random.default_rng(0).permutation(600))


def test_a_stored_newcomer_gets_the_list_that_it_got_as_a_visitor(trained, tmp_path):
    with stored(trained, tmp_path) as store:
        before = store.recommend("guest", edges=VISIT)
        assert_same_lists(before, trained.recommend("guest", edges=VISIT))
        assert store.version == 0
        store.add(VISIT)
        assert_same_lists(store.recommend("guest"), before)
        assert "guest" in store.node_ids()


def test_lists_follow_every_change_and_survive_compaction(tmp_path):
    log = timed_shop().sort_values("time")
    with stored(fit(log[:400]), tmp_path) as store:
        asked = log.source[:400].unique()[1:30]
        changes = [
            *(lambda k=k: store.add(log[k : k + 50]) for k in range(400, 600, 50)),
            lambda: store.remove([log.target.mode()[0], log.source.iloc[0]]),
            lambda: store.remove_edges(log[-30:]),
            lambda: store.expire(before=60),
        ]
        for change in changes:
            before = store.recommend(asked)
            change()
            found = store.recommend(asked)
            assert not found.equals(before)
            with gt.Store(store.path) as reopened:
                assert_same_lists(reopened.recommend(asked), found)
        assert log.target.mode()[0] not in set(store.recommend(asked, k=500).candidate)
        with pytest.raises(gt.InputError, match="was removed"):
            store.recommend(log.source.iloc[0])
        store.compact(purge=True)
        assert store.score_links(found) == pytest.approx(found.score, rel=1e-3)


def test_an_added_item_is_offered_to_its_buyers_peers_and_to_few_others(trained, tmp_path):
    with stored(trained, tmp_path) as store:
        users = [f"u{k}" for k in range(420)]
        store.add([("u0", "fresh")])
        assert store.recommend(users).candidate.eq("fresh").sum() < 10
        store.add([(user, "fresh") for user in users[:180:6]])
        offered = store.recommend(users[180:]).query("candidate == 'fresh'").id
        assert offered.map(taste).eq(0).sum() > 0.8 * max(len(offered), 40)
        assert store.recommend("fresh").candidate.str.startswith("u").all()


def test_popular_means_popular_now_and_one_wrong_date_does_not_move_now(tmp_path):
    with stored(fit(timed_shop()), tmp_path) as store:
        store.add([(f"u{k}", "i89", 1, 600 + k) for k in range(9)])
        nothing = {"ids": "guest", "k": 3, "edges": [("guest", "unheard of")]}
        before = store.recommend(**nothing).candidate.tolist()
        assert before[0] == "i89"
        store.add([("u100", "i88", 1, 1e9)])
        assert store.recommend(**nothing).candidate[0] == "i89"


def test_a_refresh_trains_the_ranker_again(log, tmp_path):
    with stored(fit(log[:1500]), tmp_path) as store:
        store.add(log[1500:])
        again = fit(log)
        store.refresh(again.embedding_, align=False)
        assert_same_lists(store.recommend(["u1", "u400"]), again.recommend(["u1", "u400"]))


def test_a_store_of_format_1_gives_neighbours_of_neighbours(tmp_path):
    folder = Path(__file__).parents[1] / "store/format-1/store"
    with gt.Store(shutil.copytree(folder, tmp_path / "model")) as store:
        graph = store.graph()
        found = store.recommend(store.export().ids, k=1)
    rows, columns = (np.searchsorted(graph.ids, found[end]) for end in ("id", "candidate"))
    matrix = graph.adjacency
    assert len(found) > graph.n_nodes / 2
    assert not matrix[rows, columns].any()
    assert ((matrix @ matrix + matrix @ matrix @ matrix)[rows, columns] > 0).mean() > 0.9


def test_a_popular_node_scores_its_share_of_the_edges_that_there_are_now(tmp_path):
    log = shop()
    with stored(fit(log[:200]), tmp_path) as store:
        store.recommend("u1")
        store.add(log[200:])
        store.remove_edges(log[:5])
        (score,) = store.score_links([("u0", "i1")])
    share = (log[5:].target.eq("i1").sum() + 1) / (2 * len(log[5:]) + 2)
    assert score == pytest.approx(share / (1 + share), rel=1e-4)


@pytest.mark.parametrize("among", ["i89", ["i89"]])
def test_among_that_names_only_removed_nodes_matches_nothing(small, among, tmp_path):
    with stored(small, tmp_path) as store:
        assert store.remove(["i89"]).count == 1
        with pytest.raises(gt.InputError, match="among matches no node"):
            store.recommend("u1", among=among)
