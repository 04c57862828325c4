import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import graphtide as gt
from graphtide.storage import arrays, journal
from graphtide.storage import folder as folders
from tests.depthlgp.helpers import edges


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".sqlite-shm")
    return {path: path.read_bytes() for path in found}


def test_a_folder_holds_plain_arrays_and_is_mapped(tri):
    for path in tri.glob("*/*.npy"):
        np.load(path, allow_pickle=False)
    assert {path.suffix for path in files(tri)} == {".json", ".npy", ".sqlite"}
    model = gt.load(tri)
    model.predict(edges("x a; y x"))
    array = model.embedding_.vectors
    while isinstance(array.base, np.ndarray):
        array = array.base
    assert isinstance(array, np.memmap)
    assert "strings" not in vars(model.state_.base.ids)


@pytest.mark.parametrize("damage", ["missing", "truncated", "first byte", "last byte"])
def test_damage_to_any_file_is_reported(tri, damage):
    for path, content in files(tri).items():
        if damage == "missing":
            path.unlink()
        elif damage == "truncated":
            path.write_bytes(content[: len(content) // 2])
        elif damage == "first byte":
            path.write_bytes(b"?" + content[1:])
        elif path.suffix != ".sqlite":  # Its last byte is unused.
            path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
        else:
            continue
        with pytest.raises(gt.InputError, match=f"is damaged: .*{path.name}"):
            gt.load(tri)
        path.write_bytes(content)
    gt.load(tri)


def test_damage_inside_a_large_array_is_never_folded_in(tri, monkeypatch):
    monkeypatch.setattr(arrays, "_VERIFIED_BYTES", 0)
    (path,) = tri.glob("*/vectors.npy")
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    with gt.Store(tri) as store:
        store.add(edges("x a"))
        with pytest.raises(gt.InputError, match=r"vectors\.npy does not match"):
            store.compact()


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM changes WHERE position = 1024", "UPDATE changes SET content = x'00'"],
)
def test_a_damaged_journal_is_reported(tri, statement):
    with gt.Store(tri) as store:
        store.add(edges("x a"))
        store.add(edges("y a"))
    with closing(sqlite3.connect(next(tri.glob("*/*.sqlite")), isolation_level=None)) as connection:
        connection.execute(statement)
    with pytest.raises(gt.InputError, match="lost a change"):
        gt.load(tri)


def test_a_blanked_row_of_a_large_table_gives_no_vector(tri, monkeypatch):
    monkeypatch.setattr(arrays, "_VERIFIED_BYTES", 0)
    table = np.load(next(tri.glob("*/table.npy")), mmap_mode="r+")
    table[0] = 0
    table.flush()
    with gt.Store(tri) as store, pytest.raises(gt.InputError, match="damaged"):
        store.add(edges("x a; x b"))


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
    (tri / "manifest.json").write_text(json.dumps(content | {"format": 2}))
    with pytest.raises(gt.InputError, match="format 2, from a newer graphtide"):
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
    model = gt.load(tri)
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


def test_a_store_of_format_1_opens_whole(tmp_path):
    """The fixture is never regenerated: it stands for what users have stored."""
    fixture = Path(__file__).parent / "format-1"
    expected = json.loads((fixture / "expected.json").read_text())
    with gt.Store(shutil.copytree(fixture / "store", tmp_path / "store")) as store:
        for _ in range(2):
            assert store.export().to_frame().to_dict("list") == expected["vectors"]
            assert store.graph().to_frame().to_dict("list") == expected["edges"]
            assert store.changes(1).removed.tolist() == expected["removed"]
            assert (store.version, store.space) == (expected["version"], expected["space"])
            placed = store.predict(expected["batch"])
            np.testing.assert_allclose(placed.vectors, expected["placed"], atol=1e-5)
            np.testing.assert_allclose(placed.confidence, expected["confidence"], atol=1e-5)
            assert placed.clusters.tolist() == expected["clusters"]
            store.compact()
        assert store.refresh().space == expected["space"] + 1
