"""The DepthLGP estimator."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_choice, check_integer, check_jobs, check_seed
from graphtide._core.errors import InputError
from graphtide.data.convert import as_embedding, as_graph
from graphtide.data.embedding import Embedding, Placement
from graphtide.depthlgp.fitting import fit_snapshot
from graphtide.depthlgp.placement.predicting import predict
from graphtide.depthlgp.state.snapshot import Settings
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.training.recipe import PAPER, RECIPES, Recipe
from graphtide.embedders.methods import describe_embedder, make_embedder, stored_options
from graphtide.storage.folder import save_folder

_SHARING = (None, "shared", "per_dimension")
_OWN_WEIGHT_RATE = 0.007


class FittedModel(BaseEstimator):  # type: ignore[misc]
    """What every estimator that places newcomers can do once it is fitted."""

    n_jobs: int | None
    state_: State
    _unit: float | None = None  # A refresh keeps it, so that an edge sent again weighs the same.

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    def _fitted(self) -> State:
        try:
            return self.state_
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted; call fit, or use gt.load.") from None

    @property
    def embedding_(self) -> Embedding:
        """The vectors of all known nodes. Those that were given to `fit` are unchanged."""
        state = self._fitted()
        if "embedding" not in state.cache:
            state.cache["embedding"] = state.embedding()
        return state.cache["embedding"]  # type: ignore[no-any-return]

    def predict(self, edges: Any, *, joint: bool = False) -> Placement:
        """Return vectors for the nodes of ``edges`` that the model does not know, sorted by id.

        Nothing changes. Newcomers connected through newcomers are solved together and apart from
        all others, unless ``joint``, which also lets those that share a known neighbour affect
        each other. Newcomers with no path to a known node are listed as ``unplaced``.
        """
        return predict(self._fitted(), edges, joint=joint, n_jobs=self.n_jobs)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model, graph included, as a folder for `graphtide.load`.

        ``force`` replaces a model at ``path``, but never another folder or a store with changes.
        """
        snapshot = self._fitted().snapshot(n_jobs=check_jobs(self.n_jobs))
        save_folder(Path(path), *snapshot.to_parts(), force=force)


