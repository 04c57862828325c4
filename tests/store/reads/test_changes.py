import shutil

import pytest

import graphtide as gt
from tests.depthlgp.helpers import TRI, TRI_VECTORS, edges


def test_every_bookmark_holds_through_writers_layers_and_compaction(tri, as_if_large):
    bookmarks = []
    for k in range(4):
        with gt.Store(tri) as store:
            for j in range(3):
                bookmarks.append(store.bookmark)
                store.add([(f"x{3 * k + j}", "a")])
            if k == 1:
                store.compact()
    with gt.Store(tri) as store:
        for version, bookmark in enumerate(bookmarks):
            for since in (bookmark, version, str(version)):
                changes = store.changes(since)
                assert changes.upserts.ids.tolist() == [f"x{k}" for k in range(version, 12)]
                assert changes.bookmark == store.bookmark
        assert len(store.changes(store.bookmark).upserts) == 0


@pytest.mark.parametrize("copy", [shutil.copytree, lambda path, to: gt.load(path).save(to)])
def test_a_restored_store_refuses_only_the_future_that_it_lost(tri, tmp_path, copy):
    with gt.Store(tri) as store:
        store.add(edges("x a"))
        past = store.bookmark
        copy(tri, tmp_path / "restored")
        store.add(edges("y a"))
        future = store.bookmark
    with gt.Store(tmp_path / "restored") as store:
        for k in range(3):
            assert len(store.changes(past).upserts) == k
            with pytest.raises(gt.StaleBookmarkError, match=r"restored.*full export"):
                store.changes(future)
            store.add([(f"z{k}", "a")])


def test_a_bookmark_is_refused_after_all_that_needs_a_full_export(tri, tmp_path):
    model = gt.DepthLGP(n_steps=0).fit(TRI, TRI_VECTORS)
    model.save(tmp_path / "rebuilt")
    with gt.Store(tri) as store, gt.Store(tmp_path / "rebuilt") as rebuilt:
        with pytest.raises(gt.StaleBookmarkError):
            rebuilt.changes(store.bookmark)
        for step in (
            lambda: model.save(tri, force=True),
            lambda: store.refresh(TRI_VECTORS),
            lambda: (store.remove("a"), store.compact(purge=True)),
        ):
            bookmark = store.bookmark
            step()
            with pytest.raises(gt.StaleBookmarkError):
                store.changes(bookmark)
            assert len(store.changes(store.bookmark).upserts) == 0


@pytest.mark.parametrize("since", ["", "yesterday", "0-abc", -1, 1.5, None])
def test_what_is_no_bookmark_is_a_plain_error(tri, since):
    with gt.Store(tri) as store, pytest.raises(gt.InputError, match="since is") as caught:
        store.changes(since)
    assert not isinstance(caught.value, gt.StaleBookmarkError)
