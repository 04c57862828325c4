import numpy as np
import pytest
import scipy.sparse as sp

from graphtide.features import regression


@pytest.mark.parametrize("most_gram", [0, 100])
@pytest.mark.parametrize("density", [0.1, 1])
def test_the_regression_equals_the_dense_formula(density, most_gram, monkeypatch):
    monkeypatch.setattr(regression, "_MOST_GRAM", most_gram)
    monkeypatch.setattr(regression, "_PENALTIES", np.float32([2]))
    monkeypatch.setattr(regression, "_TOLERANCE", 1e-6)
    rng = np.random.default_rng(0)
    x = np.float32(rng.normal(size=(200, 30)) * (rng.random((200, 30)) < density))
    y = np.float32(x @ rng.normal(size=(30, 5)))
    found, _ = regression.cross_fit(sp.csr_array(x), y, seed=0, n_jobs=2)
    np.testing.assert_allclose(found, np.linalg.solve(x.T @ x + 2 * np.eye(30), x.T @ y), atol=1e-3)


def test_a_row_is_predicted_without_itself(monkeypatch):
    monkeypatch.setattr(regression, "_PENALTIES", np.float32([0.1]))
    y = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    found, predicted = regression.cross_fit(sp.eye_array(40, format="csr"), y, seed=0, n_jobs=1)
    np.testing.assert_allclose(found, y / 1.1, atol=1e-3)
    assert not predicted.any()
