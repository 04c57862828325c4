"""Vectors and clusters for graphs that keep growing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use, so that `import graphtide` loads no numerical library.
_HOMES = {
    "Embedding": "data.embedding",
    "Graph": "data.graph",
    "InputError": "_errors",
    "Placement": "data.embedding",
    "read_embedding": "data.convert",
    "read_graph": "data.convert",
}

__all__ = [
    "Embedding",
    "Graph",
    "InputError",
    "Placement",
    "read_embedding",
    "read_graph",
]

if TYPE_CHECKING:
    from graphtide._errors import InputError
    from graphtide.data.convert import read_embedding, read_graph
    from graphtide.data.embedding import Embedding, Placement
    from graphtide.data.graph import Graph
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'graphtide' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"graphtide.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
