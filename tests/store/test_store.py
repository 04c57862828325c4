import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphtide as gt
from graphtide.store.access import locks
from tests.depthlgp.helpers import TRI, TRI_VECTORS, cosine, edges, two_sided


def test_a_new_item_of_a_new_user_lands_among_items(tmp_path):
    gt.DepthLGP().fit(*two_sided()).save(tmp_path / "model")
    with gt.Store(tmp_path / "model") as store:
        store.add(edges("x i0; x i1; x i2"))
        assert store.add(edges("x j")).ids.tolist() == ["j", "x"]
        assert store.most_similar("j", 1)[0][0] in {f"i{k}" for k in range(10)}


def test_waiting_nodes_are_placed_when_connected(tri):
    with gt.Store(tri) as store:
        assert store.add(edges("m n; n o; q q")).unplaced.tolist() == ["m", "n", "o", "q"]
        with pytest.raises(gt.InputError, match="no vector yet"):
            store.get("m")
        store.compact()
        assert store.add([("m", "a")]).ids.tolist() == ["m", "n", "o"]
        assert store.info()["waiting"] == 1


def test_only_revise_moves_an_inferred_vector(tri):
    with gt.Store(tri) as store:
        first = store.add(edges("x a"))["x"]
        later = edges("x d; x e; x f")
        np.testing.assert_array_equal(store.add(later)["x"], first)
        revised = store.add(later, revise=True)["x"]
        fresh = gt.DepthLGP().fit(TRI, TRI_VECTORS).predict(edges("x a") + later)["x"]
        np.testing.assert_allclose(revised, fresh, atol=1e-5)
        assert store.get("a").vectors.tolist() == [[1, 0]]
        assert store.version == 3


def test_a_failed_call_changes_nothing(tri):
    with gt.Store(tri) as store:
        with pytest.raises(gt.InputError, match="row 2"):
            store.add(edges("x a; y a -1"))
        with pytest.raises(gt.InputError, match="no node 'typo'"):
            store.remove(["a", "typo"])
        with pytest.raises(gt.InputError, match="every node"):
            store.remove(list("abcdef"))
        assert (store.version, len(store.export())) == (0, 6)
        store.remove("a")
        store.remove(["a"])
        assert store.version == 1
    with pytest.raises(gt.InputError, match="closed"):
        store.export()


def test_purge_leaves_no_trace_in_any_file(embedded):
    def traces():
        files = [path.read_bytes() for path in embedded.rglob("*") if path.is_file()]
        return [any(secret in content for content in files) for secret in secrets]

    with gt.Store(embedded) as store, gt.Store(embedded) as bystander:
        store.add([("secret-one", "n1"), ("secret-waiting", "other")])
        store.cluster(3)
        store.add([("secret-two", "n2")])
        gone = ["secret-one", "secret-two", "n149"]
        secrets = [b"secret-", b"n149", *(row.tobytes() for row in store.get(gone).vectors)]
        assert all(traces())
        store.remove([*gone, "secret-waiting"])
        version = bystander.version
        store.compact(purge=True)
        assert not any(traces())
        with pytest.raises(gt.InputError, match="full export"):
            bystander.changes(version - 1)
        assert store.add([("later", "n3")]).clusters is not None


def test_purging_again_finishes_a_purge_that_was_killed(tri, monkeypatch):
    with gt.Store(tri) as store:
        store.remove("f")
        with monkeypatch.context() as patched:
            patched.setattr("graphtide.storage.folder.delete", lambda _: None)
            store.compact(purge=True)
        assert len(list(tri.glob("generation-*"))) == 2
        store.compact(purge=True)
        assert (len(list(tri.glob("generation-*"))), len(store.export())) == (1, 5)


