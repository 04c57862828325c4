"""The kernel that turns a walk into a list of candidates and their signals."""

import threading
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Mask, Matrix, Rows, Values
from graphtide._core.kernels import inner_kernel, subroutine
from graphtide._core.lanes import LANES, load, store
from graphtide.data.entries import EntryTable, first_at_least
from graphtide.depthlgp.state.current import Current, row_of
from graphtide.links.signals import walk as steps
from graphtide.links.signals.columns import Lists, S
from graphtide.links.signals.rows import (
    Walkable,
    degree_without,
    heaviness,
    latest_time,
    role_at,
    unsigned,
    wide,
)
from graphtide.links.signals.slots import Walk, choose, make_walk, probe
from graphtide.links.signals.walk import Ask

_FREE, _TAKEN = -1, -2
_ROLE_SAMPLE = 64
_TINY = 1e-30
_kept = threading.local()

# The largest sums of any node that is free to be offered: over peers, over seeds and over rules.
_Best = tuple[float, float, float]


class Retrieval(NamedTuple):
    """Where candidates come from, besides the walk.

    The first ``always`` usable nodes of ``popular`` are in every list, and others fill it up.
    ``allowed`` marks the nodes that may be offered, or is empty if all may.
    """

    popular: Rows
    always: int
    allowed: Mask


_GIVEN = Retrieval(np.zeros(0, np.int64), -1, np.zeros(0, np.bool_))


class Room(NamedTuple):
    """Room for one list at a time."""

    places: Rows  # By slot: the place in the list, `_FREE` or `_TAKEN`.
    mass: Values  # By slot: the summed likeness of the peers that lead there.
    chosen: Rows
    far: Matrix  # By place, and a spare row.
    totals: Matrix  # Of the seeds' weights, and of the peers'.


def gather(
    graph: Walkable,
    ask: Ask,
    baskets: Current,
    rows: Rows,
    owners: Rows,
    retrieval: Retrieval | None,
    lists: Lists,
) -> None:
    """Walk from the nodes ``owners``, whose edges are those ``rows`` of ``baskets``.

    Describe the candidates that are in ``lists`` or, given a ``retrieval``, find some first. No
    signal depends on which other candidates are in a list.
    """
    room = _room(len(ask.wanted), lists.candidates.shape[1])
    # Numba is quick to find the type of a plain tuple, and slow with a named one.
    parts = *room, graph[1:], tuple(ask), tuple(retrieval or _GIVEN), tuple(lists)
    _gather(parts, (_plain(graph.edges), _plain(baskets)), rows, owners)


def _room(n_roles: int, width: int) -> tuple[Any, Any]:
    """Return a `Walk` and a `Room`. Each thread keeps its last, as fresh pages are slow to get."""
    if getattr(_kept, "size", None) != (n_roles, width):
        walk = make_walk(n_roles)
        room = Room(
            np.empty(len(walk.nodes), np.int32),
            np.empty(len(walk.nodes), np.float32),
            np.empty(width, np.int64),
            np.empty((width + 1, LANES), np.float32),
            np.empty((2, LANES), np.float32),
        )
        _kept.room, _kept.size = (tuple(walk), tuple(room)), (n_roles, width)
    return _kept.room  # type: ignore[no-any-return]


def _plain(edges: Current) -> Any:
    return tuple(edges.base), tuple(edges.patch), edges.slots


@subroutine
def _current(parts: Any) -> Current:
    return Current(EntryTable(*parts[0]), EntryTable(*parts[1]), parts[2])


