import multiprocessing
import shutil
from contextlib import nullcontext

import numpy as np
import pytest

import graphtide as gt
from graphtide.storage.journal import Journal
from graphtide.store.access import writer
from tests.store import crashes


@pytest.mark.parametrize("activity", ["add", "layer", "compact", "refresh"])
def test_a_killed_writer_loses_nothing_acknowledged(embedded, activity):
    rng, expected = np.random.default_rng(0), set()
    for number in range(3):
        expected |= crashes.kill_round(embedded, number, activity, rng)
        expected = crashes.check(embedded, expected)
    with gt.Store(embedded) as store:
        store.add(crashes.batch(999_999))
        store.compact()
    assert len(list(embedded.iterdir())) == 2


@pytest.mark.parametrize("limit", [1_000, 40_000, 60_000])
@pytest.mark.parametrize("activity", ["add", "compact", "refresh"])
def test_a_full_disk_is_an_error_that_loses_nothing(embedded, activity, limit):
    if activity == "refresh":
        with gt.Store(embedded) as store:  # Makes the arrays outgrow the limit at once.
            store.add([(f"x{k}", "n0") for k in range(200)])
            store.compact()
    process, pipe = crashes.start(crashes.write_to_full_disk, embedded, 0, activity, limit)
    expected = crashes.acknowledged(process, pipe)
    assert process.exitcode == 7
    assert crashes.check(embedded, expected) == expected
    assert len(list(embedded.iterdir())) == 2


@pytest.mark.parametrize("fails_after_commit", [False, True])
def test_an_open_reader_sees_just_what_was_stored_if_the_tally_fails(
    tri, monkeypatch, fails_after_commit
):
    def mark(*arguments, committed, original=writer.mark_tally):
        if committed == fails_after_commit:
            raise OSError("The disk is full.")
        original(*arguments, committed=committed)

    with gt.Store(tri) as reader, gt.Store(tri) as store:
        store.add([("x", "a")])
        assert reader.version == 1
        monkeypatch.setattr(writer, "mark_tally", mark)
        with nullcontext() if fails_after_commit else pytest.raises(OSError, match="full"):
            store.add([("y", "a")])
        assert reader.version == store.version == 1 + fails_after_commit


def test_a_tally_that_lags_after_a_power_cut_hides_nothing(tri, monkeypatch):
    (tally,) = tri.glob("*/tally.txt")
    before = tally.read_bytes()
    with gt.Store(tri) as store:
        store.add([("x", "a")])
    tally.write_bytes(before)
    with gt.Store(tri) as reader, gt.Store(tri) as store:
        assert reader.version == 1
        store.add([("y", "a")])
        assert reader.version == 2
        monkeypatch.delattr(Journal, "after")  # With nothing new, nobody asks the journal.
        assert reader.predict([("z", "y")]).ids.tolist() == ["z"]


def test_a_large_batch_that_fails_to_be_saved_is_forgotten(embedded, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    edges = [(f"x{k}", f"n{k % 150}") for k in range(writer._LARGE_CHANGE)]
    with gt.Store(embedded, n_jobs=2) as store:
        with monkeypatch.context() as patched:
            patched.setattr(Journal, "append", full_disk)
            with pytest.raises(OSError, match="No space"):
                store.add(edges)
        assert (store.version, len(store.export())) == (0, 150)
        added, replayed = store.add(edges), gt.load(embedded)
        assert np.array_equal(replayed.embedding_[added.ids], added.vectors)
        later = [("y", "x0"), ("y", "n1")]
        assert np.array_equal(replayed.predict(later).vectors, store.predict(later).vectors)


def test_writers_queue_and_readers_see_whole_batches(embedded):
    activities = ["layer", "compact", "layer"]
    with gt.Store(embedded) as reader:
        writers = [
            crashes.start(crashes.write, embedded, 100 * k, 15, activity)
            for k, activity in enumerate(activities)
        ]
        seen = set()
        while any(process.is_alive() for process, _ in writers):
            held = crashes.batches_in(reader)
            assert seen <= held
            assert len(gt.load(embedded).embedding_) >= 150 + crashes.SIZE * len(held)
            seen = held
        expected = set().union(*(crashes.acknowledged(*one) for one in writers))
        assert [process.exitcode for process, _ in writers] == [0, 0, 0]
        assert crashes.batches_in(reader) == expected
        assert reader.version == len(expected) == 45


def test_copying_an_open_store_loses_no_later_batch(embedded, tmp_path):
    def elsewhere(number):
        crashes.acknowledged(*crashes.start(crashes.write, embedded, number, 1, "add"))

    with gt.Store(embedded) as store:
        store.add(crashes.batch(0))
        shutil.copytree(embedded, tmp_path / "copy")  # This drops SQLite's locks.
        elsewhere(1)
        store.add(crashes.batch(2))
        elsewhere(3)
    assert crashes.check(embedded, set()) == {0, 1, 2, 3}
    assert crashes.check(tmp_path / "copy", set()) == {0}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("own", [False, True])
def test_a_forked_worker_outlives_its_parent_s_store(embedded, own):
    def work():
        with gt.Store(embedded) if own else store as mine:
            mine.add(crashes.batch(1))
            meeting.wait(60)
            meeting.wait(60)
            mine.add(crashes.batch(2))

    context = multiprocessing.get_context("fork")
    meeting, child = context.Barrier(2), context.Process(target=work)
    with gt.Store(embedded) as store:
        store.add(crashes.batch(0))
        child.start()
        meeting.wait(60)
    meeting.wait(60)
    child.join(60)
    assert (child.exitcode, crashes.check(embedded, set())) == (0, {0, 1, 2})
