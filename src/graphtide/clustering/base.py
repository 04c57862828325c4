"""What both estimators do: build a graph on the input, and link new input to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from graphtide._core.arrays import Strings
from graphtide._core.checks import check_choice, check_integer, check_jobs
from graphtide._core.errors import InputError
from graphtide.clustering.graphs.affinity import Affinity, Links
from graphtide.clustering.graphs.gaussian import GaussianAffinity
from graphtide.clustering.graphs.networks import MatrixAffinity, NetworkAffinity
from graphtide.clustering.graphs.points import METRICS, NeighborAffinity
from graphtide.clustering.inputs import Items, fit_items
from graphtide.data.ids import Ids
from graphtide.io.columns.vectors import row_numbers

AFFINITIES = ("neighbors", "gaussian", "precomputed")
MAX_NEIGHBORS = 500


class GraphEstimator(BaseEstimator):  # type: ignore[misc]
    affinity: str
    metric: str
    n_neighbors: int | None
    epsilon: float | None
    n_jobs: int | None
    _affinity: Affinity

    @property
    def ids_(self) -> Strings:
        """The ids of the fitted items, or their row numbers as text if they had none."""
        check_is_fitted(self)
        ids, count = self._affinity.ids, len(self._affinity.node_of)
        return (Ids.from_arrow(row_numbers(count)) if ids is None else ids).strings

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_affinity")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity == "precomputed"
        return tags

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave an earlier fit as it was, if this one fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _read(self, x: Any, delta: float | None = None) -> Items:
        """Check the graph's options, and read the input of ``fit``."""
        check_choice("affinity", self.affinity, AFFINITIES)
        check_choice("metric", self.metric, ("auto", *METRICS))
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, most=MAX_NEIGHBORS)
        if self.affinity != "gaussian" and (self.epsilon is not None or delta is not None):
            name = "delta" if self.epsilon is None else "epsilon"
            raise InputError(f"{name} is a Gaussian bandwidth; pass affinity='gaussian' with it.")
        if self.affinity == "gaussian" and self.n_neighbors is not None:
            raise InputError("affinity='gaussian' links points by epsilon; leave n_neighbors out.")
        items = fit_items(self, x, precomputed=self.affinity == "precomputed")
        for name, usual in (("metric", "auto"), ("n_neighbors", None)):
            if items.points is None and (value := getattr(self, name)) != usual:
                raise InputError(
                    f"{name}={value!r} needs points, but this is a graph; leave it out."
                )
        if items.points is None and self.affinity == "gaussian":
            raise InputError("affinity='gaussian' needs points, but this is a graph; leave it out.")
        return items

    def _build(
        self,
        items: Items,
        seed: int,
        one_sided: float,
        delta: float | None,
        *,
        density: bool,
        earlier: Affinity | None = None,
    ) -> tuple[Affinity, Links]:
        if items.points is None:
            return (MatrixAffinity if items.ids is None else NetworkAffinity).build(items)
        usual = "cosine" if items.are_vectors else "euclidean"
        x, metric = items.points, usual if self.metric == "auto" else self.metric
        built: tuple[Affinity, Links]
        if self.affinity == "gaussian":
            built = GaussianAffinity.build(x, metric, self.epsilon, delta, density=density)
        else:
            jobs = check_jobs(self.n_jobs)
            built = NeighborAffinity.build(
                x, metric, self.n_neighbors, one_sided, seed, jobs, earlier
            )
        built[0].ids = items.ids
        return built

    def _link(self, x: Any) -> tuple[Items, Links]:
        """Return new input as it was read, and its links to the nodes."""
        check_is_fitted(self)
        items = self._affinity.read(self, x)
        return items, self._affinity.link(items, check_jobs(self.n_jobs))
