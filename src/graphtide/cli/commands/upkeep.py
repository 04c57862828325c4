"""`remove`, `unlink`, `compact` and `salvage`: keeping a store in order."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphtide._core.errors import InputError, counted, logger
from graphtide.cli.options import Jobs, Json, Model, OptionalEdges, Options
from graphtide.cli.output import print_json
from graphtide.cli.reading import read_batch, reads_batch

if TYPE_CHECKING:
    from graphtide.store.results import Removed


def remove(
    model: Model,
    ids: Annotated[list[str], typer.Argument(metavar="ID", help="Nodes to remove.")],
    as_json: Json = False,
) -> None:
    """Take nodes and their edges out. `compact --purge` then erases every trace of them."""
    from graphtide.store.store import Store

    with Store(model) as store:
        _report(store.remove(ids), "node", as_json)


@reads_batch
def unlink(
    model: Model,
    edges: OptionalEdges = None,
    before: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="A date such as 2024-01-31, or a number, as at the fit."),
    ] = None,
    as_json: Json = False,
    *,
    read: Options,
) -> None:
    """Take out the edges in a file, or those last seen before a time. Nodes and vectors stay.

    Example: `graphtide unlink model --before 2024-01-01`
    """
    from graphtide.store.store import Store

    if (edges is None) == (before is None):
        raise InputError("Give either a file of edges or --before TIME.")
    with Store(model) as store:
        batch = read_batch(store, edges, read, weight=False, time=False)  # Returns may be negative.
        removed = store.expire(before) if batch is None else store.remove_edges(batch)
    _report(removed, "edge", as_json)


def _report(removed: "Removed", noun: str, as_json: bool) -> None:
    count = counted(removed.count, noun)
    logger.info("Removed %s. The store is at version %d.", count, removed.version)
    if as_json:
        print_json({"removed": removed.count, "version": removed.version})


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


def salvage(
    model: Model,
    destination: Annotated[
        Path, typer.Argument(metavar="NEW_MODEL", help="Folder to write.", show_default=False)
    ],
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Save what is left of a damaged model as a new one. The damaged folder stays as it is."""
    import graphtide

    done = graphtide.salvage(model, destination, n_jobs=jobs)
    logger.info("Wrote %s, with every change up to version %d.", destination, done.kept)
    if done.lost is None:
        logger.warning("Any later changes are lost; send them again.")
    elif done.lost:
        logger.warning("Lost %s; send those batches again.", counted(done.lost, "later change"))
    if as_json:
        print_json(asdict(done))
