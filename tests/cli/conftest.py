import pytest

import graphtide as gt
from tests.cli.shortcuts import train_briefly
from tests.depthlgp.helpers import TRI, TRI_VECTORS


@pytest.fixture(scope="module")
def fitted():
    return gt.DepthLGP(n_steps=2).fit(TRI, TRI_VECTORS)


@pytest.fixture
def model(run, fitted, monkeypatch):
    train_briefly(monkeypatch)
    gt.Graph(TRI).save("old.tsv")
    fitted.embedding_.save("vectors.txt")
    fitted.save("model")
    return "model"
