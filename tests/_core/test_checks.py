import pytest

from graphtide import InputError
from graphtide._core.checks import check_jobs


def test_negative_jobs_count_back_from_the_cores_as_in_scikit_learn(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8))
    assert [check_jobs(n) for n in (None, -1, -2, -8, -50, 3)] == [8, 8, 7, 1, 1, 3]
    with pytest.raises(InputError, match="n_jobs is 0"):
        check_jobs(0)
