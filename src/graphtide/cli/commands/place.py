"""`predict` and `add`: vectors for newcomers."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._core.errors import InputError, counted, logger
from graphtide.cli.options import Features, Jobs, Json, Model, OptionalEdges, Options
from graphtide.cli.output import check_streams, print_json, refuse_overwrite
from graphtide.cli.reading import check_stdin, read_batch, reads_batch

if TYPE_CHECKING:
    from graphtide.data.embedding import Placement
    from graphtide.io.records import EdgeList
    from graphtide.store.store import Store

_LISTED = 5

Output = Annotated[
    str | None,
    typer.Option(
        "-o",
        "--output",
        metavar="VECTORS",
        help="File to write, in the format of its extension.",
        show_default="stdout",
    ),
]


def _check_files(
    edges: str | None, features: str | None, output: str | None, as_json: bool
) -> None:
    from graphtide.io.write import check_output

    if edges is None and features is None:
        raise InputError("Give a file of edges, or --features FILE, or both.")
    check_stdin(edges, features)
    check_streams(output, as_json)
    check_output(output or "-")
    refuse_overwrite(output, edges, features)


@reads_batch
def predict(
    model: Model,
    edges: OptionalEdges = None,
    features: Features = None,
    output: Output = None,
    joint: Annotated[
        bool,
        typer.Option("--joint", help="Let newcomers that share a neighbour affect each other."),
    ] = False,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    read: Options,
) -> None:
    """Give vectors to new nodes from their edges and features. The model stays as it is.

    Example: `graphtide predict model new_edges.tsv -o new_vectors.parquet`
    """
    from graphtide.store.store import Store

    _check_files(edges, features, output, as_json)
    with Store(model, n_jobs=jobs) as store:
        placed = store.predict(read_batch(store, edges, read), features, joint=joint)
    _deliver(placed, output, as_json)


@reads_batch
def add(
    model: Model,
    edges: OptionalEdges = None,
    features: Features = None,
    output: Output = None,
    revise: Annotated[
        bool, typer.Option("--revise", help="Infer again the inferred nodes near the new edges.")
    ] = False,
    batch_id: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Tells a retry from a new batch with the same rows.",
            show_default="the content",
        ),
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    read: Options,
) -> None:
    """Give vectors to new nodes and remember them, so that later ones can link to them.

    Sending a batch again changes nothing and writes the same vectors.
    """
    from graphtide.store.store import Store

    _check_files(edges, features, output, as_json)
    with Store(model, n_jobs=jobs) as store:
        batch, features = read_batch(store, edges, read), store.read_features(features)
        if output or not as_json:
            _check_newcomers(store, batch, features, output or "-")
        added = store.add(batch, features, revise=revise, batch_id=batch_id)
    facts = {"edges": added.n_edges, "edges_between_known": added.n_edges_between_known}
    facts |= {"repeated": added.repeated, "version": added.version, "space": added.space}
    try:
        _deliver(added, output, as_json, **facts)
    except (InputError, OSError):
        logger.warning("The batch is stored. For its vectors, add it again with another -o.")
        raise
    stored = counted(added.n_edges, "new or heavier edge")
    logger.info("Stored %s. The store is at version %d.", stored, added.version)


def _check_newcomers(store: "Store", batch: "EdgeList | None", features: Any, output: str) -> None:
    """Raise, before anything is stored, if the output cannot hold a newcomer's id."""
    from graphtide.io.unfit_ids import check_ids
    from graphtide.io.write import check_output

    format = check_output(output)
    if batch is not None and features is None:
        with suppress(InputError):  # If all ids fit, it need not be known which will be written.
            for end in batch.ends():
                check_ids(end, output, format)
            return
    check_ids(store.predict(batch, features).id_table.to_arrow(), output, format)


def _deliver(placed: "Placement", output: str | None, as_json: bool, **more: Any) -> None:
    """Write vectors to ``output`` or stdout, and say how many were placed."""
    if output or not as_json:
        placed.save(output or "-")
    confidence = float(placed.confidence.mean()) if len(placed) else None
    unplaced = placed.unplaced.tolist()
    logger.info(
        "Placed %s%s.%s",
        counted(len(placed), "node"),
        "" if confidence is None else f", with a mean confidence of {confidence:.2f}",
        f" Wrote {output}." if output not in (None, "-") else "",
    )
    if not len(placed) and not unplaced:
        logger.info("The batch names no new node. For stored vectors, use `graphtide export`.")
    if unplaced:
        listed = ", ".join(repr(node[:40]) for node in unplaced[:_LISTED])
        more_ids = ", ... (--json lists all)" if len(unplaced) > _LISTED else ""
        count = counted(len(unplaced), "node is", "nodes are")
        logger.warning("%s unplaced, with no path to a known node: %s%s", count, listed, more_ids)
        if not len(placed):
            logger.warning("If that is a surprise, check that ids are spelled as in the model.")
    if as_json:
        summary = {"placed": len(placed), "mean_confidence": confidence, "unplaced": unplaced}
        print_json(summary | more)
