"""`evaluate`: what inferred vectors lose on the user's own graph."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from graphtide._core.checks import check_integer, check_jobs, check_seed
from graphtide._core.errors import InputError, logger
from graphtide.data.convert import as_graph, as_ids
from graphtide.embedders.node2vec import Node2Vec
from graphtide.evaluation.baselines import label_propagation, local_average, manifold_network
from graphtide.evaluation.figures import Figures
from graphtide.evaluation.labels import as_labels
from graphtide.evaluation.result import Evaluation
from graphtide.evaluation.sources import FromEmbedder, FromVectors, Source, WithFeatures
from graphtide.evaluation.trial import Baseline, Contest
from graphtide.evaluation.verdict import judge
from graphtide.features.carrying import EMBEDDER_DIMENSIONS
from graphtide.features.fitted import fit_features
from graphtide.features.table import as_features
from graphtide.models.depthlgp import DepthLGP
from graphtide.reports.backtest.findings import BASELINES, CHANCE, GIVEN, LIST_BASELINES, RERUN


def evaluate(
    graph: Any,
    labels: Any = None,
    vectors: Any = None,
    embedder: Any = None,
    models: Any = None,
    split: Any = "auto",
    n_repeats: int = 1,
    *,
    features: Any = None,
    rerun: Any = None,
    mrg: bool = False,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Hold nodes out, embed the rest, and compare ways of giving the held-out nodes vectors.

    The models compete with the mean of the neighbours, with label propagation and with embedding
    the whole graph again. Their `recommend` competes with lists of what is popular, and with a
    count of common neighbours.

    Parameters
    ----------
    graph
        A `Graph`, or anything that holds edges.
    labels
        Classes of nodes, one or several each: a path, a dict, a Series, a table or pairs.
    vectors
        Vectors from any tool, instead of an embedder. If they were made from an earlier graph,
        the nodes that they lack are the newcomers. If they cover every node, the figures are
        optimistic, and the verdict says so.
    embedder
        An estimator, or a function from a `Graph` to its vectors. None means `Node2Vec`.
    models
        An estimator, a list of them, or a dict of them by name. None means a default `DepthLGP`.
    split
        "time" holds out the latest tenth of the nodes, and "random" any tenth; "auto" is the first
        if the edges have times. "walk" takes 256 nodes of degree under 16 along a random walk, as
        the DepthLGP paper does. A collection of ids holds out those.
    n_repeats
        Splits to average over; the paper takes ten walks. By time, each steps further back.
    features
        As for `fit`, with rows for the newcomers too. An embedder's vectors then carry them.
    rerun
        With ``vectors``: the same tool's vectors for the whole graph, which fidelity needs.
    mrg
        Add the paper's manifold-regularised network, a slow baseline.
    random_state, n_jobs, verbose
        As for the estimators. Those that you pass keep their own.

    Examples
    --------
    >>> import networkx as nx
    >>> graph = nx.planted_partition_graph(3, 30, 0.3, 0.02, seed=0)
    >>> result = evaluate(graph, embedder=Node2Vec(n_components=8), models=DepthLGP(n_steps=5))
    >>> result.to_frame().method.unique().tolist()
    ['graphtide', 'LocalAvg', 'LabelProp', 'rerun', 'Popular', 'NeighborCount']
    """
    seed, threads = check_seed(random_state), check_jobs(n_jobs)
    run: dict[str, Any] = {"random_state": seed, "n_jobs": n_jobs, "verbose": verbose}
    repeats = check_integer("n_repeats", n_repeats, most=1000)
    named = _named(DepthLGP(**run) if models is None else models)
    split = split if isinstance(split, str) else as_ids(split).strings
    graph = as_graph(graph)
    if graph.n_edges == 0:
        raise InputError("The graph has no edges, so there is nothing to hold out.")
    graph = graph.subgraph(np.ones(graph.adjacency.nnz, bool))
    classes = None if labels is None else as_labels(labels, graph)
    table = None if features is None else as_features(features)
    if table and not (graph.id_table.find(table.ids) >= 0).any():
        fit_features(table, graph)  # It refuses them, and shows ids from both sides.
    source: Source
    if vectors is None:
        if rerun is not None:
            raise InputError("A rerun's vectors need those of the earlier graph too; give both.")
        if embedder is None:
            embedder = (
                Node2Vec(n_components=EMBEDDER_DIMENSIONS, **run) if table else Node2Vec(**run)
            )
        source = WithFeatures(embedder, table, seed) if table else FromEmbedder(embedder)
    elif embedder is None:
        source = FromVectors(vectors, rerun, graph, split)
    else:
        raise InputError("Give vectors or an embedder, not both.")
    baselines: dict[str, Baseline] = {"LocalAvg": local_average, "LabelProp": label_propagation}
    if mrg:
        baselines["MRG"] = partial(manifold_network, seed=seed)

    trials, description = [], ""
    with threadpool_limits(threads, "blas"):
        for repeat, chosen in enumerate(source.splits(graph, split, repeats, seed)):
            if repeat:
                logger.info("Split %d.", repeat + 1)
            contest = Contest(chosen, source, classes, table, [seed, repeat])
            description = chosen.description
            contest.enter_rerun()
            for name, model in named.items():
                contest.enter_model(name, model)
            for name, baseline in baselines.items():
                contest.enter_baseline(name, baseline)
            trials.append(contest.trial)
    figures = Figures(trials, list(named))
    verdict = judge(figures, optimistic=source.optimistic)
    return Evaluation(figures, verdict, description, optimistic=source.optimistic)


def _named(models: Any) -> dict[str, Any]:
    """Return the models by name, having checked them before the long work."""
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    elif not isinstance(models, list | tuple):
        named = {"graphtide": models}
    else:
        named = {}
        for number, model in enumerate(models, 1):
            name = _name(model)
            named[f"{name} {number}" if name in named else name] = model
    if not named:
        raise InputError("models is empty; give at least one, or None for the default.")
    for name, model in named.items():
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(f"The model {model!r} cannot predict; give one such as gt.DepthLGP().")
        if name in (*BASELINES, *LIST_BASELINES, RERUN, GIVEN, CHANCE):
            raise InputError(f"The backtest has its own row called {name!r}; rename the model.")
        if isinstance(model, DepthLGP):
            model.make_recipe()
    return named


def _name(model: Any) -> str:
    """Name a model by the options that were changed."""
    if not hasattr(model, "get_params") or isinstance(model, type):
        return type(model).__name__
    defaults = type(model).__init__.__kwdefaults__ or {}
    changed = [
        f"{option}={value!r}"
        for option, value in model.get_params(deep=False).items()
        if option not in ("n_jobs", "verbose") and repr(value) != repr(defaults.get(option, value))
    ]
    return f"{type(model).__name__}({', '.join(changed)})"
