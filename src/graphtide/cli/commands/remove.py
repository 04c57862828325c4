"""`remove` and `compact`: the commands that make a store smaller."""

from typing import Annotated

import typer

from graphtide._core.errors import counted, logger
from graphtide.cli.options import Jobs, Json, Model
from graphtide.cli.output import print_json


def remove(
    model: Model,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Nodes to remove.")],
    as_json: Json = False,
) -> None:
    """Take nodes and their edges out. `compact --purge` then erases every trace of them."""
    from graphtide.store.store import Store

    with Store(model) as store:
        removed = store.remove(ids)
    count = counted(removed.count, "node")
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
