import numpy as np
import pytest

from graphtide.cli.events import latest_events
from graphtide.clustering.tracking.history import flows_between, history_of


@pytest.mark.parametrize(
    ("before", "events"),
    [(-1, None), (0, [{"event": "split", "cluster": 1, "parents": (0,)}])],
    ids=["first clustering", "saved without a history"],
)
def test_a_first_step_has_events_only_if_there_were_clusters_before(before, events):
    flows = flows_between(0, np.full(6, before), np.array([0, 0, 0, 0, 1, 1]))
    assert latest_events(history_of(np.array([3]), np.array([np.nan]), flows)) == events
