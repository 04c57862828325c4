"""What all estimators that place newcomers share."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_jobs
from graphtide.data.embedding import Embedding, Placement
from graphtide.depthlgp.saved.saving import save
from graphtide.depthlgp.state.state import State
from graphtide.links.interface import Recommender
from graphtide.models.predicting import predict


class FittedModel(Recommender, BaseEstimator):  # type: ignore[misc]
    """What every estimator that places newcomers can do once it is fitted."""

    n_jobs: int | None
    state_: State

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    def fitted_state(self) -> State:
        """Return the model as stores and Spark hold it, or raise `NotFittedError`."""
        try:
            return self.state_
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted; call fit, or use gt.load.") from None

    def _serving(self) -> tuple[AbstractContextManager[State], int]:
        return nullcontext(self.fitted_state()), check_jobs(self.n_jobs)

    @property
    def embedding_(self) -> Embedding:
        """The vectors of all known nodes. Those that were given to `fit` are unchanged."""
        return self.fitted_state().derived(State.embedding)

    def predict(self, edges: Any = None, features: Any = None, *, joint: bool = False) -> Placement:
        """Return vectors for the unknown nodes of ``edges`` and ``features``, sorted by id.

        Nothing changes. Newcomers connected through newcomers are solved together and apart from
        all others, unless ``joint``, which also lets those that share a known neighbour affect
        each other. Those with no path to a node that has a vector or features are ``unplaced``.
        """
        return predict(
            self.fitted_state(), edges, features=features, joint=joint, n_jobs=self.n_jobs
        )

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model, graph included, as a folder for `graphtide.load`.

        ``force`` replaces a model at ``path``, such as an earlier backup of this one. It never
        replaces another kind of folder, or a store with changes that this model lacks.
        """
        snapshot = self.fitted_state().snapshot(n_jobs=check_jobs(self.n_jobs))
        save(Path(path), snapshot, force=force)
