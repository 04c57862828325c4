import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from graphtide.reports import layout


def test_rows_beyond_the_sample_land_among_their_own_kind(monkeypatch):
    monkeypatch.setattr(layout, "_MOST_EXACT", 100)
    kinds = np.arange(1000) % 5
    xy = layout.lay_out(np.eye(12)[kinds] + np.random.default_rng(0).normal(0, 0.1, (1000, 12)))
    assert KNeighborsClassifier().fit(xy[:500], kinds[:500]).score(xy[500:], kinds[500:]) > 0.98
    assert len(np.unique(xy, axis=0)) == 1000
