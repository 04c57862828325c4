"""What both estimators do: build a graph on the input, and link new input to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from graphtide._core.checks import Array, check_choice, check_integer, check_jobs
from graphtide._core.errors import InputError
from graphtide.clustering.graphs.affinity import Affinity, Links
from graphtide.clustering.graphs.networks import NetworkAffinity
from graphtide.clustering.graphs.points import METRICS, GaussianAffinity, NeighborAffinity
from graphtide.clustering.inputs import Items, affinity_rows, fit_items, graph_items, point_items
from graphtide.data.convert import as_graph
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
    id_table: Ids | None

    @property
    def ids_(self) -> Array:
        """The ids of the fitted items, or their row numbers as text if they had none."""
        check_is_fitted(self)
        count = len(self._affinity.node_of)
        return (
            Ids.from_arrow(row_numbers(count)) if self.id_table is None else self.id_table
        ).strings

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
        self, items: Items, seed: int, one_sided: float, delta: float | None, *, density: bool
    ) -> tuple[Affinity, Links]:
        if items.points is None:
            return NetworkAffinity.build(items)
        usual = "cosine" if items.are_vectors else "euclidean"
        metric = usual if self.metric == "auto" else self.metric
        if self.affinity == "gaussian":
            return GaussianAffinity.build(
                items.points, metric, self.epsilon, delta, density=density
            )
        jobs = check_jobs(self.n_jobs)
        return NeighborAffinity.build(items.points, metric, self.n_neighbors, one_sided, seed, jobs)

    def _link(self, x: Any) -> tuple[Items, Links]:
        """Read new input. A batch of edges is linked within itself, and the rest to the nodes."""
        check_is_fitted(self)
        affinity = self._affinity
        if not isinstance(affinity, NetworkAffinity):
            items = point_items(self, x, reset=False)
        elif self.id_table is None:
            items = Items(weights=affinity_rows(self, x, reset=False))
        else:
            if (
                isinstance(x, np.ndarray)
                and x.dtype.kind == "f"
                and (x % 1 != 0).all(axis=-1).any()
            ):
                raise InputError("The fit was to a graph, but these look like points; give edges.")
            prefixes: Any = affinity.bipartite
            items = graph_items(as_graph(x, bipartite=prefixes))
            return items, affinity.link_graph(items, self.id_table)
        return items, affinity.link(items, check_jobs(self.n_jobs))

    @property
    def _takes_edges(self) -> bool:
        return isinstance(self._affinity, NetworkAffinity) and self.id_table is not None
