"""`graphtide evaluate`: the backtest."""

import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._core.errors import InputError, logger
from graphtide.cli.estimators import Vectors, build_embedder, build_model, embeds, refuse_both
from graphtide.cli.options import Edges, Features, Jobs, Json, Labels, Options, Seed
from graphtide.cli.output import print_json
from graphtide.cli.reading import check_stdin, read_vectors, reads_graph, reads_vectors

if TYPE_CHECKING:
    from graphtide.data.graph import Graph

_MODELS = {
    "default": ("vectors", "default"),
    "links": ("links", "default"),
    "paper": ("vectors", "paper"),
}
_WIDEST = 100


@reads_vectors
@reads_graph
@embeds
def evaluate(
    edges: Edges,
    vectors: Vectors = None,
    features: Features = None,
    rerun: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The same tool's vectors for the whole graph."),
    ] = None,
    labels: Labels = None,
    split: Annotated[
        str,
        typer.Option(
            metavar="HOW",
            help="Who is held out: time, random, walk, or a file of ids, one a line. "
            "auto is time if the edges have times, or else random.",
        ),
    ] = "auto",
    n_repeats: Annotated[
        int | None,
        typer.Option("--splits", min=1, help="How many to average.", show_default="1; 10 for walk"),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="default|links|paper",
            help="Model to test: the default, the objective `links` or the paper's. Repeatable.",
            show_default="default",
        ),
    ] = None,
    mrg: Annotated[bool, typer.Option("--mrg", help="Add the slow baseline MRG.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with charts.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    embedding: Options,
    read: Options,
    vector_options: Options,
) -> None:
    """Measure what inferred vectors lose on your graph, and whether a plain average would do.

    It holds nodes out, embeds the rest, and compares graphtide with simple baselines and with
    embedding again. With `--vectors` from an earlier graph, the nodes they lack are held out.

    Example: `graphtide evaluate edges.tsv --labels labels.tsv --report report.html`
    """
    from graphtide._core.checks import check_choice
    from graphtide.data.convert import as_graph
    from graphtide.evaluation import backtest
    from graphtide.evaluation.result import check_report
    from graphtide.evaluation.splits import PAPER_REPEATS, SPLITS

    refuse_both(vectors, embedding)
    if rerun and not vectors:
        raise InputError("--rerun needs --vectors, the same tool's vectors for the earlier graph.")
    check_stdin(edges, vectors, rerun, labels, features)
    if report:
        check_report(report)
    if split not in SPLITS and not Path(split).exists():
        raise InputError(
            f"--split is {split!r}, which is neither a file of ids nor one of {', '.join(SPLITS)}."
        )
    embedder = build_embedder(embedding, seed, jobs) if embedding else None
    models = {
        "graphtide" if name == "default" else f"graphtide {name}": build_model(
            *_MODELS[check_choice("--model", name, _MODELS)],
            embedder,
            seed,
            jobs,
            features=bool(features),
        )
        for name in model or ["default"]
    }
    graph = as_graph(edges, **read)
    result = backtest.evaluate(
        graph,
        labels,
        read_vectors(vectors, vector_options),
        embedder,
        models,
        split if split in SPLITS else _listed(split, graph),
        n_repeats or (PAPER_REPEATS if split == "walk" else 1),
        rerun=read_vectors(rerun, vector_options) if rerun else None,
        features=features,
        mrg=mrg,
        random_state=seed,
        n_jobs=jobs,
        verbose=True,
    )
    if report:
        result.save(report)
        logger.info("Wrote %s.", report)
    if as_json:
        print_json(result.to_dict())
        return
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    print(textwrap.fill(" ".join(result.notes), width), result.table(), sep="\n\n")
    for paragraph in result.verdict.split("\n"):
        print("\n" + textwrap.fill(paragraph, width, break_on_hyphens=False))


def _listed(path: str, graph: "Graph") -> Any:
    """Return the ids in a file, without a heading."""
    from graphtide.io.vectors.id_lists import may_be_heading, read_id_list

    ids = read_id_list(path)
    return ids[1:] if may_be_heading(ids) and graph.id_table.row(ids[0].as_py()) < 0 else ids
