"""Builds the hierarchy around chosen labels, so that they are one of its levels."""

from dataclasses import dataclass

import numpy as np

from graphtide._core.arrays import Labels, Mask, Rows, Values
from graphtide.clustering.flow.lumping import Ladder
from graphtide.clustering.flow.merging import merge_tree
from graphtide.clustering.flow.scan import Scan


@dataclass(frozen=True)
class Nesting:
    """Links as `hierarchy.from_links` takes them, with the nodes as items."""

    ends: Rows
    times: Values
    t: float  # The time at which the links make exactly the chosen clusters.


def free_links(ladder: Ladder, scan: Scan) -> tuple[Rows, Values]:
    """Return the links of the lumping and of the merge tree, with no clusters imposed."""
    n, states = len(ladder.chains[0]), len(ladder.chains[-1])
    ends, times, top = _lump_links(ladder, np.arange(n))
    tree = merge_tree(scan, ladder.chains[-1].sizes)
    late = np.maximum.accumulate(np.maximum(scan.time_at(tree.positions), times.max()))
    return np.vstack([ends, top + tree.pairs]), np.r_[times, late[: states - 1]]


def nest(ladder: Ladder, scan: Scan, labels: Labels, earliest: float, latest: float) -> Nesting:
    """Return links that make ``labels`` at a time from ``earliest`` to ``latest``."""
    k, state_of, sizes = int(labels.max()) + 1, ladder.state_of, ladder.chains[0].sizes
    n_states = len(ladder.chains[-1])
    counts = np.bincount(state_of * k + labels, sizes, n_states * k).reshape(n_states, k)
    owners = counts.argmax(axis=1)
    # A cluster that is the majority nowhere gets a copy of the state it has most of.
    homeless = np.setdiff1d(np.arange(k), owners)
    states = np.r_[np.arange(n_states), counts[:, homeless].argmax(axis=0)]
    hosts = _hosts(ladder, labels, owners[state_of] == labels)
    ends, times, top = _lump_links(ladder, hosts)
    lodgers = np.flatnonzero(hosts < 0)
    ends[lodgers, 1] = top + n_states + np.searchsorted(homeless, labels[lodgers])
    leaf_sizes = np.r_[ladder.chains[-1].sizes, np.ones(len(homeless))]
    tree = merge_tree(scan, leaf_sizes, np.r_[owners, homeless], states if len(homeless) else None)
    merged, split = np.maximum(scan.time_at(tree.positions), times.max()), len(states) - k
    within = np.maximum.accumulate(np.r_[times, merged[:split]][len(times) - 1 :])
    across = np.maximum.accumulate(merged[split:])
    formed = max(float(within[-1]), scan.times[0] / 2)
    t = float(np.clip(np.sqrt(formed * across[0]) if k > 1 else formed, earliest, latest))
    # Clusters that overlapped before t merge later by one factor, which keeps their spacing.
    before, after = np.r_[times, within[1:]], across * max(1, 1.2 * t / across.min(initial=np.inf))
    return Nesting(np.vstack([ends, top + tree.pairs]), np.r_[np.minimum(before, t), after], t)


def _lump_links(ladder: Ladder, hosts: Rows) -> tuple[Rows, Values, int]:
    """Link each node to its host's lump, and each lump to the next. Lumps are junctions.

    The last chain's states are numbered from the returned offset.
    """
    n = len(hosts)
    maps = ladder.maps or [np.arange(n)]
    ends, times, below, above = [], [], 0, n
    for level, lumps in enumerate(maps):
        targets = lumps if level else lumps[hosts]
        ends.append(np.column_stack([below + np.arange(len(lumps)), above + targets]))
        times.append(np.full(len(lumps), ladder.chains[level + 1].time if ladder.maps else 0.0))
        below, above = above, above + int(lumps.max()) + 1
    return np.vstack(ends), np.concatenate(times), below


def _hosts(ladder: Ladder, labels: Labels, at_home: Mask) -> Rows:
    """Return for each node a nearby one of its cluster whose lump lies in it too, or -1."""
    chain, hosts = ladder.chains[0], np.where(at_home, np.arange(len(labels)), -1)
    away = np.flatnonzero(~at_home[chain.rows])
    here, there = chain.rows[away], chain.weights.indices[away]
    order = np.argsort(-chain.weights.data[away], kind="stable")
    order = order[labels[here[order]] == labels[there[order]]]
    here, there = here[order], there[order]
    while (open_ := (hosts[here] < 0) & (hosts[there] >= 0)).any():
        guests, first = np.unique(here[open_], return_index=True)
        hosts[guests] = hosts[there[open_][first]]
        here, there = here[hosts[here] < 0], there[hosts[here] < 0]
    anyone = np.full(labels.max() + 1, -1)
    np.maximum.at(anyone, labels, hosts)
    return np.where(hosts < 0, anyone[labels], hosts)
