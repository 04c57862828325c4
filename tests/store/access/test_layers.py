"""Layers and compaction change what a store costs, and nothing that it answers."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphtide as gt
from graphtide.depthlgp.saved.names import snapshot_to_disk
from graphtide.depthlgp.state import receipts
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.receipts import Receipt
from graphtide.depthlgp.state.snapshot import Part
from graphtide.store.access import locks
from tests.depthlgp.helpers import TRI, TRI_VECTORS, edges


def commit(folder, **parts):
    opened = locks.Access(Path(folder), 1)
    with opened.changing() as (_, commit):
        commit(Change(**parts))
    opened.close()


def grow(stores, rng, steps):
    for _ in range(steps):
        store = stores[rng.integers(len(stores))]
        ids = store.export().ids
        if rng.random() < 0.2:
            store.remove(rng.choice(ids))
        else:
            names = [*rng.choice(ids, 6), *(f"x{k}" for k in rng.integers(80, size=4))]
            store.add(rng.permutation(names).reshape(-1, 2).tolist(), revise=rng.random() < 0.3)


def test_layers_give_the_bits_that_replaying_does(embedded, as_if_large, tmp_path):
    with gt.Store(embedded) as one, gt.Store(embedded) as other:
        grow([one, other], np.random.default_rng(0), 60)
    replayed = shutil.copytree(embedded, tmp_path / "bare", ignore=shutil.ignore_patterns("layer*"))
    assert 1 < len(list(embedded.glob("*/layer-*"))) < 10
    states = [gt.load(folder).state_ for folder in (embedded, replayed)]
    for name in states[1].row_arrays():
        first, second = (s.row_arrays()[name].between(0, len(s.ids)) for s in states)
        assert first.tobytes() == second.tobytes()
    first, second = (snapshot_to_disk(state.snapshot()) for state in states)
    assert first[:2] == second[:2]
    assert {k: v.tobytes() for k, v in first[2].items()} == {
        k: v.tobytes() for k, v in second[2].items()
    }


def test_search_follows_every_change(embedded, as_if_large):
    rng = np.random.default_rng(2)
    with gt.Store(embedded) as store:
        for _ in range(30):
            grow([store], rng, rng.integers(1, 3))
            exported = store.export()
            node = rng.choice(exported.ids)
            expected = dict(exported.most_similar(node, 500))
            for searcher in (store, gt.Store(embedded)):
                found = searcher.most_similar(node, 500)
                assert (len(found), dict(found)) == (
                    len(expected),
                    pytest.approx(expected, abs=1e-5),
                )


def test_threads_may_be_the_first_to_read_the_same_rows(embedded, as_if_large):
    with gt.Store(embedded) as store:
        grow([store], np.random.default_rng(1), 20)
        requests = [[("y", node)] for node in store.export().ids for _ in range(2)]
        expected = [store.predict(request).vectors for request in requests]
    with ThreadPoolExecutor(4) as pool:
        found = [placed.vectors for placed in pool.map(gt.load(embedded).predict, requests)]
    np.testing.assert_array_equal(found, expected)


def test_the_base_is_rewritten_only_when_the_journal_is_long(tri, monkeypatch):
    (base,) = tri.glob("*/base.arrays")
    with gt.Store(tri) as store:
        store.add([(f"y{k}", "a") for k in range(3000)])
    assert [path.name for path in base.parent.glob("layer-*")] == ["layer-0-1.arrays"]
    monkeypatch.setattr(locks, "_COMPACTION", (1 / 4, 0))
    with gt.Store(tri) as store:
        store.add(edges("x a"))
        assert not base.exists()
        (base,) = tri.glob("*/base.arrays")
        store.add(edges("z a"))
        assert base.exists()


def test_a_layer_that_cannot_be_written_fails_no_change(tri, as_if_large, monkeypatch, caplog):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("graphtide.storage.layers.write_arrays", full_disk)
    with gt.Store(tri) as store:
        assert [store.add([(node, "a")]).version for node in "xyz"] == [1, 2, 3]
    assert caplog.text.count("The change is saved") == 1
    assert not list(tri.glob("*/*.partial"))


def forms(folder, tmp_path):
    """Yield a store's state as it is, saved, pickled and compacted."""
    model = gt.load(folder)
    yield model.state_
    model.save(tmp_path / "copy", force=True)
    yield gt.load(tmp_path / "copy").state_
    yield pickle.loads(pickle.dumps(model)).state_
    with gt.Store(folder) as store:
        store.compact()
    yield gt.load(folder).state_
    yield pickle.loads(pickle.dumps(gt.load(folder))).state_


@pytest.fixture(params=[0, 4000], ids=["layers", "journal"])
def either_way(request, as_if_large, monkeypatch):
    monkeypatch.setattr(locks, "_LAYER_BACKLOG", request.param)


def test_parts_and_settings_last_until_they_are_replaced(tri, tmp_path, either_way):
    arrays = {"grid": np.arange(6.0).reshape(2, 3).T, "none": np.zeros((0, 2)), "one": np.array(7)}
    commit(tri, parts={"kept": Part({"k": 1}, {"old": np.ones(2)}), "gone": Part({}, {})})
    commit(tri, parts={"kept": Part({"k": [2]}, arrays)}, settings={"reading": {"repeats": "sum"}})
    commit(tri, parts={"gone": None})
    for state in forms(tri, tmp_path):
        assert ("gone" in state.parts, state.reading.repeats, state.edited) == (False, "sum", False)
        assert state.parts["kept"].values == {"k": [2]}
        np.testing.assert_equal(dict(state.parts["kept"].arrays), arrays)


def test_arrays_of_nodes_follow_their_nodes(tri, tmp_path, either_way):
    with gt.Store(tri) as store:
        store.add(edges("p q"))
        store.add(edges("x a"))
        commit(tri, node_arrays={"tags": (np.arange(1, 9), np.arange(2, 18).reshape(8, 2))})
        store.remove(["c", "q"])
        store.add(edges("y a; c d"))
    for state in forms(tri, tmp_path):
        rows = np.arange(len(state.ids))
        found = dict(
            zip(
                state.ids.take(rows).strings,
                state.node_arrays["tags"].take(rows)[:, 0],
                strict=True,
            )
        )
        assert found == dict(zip("abcdefpqxy", [0, 2, 0, 6, 8, 10, 12, 0, 16, 0], strict=True))


def test_receipts_outlive_compaction_and_refresh(tmp_path, either_way, monkeypatch):
    gt.DepthLGP(n_steps=0).fit(TRI, TRI_VECTORS).save(tri := tmp_path / "model")

    def answers(state):
        found = [state.receipts.get(bytes([k]) * 16) for k in range(100, 104)]
        return [r and (r.content, "".join(state.ids.take(r.rows).strings)) for r in found]

    with gt.Store(tri) as store:
        store.add(edges("p q"))
        store.add(edges("X a; Y b"))
        for k, rows in enumerate([[0], [9, 8, 6], []]):
            commit(tri, receipt=Receipt(bytes([100 + k]) * 16, bytes(16), np.array(rows, int)))
        for state in forms(tri, tmp_path):
            assert answers(state) == [(bytes(16), nodes) for nodes in ("a", "YXp", "")] + [None]
        monkeypatch.setattr(receipts, "MOST_RECEIPTS", 2)
        store.refresh(TRI_VECTORS)
        store.remove("X")
        store.compact(purge=True)
    assert answers(gt.load(tri).state_) == [None, (bytes(16), "Yp"), (bytes(16), ""), None]
