"""`predict`, `add`, `remove` and `compact`: the daily work on a model."""

from typing import TYPE_CHECKING, Annotated

import typer

from graphtide._core.errors import InputError, counted, logger
from graphtide.cli.options import Edges, Jobs, Json, Model, Options
from graphtide.cli.reading import reads_batch
from graphtide.cli.shared import check_streams, deliver, print_json, refuse_overwrite

if TYPE_CHECKING:
    from graphtide.io.records import EdgeList
    from graphtide.store.store import Store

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
    from graphtide.data.convert import as_edges
    from graphtide.io.write import check_output

    check_streams(output, as_json)
    check_output(output or "-")
    refuse_overwrite(output, edges)
    return as_edges(edges, bipartite=store._prefixes(), **read)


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
    deliver(placed, output, as_json)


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
        placed, version, space = store._add(batch, revise)
        try:
            deliver(placed, output, as_json, version=version, space=space)
        except (InputError, OSError):
            logger.warning("The batch is stored. For its vectors, add it again with another -o.")
            raise
        logger.info("The store is at version %d.", version)


def remove(
    model: Model,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Nodes to remove.")],
    as_json: Json = False,
) -> None:
    """Take nodes and their edges out. `compact --purge` then erases every trace of them."""
    from graphtide.store.store import Store

    with Store(model) as store:
        count, version = store._remove(ids)
    logger.info("Removed %s. The store is at version %d.", counted(count, "node"), version)
    if as_json:
        print_json({"removed": count, "version": version})


def compact(
    model: Model,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also forget the ids of removed nodes.")
    ] = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Fold the journal into the arrays now. This also happens by itself."""
    from graphtide.store.store import Store

    with Store(model, n_jobs=jobs) as store:
        store.compact(purge=purge)
        version = store.version
    logger.info("Compacted %s. The store is at version %d.", model, version)
    if as_json:
        print_json({"version": version})
