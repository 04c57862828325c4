import numpy as np

from graphtide.reports.palette import PALETTE, middles, spread_colors


def test_a_number_goes_to_the_main_part_of_its_cluster_and_not_into_a_gap():
    x = np.r_[np.linspace(0, 1, 45), np.linspace(20, 60, 20), np.linspace(70, 90, 35), 5]
    found = middles(np.c_[x, 0 * x], np.r_[np.full(100, 7), 2])
    assert list(found) == [7, 2]
    assert (x[found[7]] <= 1, found[2]) == (True, 100)


def test_neighbouring_clusters_get_different_colours():
    grid = np.random.default_rng(0).permutation(np.indices((6, 6)).reshape(2, -1).T)
    colors = np.array(list(spread_colors(grid, {k: k for k in range(36)}).values()))
    touching = np.abs(grid[:, None] - grid).sum(axis=2) == 1
    assert not (touching & (colors[:, None] == colors)).any()
    assert len(set(colors[: len(PALETTE)])) == len(PALETTE)
