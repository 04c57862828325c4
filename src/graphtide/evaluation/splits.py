"""Ways to turn one graph into an earlier graph and the nodes that arrived after it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Mask, Rows
from graphtide._core.errors import InputError, counted, logger
from graphtide._core.random import stream
from graphtide.data.convert import as_ids
from graphtide.data.graph import Graph
from graphtide.embedders.walks import fill_walks, make_walker

SPLITS = ("auto", "time", "random", "walk")
LEAST_NEWCOMERS = 5
PAPER_REPEATS = 10
_SHARE = 0.1
_MOST_AT_RANDOM = 5000
_MOST_RETURNING = 500
_WALK_NODES = 256
_WALK_DEGREE = 16
_WALK_LENGTH = 2000
_MOST_WALKS = 2000


class Split(NamedTuple):
    """A graph, and for each entry of its adjacency matrix whether the earlier graph had it."""

    graph: Graph
    earlier: Mask
    description: str
    cutoff: float = np.inf

    def before(self) -> Graph:
        """Return the earlier graph, which does not know that an edge was seen again later."""
        graph = self.graph.subgraph(self.earlier)
        first, last = graph.entries.first_times, graph.entries.last_times
        entries = graph.entries._replace(
            last_times=np.where(last < self.cutoff, last, first[: len(last)])
        )
        return Graph.from_parts(graph.id_table, entries, graph.reading, graph.sources)


def entry_rows(graph: Graph) -> Rows:
    """Return the row of each entry of the adjacency matrix."""
    return np.repeat(np.arange(graph.n_nodes), np.diff(graph.adjacency.indptr))


def marked(graph: Graph, entries: Mask) -> sp.csr_array:
    """Return the marked entries of the adjacency matrix, with all its rows."""
    matrix = graph.adjacency
    pairs = entry_rows(graph)[entries], matrix.indices[entries]
    return sp.csr_array((matrix.data[entries], pairs), matrix.shape)


def at_both_ends(graph: Graph, entries: Mask) -> Mask:
    """Mark also the mirror images of the marked entries."""
    rows, columns = entry_rows(graph), graph.adjacency.indices.astype(np.int64)
    return entries | np.isin(rows << 32 | columns, columns[entries] << 32 | rows[entries])


def without(graph: Graph, held: Mask, description: str) -> Split:
    """Hold out the marked nodes, with all their edges."""
    return Split(graph, ~(held[entry_rows(graph)] | held[graph.adjacency.indices]), description)


def make_splits(graph: Graph, split: Any, n_repeats: int, seed: int) -> Iterator[Split]:
    """Yield the splits of a graph in which every node has an edge."""
    if not isinstance(split, str):
        if n_repeats > 1:
            logger.info("A list of nodes makes one split, so the backtest runs once.")
        yield without(graph, _listed(graph, split), "the nodes listed")
        return
    if split not in SPLITS:
        raise InputError(
            f"split is {split!r}; give one of {', '.join(SPLITS)}, or a list of nodes to hold out."
        )
    if graph.n_nodes < 4 * LEAST_NEWCOMERS:
        raise InputError(
            f"The graph has {counted(graph.n_nodes, 'node')} with edges, too few to hold some "
            f"out; a backtest needs at least {4 * LEAST_NEWCOMERS}."
        )
    if split == "auto":
        split = "random" if _cutoff(graph) is None else "time"
        if split == "random" and graph.times is not None:
            logger.info("The times mark off no group of late arrivals, so the split is random.")
    if split == "time":
        yield from _by_time(graph, n_repeats)
        return
    if split == "walk" and n_repeats == 1:
        logger.info("This is one walk; the paper averages over %d.", PAPER_REPEATS)
    for repeat in range(n_repeats):
        rng, held = np.random.default_rng([seed, repeat]), np.zeros(graph.n_nodes, bool)
        if split == "walk":
            held[_along_walks(graph, min(_wanted(graph), _WALK_NODES), rng)] = True
            yield without(graph, held, f"nodes of degree under {_WALK_DEGREE} along a random walk")
        else:
            held[rng.permutation(graph.n_nodes)[: min(_wanted(graph), _MOST_AT_RANDOM)]] = True
            yield _with_returning(without(graph, held, "nodes chosen at random"), rng)


def _with_returning(split: Split, rng: np.random.Generator) -> Split:
    """Let some old nodes make one of their edges later, so that their lists can be tested."""
    graph, earlier = split.graph, split.earlier
    rows, columns = entry_rows(graph), graph.adjacency.indices
    degrees = np.bincount(rows[earlier], minlength=graph.n_nodes)
    spare = rng.permutation(
        np.flatnonzero(earlier & (np.minimum(degrees[rows], degrees[columns]) > 2))
    )
    one_each = rng.permutation(spare[np.unique(rows[spare], return_index=True)[1]])
    later = np.zeros(len(earlier), bool)
    later[one_each[: min(_wanted(graph), _MOST_RETURNING)]] = True
    return split._replace(earlier=earlier & ~at_both_ends(graph, later))


def _wanted(graph: Graph) -> int:
    return max(round(_SHARE * graph.n_nodes), LEAST_NEWCOMERS)


def _cutoff(graph: Graph) -> float | None:
    """Return the time from which about a tenth of the nodes arrive, if there is such a time."""
    if graph.times is None:
        return None
    arrivals = np.minimum.reduceat(
        np.nan_to_num(graph.times, nan=-np.inf), graph.adjacency.indptr[:-1]
    )
    times, counts = np.unique(arrivals, return_counts=True)
    later = np.cumsum(counts[::-1])[::-1]
    usable = (later >= LEAST_NEWCOMERS) & (2 * later <= graph.n_nodes)
    if not usable.any():
        return None
    return float(times[usable][abs(np.log(later[usable] / _wanted(graph))).argmin()])


def _by_time(graph: Graph, n_repeats: int) -> Iterator[Split]:
    """Each repeat steps further back: its whole graph is the earlier graph of the one before."""
    for repeat in range(n_repeats):
        if graph.times is None:
            raise InputError(
                "The edges have no times. Name their column (--time, or time=), or choose the "
                "split 'random' or 'walk'."
            )
        if (cutoff := _cutoff(graph)) is None:
            if repeat:
                logger.warning("The times allow only %s.", counted(repeat, "split"))
                return
            raise InputError(
                f"At no time do at least {LEAST_NEWCOMERS} nodes, and at most half, remain to "
                "arrive, so too few can be held out; choose the split 'random' or 'walk'."
            )
        # An edge without a time counts as early.
        yield (split := Split(graph, ~(graph.times >= cutoff), "the latest arrivals", cutoff))
        graph = split.before()


def _along_walks(graph: Graph, count: int, rng: np.random.Generator) -> Rows:
    """Return the first nodes of low degree on a walk, which starts afresh now and then."""
    small = np.diff(graph.adjacency.indptr) < _WALK_DEGREE
    if small.sum() < LEAST_NEWCOMERS:
        raise InputError(
            f"Only {counted(int(small.sum()), 'node has', 'nodes have')} a degree under "
            f"{_WALK_DEGREE}, too few to hold out along a walk; choose the split 'random'."
        )
    walker, walk = make_walker(graph.adjacency), np.empty((1, _WALK_LENGTH), np.int32)
    found, state = np.zeros(0, np.int32), stream(int(rng.integers(2**31)))
    for start in rng.permutation(np.flatnonzero(small))[:_MOST_WALKS, None]:
        fill_walks(walker, start, state, walk)
        found = np.append(found, walk[small[walk]])
        found = found[np.sort(np.unique(found, return_index=True)[1])]
        if len(found) >= count:
            break
    return found[:count]


def _listed(graph: Graph, nodes: Any) -> Mask:
    ids = as_ids(nodes)
    rows = graph.id_table.find(ids)
    if (unknown := np.flatnonzero(rows < 0)).size:
        raise InputError(
            f"{counted(len(unknown), 'node')} to hold out, such as {ids[unknown[0]][:40]!r}, "
            f"{'has' if len(unknown) == 1 else 'have'} no edge in the graph, whose ids look like "
            f"{graph.id_table[0][:40]!r}. Spell them alike, or leave them out."
        )
    return np.bincount(rows, minlength=graph.n_nodes) > 0


def hide_links(graph: Graph, new: Mask, rng: np.random.Generator) -> Mask:
    """Mark half of the newcomers' edges, in both directions."""
    rows, columns = entry_rows(graph), graph.adjacency.indices.astype(np.int64)
    touching = np.flatnonzero(new[rows] | new[columns])
    low, high = np.sort([rows[touching], columns[touching]], axis=0)
    pair = np.unique(low << 32 | high, return_inverse=True)[1]
    hidden = np.zeros(len(rows), bool)
    hidden[touching] = (rng.permutation(len(touching) // 2) % 2 == 1)[pair]
    return hidden