@inner_kernel
def _gather(parts: Any, edges: Any, rows: Rows, owners: Rows) -> None:
    walk, room, graph = Walk(*parts[0]), Room(*parts[1]), Walkable(_current(edges[0]), *parts[2])
    ask, retrieval, lists = Ask(*parts[3]), Retrieval(*parts[4]), Lists(*parts[5])
    baskets, places, totals = _current(edges[1]), room.places, room.totals
    for i in range(len(rows)):
        basket, own, candidates = rows[i], owners[i], lists.candidates[i]
        seeds, used = steps.step_to_seeds(walk, graph, baskets, basket, own)
        store(totals, 0, 0, _TINY)
        for slot in range(2, used):
            store(totals, 0, 0, load(totals, 0, 0) + load(walk.seed_weights, slot, 0))
        peers, near = steps.step_to_peers(walk, graph, ask, baskets, basket, own, seeds, used)
        used = steps.step_past_peers(walk, graph, ask, own, peers, near, seeds)
        table, start, stop = row_of(baskets, basket)
        for k in range(seeds):
            lists.seeds[i, k] = table.neighbors[walk.seeds[k]]
        lists.latest[i] = latest_time(table, start, stop)

        in_role = _mark_taken(walk, room, ask, table, start, stop, used)
        best = _best_sums(walk, room, 0 if graph.two_sided else near, used)
        if retrieval.always >= 0:
            _rate(walk, graph, retrieval.allowed, places, near, used, best)
            count = choose(walk, used, len(candidates) - retrieval.always, room.chosen)
            for k in range(count):
                candidates[k], places[room.chosen[k]] = walk.nodes[room.chosen[k]], k
            _fill(walk, graph, ask, baskets, basket, retrieval.popular, places, count, candidates)
        _sum_far(walk, room, graph, ask, peers, candidates)

        peer_degree = 0.0
        for k in range(peers):
            peer_degree += walk.sizes[k] / peers
        for k in range(len(candidates)):
            row, node = lists.signals[i, k], candidates[k]
            if node >= 0:
                _describe_paths(walk, room, node, near, best, row)
                _describe_node(graph, ask, node, own, row)
            row[S.own_degree], row[S.own_role_degree] = stop - start, in_role
            row[S.seed_degree] = (totals[0, steps.COUNT] / totals[0, steps.RARE]) ** 2
            row[S.peers], row[S.peer_degree] = peers, peer_degree
            row[S.best_far] = 100 * best[0] / totals[1, S.far_likeness] * (best[0] > _TINY)
            if max(best[1], best[2]) > _TINY:
                row[S.best_near] = 30 * max(best[1] / totals[0, steps.RARE], 1e-3)


@subroutine
def _mark_taken(
    walk: Walk, room: Room, ask: Ask, table: EntryTable, start: int, stop: int, used: int
) -> int:
    """Mark the node and its neighbours in the role asked for. Return how many edges those are."""
    places, mass, values = room.places, room.mass, walk.values
    for slot in range(used):
        places[slot], mass[slot] = _FREE, values[slot]
    places[1], values[0], values[1], count = _TAKEN, 0, 0, 0
    for entry in range(start, stop):
        if ask.wanted[role_at(table, entry)]:
            at = probe(walk.table, walk.nodes, wide(table.neighbors[entry]))
            places[walk.table[at]], values[walk.table[at]] = _TAKEN, 0
            count += 1
    return count


@subroutine
def _best_sums(walk: Walk, room: Room, near: int, used: int) -> _Best:
    top = 0
    for slot in range(used):
        top = max(top, walk.bits[slot])  # Positive floats are ordered as their bits are.
    walk.bits[0] = top
    far, rare, rules = max(walk.values[0], _TINY), _TINY, _TINY
    walk.values[0] = 0
    for slot in range(2, near):
        if room.places[slot] == _FREE:
            rare = max(rare, walk.near[slot, steps.RARE])
            rules = max(rules, walk.near[slot, steps.RULES] + walk.near[slot, steps.DIRECT_RULE])
    return far, rare, rules


@subroutine
def _rate(
    walk: Walk, graph: Walkable, allowed: Mask, places: Rows, n_near: int, used: int, best: _Best
) -> None:
    """Turn ``walk.values`` into each slot's claim to be a candidate."""
    values, near, nodes = walk.values, walk.near, walk.nodes
    far = best[0] if best[0] > _TINY else 1.0
    for slot in range(2, n_near):
        if nodes[slot] >= len(graph.degrees):
            values[slot] = 0
        elif places[slot] == _FREE and not graph.two_sided:
            rules = near[slot, steps.RULES] + near[slot, steps.DIRECT_RULE]
            values[slot] += far * (near[slot, steps.RARE] / best[1] + 2 * rules / best[2])
    for slot in range(2, used if len(allowed) else 0):
        values[slot] *= allowed[min(nodes[slot], len(allowed) - 1)]


@subroutine
def _fill(
    walk: Walk,
    graph: Walkable,
    ask: Ask,
    baskets: Current,
    basket: int,
    popular: Rows,
    places: Rows,
    count: int,
    candidates: Rows,
) -> None:
    """Fill a list up with popular nodes that are neither in it nor the node's already."""
    table, start, stop = row_of(baskets, basket)
    for k in range(len(popular)):
        if count == len(candidates):
            return
        node = popular[k]
        slot = walk.table[probe(walk.table, walk.nodes, node)]
        free = graph.degrees[node] > 0 and (slot == 0 or places[slot] == _FREE)
        entry = first_at_least(table.neighbors, start, stop, node) if slot == 0 else stop
        while entry < stop and table.neighbors[entry] == node:
            free &= not ask.wanted[role_at(table, entry)]
            entry += 1
        if free:
            candidates[count] = node
            count += 1


