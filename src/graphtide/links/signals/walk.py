"""A walk of three steps from one node, whose cost has a cap at every step.

The first step leads to the node's neighbours, the *seeds*. The second leads to nodes that share a
seed with it, of which the most similar are its *peers*. The third leads to the peers' neighbours.
Long rows are read at even strides, so a hub costs no more than the cap.

The walk never passes through the node itself, and no degree counts that node's edges. So a stored
node and a visitor with the same edges are served alike, and training can hide a node's edges
without copying the graph.

Each node that is met gets a *slot*, in order. Slot 0 stands for all others, and 1 for the node.
"""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Counts, Keys, Labels, Mask, Matrix, Rows, Starts, Values
from graphtide._core.kernels import subroutine
from graphtide._core.lanes import LANES, load, maximum, singles, store
from graphtide.data.entries import EntryTable
from graphtide.depthlgp.state.current import Current, row_of

MOST_SEEDS = MOST_PEERS = 256
_SECOND_STEP, _THIRD_STEP = 8_000, 24_000  # Entries read in all.
_EXPLORING = 4_000  # After so many, the third step only adds to the nodes that it has met.
_LONGEST_ROW = 1024
_N_NEAR = 2 + 2 * MOST_SEEDS + _SECOND_STEP
_N_SLOTS = _N_NEAR + _EXPLORING + _LONGEST_ROW
_HASH_MASK = 0x7FFF
wide: Any = np.int64  # Narrow and literal integers would each compile their callee again.
_BIN_SHIFT = 19  # Keeps a float32's exponent and four more bits.

# The columns of `Walk.near`. Paths of two steps are summed with the weight of their seed: 1, one
# over the root of its degree, one over its degree, and the second again times how recent and how
# heavy its edge is. The others follow roles.
COUNT, RARE, RARER, RECENT, HEAVY, ALIKE, RULES, BEST_RULE, DIRECT_RULE, IS_SEED = range(10)
OTHER_ROLE = 0.05  # What an edge in a role that was not asked for counts for in retrieval.


class Walkable(NamedTuple):
    """The graph as the walk reads it.

    ``unit`` is the weight that counts as 1, and ``pace`` the time that counts as recent, or 0.
    """

    edges: Current
    degrees: Counts
    unit: float
    pace: float
    two_sided: bool


class Ask(NamedTuple):
    """Which roles are wanted, each role as its other end sees it, and the rules that apply.

    With R roles, the path of roles (a, b) has the key a (R + 1) + b. A single edge has b = R.
    """

    wanted: Mask
    mirror: Labels
    keys: Rows
    trust: Values


class Walk(NamedTuple):
    """Room for one walk at a time."""

    table: Rows  # A hash table of slots.
    nodes: Rows  # By slot.
    values: Values  # Whatever `choose` is to choose by,
    bits: Keys  # and the same memory as integers.
    bins: Counts  # Also spare room, for at least the longest row.
    sizes: Counts  # The degrees of the seeds, and later of the peers.
    seeds: Rows  # Positions in the node's row.
    seed_weights: Matrix  # By slot.
    trust: Values  # By role.
    near: Matrix  # By slot.
    peers: Rows  # Slots.
    overlaps: Matrix  # By peer: the sums of the seeds that it shares.
    likeness: Values  # By peer.
    hop_starts: Starts  # By peer.
    hops: Rows  # The slots that the third step reached,
    hop_entries: Rows  # and by which entries.
    hop_nodes: Rows  # Those of one peer.


def make_walk(n_roles: int) -> Walk:
    values = np.empty(_N_SLOTS, np.float32)
    return Walk(
        np.empty(_HASH_MASK + 1, np.uint16),
        np.empty(_N_SLOTS, np.int32),
        values,
        values.view(np.int32),
        np.empty(1 << 31 - _BIN_SHIFT, np.int32),
        np.empty(max(MOST_SEEDS, MOST_PEERS), np.int64),
        np.empty(MOST_SEEDS, np.int64),
        np.empty((MOST_SEEDS + 3, LANES), np.float32),
        np.zeros(n_roles + 1, np.float32),
        np.empty((_N_NEAR, LANES), np.float32),
        np.empty(MOST_PEERS, np.int64),
        np.empty((MOST_PEERS, LANES), np.float32),
        np.empty(MOST_PEERS, np.float32),
        np.zeros(MOST_PEERS + 1, np.int64),
        np.empty(_THIRD_STEP, np.uint16),
        np.empty(_THIRD_STEP, np.int64),
        np.empty(_LONGEST_ROW, np.int32),
    )


@subroutine
def probe(table: Rows, nodes: Rows, node: int) -> int:
    """Return where a node's slot is in the hash table, or would go."""
    at, nodes[0] = (node * 0x9E3779B1 >> 17) & _HASH_MASK, node  # An empty place matches too.
    while nodes[table[at]] != node:
        at = (at + 1) & _HASH_MASK
    return at


@subroutine
def _meet(table: Rows, nodes: Rows, used: int, node: int) -> tuple[int, int]:
    """Return a node's slot, which may be new, and the number of slots in use.

    Whether it is new cannot be predicted, so nothing branches on that.
    """
    at = probe(table, nodes, node)
    new = table[at] == 0
    slot = table[at] + used * new
    table[at], nodes[used] = slot, node
    return slot, used + new


@subroutine
def first_at_least(ordered: Rows, start: int, stop: int, value: int) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        if ordered[middle] < value:
            start = middle + 1
        else:
            stop = middle
    return start


