"""Vectors, recommendations and clusters for graphs that keep growing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names are imported on first use, so that `import graphtide` loads no numerical library.
_HOMES = {
    "DepthLGP": "models.depthlgp",
    "GraRep": "embedders.grarep",
    "LINE": "embedders.line",
    "Node2Vec": "embedders.node2vec",
    "Node2VecPlusPlus": "models.node2vec_plus",
    "Store": "store.store",
    "load": "store.loading",
    "salvage": "store.salvage",
    "StaleBookmarkError": "store.reads.changes",
    "evaluate": "evaluation.backtest",
    "align": "data.align",
    "DiffusionMap": "clustering.diffusion_map",
    "Embedding": "data.embedding",
    "FokkerPlanckClustering": "clustering.estimator",
    "Graph": "data.graph",
    "InputError": "_core.errors",
    "Placement": "data.embedding",
    "read_embedding": "data.convert",
    "read_graph": "data.convert",
}

__all__ = [
    "LINE",
    "DepthLGP",
    "DiffusionMap",
    "Embedding",
    "FokkerPlanckClustering",
    "GraRep",
    "Graph",
    "InputError",
    "Node2Vec",
    "Node2VecPlusPlus",
    "Placement",
    "StaleBookmarkError",
    "Store",
    "align",
    "evaluate",
    "load",
    "read_embedding",
    "read_graph",
    "salvage",
]

if TYPE_CHECKING:
    from graphtide._core.errors import InputError
    from graphtide.clustering.diffusion_map import DiffusionMap
    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.data.align import align
    from graphtide.data.convert import read_embedding, read_graph
    from graphtide.data.embedding import Embedding, Placement
    from graphtide.data.graph import Graph
    from graphtide.embedders.grarep import GraRep
    from graphtide.embedders.line import LINE
    from graphtide.embedders.node2vec import Node2Vec
    from graphtide.evaluation.backtest import evaluate
    from graphtide.models.depthlgp import DepthLGP
    from graphtide.models.node2vec_plus import Node2VecPlusPlus
    from graphtide.store.loading import load
    from graphtide.store.reads.changes import StaleBookmarkError
    from graphtide.store.salvage import salvage
    from graphtide.store.store import Store
else:

    def __getattr__(name: str) -> Any:
        if name == "dynamics":
            return import_module("graphtide.dynamics")
        if name not in _HOMES:
            raise AttributeError(f"module 'graphtide' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"graphtide.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
