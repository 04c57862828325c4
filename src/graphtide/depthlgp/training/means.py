"""The mean of the Gaussian process: a regression from features to standardised vectors."""

import numpy as np
import scipy.sparse as sp

from graphtide._core.arrays import Mask, Matrix
from graphtide._core.lanes import padded
from graphtide.depthlgp.training.objectives import Targets
from graphtide.depthlgp.training.pulls import KnownMeans
from graphtide.features.carrying import unit_length
from graphtide.features.regression import compact, cross_fit


def fit_means(
    features: sp.csr_array,
    featured: Mask,
    targets: Targets,
    projection: Matrix | None,
    *,
    seed: int,
    n_jobs: int,
) -> tuple[Matrix, KnownMeans]:
    """Return the regression, and the known nodes' m(x). ``features`` has the ``featured`` rows.

    If the vectors begin with a ``projection`` of the features, that part needs no regression.
    """
    dimension, carried = len(targets.center), 0 if projection is None else projection.shape[1]
    regression = np.zeros((features.shape[1], padded(dimension)), np.float32)
    means = np.zeros((len(featured), padded(dimension)), np.float32)
    if projection is not None:
        regression[:, :carried] = projection
        own = unit_length(compact(features) @ projection)
        means[featured, :carried] = (own - targets.center[:carried]) / targets.scale
    rest = slice(carried, dimension)
    wanted = np.ascontiguousarray(targets.standardized(np.flatnonzero(featured))[:, rest])
    regression[:, rest], means[featured, rest] = cross_fit(features, wanted, seed, n_jobs)
    return regression, KnownMeans(means, featured, carried)
