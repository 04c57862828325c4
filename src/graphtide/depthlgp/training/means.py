"""The mean of the Gaussian process: a regression from features to standardised vectors."""

import numpy as np

from graphtide._core.arrays import Matrix
from graphtide._core.errors import InputError
from graphtide._core.lanes import padded
from graphtide.depthlgp.training.objectives import Targets
from graphtide.depthlgp.training.pulls import KnownMeans
from graphtide.features.carrying import unit_length
from graphtide.features.fitted import FittedFeatures
from graphtide.features.regression import compact, cross_fit
from graphtide.features.rows import FeatureRows


def fit_means(
    fitted: FittedFeatures, rows: FeatureRows, targets: Targets, seed: int, n_jobs: int
) -> tuple[Matrix, KnownMeans]:
    """Return the regression, and m(x) of the known nodes, whose features are ``rows``.

    If the vectors begin with a projection of the features, that part needs no regression.
    """
    if not (featured := rows.present).any():
        raise InputError("No node has both features and a vector, so nothing relates the two.")
    features = rows.take(featured).matrix(fitted.encoder.n_columns)
    projection = fitted.carrier.projection if fitted.carrier else None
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
