import numpy as np
from numpy.testing import assert_array_equal

from graphtide._core.parking import parked, put_away

VALUES = np.random.default_rng(0).random((3000, 5), np.float32)


def test_a_parked_array_keeps_its_values_and_leaves_no_file(tmp_path):
    copy = parked(VALUES, tmp_path)
    put_away(copy[10:])
    assert_array_equal(copy, VALUES)
    assert not np.shares_memory(copy, VALUES)
    assert not list(tmp_path.iterdir())


def test_an_array_stays_in_memory_if_it_cannot_be_parked(tmp_path):
    assert parked(VALUES, tmp_path / "absent") is VALUES
    assert parked(VALUES[:0], tmp_path).shape == (0, 5)


def test_changes_to_a_map_of_the_user_are_not_dropped(tmp_path):
    np.save(tmp_path / "values.npy", VALUES)
    private = np.load(tmp_path / "values.npy", mmap_mode="c")
    private[:] = 1
    put_away(private)
    assert (private == 1).all()
