"""The prefixes that keep two kinds of node apart, such as users and items."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide._core.arrays import Mask
from graphtide._core.errors import InputError, logger, shown
from graphtide.data.reading import Prefixes
from graphtide.io.records import Column, EdgeList, as_text


def check_prefixes(bipartite: object) -> Prefixes | None:
    """Return the prefixes of sources and targets. Two empty ones declare one kind of node."""
    if bipartite is None:
        return None
    if isinstance(bipartite, tuple | list) and len(bipartite) == 2:
        left, right = bipartite
        if isinstance(left, str) and isinstance(right, str) and (left != right or not left):
            return left, right
    raise InputError(
        f"bipartite is {shown(bipartite)}; give two different prefixes, one for sources and one "
        "for targets, such as ('user:', 'item:')."
    )


def starts_with(ids: Column, prefixes: Prefixes) -> Mask:
    """Mark the ids that start with either prefix."""
    return np.asarray(pc.or_(*(pc.starts_with(as_text(ids), prefix) for prefix in prefixes)))


def on_first_side(ids: pa.Array, prefixes: Prefixes) -> Mask:
    """Mark the ids that have the sources' prefix, even if it begins the other one."""
    longer = max(prefixes, key=len)
    return np.asarray(pc.equal(pc.starts_with(ids, longer), longer == prefixes[0]))


def prefix_graph(edges: EdgeList, prefixes: Prefixes) -> EdgeList:
    """Put the prefixes before the ends of the edges from which a graph is made."""
    prefixed = _prefixed(edges, prefixes)
    ends = zip((prefixed.source, prefixed.target), prefixes, strict=True)
    if len(edges) and all(len(p) > 1 and end[0].as_py().startswith(p + p) for end, p in ends):
        logger.warning(
            "The ids already start with the prefixes, which makes %s; give edges without them.",
            shown(prefixed.source[0].as_py()),
        )
    return prefixed


def prefix_batch(
    edges: EdgeList, prefixes: Prefixes, known: Callable[[pa.Array], Mask], example: str
) -> EdgeList:
    """Put a model's prefixes before the ends that lack them. ``example`` is one of its ids.

    An id that starts with ``user:`` has its prefix, but one that starts with ``u`` may be Ursula.
    So each row is read in the way that names more ``known`` nodes, and by its spelling on a tie.
    """
    if edges.directed and edges.nodes is not None and edges.target_nodes is None:
        linked = pc.is_in(edges.nodes, pa.concat_arrays(edges.ends()))
        # Direction gives each node of a graph its side, unless one has no edge.
        edges = replace(edges, nodes=None) if pc.all(linked).as_py() else edges
    prefixed = _prefixed(edges, prefixes)
    used = (prefixes[0] or prefixes[1], prefixes[1] or prefixes[0])
    if prefixed is edges or not any(used):
        return prefixed
    looks = np.array([starts_with(end, used) for end in (edges.source, edges.target)])
    plain = not any(p[-1].isalnum() or example.startswith(p + p) for p in used)
    if not plain and all(prefixes):
        looks &= looks.all(axis=0)
    if not looks.any():
        return prefixed
    given, put = edges.ends(), prefixed.ends()
    gains = np.array([known(a).astype(int) - known(b) for a, b in zip(given, put, strict=True)])
    gain = (gains * looks).sum(axis=0)
    carries = looks & ((gain > 0) | (gain == 0) & plain)
    source, target = (pc.if_else(*parts) for parts in zip(carries, given, put, strict=True))
    return replace(prefixed, source=source, target=target)


def _prefixed(edges: EdgeList, prefixes: Prefixes) -> EdgeList:
    def put(ids: Column, side: int) -> pa.Array:
        return pc.binary_replace_slice(as_text(ids), 0, 0, prefixes[side].encode())

    nodes = None
    if edges.target_nodes is not None:
        nodes = pa.concat_arrays([put(edges.nodes, 0), put(edges.target_nodes, 1)])
    elif edges.nodes is not None:
        # A graph's edges have no reliable sides, so its ids must carry the prefixes already.
        if not starts_with(edges.nodes, prefixes).all():
            raise InputError(
                "bipartite prefixes the two columns of a table or the two sides of a matrix, but "
                "this is a graph with its own list of nodes; give an edge table, or start each "
                f"id with {prefixes[0]!r} or {prefixes[1]!r}."
            )
        return edges
    source, target = put(edges.source, 0), put(edges.target, 1)
    return replace(edges, source=source, target=target, nodes=nodes, target_nodes=None)
