import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from graphtide.clustering.graphs import inverted_file, neighbors


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize(("dimension", "order"), [(2, 2), (20, 2), (20, 1)])
def test_neighbours_are_exact_on_small_inputs(dimension, order, own):
    points, queries = np.random.default_rng(0).normal(size=(2, 300, dimension))
    table = cdist(points if own else queries, points, "minkowski", p=order)
    distances, rows, _ = neighbors.nearest(
        points, None if own else queries, 5, order=order, n_jobs=2
    )
    assert_array_equal(rows, table.argsort(axis=1)[:, int(own) : 5 + own])
    assert_allclose(distances, np.take_along_axis(table, rows, axis=1))


@pytest.mark.parametrize("clumped", [False, True])
def test_approximate_neighbours_are_mostly_right_and_ignore_threads(monkeypatch, clumped):
    random = np.random.default_rng(0)
    points = random.normal(size=(4000, 4)) @ random.normal(size=(4, 24))
    if clumped:
        points = 0.01 * points + random.normal(size=(20, 24))[np.arange(4000) % 20]
    table = cdist(points[:200], points)
    exact = table.argsort(axis=1)[:, 1:11]
    monkeypatch.setattr(neighbors, "EXACT_POINTS", 0)
    one, two = (neighbors.nearest(points, None, 10, n_jobs=jobs) for jobs in (1, 2))
    assert_array_equal(one.rows, two.rows)
    assert_array_equal(np.sort(one.tour), np.arange(4000))
    assert (one.rows[:200, :, None] == exact[:, None]).any(axis=2).mean() > 0.97
    scanned = neighbors.nearest(points, points[:50], 11).distances  # In single precision.
    assert_allclose(scanned, np.sort(table[:50])[:, :11], atol=1e-3)


@pytest.mark.parametrize("spread", [1, 1e-4])
def test_a_scan_is_exact_even_in_clumps_that_products_cannot_resolve(spread):
    random = np.random.default_rng(0)
    points = spread * random.normal(size=(1000, 19)) + random.normal(size=(5, 19)).repeat(200, 0)
    points = random.permutation(points).astype(np.float32)
    table = cdist(points[:500], points)
    found = inverted_file.scan_all(points, points[:500], 7, n_jobs=2)
    assert_allclose(np.take_along_axis(table, found, 1), np.sort(table)[:, :7], rtol=1e-5)


def test_lists_are_whole_when_the_probed_cells_hold_too_few_points(monkeypatch):
    monkeypatch.setattr(inverted_file, "_CELL_SIZE", 2)
    points = np.random.default_rng(0).normal(size=(200, 12))
    found, _ = inverted_file.scan_cells(points, 190, 0, 1)
    assert_array_equal(found, cdist(points, points).argsort(axis=1)[:, :190])
