import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import graphtide as gt
from graphtide.evaluation.lists import ListTest
from graphtide.evaluation.splits import make_splits
from tests.links.shops import shop

LOG = shop(users=300, items=60, basket=6)
LOG["time"] = np.repeat(np.arange(300), 6) + np.random.default_rng(0).uniform(0, 90, len(LOG))
QUICK = gt.DepthLGP(n_steps=0, n_jobs=1)


def noise(graph):
    return np.random.default_rng(0).normal(size=(graph.n_nodes, 4))


def backtest(edges, **options):
    result = gt.evaluate(edges, **{"embedder": noise, "models": QUICK, "n_jobs": 1} | options)
    return result, result.to_frame().set_index(["method", "metric"]).value.sort_index()


def test_a_shop_is_noticed_and_its_lists_are_scored_for_both_kinds_of_customer():
    result, found = backtest(LOG)
    assert "The graph has two sides, so links are sought between them." in result.notes
    for metric in ("newcomer_ndcg", "newcomer_recall", "returning_ndcg", "returning_recall"):
        assert found["graphtide", metric] > 1.5 * found["Popular", metric] > 0
        assert found["NeighborCount", metric] > found["Trending", metric] > 0
    assert "most popular, graphtide's recommend is ahead on NDCG for newcomers" in result.verdict
    assert "Lists of ten" in repr(result)


def test_without_times_some_old_nodes_return_too():
    found = backtest(LOG[["source", "target"]])[1]
    assert found["graphtide", "returning_recall"] > found["Popular", "returning_recall"]
    assert "Trending" not in found


def test_the_baseline_scores_what_the_textbook_formulas_give():
    split = next(make_splits(gt.Graph(LOG), "time", 1, 0))
    old, later = LOG[LOG.time < split.cutoff], LOG[LOG.time >= split.cutoff]
    test = ListTest(split, split.graph.sources, np.random.default_rng(0))
    has = pd.crosstab(old.source, old.target)
    will = pd.crosstab(later.source, later.target).reindex_like(has).fillna(0)
    paths = has @ (has.T @ has) + has.sum() / 1000 - 1e9 * has
    asked = will.any(axis=1)
    expected = ndcg_score(will[asked], paths[asked], k=10)
    assert test.baselines()["NeighborCount", "returning_ndcg"][0] == pytest.approx(
        expected, abs=2e-3
    )
    newcomers = (
        test.groups[0].batch.to_frame().rename(columns={"source": "target", "target": "source"})
    )
    assert not set(newcomers.source) & set(old.source)
    rest = later.merge(newcomers[["source", "target"]], how="left", indicator=True)
    first_hidden = rest[rest._merge == "left_only"].groupby("source").time.min()
    last_shown = newcomers.groupby("source").time.max()
    assert (last_shown < first_hidden[last_shown.index]).all()


def test_the_earlier_graph_does_not_know_of_later_repeats():
    again = LOG[:50].assign(time=1000)
    split = next(make_splits(gt.Graph(pd.concat([LOG, again])), "time", 1, 0))
    assert split.before().last_times.max() < split.cutoff < split.graph.last_times.max()


def test_with_roles_the_edges_that_go_out_are_to_be_found():
    rng = np.random.default_rng(0)
    rows = [(f"n{k}", f"n{j}", "cites") for k in range(20, 200) for j in rng.choice(20, 6, False)]
    rows += [(f"n{k}", f"n{k + 1}", "precedes") for k in range(0, 199, 9)]
    table = pd.DataFrame(rows, columns=["source", "target", "kind"])
    found = backtest(gt.Graph(table, directed=True, relation="kind"))[1]
    assert found["graphtide", "newcomer_recall"] > 0.4 < found["Popular", "newcomer_recall"]
