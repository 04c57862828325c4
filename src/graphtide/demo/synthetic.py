"""A generated graph that grows, for the demo."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graphtide._core.arrays import Mask

_TOPICS = ("art", "food", "games", "music", "science", "sport", "tech", "travel")
_STRAY = 0.06  # The share of follows that leave a user's own topic.


class GrowingGraph(NamedTuple):
    """Edges with the day on which each formed, and each node's topic and first day."""

    edges: pd.DataFrame
    nodes: pd.DataFrame


def growing_graph(n_users: int = 3000, n_pages: int = 1000, seed: int = 0) -> GrowingGraph:
    """Users and pages arrive over 100 days. Users follow pages, mostly popular ones on their topic.

    A new user follows a few existing pages, and a new page gains a few existing users.
    """
    rng = np.random.default_rng(seed)
    count = n_users + n_pages
    is_page: Mask = rng.permutation(count) < n_pages
    topics = rng.integers(len(_TOPICS), size=count)
    days = np.arange(count) * 100 // count + 1
    founders = np.arange(4 * len(_TOPICS))  # Each topic starts with two users and two pages.
    topics[founders], is_page[founders] = founders // 4, founders % 2 == 0
    pull = np.ones(count)
    pairs = []
    for node in range(count):
        others = np.flatnonzero(is_page[:node] != is_page[node])
        if len(others):
            fitting = np.where(
                topics[others] == topics[node], 1 - _STRAY, _STRAY / (len(_TOPICS) - 1)
            )
            odds = fitting * pull[others]
            size = min(1 + rng.geometric(0.2), np.sum(topics[others] == topics[node]))
            chosen = rng.choice(others, size, replace=False, p=odds / odds.sum())
            pull[chosen] += 0.1
            pairs += [(other, node) if is_page[node] else (node, other) for other in chosen]
    ids = np.array([f"{'page' if page else 'user'}:{k}" for k, page in enumerate(is_page)])
    ends = np.array(pairs)
    edges = {"source": ids[ends[:, 0]], "target": ids[ends[:, 1]], "time": days[ends.max(axis=1)]}
    nodes = {"node": ids, "label": np.array(_TOPICS)[topics], "day": days}
    return GrowingGraph(pd.DataFrame(edges), pd.DataFrame(nodes))
