"""Clustering by the law that each node's mass has reached."""

from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from graphtide._core.arrays import Labels, Vectors
from graphtide._core.checks import check_integer, check_seed
from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.evolution import DENSE_NODES, transition_matrix
from graphtide.dynamics.inputs import check_generator, check_time

SKETCH_COLUMNS = 128
MAX_PRODUCTS = 100_000


def dynamic_embedding(generator: Any, t: float, *, random_state: Any = 0) -> Vectors:
    """Return the rows of exp(tQ). Row x is the law at time ``t`` of mass that began at x.

    Beyond 4,000 nodes the rows are projected on 128 random directions, which keeps the
    distances between them within about a tenth.

    >>> dynamic_embedding([[-1, 1], [0, 0]], t=50).round(6).tolist()
    [[0.0, 1.0], [0.0, 1.0]]
    """
    return evolved_rows(check_generator(generator), check_time(t), check_seed(random_state))


def dynamic_clustering(
    generator: Any, n_clusters: int, t: float, *, random_state: Any = 0
) -> Labels:
    """Return the labels that k-means gives to the rows of exp(tQ), for any generator Q.

    This is Algorithm 1 of Craig, García Trillos and Slepčev.

    >>> two_traps = [[-1, 1, 0], [0, 0, 0], [0, 0, 0]]
    >>> dynamic_clustering(two_traps, n_clusters=2, t=9).tolist()
    [0, 0, 1]
    """
    rates, seed = check_generator(generator), check_seed(random_state)
    n_clusters = check_cluster_count(n_clusters, rates.shape[0])
    return k_means(evolved_rows(rates, check_time(t), seed), n_clusters, seed)


def check_cluster_count(n_clusters: object, n: int) -> int:
    count = check_integer("n_clusters", n_clusters)
    if count > n:
        raise InputError(
            f"n_clusters is {count:,} but there are only {n:,} to cluster (n_samples={n}); "
            "ask for fewer."
        )
    return count


def evolved_rows(rates: Sparse, t: float, seed: int) -> Vectors:
    n, exits = rates.shape[0], rates.sum(axis=1)
    if n <= DENSE_NODES:
        return transition_matrix(rates, t)
    clock = float(exits.max()) or 1.0
    if clock * t > MAX_PRODUCTS:
        raise InputError(
            f"t is {t:g}, which takes {clock * t:.1e} sparse products at these rates; beyond "
            f"{DENSE_NODES:,} nodes the limit is {MAX_PRODUCTS:,}. Use a shorter time."
        )
    jump = sparse.csr_array(rates / clock + sparse.diags_array(1 - exits / clock))
    term = np.random.default_rng(seed).normal(0, SKETCH_COLUMNS**-0.5, (n, SKETCH_COLUMNS))
    rows, left, count = np.zeros_like(term), 1.0, 0
    while left > 1e-10:
        beyond = float(special.pdtrc(count, clock * t))
        rows += (left - beyond) * term
        term, left, count = jump @ term, beyond, count + 1
    return rows


def k_means(rows: Vectors, n_clusters: int, seed: int) -> Labels:
    """Return the best of ten starts, with clusters numbered in order of appearance."""
    # With more threads the order of sums, and so the result, could change.
    with threadpool_limits(1, "openmp"):
        labels = KMeans(n_clusters, n_init=10, random_state=seed % 2**32).fit_predict(rows)
    return in_order_of_appearance(labels)


def in_order_of_appearance(labels: Labels) -> Labels:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[inverse])
