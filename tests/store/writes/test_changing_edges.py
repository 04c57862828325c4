"""Sums, retries, removal and expiry of edges."""

import logging
import pickle
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.depthlgp.state.edges import LayeredEdges
from tests.depthlgp.helpers import TRI, TRI_VECTORS, edges


@pytest.fixture
def store_of(tmp_path):
    """Open a store of the two triangles, each edge followed by ``more``."""
    stores = []

    def make(*more, **options):
        graph = gt.Graph([(*edge, *more) for edge in TRI], **options)
        gt.DepthLGP(n_steps=2).fit(graph, TRI_VECTORS).save(tmp_path / str(len(stores)))
        stores.append(gt.Store(tmp_path / str(len(stores))))
        return stores[-1]

    yield make
    for store in stores:
        store.close()


def edge(store, source, target):
    frame = store.graph().to_frame(last_time=True).set_index(["source", "target"])
    return frame.loc[source, target].tolist() if (source, target) in frame.index else None


def test_a_row_without_a_weight_adds_one_to_a_sum_whatever_the_unit(store_of):
    store = store_of(5.0, repeats="sum")
    store.add([("x", "a")], batch_id="first")
    store.add([("x", "a"), ("a", "x", 2.5), ("a", "b")], batch_id="second")
    assert (edge(store, "a", "x"), edge(store, "a", "b")) == ([4.5], [6])


def test_a_blank_leaves_a_stored_weight_alone(store_of):
    store = store_of(5.0)
    store.add([("x", "a", 0.5)])
    assert store.add([("x", "a"), ("x", "b")]).n_edges == 1
    assert (edge(store, "a", "x"), edge(store, "b", "x")) == ([0.5], [5])


def test_content_is_an_id_in_any_order_and_form(store_of, tmp_path, caplog):
    store = store_of(repeats="sum")
    assert not store.add([("x", "a"), ("x", "b")]).repeated
    (tmp_path / "again.csv").write_text("source,target\nb,x\nx,a\n")
    assert store.add(tmp_path / "again.csv").repeated
    assert (store.version, "batch_id" in caplog.text) == (1, True)
    assert not store.add([("x", "a"), ("x", "b"), ("x", "b")]).repeated
    assert (edge(store, "a", "x"), edge(store, "b", "x")) == ([2], [3])


@pytest.mark.parametrize(
    "other",
    [[("a", "x", 1, 5)], [("x", "b", 1, 5)], [("x", "a", 2, 5)], [("x", "a", 1, 6)], []],
)
def test_an_id_cannot_be_used_for_other_content(store_of, other):
    store = store_of(directed=True)
    store.add([("x", "a", 1, 5)], batch_id="monday")
    store.compact()
    with pytest.raises(gt.InputError, match="'monday' was used for other content, at version 1"):
        store.add(other, batch_id="monday")
    assert store.version == 1


def test_only_a_batch_without_an_id_puts_removed_edges_back(store_of):
    store, batch = store_of(repeats="sum"), edges("x a; x b")
    store.add(batch, batch_id=7)
    store.add(batch)
    store.remove_edges(edges("a x"))
    assert store.add(batch, batch_id=7).ids.tolist() == ["x"]
    assert edge(store, "a", "x") is None
    store.add(batch)
    assert (edge(store, "a", "x"), edge(store, "b", "x")) == ([1], [2])


@pytest.mark.parametrize("batch_id", [None, "one"])
def test_a_retry_answers_for_the_same_nodes_after_a_refresh_and_a_purge(store_of, batch_id):
    store, batch = store_of(), edges("p a; y z")
    store.add(edges("p q; q r"))
    first = store.add(batch, batch_id=batch_id)
    assert (first.ids.tolist(), first.unplaced.tolist()) == (["p", "q", "r"], ["y", "z"])
    vectors = store.export()
    version = store.refresh(dict(zip(vectors.ids, 2 * vectors.vectors, strict=True))).version
    again = pickle.loads(pickle.dumps(store.add(batch, batch_id=batch_id)))
    assert (again.ids.tolist(), again.unplaced.tolist()) == (["p", "q", "r"], ["y", "z"])
    assert (again.version, again.repeated, again.inferred.any()) == (version, True, False)
    np.testing.assert_array_equal(again.vectors, store.get(again.ids).vectors)
    store.remove(["q"])
    store.compact(purge=True)
    assert store.add(batch, batch_id=batch_id).ids.tolist() == ["p", "r"]


