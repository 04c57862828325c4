"""`predict` and `add`: vectors for newcomers."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._core.errors import InputError, counted, logger
from graphtide.cli.options import Edges, Jobs, Json, Model, Options
from graphtide.cli.output import check_streams, print_json, refuse_overwrite
from graphtide.cli.reading import reads_batch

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


def _batch(
    store: "Store", edges: str, output: str | None, as_json: bool, read: Options
) -> "EdgeList":
    from graphtide.io.write import check_output

    check_streams(output, as_json)
    check_output(output or "-")
    refuse_overwrite(output, edges)
    return store.read_edges(edges, **read)


@reads_batch
def predict(
    model: Model,
    edges: Edges,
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
    """Give vectors to new nodes from their edges. The model stays as it is.

    Example: `graphtide predict model new_edges.tsv -o new_vectors.parquet`
    """
    from graphtide.store.store import Store

    with Store(model, n_jobs=jobs) as store:
        placed = store.predict(_batch(store, edges, output, as_json, read), joint=joint)
    _deliver(placed, output, as_json)


@reads_batch
def add(
    model: Model,
    edges: Edges,
    output: Output = None,
    revise: Annotated[
        bool, typer.Option("--revise", help="Infer again the inferred nodes that the edges name.")
    ] = False,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    read: Options,
) -> None:
    """Give vectors to new nodes and remember them, so that later ones can link to them.

    Sending a batch again changes nothing and writes the same vectors.
    """
    from graphtide.io.write import UNFIT_IDS, check_ids, check_output
    from graphtide.store.store import Store

    with Store(model, n_jobs=jobs) as store:
        batch = _batch(store, edges, output, as_json, read)
        if output and (format := check_output(output)) in UNFIT_IDS:  # Fail before any change.
            check_ids(store.predict(batch).id_table.to_arrow(), output, format)
        placed = store.add(batch, revise=revise)
        try:
            _deliver(placed, output, as_json, version=placed.version, space=placed.space)
        except (InputError, OSError):
            logger.warning("The batch is stored. For its vectors, add it again with another -o.")
            raise
        logger.info("The store is at version %d.", placed.version)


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
        logger.info("The edges name no new node. For stored vectors, use `graphtide export`.")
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