def test_a_loaded_model_stays_as_it_was_and_saves_whole(tri, tmp_path):
    with gt.Store(tri) as store:
        store.add(edges("x a"))
        model = gt.load(tri)
        store.remove("x")
        store.compact(purge=True)
    model.save(tmp_path / "copy")
    for copy in (model, pickle.loads(pickle.dumps(model)), gt.load(tmp_path / "copy")):
        assert copy.predict(edges("y x")).ids.tolist() == ["y"]
        assert copy.embedding_.inferred.tolist() == [False] * 6 + [True]


def test_threads_share_a_store(tri, monkeypatch):
    monkeypatch.setattr(locks, "_COMPACTION", (0, 20_000))
    monkeypatch.setattr(locks, "_LAYER_BACKLOG", 300)

    def work(k):
        store.add([(f"p{k}", "a"), (f"q{k}", f"p{k}")])
        assert len(store.export()) % 2 == 0
        return store.most_similar(f"q{k}", among="p")

    with gt.Store(tri) as store, ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(60)))
        assert (store.version, len(store.export())) == (60, 126)


def test_info_follows_the_confidence_and_advises_a_refresh(tri):
    with gt.Store(tri) as store:
        assert (store.info()["confidence_trend"], store.info()["refresh_advised"]) == ([], False)
        batches = [[(f"x{k}", f"x{k - 1}" if k else "a")] for k in range(4)]
        expected = [float(store.add(batch).confidence[-1]) for batch in batches]
        info = store.info()
    assert info["confidence_trend"] == expected
    assert (info["inferred_share"], info["refresh_advised"]) == (0.4, True)


def test_refresh_embeds_again_in_the_old_orientation(embedded):
    with gt.Store(embedded) as store:
        store.add([("x", f"n{k}") for k in (0, 3, 6, 9)])
        old, settings = store.export(), store.info()["embedder"]
        done = store.refresh()
        new = store.export()
        assert (done.version, done.space, done.aligned) == (2, 2, True)
        assert store.info()["embedder"] == settings
        with pytest.raises(gt.InputError, match="full export"):
            store.changes(1)
        assert len(store.changes(2).upserts) == 0
    assert not new.inferred.any()
    assert 0.8 < cosine(old.vectors, new[old.ids]).mean() < 1
    assert 0.7 < done.given_cosine < 1
    assert 0.5 < done.inferred_cosine < 1


def test_refresh_never_substitutes_an_embedder(tri):
    turned = {node: (-y, x) for node, (x, y) in TRI_VECTORS.items()}
    with gt.Store(tri) as store:
        with pytest.raises(gt.InputError, match=r"--vectors.*--method"):
            store.refresh()
        assert store.refresh(turned).given_cosine == pytest.approx(1)
        np.testing.assert_allclose(store.get("b").vectors, [[1, 0.1]], atol=1e-6)
        assert not store.refresh(turned, align=False).aligned
        assert store.get("a").vectors.tolist() == [[0, 1]]
        store.remove("f")
        wider = store.refresh({node: (*v, 1) for node, v in turned.items()})
        assert (wider.aligned, wider.given_cosine, wider.space) == (False, None, 4)
        assert store.export().vectors.shape == (5, 3)


def test_removed_nodes_stay_removed_through_refreshes(tri):
    class Meddling:
        def fit_transform(self, _):
            store.add(edges("x a"))
            store.remove("x")
            return TRI_VECTORS | {"x": (1, 1)}

    with gt.Store(tri) as store:
        store.remove("f")
        store.refresh(embedder=Meddling())
        store.refresh(TRI_VECTORS | {"x": (1, 1)})
        store.remove(["f", "x"])
        assert (sorted(store.export().ids), store.info()["removed"]) == (list("abcde"), 2)


def test_refresh_does_not_pass_a_guess_off_as_given(tri, caplog):
    with gt.Store(tri) as store:
        store.add(edges("x a; y b"))
        store.remove("a")
        store.refresh(store.get(list("bcdefy")))
        assert "x" not in store.export()
    assert "1 vector is marked as inferred" in caplog.text


def test_a_batch_sent_again_after_a_refresh_changes_nothing(tri):
    with gt.Store(tri) as store:
        store.add([("x", "a"), *((f"y{k}", "b", 5.0) for k in range(20))])
        version = store.refresh(store.export()).version
        store.add([("x", "a")])
        assert store.version == version


