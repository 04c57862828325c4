"""`embed`, `fit` and `refresh`: the commands that learn from a whole graph."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from graphtide._core.errors import counted, logger
from graphtide.cli.estimators import Vectors, build_embedder, build_model, embeds, refuse_both
from graphtide.cli.events import latest_events, tell_events
from graphtide.cli.options import Edges, Features, Jobs, Json, Model, Options, Seed
from graphtide.cli.output import check_streams, print_json, refuse_overwrite, refuse_stdout
from graphtide.cli.reading import check_stdin, read_vectors, reads_graph, reads_vectors


@reads_graph
@embeds
def embed(
    edges: Edges,
    output: Annotated[
        str,
        typer.Option(
            "-o",
            "--output",
            metavar="VECTORS",
            help="File to write, in the format of its extension, or - for stdout.",
        ),
    ],
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    embedding: Options,
    read: Options,
) -> None:
    """Give every node of a graph a vector.

    With several threads a seed does not repeat exactly; `--jobs 1` does.
    """
    from graphtide.data.convert import as_graph
    from graphtide.io.unfit_ids import check_ids
    from graphtide.io.write import check_output

    check_streams(output, as_json)
    format = check_output(output)
    refuse_overwrite(output, edges)
    embedder = build_embedder(embedding, seed, jobs)
    graph = as_graph(edges, **read)
    check_ids(graph.id_table.to_arrow(), output, format)  # Before the long work, not after it.
    start = time.perf_counter()
    vectors = embedder.fit_transform(graph)
    seconds = time.perf_counter() - start
    vectors.save(output)
    wrote = "" if output == "-" else f" Wrote {output}."
    logger.info("Embedded %s in %.1f s.%s", counted(len(vectors), "node"), seconds, wrote)
    if as_json:
        sizes = {"nodes": len(vectors), "edges": graph.n_edges}
        print_json(sizes | {"dimensions": vectors.vectors.shape[1], "seconds": seconds})


@reads_vectors
@reads_graph
@embeds
def fit(
    edges: Edges,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="Folder to write.")
    ],
    vectors: Vectors = None,
    features: Features = None,
    objective: Annotated[
        str,
        typer.Option(
            metavar="vectors|links",
            help="Match the embedder, or point at future neighbours, as a query for an index.",
        ),
    ] = "vectors",
    recipe: Annotated[
        str, typer.Option(metavar="default|paper", help="Train our way, or as published.")
    ] = "default",
    force: Annotated[bool, typer.Option("--force", help="Replace an existing model.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    embedding: Options,
    read: Options,
    vector_options: Options,
) -> None:
    """Make a model of a graph, which gives vectors to newcomers and recommends links.

    Newcomers are placed in the space of `--vectors`. Without those, the graph is embedded first.

    Example: `graphtide fit edges.tsv --vectors vectors.txt -o model`
    """
    from graphtide._core.ahead import compiling_for_fit
    from graphtide._core.checks import check_jobs
    from graphtide._core.parking import parked
    from graphtide.data.convert import as_graph
    from graphtide.depthlgp.saved.saving import check_target
    from graphtide.store.reads.summary import summarize

    refuse_both(vectors, embedding)
    check_stdin(edges, vectors, features)
    refuse_stdout(output)
    check_target(output, force=force)
    with compiling_for_fit(check_jobs(jobs)):  # Before the slow imports and the reading.
        embedder = build_embedder(embedding, seed, jobs) if embedding else None
        model = build_model(objective, recipe, embedder, seed, jobs, features=features is not None)
        graph, given = as_graph(edges, **read), read_vectors(vectors, vector_options)
        if given is not None:  # Training works on a standardised copy, so these can wait on disk.
            given = given.sorted_by_id()
            given = given.with_vectors(parked(given.vectors, output.absolute().parent))
        start = time.perf_counter()
        inputs = (graph, given) if features is None else (graph, given, features)
        model.fit(*inputs).save(output, force=force)
    summary = summarize(model.state_)
    summary["seconds"] = time.perf_counter() - start
    sizes = counted(summary["nodes"], "node"), counted(summary["edges"], "edge")
    logger.info("Fitted %s and %s in %.1f s. Wrote %s.", *sizes, summary["seconds"], output)
    if as_json:
        print_json(summary)


@reads_vectors
@embeds
def refresh(
    model: Model,
    vectors: Vectors = None,
    features: Features = None,
    afresh: Annotated[
        bool,
        typer.Option("--afresh", help="Embed from nothing, and only rotate into the old space."),
    ] = False,
    align: Annotated[bool, typer.Option(help="Bring the new vectors into the old space.")] = True,
    seed: Annotated[
        int | None,
        typer.Option("--seed", min=0, help="Seed of the embedder.", show_default="stored"),
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    embedding: Options,
    vector_options: Options,
) -> None:
    """Embed the grown graph again, or take new vectors, and fit again. All vectors move.

    The embedder continues from the stored vectors, so that models trained on them keep working. It
    keeps its settings, apart from those given here; another method keeps the vectors' length and
    the seed. Saved clusters are continued. The store stays usable meanwhile.
    """
    from graphtide.store.store import Store

    refuse_both(vectors, embedding)
    with Store(model, n_jobs=jobs, verbose=True) as store:
        before = store.info()
        embedder = _next_embedder(before, embedding, seed, jobs) if vectors is None else None
        given = read_vectors(vectors, vector_options)
        done = store.refresh(
            given, features=features, embedder=embedder, afresh=afresh, align=align
        )
        events = latest_events(store.cluster_history()) if before["clusters"] else None
    summary = asdict(done)
    logger.info("%s", done)
    if events is not None:
        summary["events"] = events
        tell_events(events)
    if as_json:
        print_json(summary)


def _next_embedder(info: Options, embedding: Options, seed: int | None, jobs: int | None) -> Any:
    """Return the model's embedder with the given options, or None if neither names a method."""
    stored = dict(info["embedder"] or {})
    if not stored and "method" not in embedding:
        return None
    stored_seed = stored.pop("random_state", 0)
    if embedding.get("method") not in (None, stored.get("method")):
        # Vectors of another length could not be brought into the old space.
        stored = {"n_components": stored.get("n_components", info["dimensions"])}
    return build_embedder(stored | embedding, stored_seed if seed is None else seed, jobs)
