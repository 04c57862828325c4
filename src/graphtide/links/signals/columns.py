"""What the ranker knows about a candidate."""

from typing import NamedTuple

from graphtide._core.arrays import Matrix, Rows, Times


class Columns(NamedTuple):
    """The column of each signal. Stored rankers refer to signals by these names."""

    # The share of the peers that lead to the candidate, each peer weighed in its own way.
    far_paths: int  # By the seeds that it shares,
    far_walk: int  # by the chance that a random walk comes by,
    far_cosine: int  # by the cube of its row's cosine,
    far_likeness: int  # by a squared cosine in which rare seeds count more,
    far_rare: int  # by the rare seeds that it shares,
    far_rare_cubed: int
    far_recent: int  # by the recent ones,
    far_heavy: int  # by the heavy ones,
    far_weight: int  # and by likeness times the weight of its edge to the candidate.
    far_any_role: int  # The others count only edges in the role asked for.
    # The columns of `Walk.near`. The first six are shares of the seeds.
    near_count: int
    near_rare: int
    near_rarer: int
    near_recent: int
    near_heavy: int
    near_alike: int
    rules: int
    best_rule: int
    direct_rule: int
    is_seed: int
    # Two of those as plain sums, and two beside the best candidate's.
    common_neighbors: int
    resource_allocation: int
    near_beside_best: int
    far_beside_best: int
    # The candidate by itself.
    degree: int
    role_degree: int
    trend: int
    slow_trend: int
    age: int
    rest: int  # The time since its last edge.
    # The node that asks, and its walk.
    own_degree: int
    own_role_degree: int
    own_rest: int
    seed_degree: int
    peers: int
    peer_degree: int
    best_near: int
    best_far: int
    # Cosines. All signals before these are read as log(1 + x).
    latent: int
    own_content: int
    content: int
    nearest_content: int
    n_terms: int
    borrowed: int  # Whether the walk started from nodes with like features, for want of edges.


S = Columns(*range(len(Columns._fields)))
N_SIGNALS = len(S)
NOBODY = 2**31 - 1  # A row past the end of every table, which reads as zeros.


class Lists(NamedTuple):
    """A row for each node that asks. Empty places in ``candidates`` and ``seeds`` hold -1."""

    candidates: Rows
    signals: Matrix
    seeds: Rows
    latest: Times  # The time of the node's last edge, or NaN.
