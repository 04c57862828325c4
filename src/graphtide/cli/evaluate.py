"""`graphtide evaluate`: the backtest."""

import shutil
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from graphtide._errors import InputError, logger
from graphtide.cli.fitting import Vectors, build_embedder, build_model, embeds, refuse_both
from graphtide.cli.options import Edges, Jobs, Json, Seed
from graphtide.cli.shared import Options, print_json, read_vectors, reads_graph, reads_vectors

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
    rerun: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="With --vectors: that tool's for the whole graph."),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Table of node and label, a row for each pair."),
    ] = None,
    split: Annotated[
        str,
        typer.Option(metavar="S", help="auto, time, random, walk, or a file of ids, one a line."),
    ] = "auto",
    n_repeats: Annotated[
        int | None,
        typer.Option("--splits", min=1, help="Splits to average.", show_default="1; 10 for walk"),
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
    from graphtide._checks import check_choice
    from graphtide.data.convert import as_graph
    from graphtide.evaluation import backtest
    from graphtide.io.atomic import check_destination

    refuse_both(vectors, embedding)
    if rerun and not vectors:
        raise InputError("--rerun needs --vectors, the same tool's vectors for the earlier graph.")
    if [edges, vectors, rerun].count("-") > 1:
        raise InputError("Only one input can come from stdin; give files for the others.")
    if report:
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report}: the report is a web page; end its name with .html.")
        check_destination(report)
    embedder = None if vectors else build_embedder(embedding, seed, jobs)
    models = {
        "graphtide" if name == "default" else f"graphtide {name}": build_model(
            *_MODELS[check_choice("--model", name, _MODELS)], embedder, seed, jobs
        )
        for name in model or ["default"]
    }
    held = _split(split)
    result = backtest.evaluate(
        as_graph(edges, **read),
        labels,
        read_vectors(vectors, vector_options),
        embedder,
        models,
        held,
        n_repeats,
        rerun=read_vectors(rerun, vector_options) if rerun else None,
        mrg=mrg,
        random_state=seed,
        n_jobs=jobs,
    )
    if report:
        result.save(report)
        logger.info("Wrote %s.", report)
    if as_json:
        print_json(result.to_dict())
        return
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    print(textwrap.fill(" ".join(result.notes), width), result._table(), sep="\n\n")
    for paragraph in result.verdict.split("\n"):
        print("\n" + textwrap.fill(paragraph, width, break_on_hyphens=False))


def _split(split: str) -> Any:
    """Return the name of a split, or the ids in the file of that name."""
    from graphtide.evaluation.splits import SPLITS

    if split in SPLITS:
        return split
    if not Path(split).exists() or Path(split).is_dir():
        raise InputError(
            f"--split is {split!r}, which is neither a file of ids nor one of {', '.join(SPLITS)}."
        )
    try:
        return [line for line in Path(split).read_text("utf-8-sig").split("\n") if line]
    except UnicodeDecodeError:
        raise InputError(f"{split} is not UTF-8 text; give one id on each line.") from None
