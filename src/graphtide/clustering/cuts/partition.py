"""From a chain to its clusters: lump, scan the times, choose, refine, and nest."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphtide._core.arrays import Labels, Rows, Vectors
from graphtide._core.errors import counted, logger
from graphtide.clustering.cuts.choice import Request, choose
from graphtide.clustering.cuts.nesting import Nesting, nest
from graphtide.clustering.flow.chain import Chain, start_chain
from graphtide.clustering.flow.lumping import lump
from graphtide.clustering.flow.scan import coordinates, scan_times
from graphtide.clustering.graphs.affinity import components

MAX_CLUSTERS = 2000
_COORDINATES = (16, 128)  # One per cluster, within these bounds.
_MOST_STATES = 1000
_LEAST_STATES = {"points": 200, "network": 300}
_STATES_PER_CLUSTER = 5
# A lump's members must overlap this much. A network's core would swallow its fringe meanwhile.
_LEAST_OVERLAP = {"points": 0.6, "network": 0.3}


@dataclass(frozen=True)
class Partition:
    labels: Labels
    nesting: Nesting
    coordinates: Vectors
    aside: Rows  # Nodes that were put in a cluster without any link to it.


def partition(chain: Chain, request: Request) -> Partition:
    """Return the clusters of a chain's states. Small components are handled apart."""
    n, k = len(chain), request.k
    n_states = _states_for(n, k, request.kind)
    if request.geometry.dimension is not None:  # Graphs on points have been bridged.
        return _connected_partition(chain, request, n_states)
    part = components(chain.weights)
    sizes = np.bincount(part)
    order = np.argsort(-sizes, kind="stable")
    # A component smaller than the average lump is an island, unless it is needed to make up k.
    is_main = sizes >= max(2, n / n_states)
    is_main[order[: np.searchsorted(sizes[order].cumsum(), k or 1) + 1]] = True
    if is_main.all():
        return _connected_partition(chain, request, n_states)
    main, islands = np.flatnonzero(is_main[part]), np.flatnonzero(~is_main[part])
    kept = is_main[part][chain.rows]
    starts = np.r_[0, np.diff(chain.weights.indptr)[main].cumsum()]
    columns = (np.cumsum(is_main[part]) - 1)[chain.weights.indices[kept]]
    weights = sparse.csr_array((chain.weights.data[kept], columns, starts), (len(main),) * 2)
    inner = start_chain(weights, chain.rates[kept], chain.sizes[main])
    found = _connected_partition(inner, request, n_states)
    return _with_islands(found, main, islands, part[islands], own_clusters=k is None)


def _states_for(n: int, k: int | None, kind: str) -> int:
    """Enough lumps for several to each cluster, and few enough for dense products."""
    usual = 2.5 * n**0.5
    if k and kind == "points":  # No k is to be found, so the cubic work can be held to linear.
        usual = min(usual, 11.6 * n ** (1 / 3))
    wanted = max(_LEAST_STATES[kind], usual, _STATES_PER_CLUSTER * (k or 0))
    return int(max(min(wanted, _MOST_STATES), min(2 * (k or 0), MAX_CLUSTERS)))


def _connected_partition(chain: Chain, request: Request, n_states: int) -> Partition:
    t = request.t
    ladder = lump(chain, n_states, _LEAST_OVERLAP[request.kind], request.seed)
    request.advance(1)
    scan = scan_times(ladder.chains[-1], t)
    request.advance(1)
    labels, earliest, latest = choose(ladder, scan, request)
    request.advance(1)
    nesting = nest(ladder, scan, labels, earliest, latest)
    overlaps = scan.overlaps[scan.nearest(nesting.t)]
    width = int(np.clip(labels.max() + 1, *_COORDINATES))
    points = coordinates(overlaps, ladder.chains[-1].sizes, width, request.seed)[ladder.state_of]
    points = chain.averaged(points, 3 if ladder.maps else 0)  # Tells the members of a lump apart.
    return Partition(labels, nesting, points, np.zeros(0, np.int64))


def _with_islands(
    found: Partition, main: Rows, islands: Rows, part: Labels, *, own_clusters: bool
) -> Partition:
    """Add the small components, each as a cluster or else all to the smallest cluster."""
    n, t = len(main) + len(islands), found.nesting.t
    _, first, island = np.unique(part, return_index=True, return_inverse=True)
    labels, points = np.empty(n, np.int64), np.zeros((n, found.coordinates.shape[1]), np.float32)
    labels[main], points[main] = found.labels, found.coordinates
    smallest = np.bincount(found.labels).argmin()
    labels[islands] = found.labels.max() + 1 + island if own_clusters else smallest
    if not own_clusters:
        logger.info(
            "%s in %s had no link to any cluster, and joined the smallest with strength 0.",
            *(counted(len(islands), "node"), counted(len(first), "small component")),
        )
    renumber = np.r_[main, n + np.arange(found.nesting.ends.max() + 1 - len(main))]
    anchor = np.full(len(first), main[np.argmax(found.labels == smallest)])
    ends = [renumber[found.nesting.ends], np.c_[islands, islands[first][island]]]
    last = 2 * max(found.nesting.times.max(), t) if own_clusters else t
    times = [found.nesting.times, np.full(len(islands), min(t, 1.0)), np.full(len(first), last)]
    nesting = Nesting(np.vstack([*ends, np.c_[islands[first], anchor]]), np.concatenate(times), t)
    return Partition(labels, nesting, points, islands[: 0 if own_clusters else None])
