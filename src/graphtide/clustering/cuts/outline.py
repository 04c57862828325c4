"""The hierarchy and the coordinates that go with chosen clusters."""

from dataclasses import dataclass

import numpy as np

from graphtide._core.arrays import Labels, Vectors
from graphtide.clustering.cuts.agglomeration import agglomerate
from graphtide.clustering.cuts.bottlenecks import MOST_SCANNED, Scanned, scanned, states_for
from graphtide.clustering.cuts.hierarchy import Hierarchy, from_links
from graphtide.clustering.cuts.nesting import Nesting, nest
from graphtide.clustering.flow.field import Field
from graphtide.clustering.flow.scan import coordinates
from graphtide.clustering.flow.stability import Network

_COORDINATES = (16, 128)  # One per cluster, within these bounds.
_STEPS = 3


@dataclass(frozen=True)
class Outline:
    t: float
    hierarchy: Hierarchy
    embedding: Vectors  # Of the items.


def from_scan(field: Field, labels: Labels, whole: Scanned, seed: int) -> Outline:
    """Return the outline at the time that suits the labels, within the scan's range."""
    ladder, scan = whole.ladder, whole.scan
    nesting = nest(ladder, scan, labels, whole.earliest, whole.latest)
    overlaps, sizes = scan.overlaps[scan.nearest(nesting.t)], ladder.chains[-1].sizes
    points = coordinates(overlaps, sizes, _width(labels), seed)[ladder.state_of]
    points = field.chain.averaged(points, _STEPS if ladder.maps else 0)  # Parts a lump's members.
    return Outline(*_of_items(field, nesting), points[field.affinity.node_of])


def around(field: Field, labels: Labels, steps: float, seed: int) -> Outline:
    """Return an outline that holds any labels at a given time."""
    k, on_points = int(labels.max()) + 1, field.geometry.dimension is not None
    if on_points and k <= MOST_SCANNED:
        whole = scanned(field.chain, states_for(len(labels), k), steps, seed, lambda _: None)
        return from_scan(field, labels, whole, seed)
    network = Network.of(field.chain.weights) if on_points else field.network
    nesting = agglomerate(network, labels, steps)
    # Each cluster and each of its main parts has a direction, and mass mixes those as it flows.
    parts = from_links(len(labels), nesting.ends, nesting.times).cut(
        n_clusters=min(4 * max(k, 4), len(labels))
    )
    random, width = np.random.default_rng(seed), _width(labels)
    points = random.standard_normal((k, width), np.float32)[labels]
    points += random.standard_normal((parts.max() + 1, width), np.float32)[parts] / 2
    return Outline(
        *_of_items(field, nesting), field.chain.averaged(points, _STEPS)[field.affinity.node_of]
    )


def _width(labels: Labels) -> int:
    return int(np.clip(labels.max() + 1, *_COORDINATES))


def _of_items(field: Field, nesting: Nesting) -> tuple[float, Hierarchy]:
    node_of, unit = field.affinity.node_of, field.affinity.time_unit
    n = len(node_of)
    ends = np.vstack([np.c_[np.arange(n), n + node_of], n + nesting.ends])
    return nesting.t * unit, from_links(n, ends, np.r_[np.zeros(n), nesting.times * unit])
