import json
import mmap
import os
import stat

import numpy as np
import pytest

import graphtide as gt
from graphtide.storage import folder as folders
from graphtide.storage import journal
from tests.depthlgp.helpers import TRI, TRI_VECTORS, edges


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".sqlite-shm")
    return {path: path.read_bytes() for path in found}


def test_a_folder_is_mapped_and_not_read(tri):
    assert {path.suffix for path in files(tri)} == {".json", ".arrays", ".sqlite", ".txt"}
    model = gt.load(tri)
    model.predict(edges("x a; y x"))
    array = model.embedding_.vectors
    while isinstance(array, np.ndarray):
        array = array.base
    assert isinstance(array.obj, mmap.mmap)
    assert "strings" not in vars(model.state_.ids.base)


def test_a_huge_change_takes_several_rows(tri, monkeypatch):
    monkeypatch.setattr(journal, "_PART_BYTES", 100)
    with gt.Store(tri) as store:
        placed = store.add(edges("x a; y x"))
        store.add(edges("z y"))
    np.testing.assert_array_equal(gt.load(tri).embedding_[["x", "y"]], placed.vectors)


def test_an_edited_or_newer_manifest_says_so(tri):
    content = json.loads((tri / "manifest.json").read_text())
    content["settings"]["unit"] = 2.0
    (tri / "manifest.json").write_text(json.dumps(content))
    with pytest.raises(gt.InputError, match="checksum"):
        gt.load(tri)
    (tri / "manifest.json").write_text(json.dumps(content | {"format": 3}))
    with pytest.raises(gt.InputError, match="format 3, from a newer graphtide"):
        gt.load(tri)


def test_other_paths_are_not_models(tmp_path):
    (tmp_path / "file").write_text("mine")
    for name, cause in [
        ("none", "does not exist"),
        ("file", "is a file"),
        (".", "not a graphtide"),
    ]:
        with pytest.raises(gt.InputError, match=cause):
            gt.load(tmp_path / name)


def test_only_an_unedited_model_is_replaced_and_only_by_force(tri, tmp_path):
    model = gt.DepthLGP(n_steps=0).fit(TRI, TRI_VECTORS)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "manifest.json").write_text("{}")
    with pytest.raises(gt.InputError, match="not a model"):
        model.save(tmp_path / "mine", force=True)
    with pytest.raises(gt.InputError, match="--force"):
        model.save(tri)
    (tri / "notes.txt").write_text("mine")
    with gt.Store(tri) as store:
        model.save(tri, force=True)
        assert (store.version, store.space, (tri / "notes.txt").read_text()) == (1, 2, "mine")
        store.add(edges("x a"))
        for _ in range(2):
            with pytest.raises(gt.InputError, match="added or removed nodes"):
                model.save(tri, force=True)
            store.compact()
        assert "x" in store.export()


@pytest.mark.parametrize("name", ["model", "new"])
def test_an_interrupted_save_leaves_everything_as_it_was(tri, tmp_path, monkeypatch, name):
    def interrupt(_):
        raise KeyboardInterrupt

    model, before = gt.load(tri), files(tmp_path)
    monkeypatch.setattr(folders, "create_journal", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.save(tmp_path / name, force=True)
    assert files(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_store_can_be_read_without_the_right_to_write(tri, monkeypatch):
    with gt.Store(tri) as store:
        store.add(edges("x a"))
    before = files(tri)
    monkeypatch.setattr(os, "access", lambda *_: False)
    with gt.Store(tri) as store:
        assert store.predict(edges("y x")).ids.tolist() == ["y"]
        assert files(tri) == before
        with pytest.raises(PermissionError, match="no permission"):
            store.add(edges("y x"))


def test_a_backup_can_be_repeated_until_it_goes_its_own_way(tmp_path):
    gt.DepthLGP(n_steps=0).fit(TRI, TRI_VECTORS).save(tri := tmp_path / "model")
    backup = tmp_path / "backup"
    with gt.Store(tri) as store:
        steps = [
            lambda: None,
            lambda: store.add(edges("x a")),
            lambda: store.remove("x"),
            lambda: store.compact(purge=True),
            lambda: store.refresh(TRI_VECTORS),
        ]
        for step in steps:
            step()
            gt.load(tri).save(backup, force=True)
            with gt.Store(backup) as copy:
                assert (copy.bookmark, copy.space) == (store.bookmark, store.space)
        older = gt.load(tri)
        store.add(edges("y a"))
        with gt.Store(backup) as copy:
            copy.add(edges("z a"))
    for model, path in [(gt.load(tri), backup), (older, tri)]:
        with pytest.raises(gt.InputError, match="would lose"):
            model.save(path, force=True)


def test_new_files_keep_the_owner_and_the_modes(tri, as_if_large):
    def kinds():
        found = {(path.is_dir(), path.stat()) for path in tri.rglob("*")}
        return {(is_dir, s.st_uid, s.st_gid, stat.S_IMODE(s.st_mode)) for is_dir, s in found}

    for path in tri.rglob("*"):
        path.chmod(0o770 if path.is_dir() else 0o660)
        if os.geteuid() == 0:
            os.chown(path, 1234, 5678)
    before = kinds()
    with gt.Store(tri) as store:
        for _ in range(2):
            for _ in range(2):
                store.add([(f"x{store.version}", "a")])
            assert len(list(tri.glob("*/layer-*"))) == 1
            assert kinds() == before
            store.compact()
            assert kinds() == before
