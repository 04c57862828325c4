"""The clustering estimator."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from graphtide._core.arrays import Labels, Values, Vectors
from graphtide._core.checks import check_jobs, check_positive, check_seed
from graphtide._core.errors import InputError, counted
from graphtide._core.progress import progress
from graphtide.clustering.base import GraphEstimator
from graphtide.clustering.cuts.choice import Request
from graphtide.clustering.cuts.hierarchy import Hierarchy, from_links
from graphtide.clustering.cuts.partition import MAX_CLUSTERS, Partition, partition
from graphtide.clustering.flow.chain import start_chain
from graphtide.clustering.graphs.affinity import Affinity, Links
from graphtide.clustering.graphs.points import FEW_DISTINCT, one_sided_share
from graphtide.clustering.inputs import Items
from graphtide.clustering.threads import one_blas_thread
from graphtide.clustering.tracking.matching import inherit_ids, shared_labels
from graphtide.clustering.tracking.membership import Membership
from graphtide.dynamics.embedding import check_cluster_count, evolved_rows, k_means
from graphtide.dynamics.entries import off_diagonal, with_entries
from graphtide.dynamics.inputs import check_beta, check_node_values

if TYPE_CHECKING:
    import pandas as pd


class FokkerPlanckClustering(ClusterMixin, GraphEstimator):  # type: ignore[misc]
    """Clusters of points, vectors or a graph's nodes, by where their mass flows.

    Mass diffuses along a graph and drifts towards high density. Items whose mass ends up in the
    same place form a cluster. The time, and the number of clusters, are chosen unless given.

    Parameters
    ----------
    n_clusters
        The number of clusters, up to 2,000.
    beta
        From 0, diffusion alone as in spectral clustering, to 1, drift alone as in mean shift.
        By default 0.75 for points and 0.25 for a graph.
    t
        How long mass flows: about the number of steps, or under ``"gaussian"`` the time of the
        continuum equation.
    affinity
        ``"neighbors"`` links nearest neighbours at each point's own scale. ``"gaussian"`` uses
        one kernel of width ``epsilon``. ``"precomputed"`` takes a matrix of affinities. A graph
        is always used as it is.
    metric
        ``"euclidean"``, ``"cosine"`` or ``"manhattan"``. ``"auto"`` is cosine for an `Embedding`
        and Euclidean otherwise.
    n_neighbors
        By default 10 up to 500 points, rising to 30 at 20,000.
    epsilon, delta
        Under ``"gaussian"``, the bandwidths of the graph and of the density estimate.
    potential
        What mass runs down, in place of minus the log density: one number per item, or a
        function of the points (of the ids, for a graph) that returns them.

    Attributes
    ----------
    labels_, strength_, ids_
        Each item's cluster, how firmly it belongs there from 0 to 1, and its id.
    n_clusters_, t_
        The number of clusters and the time that were used.
    embedding_
        Coordinates in which items are near if their mass is in the same place at ``t_``.
    hierarchy_
        The nested partitions over time, with ``cut`` and ``to_linkage``.
    points_
        The fitted points, of length 1 under cosine, or None for a graph.
    membership_
        What `predict` and a later fit go by.

    >>> from sklearn.datasets import make_moons
    >>> points, _ = make_moons(400, noise=0.05, random_state=0)
    >>> clusters = FokkerPlanckClustering().fit(points)
    >>> clusters.n_clusters_, np.bincount(clusters.labels_).tolist()
    (2, [200, 200])
    """

    labels_: Labels
    strength_: Values
    n_clusters_: int
    t_: float
    embedding_: Vectors
    hierarchy_: Hierarchy
    membership_: Membership

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        beta: float | None = None,
        t: float | None = None,
        affinity: str = "neighbors",
        metric: str = "auto",
        n_neighbors: int | None = None,
        epsilon: float | None = None,
        delta: float | None = None,
        potential: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.beta = beta
        self.t = t
        self.affinity = affinity
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.epsilon = epsilon
        self.delta = delta
        self.potential = potential
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        previous: "FokkerPlanckClustering | Membership | None" = None,
    ) -> Self:
        """Find the clusters of points, an `Embedding` or a `Graph`.

        Given a ``previous`` fit, clusters that live on keep their ids, and new ones get ids
        that were never used. Items are matched by id, or by position if they have no ids.
        """
        if isinstance(previous, FokkerPlanckClustering):
            check_is_fitted(previous)
            previous = previous.membership_
        if previous is not None and not isinstance(previous, Membership):
            raise InputError(f"previous is a {type(previous).__name__}; give a fitted clustering.")
        with self._all_or_nothing():
            self._fit(X, previous)
        return self

    def _fit(self, x: Any, earlier: Membership | None) -> None:
        seed = check_seed(self.random_state)
        check_jobs(self.n_jobs)
        t = None if self.t is None else check_positive("t", self.t)
        items = self._read(x, self.delta)
        k = None if self.n_clusters is None else _check_count(self.n_clusters, len(items))
        beta = None if self.beta is None else check_beta(self.beta)
        potential = self._potential_of(items)
        with one_blas_thread(), progress("Clustering", 5, show=self.verbose) as advance:
            one_sided = 1.0 if items.points is None else one_sided_share(items.points)
            affinity, links = self._build(items, seed, one_sided, self.delta, density=beta != 0)
            beta = affinity.usual_beta if beta is None else beta
            advance(1)
            if potential is not None:
                potential = np.bincount(affinity.node_of, potential) / np.bincount(affinity.node_of)
            found = _cluster(affinity, links, beta, potential, k, t, seed, advance)
        self._adopt(found, affinity, links, earlier)
        if t is not None:
            self.t_ = t

    @property
    def points_(self) -> Vectors | None:
        check_is_fitted(self)
        points = self._affinity.coordinates()
        return None if points is None else points[self._affinity.node_of]

    def predict(self, X: Any) -> Any:
        """Return the clusters of new points, by one step of the dynamics. Fitted ones keep theirs.

        After fitting a graph, give edges. The result is then a pandas Series with the cluster of
        every node in them, by id, and -1 for a node with no path to a fitted one.
        """
        items, links = self._link(X)
        labels = self.membership_.assign(links)[0]
        if items.ids is None or items.points is not None:
            return labels
        import pandas as pd

        return pd.Series(labels, pd.Index(items.ids.strings, name="id"), name="cluster")

    def to_frame(self, X: Any = None) -> "pd.DataFrame":
        """Return the columns id, cluster and strength: of the fitted items, or of new ones."""
        import pandas as pd

        if X is None:
            ids, labels, strength = self.ids_, self.labels_, self.strength_
        else:
            items, links = self._link(X)
            labels, strength = self.membership_.assign(links)
            ids = np.arange(len(items)).astype(str) if items.ids is None else items.ids.strings
        return pd.DataFrame({"id": ids, "cluster": labels, "strength": strength})

    def _potential_of(self, items: Items) -> Values | None:
        values = self.potential
        if callable(values):
            names = np.arange(len(items)) if items.ids is None else items.ids.strings
            values = values(names if items.points is None else items.points.copy())
        return None if values is None else check_node_values("potential", values, len(items))

    def _adopt(
        self, found: Partition, affinity: Affinity, links: Links, earlier: Membership | None
    ) -> None:
        """Keep a partition of the nodes, and spread it to the items."""
        node_of, n = affinity.node_of, len(affinity.node_of)
        # The largest cluster is 0. Ties go by the nodes' order, which ignores that of the rows.
        sizes, first = np.bincount(found.labels[node_of]), np.unique(found.labels, True)[1]
        labels = np.argsort(np.lexsort((first, -sizes)))[found.labels]
        members = Membership.of_nodes(affinity, links, labels, len(sizes))
        if earlier is not None:
            shared = shared_labels(earlier, members, check_jobs(self.n_jobs))
            ids, next_id = inherit_ids(*shared, np.bincount(members.item_labels), earlier.next_id)
            members = Membership.of_nodes(affinity, links, ids[labels], next_id)
        members.strength[found.aside] = 0
        self._affinity, self.membership_, self.n_clusters_ = affinity, members, len(sizes)
        self.labels_, self.strength_ = members.item_labels, members.strength[node_of]
        ends = np.vstack([np.c_[np.arange(n), n + node_of], n + found.nesting.ends])
        times = np.r_[np.zeros(n), found.nesting.times * affinity.time_unit]
        self.hierarchy_ = from_links(n, ends, times)
        self.t_ = found.nesting.t * affinity.time_unit
        self.embedding_ = found.coordinates[node_of]


def _check_count(n_clusters: object, n: int) -> int:
    if (k := check_cluster_count(n_clusters, n)) > MAX_CLUSTERS:
        raise InputError(
            f"n_clusters is {k:,}; the limit is {MAX_CLUSTERS:,}. For more, fit without it and "
            "call hierarchy_.cut(n_clusters=...)."
        )
    return k


def _cluster(
    affinity: Affinity,
    links: Links,
    beta: float,
    potential: Values | None,
    k: int | None,
    t: float | None,
    seed: int,
    advance: Callable[[float], None],
) -> Partition:
    """Return the partition of the nodes, with times in steps."""
    copies = np.bincount(affinity.node_of)
    heights = affinity.sparsity if potential is None else potential
    if k is not None and k > len(copies):
        raise InputError(
            f"n_clusters is {k:,} but the input has only {counted(len(copies), 'distinct point')}; "
            "ask for fewer."
        )
    if k is None and t is None and len(copies) <= FEW_DISTINCT and np.median(copies) >= 5:
        k = len(copies)  # A few piles of copies have no geometry to go by.
    steps = None if t is None else t / affinity.time_unit
    weights = affinity.connected(links.weights)
    chain = start_chain(weights, affinity.rates(weights, heights, beta), copies)
    geometry = affinity.geometry(links.weights, by_density=potential is None)
    request = Request(k, steps, seed, geometry, advance=advance)
    if not affinity.has_continuum_limit or k is None or steps is None:
        return partition(chain, request)
    # With nothing left to choose, this is Algorithm 1 as published.
    rates = with_entries(links.weights, affinity.rates(links.weights, heights, beta))
    rows = evolved_rows(off_diagonal(rates), steps, seed)
    found = partition(chain, replace(request, labels=k_means(rows, k, seed)))
    return replace(found, coordinates=rows)
