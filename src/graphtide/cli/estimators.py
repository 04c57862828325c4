"""Options that describe an embedder or a model, and the estimators made from them."""

from typing import Annotated, Any

import typer

from graphtide._core.errors import InputError
from graphtide.cli.options import Options, option_group

_PANEL = "Embedding"


def _embedder_option(kind: type, *flags: str, text: str, default: str, value: str = "N") -> Any:
    option = typer.Option(
        *flags, metavar=value, help=text, show_default=default, rich_help_panel=_PANEL
    )
    return Annotated[kind | None, option]


embeds = option_group(
    "embedding",
    method=_embedder_option(
        str,
        "--method",
        text="node2vec, line, grarep or node2vec++.",
        default="node2vec",
        value="NAME",
    ),
    n_components=_embedder_option(int, "--dimensions", "-d", text="Vector length.", default="128"),
    n_walks=_embedder_option(int, "--walks", text="Walks from each node.", default="10"),
    walk_length=_embedder_option(int, "--walk-length", text="Nodes in a walk.", default="80"),
    window=_embedder_option(
        int, "--window", text="Steps within which nodes count as near.", default="10"
    ),
    p=_embedder_option(float, "-p", text="Below 1, walks stay near their start.", default="1"),
    q=_embedder_option(float, "-q", text="Below 1, walks head outwards.", default="1"),
    smoothing=_embedder_option(
        int, "--smoothing", text="node2vec: passes of averaging over neighbours.", default="0"
    ),
    order=_embedder_option(
        str,
        "--order",
        text="line: 1, 2 or both. grarep: the longest walk.",
        default="both; 4",
        value="ORDER",
    ),
    n_samples=_embedder_option(int, "--samples", text="line: edges to draw.", default="by size"),
    n_landmarks=_embedder_option(
        int, "--landmarks", text="grarep: columns to keep.", default="a gigabyte's worth"
    ),
)

Vectors = Annotated[
    str | None,
    typer.Option("--vectors", metavar="FILE", help="Vectors from any tool.", show_default=False),
]


def build_embedder(embedding: Options, seed: int, jobs: int | None) -> Any:
    """Return the embedder that the options of `embeds` describe."""
    from graphtide.embedders.methods import make_embedder

    options = {"method": "node2vec", **embedding}
    if str(options.get("order")).isdecimal():
        options["order"] = int(options["order"])
    return make_embedder(**options, random_state=seed, n_jobs=jobs, verbose=True)


def build_model(
    objective: str,
    recipe: str,
    embedder: Any,
    seed: int,
    jobs: int | None,
    *,
    features: bool = False,
) -> Any:
    """Return the estimator that places newcomers, having checked its options."""
    from graphtide.models.base import FittedModel
    from graphtide.models.depthlgp import DepthLGP

    plain = (objective, recipe) == ("vectors", "default") and not features
    if isinstance(embedder, FittedModel) and plain:
        return embedder
    run: Options = {"random_state": seed, "n_jobs": jobs, "verbose": True}
    model = DepthLGP(objective=objective, recipe=recipe, embedder=embedder, **run)
    model.make_recipe()
    return model


def refuse_both(vectors: str | None, embedding: Options) -> None:
    if vectors is not None and embedding:
        raise InputError("Give --vectors, or --method and its options, but not both.")
