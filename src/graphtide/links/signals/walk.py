"""A walk of three steps from one node, whose cost has a cap at every step.

The first step leads to the node's neighbours, the *seeds*. The second leads to nodes that share a
seed with it, of which the most similar are its *peers*. The third leads to the peers' neighbours.
Long rows are read at even strides, so a hub costs no more than the cap.

The walk never passes through the node itself, and no degree counts that node's edges. So a stored
node and a visitor with the same edges are served alike, and training can hide a node's edges
without copying the graph.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Counts, Labels, Mask, Rows, Values
from graphtide._core.kernels import subroutine
from graphtide._core.lanes import load, maximum, singles, store
from graphtide.data.entries import first_at_least
from graphtide.depthlgp.state.current import Current, row_of
from graphtide.links.signals.rows import (
    Walkable,
    degree_without,
    heaviness,
    latest_time,
    role_at,
    time_at,
    unsigned,
    wide,
)
from graphtide.links.signals.slots import (
    EXPLORING,
    LONGEST_ROW,
    MOST_PEERS,
    MOST_SEEDS,
    N_SLOTS,
    SECOND_STEP,
    THIRD_STEP,
    Walk,
    choose,
    meet,
    probe,
)

# The columns of `Walk.near`. Paths of two steps are summed with the weight of their seed: 1, one
# over the root of its degree, one over its degree, and the second again times how recent and how
# heavy its edge is. The others follow roles.
COUNT, RARE, RARER, RECENT, HEAVY, ALIKE, RULES, BEST_RULE, DIRECT_RULE, IS_SEED = range(10)
OTHER_ROLE = 0.05  # What an edge in a role that was not asked for counts for in retrieval.


class Ask(NamedTuple):
    """Which roles are wanted, each role as its other end sees it, and the rules that apply.

    With R roles, the path of roles (a, b) has the key a (R + 1) + b. A single edge has b = R.
    """

    wanted: Mask
    mirror: Labels
    keys: Rows
    trust: Values


@subroutine
def _quota(sizes: Counts, count: int, budget: int) -> int:
    """Return how many entries of each row can be read within the budget."""
    most = LONGEST_ROW
    while True:
        needed = 0
        for i in range(count):
            needed += min(sizes[i] + 1, most)
        if needed <= budget:
            return most
        most = most * 7 // 8


@subroutine
def step_to_seeds(
    walk: Walk, graph: Walkable, baskets: Current, basket: int, own: int
) -> tuple[int, int]:
    """Start from the node's rarest and latest neighbours. Return their number and the slots used.

    A neighbour past the graph's last node stands for a row of ``baskets``, counted from there.
    """
    table, start, stop = row_of(baskets, basket)
    known, weights = len(graph.degrees), walk.seed_weights
    latest = latest_time(table, start, stop) if graph.pace else np.nan
    step = 1 + (stop - start) // N_SLOTS
    count = (stop - start + step - 1) // step
    for i in range(count):
        node = table.neighbors[start + i * step]
        recency = _recency(time_at(table, start + i * step), latest, graph.pace)
        walk.values[i] = (0.1 + recency) / np.sqrt(1 + (node < known and graph.degrees[node]))
    count = choose(walk, count, wide(MOST_SEEDS), walk.seeds)

    for at in range(len(walk.table)):
        walk.table[at] = 0
    used = meet(walk.table, walk.nodes, wide(1), own)[1]
    for slot in range(count + 3):
        store(weights, slot, 0, 0)
    for i in range(count):
        entry = walk.seeds[i] = start + walk.seeds[i] * step
        node = wide(table.neighbors[entry])
        if node < known:
            walk.sizes[i] = degree_without(graph, node, own)
        else:
            _, first, last = row_of(baskets, node - known)
            walk.sizes[i] = last - first
        slot, used = meet(walk.table, walk.nodes, used, node)
        rare = 1 / np.sqrt(walk.sizes[i] + 1)
        weights[slot, COUNT], weights[slot, RARE], weights[slot, RARER] = 1, rare, rare * rare
        weights[slot, RECENT] = rare * _recency(time_at(table, entry), latest, graph.pace)
        weights[slot, HEAVY] = rare * heaviness(table, entry, graph.unit)
    return count, used


@subroutine
def _recency(time: float, latest: float, pace: float) -> float:
    """Return 1 for the node's latest edges and for those without a time, and less for others."""
    return 1 / (1 + (latest - time) / pace) if time < latest else 1.0


