"""The memory of a walk, whose size is fixed: the nodes that it has met, and sums for each.

Each node that is met gets a *slot*, in order. Slot 0 stands for all others, and 1 for the node
that the walk starts from.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Counts, Keys, Matrix, Rows, Starts, Values
from graphtide._core.kernels import subroutine
from graphtide._core.lanes import LANES
from graphtide.links.signals.rows import unsigned

MOST_SEEDS = MOST_PEERS = 256
SECOND_STEP, THIRD_STEP = 8_000, 24_000  # Entries read in all.
EXPLORING = 4_000  # After so many, the third step only adds to the nodes that it has met.
LONGEST_ROW = 1024
_N_NEAR = 2 + 2 * MOST_SEEDS + SECOND_STEP
N_SLOTS = _N_NEAR + EXPLORING + LONGEST_ROW
_HASH_MASK = 0x7FFF
_BIN_SHIFT = 19  # Keeps a float32's exponent and four more bits.
_N_BINS = 1 << 31 - _BIN_SHIFT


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


def make_walk(n_roles: int) -> Walk:
    values = np.empty(N_SLOTS, np.float32)
    return Walk(
        np.empty(_HASH_MASK + 1, np.uint16),
        np.empty(N_SLOTS, np.int32),
        values,
        values.view(np.int32),
        np.empty(_N_BINS, np.int32),
        np.empty(max(MOST_SEEDS, MOST_PEERS), np.int64),
        np.empty(MOST_SEEDS, np.int64),
        np.empty((MOST_SEEDS + 3, LANES), np.float32),
        np.zeros(n_roles + 1, np.float32),
        np.empty((_N_NEAR, LANES), np.float32),
        np.empty(MOST_PEERS, np.int64),
        np.empty((MOST_PEERS, LANES), np.float32),
        np.empty(MOST_PEERS, np.float32),
        np.zeros(MOST_PEERS + 1, np.int64),
        np.empty(THIRD_STEP, np.uint16),
        np.empty(THIRD_STEP, np.int64),
    )


@subroutine
def probe(table: Rows, nodes: Rows, node: int) -> int:
    """Return where a node's slot is in the hash table, or would go."""
    at = (node * 0x9E3779B1 >> 17) & _HASH_MASK
    while table[at] * (nodes[table[at]] - node):  # One branch for an empty place and for a match.
        at = (at + 1) & _HASH_MASK
    return at


@subroutine
def meet(table: Rows, nodes: Rows, used: int, node: int) -> tuple[int, int]:
    """Return a node's slot, which may be new, and the number of slots in use.

    Whether it is new cannot be predicted, so nothing branches on that.
    """
    at = probe(table, nodes, node)
    new = table[at] == 0
    slot = table[at] + used * new
    table[at], nodes[unsigned(used)] = slot, node
    return slot, used + new


@subroutine
def choose(walk: Walk, count: int, most: int, chosen: Rows) -> int:
    """List up to ``most`` of the largest positive ``walk.values[:count]``; return how many.

    This is a counting sort, largest first. Values within 6% may count as ties, which go to the
    earliest.
    """
    bits, bins = walk.bits, walk.bins
    for k in range(len(bins)):
        bins[k] = 0
    level = found = 0
    for i in range(count):
        at = bits[i] >> _BIN_SHIFT & _N_BINS - 1
        bins[at] += 1
        level = max(level, at + 1)
    most = min(most, count - bins[0])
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