@subroutine
def degree_without(graph: Walkable, node: int, own: int) -> int:
    """Return a known node's degree, leaving out its edges with ``own``."""
    _, start, stop = row_of(graph.edges, node)
    degree = stop - start
    if own < len(graph.degrees):
        table, start, stop = row_of(graph.edges, own)
        entry = first_at_least(table.neighbors, start, stop, node)
        while entry < stop and table.neighbors[entry] == node:
            degree, entry = degree - 1, entry + 1
    return degree


@subroutine
def role_at(table: EntryTable, entry: int) -> int:
    return table.roles[entry] if len(table.roles) else 0


@subroutine
def heaviness(table: EntryTable, entry: int, unit: float) -> float:
    """Return 1 for an edge of the usual weight. Heavier ones grow as their logarithm."""
    return np.log2(1 + (table.weights[entry] if len(table.weights) else 1) / unit)  # type: ignore[no-any-return]


@subroutine
def time_at(table: EntryTable, entry: int) -> float:
    """Return when an entry was last seen, or NaN."""
    if len(table.last_times):
        return table.last_times[entry]  # type: ignore[no-any-return]
    return table.first_times[entry] if len(table.first_times) else np.nan


@subroutine
def latest_time(table: EntryTable, start: int, stop: int) -> float:
    latest = np.nan
    for entry in range(start, stop if len(table.first_times) else start):
        if time_at(table, entry) > latest or np.isnan(latest):
            latest = time_at(table, entry)
    return latest


@subroutine
def choose(walk: Walk, count: int, most: int, chosen: Rows) -> int:
    """List up to ``most`` of the largest positive ``walk.values[:count]``; return how many.

    This is a counting sort, largest first. Values within 6% may count as ties, which go to the
    earliest.
    """
    bits, bins = walk.bits, walk.bins
    for k in range(len(bins)):
        bins[k] = 0
    for i in range(count):
        bins[bits[i] >> _BIN_SHIFT & len(bins) - 1] += 1
    level, found = len(bins), 0
    while level and found < most:  # Each bin now says where its values go.
        level -= 1
        bins[level], found = found, found + bins[level]
    found, least = 0, max(level << _BIN_SHIFT, 1)
    for i in range(count):
        if bits[i] >= least and bins[bits[i] >> _BIN_SHIFT] < most:
            chosen[bins[bits[i] >> _BIN_SHIFT]] = i
            bins[bits[i] >> _BIN_SHIFT] += 1
            found += 1
    return found


@subroutine
def _quota(sizes: Counts, count: int, budget: int) -> int:
    """Return how many entries of each row can be read within the budget."""
    most = _LONGEST_ROW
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
    step = 1 + (stop - start) // _N_SLOTS
    count = (stop - start + step - 1) // step
    for i in range(count):
        node = table.neighbors[start + i * step]
        recency = _recency(time_at(table, start + i * step), latest, graph.pace)
        walk.values[i] = (0.1 + recency) / np.sqrt(1 + (node < known and graph.degrees[node]))
    count = choose(walk, count, wide(MOST_SEEDS), walk.seeds)

    for at in range(len(walk.table)):
        walk.table[at] = 0
    used = _meet(walk.table, walk.nodes, wide(1), own)[1]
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
        slot, used = _meet(walk.table, walk.nodes, used, node)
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
    most, cleared = _quota(walk.sizes, seeds, wide(_SECOND_STEP)), 0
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
            slot, used = _meet(walk.table, walk.nodes, used, wide(table.neighbors[entry]))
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
    most, hop, cleared = _quota(walk.sizes, peers, wide(_THIRD_STEP)), 0, used
    for slot in range(used):
        mass[slot] = 0
    for i in range(peers):
        peer, size = walk.peers[i], walk.sizes[i]
        table, start, stop = row_of(graph.edges, wide(walk.nodes[peer]))
        count, gap = min(size, most), stop - start - size
        skipped = first_at_least(table.neighbors, start, stop, own) if gap else stop
        shared, stride = singles(0), size / max(count, 1)
        for k in range(count):
            entry = start + int(k * stride)
            entry += gap if entry >= skipped else 0
            walk.hop_entries[hop + k], walk.hop_nodes[k] = entry, table.neighbors[entry]
        if hop < _EXPLORING:
            for k in range(count):
                hops[hop + k], used = _meet(walk.table, walk.nodes, used, wide(walk.hop_nodes[k]))
        else:
            for k in range(count):
                hops[hop + k] = walk.table[probe(walk.table, walk.nodes, walk.hop_nodes[k])]
        for k in range(hop, hop + count):
            if 0 < hops[k] < seeds + 2:
                shared += load(walk.seed_weights, hops[k], 0)
        store(walk.overlaps, i, 0, maximum(shared, load(walk.near, peer, 0)))
        overlap = walk.overlaps[i, RARE]
        overlap = walk.near[peer, ALIKE] + 0.1 * overlap if typed else overlap
        likeness = walk.likeness[i] = np.float32(overlap * overlap / (size + 3))
        for slot in range(cleared, used):
            mass[slot] = 0
        for k in range(hop, hop + count):
            other = typed and not ask.wanted[role_at(table, walk.hop_entries[k])]
            mass[hops[k]] += likeness * np.float32(OTHER_ROLE if other else 1)
        cleared, hop = used, hop + count
        walk.hop_starts[i + 1] = hop
    return used
