"""Embedders by name, for commands and for the settings that a model stores."""

from importlib import import_module
from typing import Any

from graphtide._core.checks import check_choice
from graphtide._core.errors import InputError

METHODS = {
    "node2vec": "Node2Vec",
    "line": "LINE",
    "grarep": "GraRep",
    "node2vec++": "Node2VecPlusPlus",
}
_RUN_OPTIONS = ("n_jobs", "verbose")


def make_embedder(method: str, **options: Any) -> Any:
    """Return the embedder of that name. Options that are None keep their defaults."""
    kind = getattr(import_module("graphtide"), METHODS[check_choice("method", method, METHODS)])
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - kind().get_params().keys()):
        raise InputError(f"{method} has no option {unknown[0]}; leave it out.")
    return kind(**given)


def describe_embedder(embedder: Any) -> dict[str, Any] | None:
    """Return what `make_embedder` needs to build ``embedder`` again, or None if it cannot."""
    for method, name in METHODS.items():
        if type(embedder) is getattr(import_module("graphtide"), name):
            return {"method": method, **stored_options(embedder)}
    return None


def stored_options(estimator: Any) -> dict[str, Any]:
    """Return the options that shape an estimator's result and that JSON can hold."""
    options = {}
    for name, value in estimator.get_params(deep=False).items():
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, tuple | list):
            value = [int(item) for item in value]
        if name not in _RUN_OPTIONS and isinstance(value, str | int | float | list | None):
            options[name] = value
    return options
