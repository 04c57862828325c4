"""Logs with tastes that a recommender should find."""

import numpy as np
import pandas as pd

import graphtide as gt

TASTES = 6


def taste(node):
    return int(node[1:]) % TASTES


def shop(users=120, items=90, basket=5, seed=0):
    """Users mostly buy items of their own taste, and the low-numbered ones more often."""
    rng, rows = np.random.default_rng(seed), []
    for user in range(users):
        chance = np.where(np.arange(items) % TASTES == user % TASTES, 40, 1) / (
            20 + np.arange(items)
        )
        bought = rng.choice(items, basket, replace=False, p=chance / chance.sum())
        rows += [(f"u{user}", f"i{item}") for item in bought]
    return pd.DataFrame(rows, columns=["source", "target"])


def fit(edges, features=None, **options):
    """Fit on vectors that are noise, so that only the ranker is under test."""
    graph = edges if isinstance(edges, gt.Graph) else gt.Graph(edges)
    vectors = gt.Embedding(graph.ids, np.random.default_rng(0).normal(size=(graph.n_nodes, 4)))
    return gt.DepthLGP(**{"n_steps": 0, "n_jobs": 1} | options).fit(graph, vectors, features)


def assert_same_lists(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-3)