@subroutine
def _sum_far(
    walk: Walk, room: Room, graph: Walkable, ask: Ask, peers: int, candidates: Rows
) -> None:
    """Sum the weights of the peers that lead to each candidate, and those of all peers."""
    places, far, totals, own = room.places, room.far, room.totals, len(candidates)
    for k in range(len(candidates)):
        store(far, k, 0, 0)
        if candidates[k] >= 0:
            places[walk.table[probe(walk.table, walk.nodes, candidates[k])]] = k
    places[0] = _FREE  # It stands for all nodes that have no slot.
    store(totals, 1, 0, _TINY)
    store(far, own, 0, 0)
    for i in range(peers):
        size, likeness = max(walk.sizes[i], 1), walk.likeness[i]
        shared, rare = walk.overlaps[i, steps.COUNT], walk.overlaps[i, steps.RARE]
        far[own, S.far_paths], far[own, S.far_rare] = shared, rare
        far[own, S.far_walk] = walk.overlaps[i, steps.RARER] / size
        far[own, S.far_cosine] = (shared / np.sqrt(size)) ** 3
        far[own, S.far_rare_cubed] = rare**3
        far[own, S.far_recent] = walk.overlaps[i, steps.RECENT] ** 2 / size
        far[own, S.far_heavy] = walk.overlaps[i, steps.HEAVY] ** 2 / size
        far[own, S.far_likeness] = far[own, S.far_any_role] = likeness
        table = row_of(graph.edges, wide(walk.nodes[walk.peers[i]]))[0]
        weighted = len(table.weights) > 0 or graph.unit != 1
        far[own, S.far_weight] = 0 if weighted else likeness
        weights = load(far, own, 0)
        store(totals, 1, 0, load(totals, 1, 0) + weights)
        hits, count = walk.bins, 0
        for hop in range(unsigned(walk.hop_starts[i]), unsigned(walk.hop_starts[i + 1])):
            hits[unsigned(count)] = hop  # Most hops miss, in no order that a branch could predict.
            count += places[walk.hops[hop]] >= 0
        for k in range(count):
            hit = unsigned(hits[k])
            place, entry = unsigned(places[walk.hops[hit]]), walk.hop_entries[hit]
            if not ask.wanted[role_at(table, entry)]:
                far[place, S.far_any_role] += likeness
                continue
            store(far, place, 0, load(far, place, 0) + weights)
            if weighted:
                far[place, S.far_weight] += likeness * heaviness(table, entry, graph.unit)
    totals[1, S.far_weight] = totals[1, S.far_likeness]


@subroutine
def _describe_paths(
    walk: Walk, room: Room, node: int, n_near: int, best: _Best, row: Values
) -> None:
    slot = wide(walk.table[probe(walk.table, walk.nodes, node)])
    near, totals = walk.near, room.totals
    if slot < 2:
        return
    for column in range(S.near_count):
        row[column] = 300 * room.far[room.places[slot], column] / totals[1, column]
    row[S.far_beside_best] = 100 * min(room.mass[slot] / best[0], 10)
    if slot >= n_near:
        return
    for column in range(steps.ALIKE):
        row[S.near_count + column] = 100 * near[slot, column] / totals[0, column]
    row[S.near_alike] = 100 * near[slot, steps.ALIKE] / totals[0, steps.RARE]
    row[S.rules] = 300 * near[slot, steps.RULES]
    row[S.best_rule] = 300 * near[slot, steps.BEST_RULE]
    row[S.direct_rule] = 100 * near[slot, steps.DIRECT_RULE]
    row[S.is_seed] = 3 * near[slot, steps.IS_SEED]
    row[S.common_neighbors] = 3 * near[slot, steps.COUNT]
    row[S.resource_allocation] = 100 * near[slot, steps.RARER]
    row[S.near_beside_best] = 30 * min(near[slot, steps.RARE] / best[1], 10)


@subroutine
def _describe_node(graph: Walkable, ask: Ask, node: int, own: int, row: Values) -> None:
    if node >= len(graph.degrees):
        return
    row[S.degree] = degree_without(graph, node, own)
    if len(ask.wanted) > 1:
        table, start, stop = row_of(graph.edges, node)
        count = min(stop - start, _ROLE_SAMPLE)
        stride = (stop - start) / max(count, 1)
        for k in range(count):
            entry = start + int(k * stride)
            if table.neighbors[entry] != own:
                row[S.role_degree] += 20 * stride * ask.wanted[ask.mirror[role_at(table, entry)]]