class DepthLGP(FittedModel):
    """Place new nodes in the space of an existing embedding, from their edges alone.

    Each latent dimension is a Gaussian process with precision I + eta L(A) + zeta L(A A), where L
    is the Laplacian and A the adjacency matrix scaled by learned node weights. A newcomer's
    latent state is its posterior mean, and a small network turns that into a vector.

    Parameters
    ----------
    objective : "vectors" or "links"
        Match what embedding again would give, for classifiers and search; or make the cosine
        rank a newcomer's future neighbours, for recommenders.
    recipe : "default" or "paper"
        "paper" trains as Algorithm 2 of "DepthLGP: Learning Embeddings of Out-of-Sample Nodes in
        Dynamic Networks" does: on sampled subgraphs, by squared error, with free latent states.
    hidden_layers : sequence of int or None
        Units in each hidden layer of the network. ``()`` leaves the network out, which with
        ``recipe="paper"`` is the paper's hLGP. None means one layer of 64.
    second_order : bool
        False fixes zeta at zero.
    node_weights, strengths : "shared", "per_dimension" or None
        Whether the dimensions share the node weights, and eta and zeta. None means as in the
        recipe: both per dimension in the paper's, and only the strengths in the default.
    embedder : estimator or None
        Embeds the graph if `fit` gets no vectors. None means `Node2Vec`.
    n_steps : int or None
        Training steps. None means those of the recipe.
    random_state : int or None
        A seed gives the same model for any ``n_jobs`` and any order of rows.
    n_jobs : int or None
        Threads. None means the cores that this process may use.
    verbose : bool
        Show progress bars, if stderr is a terminal.

    Examples
    --------
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("c", "d"), ("d", "e"), ("c", "e")]
    >>> vectors = {"a": [1, 0], "b": [1, 0.1], "c": [0.5, 0.5], "d": [0, 1], "e": [0.1, 1]}
    >>> model = DepthLGP().fit(edges, vectors)
    >>> placed = model.predict([("x", "a"), ("x", "b"), ("y", "z")])
    >>> placed.ids.tolist(), placed.unplaced.tolist()
    (['x'], ['y', 'z'])
    """

    def __init__(
        self,
        *,
        objective: str = "vectors",
        recipe: str = "default",
        hidden_layers: Sequence[int] | None = None,
        second_order: bool = True,
        node_weights: str | None = None,
        strengths: str | None = None,
        embedder: Any = None,
        n_steps: int | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.objective = objective
        self.recipe = recipe
        self.hidden_layers = hidden_layers
        self.second_order = second_order
        self.node_weights = node_weights
        self.strengths = strengths
        self.embedder = embedder
        self.n_steps = n_steps
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, graph: Any, vectors: Any = None) -> Self:
        """Learn how the vectors of ``graph``'s nodes follow from their edges.

        ``vectors`` may come from any tool. Nodes that have none are placed like newcomers.
        """
        recipe, seed = self._recipe(), check_seed(self.random_state)
        n_jobs = check_jobs(self.n_jobs)
        graph, origin = as_graph(graph), None
        if graph.n_edges == 0:
            raise InputError("The graph has no edges, so there is nothing to learn from.")
        if vectors is None:
            embedder = self._embedder(seed)
            vectors, origin = embedder.fit_transform(graph), describe_embedder(embedder)
        vectors = as_embedding(vectors).sorted_by_id()  # Lets go of a copy in another order.
        options = {k: v for k, v in stored_options(self).items() if k != "embedder"}
        snapshot = fit_snapshot(
            graph,
            vectors,
            recipe,
            Settings(options, origin),
            seed=seed,
            n_jobs=n_jobs,
            unit=self._unit,
            verbose=self.verbose,
        )
        self.state_ = State(snapshot)
        return self

    def _recipe(self) -> Recipe:
        recipe = RECIPES[check_choice("objective", self.objective, RECIPES)]
        if check_choice("recipe", self.recipe, ("default", "paper")) == "paper":
            if self.objective != "vectors":
                raise InputError(
                    "The paper's recipe only matches vectors; for the objective "
                    f"{self.objective!r}, use the default recipe."
                )
            recipe = PAPER
        if self.hidden_layers is not None:
            layers = _check_layers(self.hidden_layers)
            recipe = replace(recipe, layers=layers, linear=recipe.linear and bool(layers))
        if not check_choice("second_order", self.second_order, (True, False)):
            recipe = replace(recipe, zeta=0.0)
        if check_choice("node_weights", self.node_weights, _SHARING):
            recipe = replace(recipe, weights_per_dimension=self.node_weights != "shared")
            if recipe.weights_per_dimension:  # They differ only if each node learns its own.
                recipe = replace(recipe, weight_rate=recipe.weight_rate or _OWN_WEIGHT_RATE)
        if check_choice("strengths", self.strengths, _SHARING):
            recipe = replace(recipe, strengths_per_dimension=self.strengths != "shared")
        if self.n_steps is not None:
            recipe = replace(recipe, steps=check_integer("n_steps", self.n_steps, least=0))
        return recipe

    def _embedder(self, seed: int) -> Any:
        if self.embedder is None:
            run = {"n_jobs": self.n_jobs, "verbose": self.verbose}
            return make_embedder("node2vec", random_state=seed, **run)
        if not hasattr(self.embedder, "fit_transform"):
            raise InputError(f"embedder is {self.embedder!r}; give one such as gt.Node2Vec().")
        return clone(self.embedder, safe=False)


def _check_layers(layers: Any) -> tuple[int, ...]:
    if isinstance(layers, str) or not hasattr(layers, "__len__"):
        raise InputError(f"hidden_layers is {layers!r}; give the units of each, as in (64, 64).")
    return tuple(check_integer("A size in hidden_layers", size, most=4096) for size in layers)


def estimator_for(settings: Settings, **run: Any) -> FittedModel:
    """Return an unfitted estimator with the options that a model was made with."""
    embedder = make_embedder(**settings.embedder, **run) if settings.embedder else None
    if embedder is not None and settings.estimator != "DepthLGP":
        return embedder  # type: ignore[no-any-return]
    return DepthLGP(**settings.options, embedder=embedder, **run)
