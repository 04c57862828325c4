"""`graphtide sync`: a mirror of the vectors in PostgreSQL."""

from dataclasses import asdict
from typing import Annotated

import typer

from graphtide._core.errors import counted, logger
from graphtide.cli.options import Json, Model, need_extra
from graphtide.cli.output import print_json


def sync(
    model: Model,
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL",
            help="postgresql://USER@HOST:PORT/DATABASE. A password may be in PGPASSWORD.",
            show_default=False,
        ),
    ],
    table: Annotated[
        str, typer.Option(metavar="NAME", help="NAME or SCHEMA.NAME. The first sync creates it.")
    ],
    full: Annotated[bool, typer.Option("--full", help="Write every row again.")] = False,
    as_json: Json = False,
) -> None:
    """Keep a pgvector table of id, vector, confidence and cluster in step with a model.

    Each run writes what changed since the last, in one transaction, so it is safe to stop.

    Example: `graphtide sync model postgresql://localhost/shop --table vectors`
    """
    need_extra("postgres", "psycopg")
    from graphtide.store.store import Store
    from graphtide.sync import mirror

    with Store(model) as store:
        done = mirror.sync(store, url, table, full=full, verbose=True)
    rows = counted(done.written, "row")
    did = f"Wrote all {rows}" if done.replaced else f"Wrote {rows} and deleted {done.deleted:,}"
    did = did if done.written or done.deleted else "Nothing had changed"
    logger.info("%s. %s is at version %d.", did, done.table, done.version)
    if as_json:
        print_json(asdict(done))
