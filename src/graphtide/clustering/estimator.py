"""The clustering estimator."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from graphtide._core.arrays import Labels, Values, Vectors
from graphtide._core.checks import check_jobs, check_positive, check_seed
from graphtide._core.errors import InputError, counted, logger
from graphtide._core.progress import progress
from graphtide.clustering.base import GraphEstimator
from graphtide.clustering.cuts.bottlenecks import MAX_CLUSTERS
from graphtide.clustering.cuts.hierarchy import Hierarchy
from graphtide.clustering.cuts.outline import Outline, around, from_scan
from graphtide.clustering.cuts.partition import Partition, Request, partition
from graphtide.clustering.flow.field import Field
from graphtide.clustering.flow.stability import renumbered
from graphtide.clustering.graphs.points import one_sided_share
from graphtide.clustering.inputs import Items
from graphtide.clustering.threads import one_blas_thread
from graphtide.clustering.tracking.continuing import continued
from graphtide.clustering.tracking.matching import Past, inherit_ids, recall
from graphtide.clustering.tracking.membership import Membership
from graphtide.clustering.tracking.trail import Trail, shaping_options, sketched
from graphtide.dynamics.embedding import check_cluster_count, evolved_rows, k_means
from graphtide.dynamics.entries import off_diagonal, sums_by, with_entries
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
        By default 0.75 for points. A graph has no drift unless this or a potential is given.
    t
        How long mass flows: about the number of steps, or under ``"gaussian"`` the time of the
        continuum equation. For a graph, 1 gives the clusters of highest modularity.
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
    alternative_
        The number of clusters at another level that is nearly as good, or None.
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
    alternative_: int | None
    membership_: Membership
    _outline: Outline | Callable[[], Outline]  # Worked out when it is first asked for.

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

        Given a ``previous`` fit with the same options, this one continues from its clusters, which
        change only as far as the data has. With other options it searches afresh. Either way
        clusters that live on keep their ids, and new ones get ids that were never used. Items are
        matched by id, or else by their coordinates or position.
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
        with one_blas_thread(), progress("Clustering", 4, show=self.verbose) as advance:
            one_sided = 1.0 if items.points is None else one_sided_share(items.points)
            old = None if earlier is None or earlier.trail is None else earlier.affinity
            affinity, links = self._build(
                items, seed, one_sided, self.delta, density=beta != 0, earlier=old
            )
            advance(1)
            if potential is not None:
                potential = sums_by(affinity.node_of, potential) / np.bincount(affinity.node_of)
            field = Field(affinity, links, beta, potential)
            if k is not None and k > len(field.copies):
                raise InputError(
                    f"n_clusters is {k:,} but the input has only "
                    f"{counted(len(field.copies), 'distinct point')}; ask for fewer."
                )
            request = Request(k, None if t is None else t / affinity.time_unit, seed, advance)
            self._cluster(field, request, earlier)
        self._affinity, self.t_ = affinity, t or self.t_

    def _cluster(self, field: Field, request: Request, earlier: Membership | None) -> None:
        affinity, options = field.affinity, shaping_options(self.get_params(), field.affinity)
        nobody = np.full(len(field.copies), -1)
        past = (
            Past(nobody, nobody)
            if earlier is None
            else recall(earlier, affinity, check_jobs(self.n_jobs))
        )
        trail = (
            earlier.trail
            if earlier and earlier.trail and earlier.trail.options == options
            else None
        )
        marks, sketches, unrest, changed = sketched(field.links, past.nodes, trail)
        rows, steps = None, request.t
        if affinity.has_continuum_limit and request.k and request.t:
            (found, rows), unrest = (
                _as_published(field, request.k, request.t, request.seed),
                0 * unrest,
            )
        elif trail is None:
            found, unrest = partition(field, request), 0 * unrest
        else:
            found, unrest = continued(field, request, past, trail.horizon, unrest, changed)
            steps = steps or (trail.steps if affinity.has_density else None)
        labels, steps = _largest_first(found.labels, field), steps or found.horizon or 1.0
        self._outline = partial(around, field, labels, steps, request.seed)
        if found.scan is not None:  # The hierarchy then decides the time.
            self._outline = from_scan(field, labels, found.scan, request.seed)
            steps = self._outline.t / affinity.time_unit
        if rows is not None:
            self._outline = replace(self._outlined(), embedding=rows)
        ids, next_id = inherit_ids(past.labels, labels, past.say, earlier.next_id if earlier else 0)
        members = Membership.of_nodes(affinity, field.links, ids[labels], next_id)
        members.trail = Trail(options, steps, found.horizon, marks, sketches, unrest)
        if found.aside is not None:
            members.strength[found.aside] = 0
        self.membership_, self.n_clusters_, self.t_ = members, len(ids), steps * affinity.time_unit
        self.labels_, self.strength_ = members.item_labels, members.strength[affinity.node_of]
        self.alternative_ = found.alternative
        _explain(found, len(ids), request)

    @property
    def hierarchy_(self) -> Hierarchy:
        check_is_fitted(self)
        return self._outlined().hierarchy

    @property
    def embedding_(self) -> Vectors:
        check_is_fitted(self)
        return self._outlined().embedding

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

    def _outlined(self) -> Outline:
        outline = self._outline
        if callable(outline):
            with one_blas_thread():
                outline = self._outline = outline()
        return outline

    def _potential_of(self, items: Items) -> Values | None:
        values = self.potential
        if callable(values):
            names = np.arange(len(items)) if items.ids is None else items.ids.strings
            values = values(names if items.points is None else items.points.copy())
        return None if values is None else check_node_values("potential", values, len(items))


def _check_count(n_clusters: object, n: int) -> int:
    if (k := check_cluster_count(n_clusters, n)) > MAX_CLUSTERS:
        raise InputError(
            f"n_clusters is {k:,}; the limit is {MAX_CLUSTERS:,}. For more, fit without it and "
            "call hierarchy_.cut(n_clusters=...)."
        )
    return k


def _explain(found: Partition, count: int, request: Request) -> None:
    if found.aside is not None and found.aside.any():
        logger.info(
            "%s in small components had no link to any cluster, and joined the smallest with "
            "strength 0.",
            counted(int(found.aside.sum()), "node"),
        )
    if found.alternative:
        logger.info(
            "Chose %s. A level with %s is nearly as good; give that number to see it.",
            *(counted(count, "cluster"), f"{found.alternative:,}"),
        )
    elif found.are_components or (count == 1 and not (request.k or request.t)):
        logger.info("No clusters stand out from chance; give their number to cut all the same.")


def _largest_first(labels: Labels, field: Field) -> Labels:
    """Ties go by the nodes' order, which ignores that of the rows."""
    labels = renumbered(labels)
    sizes, first = sums_by(labels, field.copies * 1.0), np.unique(labels, return_index=True)[1]
    return np.asarray(np.argsort(np.lexsort((first, -sizes)))[labels])


def _as_published(field: Field, k: int, steps: float, seed: int) -> tuple[Partition, Vectors]:
    """With nothing left to choose, this is the talk's Algorithm 1."""
    weights = field.links.weights
    rates = with_entries(weights, field.affinity.rates(weights, field.heights, field.beta))
    rows = evolved_rows(off_diagonal(rates), steps, seed)
    return Partition(k_means(rows, k, seed)), rows
