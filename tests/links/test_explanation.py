import numpy as np
import pytest

from tests.depthlgp.helpers import edges
from tests.links.shops import fit


def test_removing_the_first_neighbour_named_lowers_the_score_most(trained, log):
    rng, first_falls, random_falls = np.random.default_rng(0), [], []
    for _ in range(25):
        basket = [("guest", item) for item in rng.choice(log.target.unique(), 6, replace=False)]
        candidate, score = trained.recommend("guest", 3, basket).iloc[-1][["candidate", "score"]]
        why = trained.explain("guest", candidate, basket)
        falls = {
            item: score
            - trained.score_links([("guest", candidate)], basket[:k] + basket[k + 1 :])[0]
            for k, (_, item) in enumerate(basket)
        }
        named = np.array([falls[item] for item in why.via])
        assert why.share.to_numpy() == pytest.approx(named / named.sum(), rel=1e-3)
        assert why.share.is_monotonic_decreasing
        first_falls.append(named[0])
        random_falls.append(np.mean(list(falls.values())))
    assert (np.array(first_falls) > random_falls).all()


def test_only_neighbours_with_a_path_are_named():
    model = fit(edges("a b; b c; a c; c d; a p; p q; p r; q r; x y; y z; x z"))
    assert model.explain("a", "q").to_numpy().tolist() == [["p", 1.0]]
    assert model.explain("new", "d", [("new", "c")]).to_numpy().tolist() == [["c", 1.0]]
    assert model.explain("a", "x").empty


def test_a_list_can_carry_its_reasons(trained):
    found = trained.recommend(["u1", "i2"], k=3, explain=True)
    for node, candidate, via in found[["id", "candidate", "via"]].to_numpy():
        assert via == trained.explain(node, candidate).via[:3].tolist() != []
