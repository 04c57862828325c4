"""Small graphs, and the paper's formula written out densely."""

from fractions import Fraction

import numpy as np

import graphtide as gt


def edges(text):
    """Parse ``"a b; b c 2"``."""
    return [(*row[:2], *map(float, row[2:])) for row in map(str.split, text.split(";"))]


TRI = edges("a b; b c; a c; d e; e f; d f; c d")
TRI_VECTORS = {
    "a": (1, 0),
    "b": (1, 0.1),
    "c": (0.9, 0.2),
    "d": (0.2, 0.9),
    "e": (0.1, 1),
    "f": (0, 1),
}


def cosine(u, v):
    u, v = np.asarray(u, float), np.asarray(v, float)
    return np.sum(u * v, axis=-1) / np.linalg.norm(u, axis=-1) / np.linalg.norm(v, axis=-1)


def planted(count=300, width=12, groups=3, seed=0, weighted=False):
    """Return the edges of a graph with communities, and vectors that reflect them."""
    rng = np.random.default_rng(seed)
    group = np.arange(count) % groups
    chance = np.where(group[:, None] == group, 7 * groups / count, 0.3 / count)
    pairs = np.argwhere(np.triu(rng.random((count, count)) < chance, 1))
    pairs = np.vstack([pairs, np.c_[np.arange(count - groups), np.arange(groups, count)]])
    rows = [(f"n{u}", f"n{v}") for u, v in np.unique(pairs, axis=0)]
    if weighted:
        rows = [(*row, float(rng.uniform(0.3, 3))) for row in rows]
    vectors = rng.normal(size=(groups, width))[group] + 0.2 * rng.normal(size=(count, width))
    return rows, gt.Embedding([f"n{k}" for k in range(count)], vectors)


def two_sided():
    """Users at axes 0 and 1, and their items at axes 2 and 3."""
    rng = np.random.default_rng(0)
    vectors = {f"u{k}": np.eye(4)[k // 20] for k in range(40)}
    vectors |= {f"i{k}": np.eye(4)[2 + k // 10] for k in range(20)}
    rows = [
        (f"u{k}", f"i{item + 10 * (k // 20)}")
        for k in range(40)
        for item in rng.choice(10, 3, replace=False)
    ]
    return rows, {node: vector + rng.normal(0, 0.01, 4) for node, vector in vectors.items()}


def dense_states(adjacency, latent, weights, eta, zeta):
    """Algorithm 1. The known nodes come first in ``adjacency``, and ``weights`` is (n, 1 or d)."""
    known, width = latent.shape

    def laplacian(matrix):
        return np.diag(matrix.sum(axis=0)) - matrix

    columns = []
    for k in range(width):
        a = np.ones(len(adjacency))
        a[:known] = weights[:, k % weights.shape[1]]
        hat = a[:, None] * adjacency * a
        m = np.eye(len(a)) + eta[k] * laplacian(hat) + zeta[k] * laplacian(hat @ hat)
        columns.append(-np.linalg.solve(m[known:, known:], m[known:, :known] @ latent[:, k]))
    return np.column_stack(columns)


def exact_states(adjacency, latent, weights, eta, zeta, pulls=None, means=None):
    """`dense_states` in rational numbers, for weights at which floats would cancel."""
    exact = np.vectorize(Fraction, otypes=[object])
    known, columns = len(latent), []
    for k in range(latent.shape[1]):
        a = np.ones(len(adjacency))
        a[:known] = weights[:, k % weights.shape[1]]
        hat = exact(a)[:, None] * exact(adjacency) * exact(a)
        ties = Fraction(eta[k]) * hat[known:] + Fraction(zeta[k]) * hat[known:] @ hat
        right = ties[:, :known] @ exact(latent[:, k].astype(float))
        own = 1 if pulls is None else exact(pulls[:, k])
        right += 0 if pulls is None else own * exact(means[:, k])
        rows = np.column_stack([np.diag(own + ties.sum(axis=1)) - ties[:, known:], right])
        for i in range(len(rows)):
            rows[i] /= rows[i, i]
            others = np.arange(len(rows)) != i
            rows[others] -= rows[others, i, None] * rows[i]
        columns.append(rows[:, -1].astype(float))
    return np.column_stack(columns)
