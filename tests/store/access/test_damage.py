"""Damage is reported before a damaged value is served, exported or copied."""

import pickle
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import graphtide as gt
from graphtide._core.errors import DamagedError
from tests.depthlgp.helpers import edges
from tests.store import crashes
from tests.store.access.test_folder import files


def flip(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 0x40]))


def flip_vector(folder, vector):
    for path in folder.glob("*/*.arrays"):
        if (at := path.read_bytes().find(vector.tobytes())) >= 0:
            flip(path, at + 3)


@pytest.mark.parametrize("damage", ["missing", "truncated", "first byte", "last byte"])
def test_damage_to_a_small_model_is_reported_on_opening(tri, damage):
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


def test_a_flip_in_any_array_of_any_file_changes_no_answer(embedded, as_if_large, tmp_path):
    with gt.Store(embedded) as store:
        store.cluster(3, graph=True)
        first = store.bookmark
        store.compact()
        for k in range(5):
            store.add([(f"x{k}", f"n{j}", 2.0, 5.0) for j in range(k, 150, 9)])
        store.remove("n149")
    everyone = [f"n{k}" for k in range(149)] + [f"x{k}" for k in range(5)]

    def saved(_):
        gt.load(embedded).save(tmp_path / "copy", force=True)
        return gt.load(tmp_path / "copy").predict([("y", node) for node in everyone]).vectors

    questions = [
        lambda store: store.predict([("y", node) for node in everyone]).vectors,
        lambda store: store.predict([(f"y{node}", node) for node in everyone]).vectors,
        lambda store: store.get(everyone).to_frame().to_numpy(),
        lambda store: store.graph().to_frame().fillna(0).to_numpy(),
        lambda store: store.most_similar("x0", 200),
        lambda store: store.changes(first).upserts.to_frame().to_numpy(),
        lambda _: pickle.loads(pickle.dumps(gt.load(embedded))).embedding_.vectors,
        saved,
    ]

    def ask(question):
        try:
            with gt.Store(embedded, n_jobs=1) as store:
                return np.asarray(question(store)).tolist()
        except DamagedError:
            return None

    right, rng = list(map(ask, questions)), np.random.default_rng(0)
    assert None not in right
    assert len(list(embedded.glob("*/layer-*"))) > 1
    for path, content in files(embedded).items():
        used = np.flatnonzero(np.frombuffer(content, np.uint8))
        for part in filter(len, np.array_split(used, 12 if path.suffix == ".arrays" else 3)):
            flip(path, rng.choice(part))
            assert all(ask(q) in (None, r) for q, r in zip(questions, right, strict=True))
            if path.suffix == ".arrays":
                assert ask(lambda store: [store.verify()]) is None
            path.write_bytes(content)


def test_only_what_is_used_is_checked(embedded, as_if_large):
    flip_vector(embedded, gt.load(embedded).embedding_["n70"])
    with gt.Store(embedded) as store:
        assert len(store.get("n1")) == len(store.add(edges("x n1"))) == 1
        for use in (lambda: store.get("n70"), store.export, store.compact, store.refresh):
            with pytest.raises(DamagedError, match=r"base\.arrays does not match"):
                use()


def test_a_change_that_needs_a_damaged_row_is_not_committed(embedded, as_if_large):
    state = gt.load(embedded).state_
    flip_vector(embedded, state.base.table[state.ids.base.row("n70")])
    with gt.Store(embedded) as store:
        for batch in ("x n70", "n70 n71"):
            with pytest.raises(DamagedError):
                store.add(edges(batch))
    with gt.Store(embedded) as store:
        assert store.version == 0


def test_damage_after_the_first_use_is_not_folded_in(tri):
    with gt.Store(tri) as store:
        store.add(edges("x a"))
        model = gt.load(tri)
        flip_vector(tri, store.get("b").vectors)
        for use in (
            lambda: model.save(tri.with_name("copy")),
            store.compact,
            lambda: store.get("b"),
        ):
            with pytest.raises(DamagedError):
                use()


def test_damage_after_the_first_use_is_not_merged_into_a_new_layer(tri, as_if_large, caplog):
    with gt.Store(tri) as store:
        store.add([(f"first-{k}", "a") for k in range(200)])
    with gt.Store(tri) as store:
        (layer,) = tri.glob("*/layer-*")
        flip(layer, layer.read_bytes().index(b"first-77"))
        for batch in range(5):
            store.add([(f"{batch}-{k}", "a") for k in range(200)])
    assert "folding the journal failed" in caplog.text
    with pytest.raises(DamagedError):
        gt.load(tri)


@pytest.mark.parametrize(
    ("statement", "kept"),
    [
        ("DELETE FROM changes WHERE position = 1024", 0),
        ("DELETE FROM changes WHERE position = 3072", 2),
        ("UPDATE changes SET position = 3072000 WHERE position = 3072", 2),
        ("UPDATE changes SET content = x'00' WHERE position = 2048", 1),
    ],
)
def test_a_damaged_journal_is_reported_and_can_be_salvaged(tri, tmp_path, statement, kept):
    with gt.Store(tri) as store:
        bookmark = store.bookmark
        for node in "xyz":
            store.add([(node, "a")])
    with closing(sqlite3.connect(next(tri.glob("*/*.sqlite")), isolation_level=None)) as connection:
        connection.execute(statement)
    with pytest.raises(DamagedError, match=r"has lost .*salvage"):
        gt.load(tri)
    assert vars(gt.salvage(tri, tmp_path / "left")) == {"kept": kept, "lost": 3 - kept}
    with gt.Store(tmp_path / "left") as store:
        assert store.export().ids.tolist() == [*"abcdef", *"xyz"[:kept]]
        for since in (bookmark, 3):
            with pytest.raises(gt.StaleBookmarkError):
                store.changes(since)


def test_a_damaged_log_is_not_taken_for_a_shorter_one(embedded, tmp_path):
    with gt.Store(embedded) as store:
        for number in range(10):
            store.add(crashes.batch(number))
        copy = shutil.copytree(embedded, tmp_path / "copy")  # As a kill would leave it.
    (log,) = copy.glob("*/*-wal")
    flip(log, log.stat().st_size // 2)
    before = files(copy)
    for _ in range(2):
        with pytest.raises(DamagedError, match=r"has lost \d changes after version \d"):
            gt.Store(copy)
    left = gt.salvage(copy, tmp_path / "left")
    assert 0 < left.kept == 10 - left.lost < 10
    assert crashes.check(tmp_path / "left", set()) == set(range(left.kept))
    assert files(copy) == before


@pytest.mark.parametrize("name", ["layer-0-*", "journal.sqlite", "tally.txt"])
def test_layers_and_the_journal_stand_in_for_each_other(tri, as_if_large, tmp_path, name):
    with gt.Store(tri) as store:
        for node in "wxyz":
            store.add([(node, "a")])
        vectors = store.export().vectors
    flip(next(tri.glob(f"*/{name}")), 3)
    with pytest.raises(DamagedError, match="salvage"):
        gt.load(tri)
    assert gt.salvage(tri, tmp_path / "left").kept == 4
    np.testing.assert_array_equal(gt.load(tmp_path / "left").embedding_.vectors, vectors)
