"""The model folder, alive."""

from collections.abc import Iterable
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphtide._core.atomic import PathLike
from graphtide._core.checks import Array, check_integer, check_jobs
from graphtide._core.errors import InputError
from graphtide.data.convert import as_edges, as_ids
from graphtide.data.embedding import Embedding, Placement, UnknownIdError
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.data.similarity import check_query
from graphtide.depthlgp.placement.adding import plan_removal
from graphtide.depthlgp.placement.predicting import add, predict
from graphtide.depthlgp.state.snapshot import REMOVED, WAITING, Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.io.tables.table import shown
from graphtide.store.access import Access
from graphtide.store.catching_up import catch_up, outset
from graphtide.store.changes import Changes, changes_since
from graphtide.store.clusters import fit_clusters, saved_clustering, with_clusters
from graphtide.store.search import search, searchable
from graphtide.store.summary import summarize

if TYPE_CHECKING:
    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.store.refresh import Refresh


class Store:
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

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._access.close(tidy=error is None)

    def close(self) -> None:
        """Release the files. If this object wrote a long journal, fold it into the arrays first."""
        self._access.close(tidy=True)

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

    def info(self) -> dict[str, Any]:
        """Return counts, settings, the trend in confidence and whether a refresh is advised."""
        with self._access as state:
            return summarize(state)

    def predict(self, edges: Any, *, joint: bool = False) -> Placement:
        """Return vectors for the unknown nodes of ``edges``, and remember nothing."""
        with self._access as state:
            return predict(state, edges, joint=joint, n_jobs=self._n_jobs)

    def add(self, edges: Any, *, revise: bool = False) -> Placement:
        """Place the newcomers of ``edges``, and remember them and all the edges.

        The result holds the stored vector of every inferred node that the batch names, and of
        waiting nodes that it connected. So sending a batch again changes nothing and returns its
        vectors. Unplaced nodes wait until a later edge connects them. ``revise`` infers again,
        from all their edges, the inferred nodes that the batch names.
        """
        return self._add(edges, revise)[0]

    def _add(self, edges: Any, revise: bool) -> tuple[Placement, int, int]:
        """Return the result of `add` with the version and the space that it belongs to."""
        if not isinstance(edges, list):  # Read a file before making writers wait.
            edges = as_edges(edges, bipartite=self._prefixes())
        with self._access.changing() as (state, commit):
            placed = add(state, edges, commit, revise=revise, n_jobs=self._n_jobs)
            return placed, state.version, state.settings.space

    def _prefixes(self) -> tuple[str, str] | None:
        with self._access as state:
            return state.prefixes

    def remove(self, ids: Iterable[Any]) -> None:
        """Take nodes and their edges out. Only the ids remain, until ``compact(purge=True)``.

        Removing a node again is harmless. An id that the store never had is an error, and then
        nothing is removed.
        """
        self._remove(ids)

    def _remove(self, ids: Iterable[Any]) -> tuple[int, int]:
        """Return how many nodes were removed, and the version."""
        wanted = _as_ids(ids)
        with self._access.changing() as (state, commit):
            rows = state.ids.find(wanted)
            if (rows < 0).any():
                raise _no_vector(state, wanted, rows, rows < 0)
            rows = np.unique(rows)
            rows = rows[state.records.take(rows)["status"] != REMOVED]
            commit(plan_removal(state, rows))
            return len(rows), state.version

    def get(self, ids: Iterable[Any]) -> Embedding:
        """Return the stored vectors of some ids, in their order and each once."""
        wanted = _as_ids(ids)
        with self._access as state:
            rows = _rows(state, wanted)
            return state.embedding(rows[np.sort(np.unique(rows, return_index=True)[1])])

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
        k, exclude = check_integer("k", k), np.zeros(0, np.int64)
        with self._access as state:
            if not isinstance(query, list) and np.ndim(query) == 0:
                exclude = _rows(state, as_ids([query]))
                query = state.vectors.take(exclude)
                if exclude_neighbors:
                    exclude = np.append(exclude, state.edges.around(exclude)[1])
            elif exclude_neighbors:
                raise InputError("exclude_neighbors needs an id as the query, not a vector.")
            view, query = searchable(state), check_query(query, state.predictor.dimension)
        return search(view, query, k, among, exclude)

    def changes(self, since: int) -> Changes:
        """Return what was added, revised and removed after the version ``since``."""
        since = check_integer("since", since, least=0)
        with self._access as state:
            return changes_since(state, since)

    def compact(self, *, purge: bool = False) -> None:
        """Fold the journal into the arrays. ``purge`` also forgets the ids of removed nodes."""
        self._access.compact(purge=purge)

    def cluster(
        self,
        n_clusters: int | None = None,
        *,
        graph: bool = False,
        save: bool = True,
        **options: Any,
    ) -> "FokkerPlanckClustering":
        """Cluster the vectors, or the ``graph``, with the options of `FokkerPlanckClustering`.

        Clusters keep the ids of the saved ones. If ``save``, newcomers come with a cluster from
        now on. Writers wait while that runs; readers do not.
        """
        options = {"n_jobs": self._n_jobs, "verbose": self._verbose, **options}
        options["n_clusters"] = n_clusters
        fitted = []

        def fit(snapshot: Snapshot) -> "FokkerPlanckClustering":
            state = State(snapshot)
            fitted.append(
                fit_clusters(state, graph=graph, previous=saved_clustering(state), **options)
            )
            return fitted[0]

        if save:
            self._access.rewrite(lambda state: with_clusters(now := state.snapshot(), fit(now)))
            return fitted[0]
        with self._access as state:
            snapshot = state.snapshot(n_jobs=self._n_jobs)
        return fit(snapshot)

    def refresh(
        self, vectors: Any = None, *, embedder: Any = None, align: bool = True
    ) -> "Refresh":
        """Embed the grown graph again, or take new ``vectors``, and fit afresh. All vectors move.

        The embedder is the one that the model was made with, unless another is given. ``align``
        rotates the new vectors into the old space if the dimension is the same. Others may read
        and write meanwhile: their batches are placed again before the switch, which is atomic.
        """
        from graphtide.store import refresh

        self._access.verify()
        with self._access as state:
            old = outset(state)
        run = {"n_jobs": self._n_jobs, "verbose": self._verbose}
        fitted, aligned = refresh.refit(old, vectors, embedder, rotate=align, **run)
        new = self._access.rewrite(lambda state: catch_up(fitted, old, state, self._n_jobs))
        cosines = refresh.movement(old.embedding, new.embedding())
        return refresh.Refresh(new.version, new.settings.space, aligned, *cosines)


def _as_ids(ids: Any) -> Ids:
    """Take a single id for a list of one, never for its letters."""
    return as_ids([ids] if isinstance(ids, str | int | np.integer) else ids)


def _rows(state: State, wanted: Ids) -> Array:
    rows = state.ids.find(wanted)
    if (lacking := (rows < 0) | ~state.has_vector(np.maximum(rows, 0))).any():
        raise _no_vector(state, wanted, rows, lacking)
    return rows


def _no_vector(state: State, wanted: Ids, rows: Array, lacking: Array) -> UnknownIdError:
    first = int(np.argmax(lacking))
    node = shown(wanted[first])
    if rows[first] < 0:
        return UnknownIdError(
            f"There is no node {node}; ids here look like {shown(state.base.ids[0])}."
        )
    if state.records.take(rows[first : first + 1])["status"][0] == WAITING:
        return UnknownIdError(f"{node} has no vector yet: it has no path to a known node.")
    return UnknownIdError(f"{node} was removed.")
