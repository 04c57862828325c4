"""The fixtures are never regenerated: they stand for what users have stored.

The first has weights, times and clusters of vectors. The second, `killed`, is two-sided, keeps
latent states, has clusters of its graph, and has changes that are only in the write-ahead log.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphtide as gt
from graphtide.storage import folder as folders
from tests.store import crashes
from tests.store.access.test_folder import files


@pytest.fixture(params=["", "killed"])
def old(request, tmp_path):
    fixture = Path(__file__).parent / "format-1" / request.param
    expected = json.loads((fixture / "expected.json").read_text())
    return shutil.copytree(fixture / "store", tmp_path / "store"), expected


def format_of(folder):
    return json.loads((folder / "manifest.json").read_text())["format"]


def assert_whole(store, expected):
    store.verify()
    assert store.export().to_frame().to_dict("list") == expected["vectors"]
    frame = store.graph().to_frame()
    assert frame[list(expected["edges"])][["source", "target"]].to_dict("list") == {
        end: expected["edges"][end] for end in ("source", "target")
    }
    for column in expected["edges"].keys() - {"source", "target"}:
        known = frame[column].notna()  # Format 1 made up a time for an edge without one.
        assert known.mean() > 0.8
        assert frame[column][known].tolist() == np.array(expected["edges"][column])[known].tolist()
    assert store.changes(1).removed.tolist() == expected["removed"]
    assert (store.version, store.space) == (expected["version"], expected["space"])
    placed = store.predict(expected["batch"])
    np.testing.assert_allclose(placed.vectors, expected["placed"], atol=1e-5)
    np.testing.assert_allclose(placed.confidence, expected["confidence"], atol=1e-5)
    assert placed.clusters.tolist() == expected["clusters"]


def test_it_opens_whole_and_is_the_same_once_compacted(old):
    folder, expected = old
    with gt.Store(folder) as store:
        assert_whole(store, expected)
        bookmark = store.bookmark
        assert format_of(folder) == 1
        store.compact()
        assert_whole(store, expected)
        assert (format_of(folder), store.bookmark) == (2, bookmark)
        assert store.refresh().space == expected["space"] + 1


def test_it_opens_without_the_right_to_write(old, monkeypatch):
    folder, expected = old
    before = files(folder)
    monkeypatch.setattr(os, "access", lambda *_: False)
    with gt.Store(folder) as store:
        assert_whole(store, expected)
    assert files(folder) == before
    assert not list(folder.glob("*/*-shm"))


def test_the_first_change_migrates_it_and_a_failed_one_does_not(old):
    folder, expected = old
    with gt.Store(folder) as store, gt.Store(folder) as follower:
        bookmark, placed = follower.bookmark, follower.predict(expected["batch"])
        with pytest.raises(gt.InputError, match="no node"):
            store.remove("typo")
        assert format_of(folder) == 1
        added = store.add(expected["batch"])
        assert (format_of(folder), added.version) == (2, expected["version"] + 1)
        np.testing.assert_array_equal(added[placed.ids], placed.vectors)
        assert sorted(follower.changes(bookmark).upserts.ids) == placed.ids.tolist()
        assert set(follower.export().ids) == {*expected["vectors"]["id"], *placed.ids}
    assert not list(folder.glob("*/*.npy"))


def die_migrating(folder, batch, step, pipe):
    original = getattr(folders, step)

    def dying(*arguments):
        original(*arguments)
        os.kill(os.getpid(), 9)

    setattr(folders, step, dying)
    gt.Store(folder, n_jobs=1).add(batch)


@pytest.mark.parametrize("step", ["create_journal", "write_arrays", "write_manifest"])
def test_a_kill_during_the_migration_loses_nothing(old, step):
    folder, expected = old
    process, pipe = crashes.start(die_migrating, folder, expected["batch"], step)
    crashes.acknowledged(process, pipe)
    assert len(list(folder.glob("generation-*"))) == 2
    with gt.Store(folder) as store:
        if step != "write_manifest":
            assert_whole(store, expected)
        store.add(expected["batch"])
        assert store.version == expected["version"] + 1
        vectors = expected["vectors"]
        assert store.get(vectors["id"]).vectors[:, 0].tolist() == vectors["x0"]
        store.compact(purge=True)
    assert len(list(folder.iterdir())) == 2


def test_its_damage_is_reported(old):
    (path,) = old[0].glob("*/vectors.npy")
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    with pytest.raises(gt.InputError, match=r"damaged: vectors\.npy"):
        gt.load(old[0])
