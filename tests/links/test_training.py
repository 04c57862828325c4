import numpy as np
import pandas as pd

from tests.links.shops import fit, shop


def hits(model, users, wanted):
    found = model.recommend(users, k=5)
    return found.merge(wanted, left_on=["id", "candidate"], right_on=["source", "target"]).size


def test_with_times_the_ranker_learns_that_the_newest_items_sell_next(monkeypatch):
    """An item sells for a short while, least at first: a trend is over by the time it shows."""
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(0, 100, 5000))
    items = (2 * time - rng.triangular(0, 9, 10, len(time))).astype(int)
    log = pd.DataFrame({"source": rng.integers(300, size=len(time)), "target": items, "time": time})
    log = log.assign(source="u" + log.source.astype(str), target="i" + log.target.astype(str))
    past, future = log[time < 96], log[time >= 96]
    users = np.intersect1d(future.source, past.source)
    trained = hits(fit(past), users, future)
    monkeypatch.setattr("graphtide.links.training.fitting.LEAST_EDGES", 10**9)
    assert trained > 2 * hits(fit(past), users, future) > 0


def test_hidden_edges_do_not_leak_into_what_is_learned():
    """Edges drawn by popularity alone hold no other signal, so scores must follow popularity."""
    log = shop(users=500, items=200, basket=6)
    log["source"] = np.random.default_rng(0).permutation(log.source.to_numpy())
    found = fit(log).recommend([f"u{k}" for k in range(100)], k=5)
    counts = log.target.value_counts()
    assert found.candidate.isin(counts.index[:25]).mean() > 0.8
