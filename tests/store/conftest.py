import shutil

import pytest

import graphtide as gt
from graphtide.storage import folder as folders
from graphtide.store.access import locks
from tests.depthlgp.helpers import TRI, TRI_VECTORS, planted


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    gt.DepthLGP().fit(TRI, TRI_VECTORS).save(folder / "tri")
    embedder = gt.Node2Vec(n_components=8, walk_length=20, n_jobs=1)
    gt.DepthLGP(embedder=embedder, n_steps=10).fit(planted(150)[0]).save(folder / "planted")
    return folder


@pytest.fixture
def as_if_large(monkeypatch):
    """Treat small stores as large ones: check blocks on first use, and write layers often."""
    monkeypatch.setattr(folders, "_CHECKED_BYTES", 0)
    monkeypatch.setattr(locks, "_LAYER_BACKLOG", 400)


@pytest.fixture
def tri(originals, tmp_path):
    """The folder of a model of two triangles, made from given vectors."""
    return shutil.copytree(originals / "tri", tmp_path / "model")


@pytest.fixture
def embedded(originals, tmp_path):
    """The folder of a model of three communities, n0 n3 ..., n1 n4 ... and n2 n5 ..."""
    return shutil.copytree(originals / "planted", tmp_path / "model")
