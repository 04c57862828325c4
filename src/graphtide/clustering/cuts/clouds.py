"""Tells vectors that form communities from a shapeless cloud."""

import numpy as np

from graphtide._core.arrays import Labels, Vectors
from graphtide.clustering.flow.field import Field
from graphtide.clustering.flow.stability import Network, improved
from graphtide.clustering.graphs.points import NeighborAffinity

_GIANT = 0.6  # A cluster of vectors that holds this share of them is searched for communities.
_BEYOND_CHANCE = 0.88  # Communities count if they lose less than this share of a cloud's loss.
_SAMPLE, _NEIGHBORS = 1500, 10  # Of that comparison.


def hides_communities(field: Field, labels: Labels, seed: int, *, leaky: bool = False) -> bool:
    """Whether vectors form a giant cluster, whose communities are plainer than chance makes them.

    Embeddings have tight crumbs around a core without bottlenecks, as their graphs do. A
    ``leaky`` cut went through that core, so then a large piece of it counts as giant.
    """
    giant, random = (
        np.flatnonzero(labels == np.bincount(labels).argmax()),
        np.random.default_rng(seed),
    )
    least = min(_GIANT * len(labels), _SAMPLE if leaky else np.inf)
    if not field.geometry.wide or len(giant) <= max(least, 5 * _NEIGHBORS):
        return False
    points = field.affinity.coordinates()
    assert points is not None
    sample = points[random.permutation(giant)[:_SAMPLE]].astype(np.float64)
    sample -= sample.mean(axis=0)
    # One Gaussian cloud with the same covariance, and the same distances from the middle.
    cloud = random.standard_normal((len(sample),) * 2) @ sample
    lengths = [np.linalg.norm(x, axis=1) for x in (sample, cloud)]
    cloud *= (np.sort(lengths[0])[lengths[1].argsort().argsort()] / lengths[1].clip(1e-300))[
        :, None
    ]
    return _loss(sample, random) < _BEYOND_CHANCE * _loss(cloud, random)


def _loss(points: Vectors, random: np.random.Generator) -> float:
    """Return 1 - modularity for the communities among nearest neighbours."""
    affinity, links = NeighborAffinity.build(points, "euclidean", _NEIGHBORS, 0.5, 0, 1)
    network = Network.of(affinity.network(links.weights))
    return 1 - network.stability(improved(network, network.price(), random))