def test_clusters_keep_their_ids_when_all_their_first_members_have_gone(embedded):
    with gt.Store(embedded) as store:
        store.cluster(3)
        batch = [(f"x{k}", f"n{(k + 3 * j) % 150}") for k in range(90) for j in range(4)]
        before = store.add(batch)
        store.remove([f"n{k}" for k in range(150)])
        store.cluster(3)
        assert np.mean(store.get(before.ids).clusters == before.clusters) > 0.9


def test_refresh_keeps_vectors_without_edges(tmp_path):
    gt.DepthLGP().fit(TRI, TRI_VECTORS | {"alone": (5, 5)}).save(tmp_path / "model")
    with gt.Store(tmp_path / "model") as store:
        store.refresh(embedder=gt.Node2Vec(n_components=2))
        assert store.get("alone").vectors.tolist() == [[5, 5]]


def test_changes_made_during_a_refresh_survive_it(embedded):
    class Meddling(gt.Node2Vec):
        def fit_transform(self, graph):
            with gt.Store(embedded) as other:
                other.add(edges("x n0; x n3; m n; n1 n2 4"))
                other.remove(["n5", "n6", "early"])
                other.add(edges("n6 n9"))
                other.compact(purge=True)
                expected.append(other.graph().to_frame())
            return super().fit_transform(graph)

    expected = []
    with gt.Store(embedded) as store:
        store.add(edges("early waiting"))
        assert store.refresh(embedder=Meddling(n_components=5)).version == 6
        assert store.graph().to_frame().equals(expected[0])
        exported = store.export()
    assert sorted(exported.ids[exported.inferred]) == ["n6", "x"]
    assert exported.vectors.shape[1] == 5


@pytest.mark.parametrize("graph", [False, True])
def test_saved_clusters_reach_newcomers_and_keep_their_ids(embedded, graph):
    def clusters(embedding):
        return dict(zip(embedding.ids, embedding.clusters.tolist(), strict=True))

    with gt.Store(embedded) as store:
        store.cluster(3, graph=graph, save=False)
        assert (store.version, store.predict(edges("x n0")).clusters) == (0, None)
        store.cluster(3, graph=graph)
        first = clusters(store.export())
        assert len(store.changes(0).upserts) == 150
        homes = [np.bincount([first[f"n{k}"] for k in range(g, 150, 3)]).argmax() for g in range(3)]
        assert sorted(homes) == [0, 1, 2]
        smallest = homes.index(2)
        batch = [
            (f"x{k}", f"n{3 * ((k + j) % 50) + smallest}") for k in range(40) for j in range(4)
        ]
        batch.append(("y", "x0"))
        assert set(store.predict(batch).clusters) == set(store.add(batch).clusters) == {2}
        assert gt.load(embedded).predict([("z", "x1")]).clusters.tolist() == [2]
        for again in (lambda: store.cluster(3, graph=graph), store.refresh):
            again()
            now = clusters(store.export())
            assert now["x0"] == 2
            assert np.mean([now[node] == first[node] for node in first]) > 0.9


def test_a_write_names_its_version_and_space(tri):
    with gt.Store(tri) as store:
        added = pickle.loads(pickle.dumps(store.add(edges("x a; p q"))))
        assert (added.version, added.space, added.unplaced.tolist()) == (1, 1, ["p", "q"])
        assert [vars(store.remove(["x", "p"])) for _ in range(2)] == [
            {"count": count, "version": 2, "space": 1} for count in (2, 0)
        ]


def test_pinned_reads_see_one_version(tri):
    with gt.Store(tri) as store, gt.Store(tri) as writer:
        with store.pinned():
            writer.add(edges("x a"))
            assert (store.version, len(store.export())) == (0, 6)
            with pytest.raises(gt.InputError, match="pinned"):
                store.add(edges("y a"))
        assert store.version == 1