def test_add_counts_its_edges_and_the_store_those_among_embedded_nodes(store_of, caplog):
    caplog.set_level(logging.INFO, "graphtide")
    store = store_of()
    store.add(edges("x a"))
    added = store.add(edges("a b; a c 2; a e; b f; x f; y a"))
    assert (added.n_edges, added.n_edges_between_known) == (5, 4)
    assert "4 new or heavier edges" in caplog.text
    store.remove_edges(edges("a b; x a"))
    store.remove(["d"])
    store.compact()
    settings = gt.load(store.path).state_.settings
    assert (settings.edges_gained, settings.edges_lost) == (2, 4)


def test_removing_what_is_not_there_changes_nothing(store_of, caplog):
    store = store_of()
    assert store.remove_edges(edges("b a; a b; a f")).count == 1
    assert store.remove_edges(edges("a b; a nobody")).version == 1
    assert "'nobody'" in caplog.text
    assert store.remove_edges([]).count == store.expire(before=5).count == 0
    assert "none expires" in caplog.text


@pytest.mark.parametrize(
    "before", ["2024-03-01", date(2024, 3, 1), datetime(2024, 3, 1), pd.Timestamp("2024-03-01")]
)
def test_edges_expire_by_when_they_were_last_seen(store_of, before):
    store = store_of(1, "2024-01-01")
    store.add([("a", "b", 1, "2024-03-01"), ("c", "d", 1, "2023-01-01"), ("a", "f", 1, None)])
    assert store.expire(before=before).count == len(TRI) - 1
    assert edge(store, "a", "b") == [1, 1704067200, 1709251200]
    store.refresh(TRI_VECTORS)
    assert np.isnan(edge(store, "a", "f")[1:]).all()
    assert store.expire(before="2100-01-01").count == store.graph().n_edges == 1


def test_times_must_be_of_the_kind_that_came_first(store_of):
    dated, plain = store_of(1, "2024-01-01"), store_of()
    plain.add([("x", "a", 1, 2024)])
    for store, wrong in ((dated, 1.7e9), (plain, "2024-01-01")):
        with pytest.raises(gt.InputError, match="The model's times are"):
            store.add([("a", "b", 1, wrong)])
        with pytest.raises(gt.InputError, match="The model's times are"):
            store.expire(before=wrong)
    for wrong in (None, "soon", "01/02/2024"):
        with pytest.raises(gt.InputError, match="give a number, or a date like"):
            dated.expire(before=wrong)
    assert dated.add(dated.graph().to_frame()).version == 0


def test_adding_to_a_waiting_chain_reads_none_of_it(store_of, monkeypatch):
    store = store_of()
    store.add([(f"w{k}", f"w{k + 1}") for k in range(40)] + edges("u v"))
    entries, read = LayeredEdges.entries, []
    monkeypatch.setattr(LayeredEdges, "entries", lambda *a: read.extend(a[1]) or entries(*a))
    added = store.add(edges("leaf w0; x a"))
    assert (added.ids.tolist(), added.unplaced.tolist(), read) == (["x"], ["leaf", "w0"], [])
    # The chain passes the connection on to the other group.
    assert len(store.add(edges("w40 x; leaf u"))) == 41 + len(["leaf", "u", "v", "x"])


def test_a_batch_may_merge_its_own_rows_by_another_rule(store_of):
    store = store_of()
    store.add(store.read_edges(edges("a b; b a; a b"), repeats="sum"))
    assert edge(store, "a", "b") == [3]


def test_removal_reads_only_the_ends_so_a_log_of_returns_will_do(store_of):
    store = store_of(2.0)
    returns = pd.DataFrame({"source": ["a"], "target": ["b"], "weight": -1, "time": "soon"})
    assert store.remove_edges(returns).count == store.remove_edges([("c", "a", -1)]).count == 1
