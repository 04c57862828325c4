"""The DepthLGP estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from sklearn.base import clone

from graphtide._core.ahead import compiling_for_fit
from graphtide._core.checks import check_choice, check_integer, check_jobs, check_seed
from graphtide._core.errors import InputError
from graphtide.data.convert import as_embedding, as_graph
from graphtide.depthlgp.fitting import fit_snapshot
from graphtide.depthlgp.state.snapshot import Settings, Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.training.recipe import PAPER, RECIPES, Recipe
from graphtide.embedders.methods import describe_embedder, make_embedder, stored_options
from graphtide.features.carrying import EMBEDDER_DIMENSIONS
from graphtide.features.fitted import carry, fit_features
from graphtide.links.training.fitting import with_ranker
from graphtide.models.base import FittedModel

_SHARING = (None, "shared", "per_dimension")
_OWN_WEIGHT_RATE = 0.007


class DepthLGP(FittedModel):
    """Place new nodes in the space of an existing embedding, from their edges and features.

    Each latent dimension is a Gaussian process with precision I + eta L(A) + zeta L(A A), where L
    is the Laplacian and A the adjacency matrix scaled by learned node weights. A newcomer's
    latent state is its posterior mean, and a small network turns that into a vector.

    Parameters
    ----------
    objective : "vectors" or "links"
        Match what embedding again would give, for classifiers and search; or make the cosine
        rank a newcomer's future neighbours, as a query for a vector index. `recommend` works
        with either, and beats both.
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
        Embeds the graph if `fit` gets no vectors. None means `Node2Vec`, of 64 dimensions if
        features fill the others.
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

    def fit(self, graph: Any, vectors: Any = None, features: Any = None) -> Self:
        """Learn how the vectors of ``graph``'s nodes follow from their edges and features.

        ``vectors`` may come from any tool. Nodes that have none are placed like newcomers.
        ``features`` are a data frame or a file with an id column, a dict, an `Embedding`, or a pair
        (ids, matrix). Without ``vectors``, those that are made carry the features too.
        """
        with compiling_for_fit(check_jobs(self.n_jobs)):
            self.state_ = State(self.train(graph, vectors, features))
        return self

    def train(
        self, graph: Any, vectors: Any = None, features: Any = None, *, unit: float | None = None
    ) -> Snapshot:
        """Return what `fit` would learn, and leave this estimator as it is.

        ``unit`` is the weight that counts as 1. A refresh keeps it, so that an edge sent again
        weighs the same.
        """
        recipe, seed = self.make_recipe(), check_seed(self.random_state)
        n_jobs = check_jobs(self.n_jobs)
        graph, origin = as_graph(graph), None
        if graph.n_edges == 0:
            raise InputError("The graph has no edges, so there is nothing to learn from.")
        features = None if features is None else fit_features(features, graph)
        if vectors is None:
            embedder = self._embedder(seed, EMBEDDER_DIMENSIONS if features else None)
            vectors, origin = embedder.fit_transform(graph), describe_embedder(embedder)
            if features:
                vectors, features = carry(features, graph, as_embedding(vectors), seed)
        vectors = as_embedding(vectors).sorted_by_id()  # Lets go of a copy in another order.
        options = {k: v for k, v in stored_options(self).items() if k != "embedder"}
        snapshot = fit_snapshot(
            graph,
            vectors,
            recipe,
            Settings(options, origin),
            seed=seed,
            n_jobs=n_jobs,
            unit=unit,
            features=features,
            verbose=self.verbose,
        )
        return with_ranker(snapshot, seed=seed, n_jobs=n_jobs)

    def make_recipe(self) -> Recipe:
        """Return the settings of training that the options ask for, or raise `InputError`."""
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

    def _embedder(self, seed: int, n_components: int | None) -> Any:
        if self.embedder is None:
            run = {"n_jobs": self.n_jobs, "verbose": self.verbose}
            return make_embedder("node2vec", n_components=n_components, random_state=seed, **run)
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