@subroutine
def step_to_peers(
    walk: Walk,
    graph: Walkable,
    ask: Ask,
    baskets: Current,
    basket: int,
    own: int,
    seeds: int,
    used: int,
) -> tuple[int, int]:
    """Sum the paths of two steps into ``walk.near``. Return the peers and the slots used."""
    mine, near, trust = row_of(baskets, basket)[0], walk.near, walk.trust
    known, n_roles = len(graph.degrees), len(ask.wanted)
    most, cleared = _quota(walk.sizes, seeds, wide(SECOND_STEP)), 0
    for i in range(seeds):
        node, role = wide(mine.neighbors[walk.seeds[i]]), role_at(mine, walk.seeds[i])
        table, start, stop = (
            row_of(graph.edges, node) if node < known else row_of(baskets, node - known)
        )
        skipped = first_at_least(table.neighbors, start, stop, own)
        size = walk.sizes[i] if node < known else stop - start
        count, gap = min(size, most), stop - start - size
        for slot in range(cleared, used + count):
            store(near, slot, 0, 0)
        cleared = max(cleared, used + count)
        key = role * (n_roles + 1)
        rules = first_at_least(ask.keys, wide(0), len(ask.keys), key)
        rules_end = first_at_least(ask.keys, rules, len(ask.keys), key + n_roles + 1)
        for rule in range(rules, rules_end):
            trust[ask.keys[rule] - key] = ask.trust[rule]
        seed = walk.table[probe(walk.table, walk.nodes, node)]
        near[seed, DIRECT_RULE] += trust[n_roles]
        near[seed, IS_SEED] = 1
        weights, stride = load(walk.seed_weights, seed, 0), size / max(count, 1)
        for k in range(count):
            entry = start + int(k * stride)
            entry += gap if entry >= skipped else 0
            if table.neighbors[entry] >= known:
                continue
            slot, used = meet(walk.table, walk.nodes, used, wide(table.neighbors[entry]))
            store(near, slot, 0, load(near, slot, 0) + weights)
            if n_roles > 1:
                second = role_at(table, entry)
                near[slot, ALIKE] += walk.seed_weights[seed, RARE] * (second == ask.mirror[role])
                near[slot, RULES] += trust[second]
                near[slot, BEST_RULE] = max(near[slot, BEST_RULE], trust[second])
        for rule in range(rules, rules_end):
            trust[ask.keys[rule] - key] = 0
    store(near, 0, 0, 0)
    walk.values[0] = walk.values[1] = 0
    for slot in range(2, used):
        shared = near[slot, RARE] + near[slot, RECENT] + 3 * near[slot, ALIKE]
        walk.values[slot] = shared / np.sqrt(graph.degrees[walk.nodes[slot]] + 3) if shared else 0
    return choose(walk, used, wide(MOST_PEERS), walk.peers), used


@subroutine
def step_past_peers(
    walk: Walk, graph: Walkable, ask: Ask, own: int, peers: int, used: int, seeds: int
) -> int:
    """Read the peers' rows, and sum their likeness into ``walk.values``. Return the slots used.

    Their rows also show all the seeds that they share, which the strides may have missed.
    """
    hops, mass, typed = walk.hops, walk.values, len(ask.wanted) > 1
    for i in range(peers):
        walk.sizes[i] = degree_without(graph, wide(walk.nodes[walk.peers[i]]), own)
    most, hop, cleared = _quota(walk.sizes, peers, wide(THIRD_STEP)), 0, used
    for slot in range(used):
        mass[slot] = 0
    for i in range(peers):
        peer, size = walk.peers[i], walk.sizes[i]
        table, start, stop = row_of(graph.edges, wide(walk.nodes[peer]))
        count, gap = min(size, most), stop - start - size
        skipped = first_at_least(table.neighbors, start, stop, own) if gap else stop
        shared, stride, first = singles(0), size / max(count, 1), hop
        for k in range(count):
            entry = start + k
            if count < stop - start:
                entry = start + int(k * stride)
                entry += gap if entry >= skipped else 0
            node = wide(table.neighbors[unsigned(entry)])
            if first < EXPLORING:
                slot, used = meet(walk.table, walk.nodes, used, node)
            else:
                slot = walk.table[probe(walk.table, walk.nodes, node)]
            hops[unsigned(hop)], walk.hop_entries[unsigned(hop)] = slot, entry
            hop += slot > 0
        for k in range(unsigned(first), unsigned(hop)):
            if hops[k] < seeds + 2:
                shared += load(walk.seed_weights, hops[k], 0)
        store(walk.overlaps, i, 0, maximum(shared, load(walk.near, peer, 0)))
        overlap = walk.overlaps[i, RARE]
        overlap = walk.near[peer, ALIKE] + 0.1 * overlap if typed else overlap
        likeness = walk.likeness[i] = np.float32(overlap * overlap / (size + 3))
        for fresh in range(unsigned(cleared), unsigned(used)):
            mass[fresh] = 0
        for k in range(unsigned(first), unsigned(hop)):
            other = typed and not ask.wanted[role_at(table, walk.hop_entries[k])]
            mass[hops[k]] += likeness * np.float32(OTHER_ROLE if other else 1)
        cleared, walk.hop_starts[i + 1] = used, hop
    return used
