import numpy as np
from matplotlib.figure import Figure

import graphtide as gt
from graphtide.reports.cluster_plot import draw_clusters


def test_numbers_sit_on_their_clusters_and_the_legend_gives_sizes(tmp_path, monkeypatch):
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    points = np.r_[10 * ring, np.random.default_rng(0).normal(0, 0.5, (60, 2))]
    clusters, figures = gt.FokkerPlanckClustering(2).fit(points), []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    draw_clusters(clusters, tmp_path / "plot.png")
    items, tree = figures[0].axes
    radii = {text.get_text(): round(np.hypot(*text.get_position()) / 10) for text in items.texts}
    assert radii == {"0": 1, "1": 0}
    assert [text.get_text() for text in figures[0].legends[0].texts] == ["0 (120)", "1 (60)"]
    assert "time" not in tree.get_ylabel() + tree.get_title()
