"""Coifman and Lafon's diffusion maps."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from graphtide._core.arrays import Values, Vectors
from graphtide._core.checks import check_integer, check_seed
from graphtide._core.errors import InputError
from graphtide.clustering.base import GraphEstimator
from graphtide.clustering.flow.spectrum import slowest_modes
from graphtide.clustering.threads import one_blas_thread
from graphtide.data.ids import Ids
from graphtide.dynamics.entries import reciprocal
from graphtide.dynamics.generators import check_alpha, coifman_lafon_walk

MAX_COMPONENTS = 1024


class DiffusionMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GraphEstimator):  # type: ignore[misc]
    r"""Coordinates in which distance is how differently a random walk spreads from two items.

    .. math:: \Psi(x) = \big((1 - \lambda_j)^t \, \psi_j(x)\big)_{j = 1, \dots, k}

    The :math:`\lambda_j` are the least eigenvalues of :math:`I - P_\alpha`, and the
    :math:`\psi_j` its right eigenvectors, of mean 0 and variance 1 under the stationary law.

    Parameters
    ----------
    n_components
        The number k of coordinates, up to 1,024.
    alpha
        How far the density is divided out: 0 keeps it, 1 leaves the geometry alone.
    t
        The number of steps of the walk.
    affinity, metric, n_neighbors, epsilon
        As for `FokkerPlanckClustering`.

    Attributes
    ----------
    embedding_, ids_
        The fitted items' coordinates and ids.
    eigenvalues_
        The :math:`\lambda_j`, in increasing order.

    >>> angles = np.linspace(0, 3, 50)
    >>> along = DiffusionMap(1).fit_transform(np.c_[np.cos(angles), np.sin(angles)])
    >>> bool(abs(np.corrcoef(along[:, 0], angles)[0, 1]) > 0.98)
    True
    """

    embedding_: Vectors
    eigenvalues_: Values

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float = 0.5,
        t: int = 1,
        affinity: str = "neighbors",
        metric: str = "auto",
        n_neighbors: int | None = None,
        epsilon: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.t = t
        self.affinity = affinity
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.epsilon = epsilon
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the coordinates of points, an `Embedding` or a `Graph`."""
        with self._all_or_nothing():
            self._fit(X)
        return self

    def _fit(self, x: Any) -> None:
        count = check_integer("n_components", self.n_components, most=MAX_COMPONENTS)
        alpha, t = check_alpha(self.alpha), check_integer("t", self.t, least=0)
        seed, items = check_seed(self.random_state), self._read(x)
        if count >= len(items):
            raise InputError(
                f"n_components is {count:,}, but n_samples={len(items)} items have at most "
                f"{len(items) - 1:,} coordinates; ask for fewer."
            )
        with one_blas_thread():
            affinity, links = self._build(items, seed, 0.5, None, density=False)
            degrees = links.weights.sum(axis=1)
            logs = -alpha * np.log(degrees / degrees.mean())
            if np.abs(logs).max() > 150:
                raise InputError(
                    f"alpha is {alpha:g}, and that power of the degrees does not fit a float; "
                    "it usually lies from 0 to 1."
                )
            scaling = sparse.diags_array(np.exp(logs))
            values, modes = slowest_modes(scaling @ links.weights @ scaling, count, seed)
        self._affinity, self._degrees, self._alpha = affinity, degrees, alpha
        self._coordinates, self._n_features_out = modes * (1 - values) ** t, count
        self.eigenvalues_, self.embedding_ = values, self._coordinates[affinity.node_of]

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the coordinates in the order of ``ids_``."""
        self.fit(X)
        return self._output(self.embedding_.copy(), self._affinity.ids)

    def transform(self, X: Any) -> Any:
        """Return the coordinates of new points, by one step of the walk. Fitted ones keep theirs.

        After fitting a graph, give edges. There is then a row for every node in them, in the
        order of ``Graph(edges).ids``. An item with no link to a fitted one gets NaN.
        """
        items, links = self._link(X)
        walk = coifman_lafon_walk(links.weights, self._alpha, self._degrees)
        result: Vectors = walk @ self._coordinates * reciprocal(1 - self.eigenvalues_)
        result[np.diff(links.weights.indptr) == 0] = np.nan
        result[links.same >= 0] = self._coordinates[links.same[links.same >= 0]]
        return self._output(result, items.ids)

    def _output(self, rows: Vectors, ids: Ids | None) -> Any:
        """Under pandas output, index nodes by id, since a table of edges has other rows."""
        chosen = getattr(self, "_sklearn_output_config", {})  # Where `set_output` keeps it.
        wanted = chosen.get("transform", get_config()["transform_output"])
        if wanted != "pandas" or ids is None or self._affinity.has_density:
            return rows
        import pandas as pd

        return pd.DataFrame(rows, pd.Index(ids.strings, name="id"), self.get_feature_names_out())
