import logging

import numpy as np
import pytest

import graphtide as gt
from tests.depthlgp.helpers import TRI


@pytest.mark.parametrize("kind", [gt.Node2Vec, gt.LINE, gt.GraRep])
def test_an_embedder_ignores_direction_and_says_so(kind, caplog):
    embedder = kind(n_components=4, n_jobs=1)
    with caplog.at_level(logging.INFO):
        plain = embedder.fit_transform(TRI)
        assert "undirected" not in caplog.text
        directed = embedder.fit_transform(gt.Graph(TRI, directed=True))
    assert f"{kind.__name__} treats every edge as undirected" in caplog.text
    np.testing.assert_array_equal(directed.vectors, plain.vectors)
