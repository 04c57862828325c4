"""The model folder, alive."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_integer, check_jobs
from graphtide.data.embedding import Embedding, Placement
from graphtide.data.entries import Entries
from graphtide.data.graph import Graph
from graphtide.data.inputs.vectors import one_or_many
from graphtide.depthlgp.placement.batches import load_batch, merged_by, with_final_ids
from graphtide.depthlgp.placement.removing import plan_removal, plan_unlinking
from graphtide.depthlgp.state.features import feature_batch
from graphtide.depthlgp.state.state import State
from graphtide.io.records import EdgeList
from graphtide.links.interface import Recommender
from graphtide.models.predicting import predict
from graphtide.store.access.locks import Access
from graphtide.store.clusters import cluster_history, cluster_sizes, keeping, plan_clustering
from graphtide.store.reads.changes import Changes, bookmark_of, changes_since
from graphtide.store.reads.nodes import removable_rows, stored_vectors
from graphtide.store.reads.search import prepare_search
from graphtide.store.reads.summary import summarize
from graphtide.store.results import Added, Removed
from graphtide.store.writes.adding import add
from graphtide.store.writes.catching_up import catch_up, outset
from graphtide.store.writes.unlinking import expired_edges, named_edges

if TYPE_CHECKING:
    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.clustering.tracking.history import ClusterHistory
    from graphtide.store.writes.refresh import Refresh


class Store(Recommender):
    """A saved model that remembers its newcomers, so that later ones can link to them.

    Any number of threads and processes may use one folder. Each call sees every change that had
    been acknowledged when it began, and no part of any other. Each change is durable before its
    call returns, and raises `version` by one.
    """

    def __init__(self, path: PathLike, *, n_jobs: int | None = None, verbose: bool = False) -> None:
        self.path = Path(path)
        self._n_jobs, self._verbose = check_jobs(n_jobs), verbose
        self._access = Access(self.path, self._n_jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the files."""
        self._access.close()

    def _serving(self) -> tuple[AbstractContextManager[State], int]:
        return self._access, self._n_jobs

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def version(self) -> int:
        """The number of changes so far."""
        with self._access as state:
            return state.version

    @property
    def space(self) -> int:
        """Starts at 1 and rises with each refresh. Only vectors of one space belong together."""
        with self._access as state:
            return state.settings.space

    @property
    def bookmark(self) -> str:
        """Names this state of this store, for `changes`. Read it and `export` inside `pinned`."""
        with self._access as state:
            return bookmark_of(state)

    @property
    def prefixes(self) -> tuple[str, str] | None:
        """What a two-sided model puts before the ids at either end of an edge."""
        with self._access as state:
            return state.prefixes

    @contextmanager
    def pinned(self) -> Iterator[Self]:
        """Let all reads in a block see one version. Other threads' calls on this object wait."""
        with self._access:
            yield self

    def verify(self) -> None:
        """Read every file, and raise if one is not as it was written."""
        self._access.verify()

    def info(self) -> dict[str, Any]:
        """Return counts, settings, the trend in confidence and whether a refresh is advised."""
        with self._access as state:
            return summarize(state)

    def predict(self, edges: Any = None, features: Any = None, *, joint: bool = False) -> Placement:
        """Return vectors for the unknown nodes of ``edges`` and ``features``. Nothing changes."""
        with self._access as state:
            return predict(state, edges, features=features, joint=joint, n_jobs=self._n_jobs)

    def add(
        self,
        edges: Any = None,
        features: Any = None,
        *,
        revise: bool = False,
        batch_id: str | None = None,
    ) -> Added:
        """Place the newcomers of ``edges`` and ``features``, and remember all of both.

        The result holds the stored vector of every inferred node that the batch names, and of
        waiting nodes that it connected. Unplaced nodes wait until a later edge connects them.
        ``revise`` infers again the inferred nodes that the batch changes, and those near them.
        A row of ``features`` replaces the one that a node had.

        A batch sent again changes nothing, and is answered for the same nodes. It is known by its
        ``batch_id``, or else by its content, for as long as it is among the last 100,000.
        """
        if not isinstance(edges, list):  # Read files before making writers wait.
            edges = self.read_edges(edges)
        if features is not None:
            features = self.read_features(features)
        with self._access.changing() as (state, commit):
            return add(
                state,
                edges,
                commit,
                features=features,
                revise=revise,
                batch_id=batch_id,
                n_jobs=self._n_jobs,
            )

    def read_edges(self, edges: Any, *, repeats: str | None = None, **options: Any) -> EdgeList:
        """Read a batch for the other methods, with options of `read_graph` before the fit's."""
        if isinstance(edges, EdgeList):
            return edges
        with self._access as state:
            reading = state.reading
        loaded = load_batch(edges, reading, **options)
        with self._access as state:
            batch = with_final_ids(state, loaded)
        return merged_by(batch, reading, repeats)

    def read_features(self, features: Any) -> Any:
        """Read and encode features once, for several calls. None stays None."""
        with self._access as state:
            return feature_batch(state, features)

    def remove_edges(self, edges: Any) -> Removed:
        """Take edges out, whatever their weights. Their nodes and all vectors stay.

        An edge that is not there is skipped. A row without a relation removes all of them.
        """
        batch = self.read_edges(edges, weight=False, time=False)
        return self._unlink(lambda state: named_edges(state, batch))

    def expire(self, before: Any) -> Removed:
        """Take out the edges last seen before a time. An edge without a time never expires."""
        return self._unlink(lambda state: expired_edges(state, before))

    def _unlink(self, find: Callable[[State], Entries]) -> Removed:
        with self._access.changing() as (state, commit):
            edges = find(state)
            commit(plan_unlinking(state, edges))
            return Removed(edges.size, state.version, state.settings.space)

    def remove(self, ids: Iterable[Any]) -> Removed:
        """Take nodes and their edges out. Only the ids remain, until ``compact(purge=True)``.

        Removing a node again is harmless. An id that the store never had is an error, and then
        nothing is removed.
        """
        wanted = one_or_many(ids)
        with self._access.changing() as (state, commit):
            rows = removable_rows(state, wanted)
            commit(plan_removal(state, rows))
            return Removed(len(rows), state.version, state.settings.space)

    def get(self, ids: Iterable[Any]) -> Embedding:
        """Return the stored vectors of some ids, in their order and each once."""
        wanted = one_or_many(ids)
        with self._access as state:
            return stored_vectors(state, wanted)

    def export(self) -> Embedding:
        """Return all vectors, with their confidence and whether they were inferred."""
        with self._access as state:
            return state.embedding()

    def graph(self) -> Graph:
        """Return the graph as it is now, with the nodes that are waiting."""
        with self._access as state:
            return state.graph()

    def most_similar(
        self,
        query: Any,
        k: int = 10,
        among: str | Iterable[Any] | None = None,
        exclude_neighbors: bool = False,
    ) -> list[tuple[str, float]]:
        """As `Embedding.most_similar`. ``exclude_neighbors`` leaves out what an id is linked to."""
        k = check_integer("k", k)
        with self._access as state:
            search = prepare_search(state, query, exclude_neighbors=exclude_neighbors)
        return search.best(k, among)

    def changes(self, since: str | int) -> Changes:
        """Return what was added, revised and removed after a bookmark, with the next bookmark.

        `StaleBookmarkError` means that a full export is needed. A version may stand for a bookmark,
        but cannot tell this store from one that was rebuilt or restored.
        """
        with self._access as state:
            return changes_since(state, since)

    def compact(self, *, purge: bool = False) -> None:
        """Fold the journal into the arrays. ``purge`` also forgets the ids of removed nodes."""
        self._access.compact(purge=purge)

    def cluster(
        self,
        n_clusters: int | None = None,
        *,
        graph: bool | None = None,
        save: bool = True,
        afresh: bool = False,
        **options: Any,
    ) -> "FokkerPlanckClustering":
        """Cluster the vectors, or the ``graph``, with the options of `FokkerPlanckClustering`.

        Without any, those of the saved clustering are repeated. Under the same options it is
        continued, and changes only as far as the data has. Under others, or ``afresh``, the search
        starts anew and only the ids are handed on. If ``save``, newcomers come with a cluster from
        now on. Writers wait while that runs; readers do not.
        """
        run = {"n_jobs": options.pop("n_jobs", self._n_jobs)}
        run["verbose"] = options.pop("verbose", self._verbose)
        given = options | {"n_clusters": n_clusters, "graph": graph}
        asked = {name: value for name, value in given.items() if value is not None}
        if not save:
            with self._access as state:
                fit = plan_clustering(state, asked, run, afresh=afresh)
            return fit()
        with self._access.changing() as (state, commit):
            clusters = plan_clustering(state, asked, run, afresh=afresh)()
            commit(keeping(state, clusters))
            return clusters

    def cluster_sizes(self) -> dict[int, int]:
        """Return how many nodes each saved cluster has now, with those added since."""
        with self._access as state:
            return cluster_sizes(state)

    def cluster_history(self) -> "ClusterHistory":
        """Return the sizes of the clusters and what befell them, at each saved clustering."""
        with self._access as state:
            return cluster_history(state)

    def refresh(
        self,
        vectors: Any = None,
        *,
        features: Any = None,
        embedder: Any = None,
        afresh: bool = False,
        align: bool = True,
    ) -> "Refresh":
        """Embed the grown graph again, or take new ``vectors``, and fit again. All vectors move.

        The embedder is the model's, unless another is given. It continues from the stored vectors
        and the result is mapped into their space, so that models trained on them keep working.
        ``afresh`` starts from nothing and only rotates; without ``align``, or in another
        dimension, the old vectors play no part. Others may read and write meanwhile: their
        changes are made again before the switch, which is atomic.

        The stored features are used, with the rows of ``features`` in their place.
        """
        from graphtide.store.writes import refresh

        self._access.verify()
        with self._access as state:
            old = outset(state)
        run = {"n_jobs": self._n_jobs, "verbose": self._verbose}
        fitted, aligned = refresh.refit(
            old, vectors, embedder, features, align=align, afresh=afresh, **run
        )
        new = self._access.rewrite(lambda state: catch_up(fitted, old, state, self._n_jobs))
        cosines = refresh.movement(old.embedding, new.embedding())
        return refresh.Refresh(new.version, new.settings.space, aligned, *cosines)
