"""`graphtide export`: vectors, changes or the graph as files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphtide._core.errors import InputError, counted, logger
from graphtide.cli.options import Json, Model
from graphtide.cli.output import check_streams, print_json


def export(
    model: Model,
    output: Annotated[
        str,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="File to write, in the format of its extension, or - for stdout.",
        ),
    ],
    since: Annotated[
        str | None,
        typer.Option(metavar="BOOKMARK", help="Only what changed after an earlier export."),
    ] = None,
    removed: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="With --since, the table of removed ids.",
            show_default="NAME.removed.tsv, beside the output",
        ),
    ] = None,
    edges: Annotated[bool, typer.Option("--edges", help="Write the graph instead.")] = False,
    as_json: Json = False,
) -> None:
    """Write a model's vectors, what changed in them, or its graph.

    The note and `--json` give the bookmark to pass as `--since` next time.
    """
    from graphtide.data.convert import as_ids
    from graphtide.io.unfit_ids import check_ids
    from graphtide.io.write import check_output, write_table
    from graphtide.store.store import Store

    check_streams(output, as_json)
    if edges and since is not None:
        raise InputError("--since lists vectors, not edges; leave out --since or --edges.")
    check_output(output, "edges" if edges else "vectors")
    if removed is not None and since is None:
        raise InputError("--removed needs --since.")
    if since is not None and (removed := removed or _removed_beside(output)):
        if Path(removed).resolve() == Path(output).resolve():
            raise InputError("--removed needs a file of its own.")
        check_streams(removed, as_json)
        check_output(removed, "table")
    with Store(model) as store, store.pinned():
        summary: dict[str, Any] = {"version": store.version, "space": store.space}
        summary["bookmark"] = store.bookmark
        changes = None if since is None else store.changes(since)
        content = changes.upserts if changes else store.graph() if edges else store.export()
    if changes and len(changes.removed) and removed is None:
        raise InputError("Nodes were removed too; name a file for their ids with --removed.")
    if changes and removed:  # First, so that an id that it cannot hold leaves no half of a change.
        check_ids(as_ids(changes.removed).to_arrow(), removed, check_output(removed, "table"))
    content.save(output)
    count, noun = (content.n_edges, "edge") if edges else (len(content), "vector")  # type: ignore[union-attr, arg-type]
    summary[f"{noun}s"] = count
    wrote = f"{counted(count, noun)} to {'stdout' if output == '-' else output}"
    if changes and removed:
        write_table(removed, {"id": changes.removed})
        summary["removed"] = changes.removed.tolist()
        wrote += f" and {counted(len(changes.removed), 'removed id')} to {removed}"
    logger.info("Wrote %s. The bookmark is %s.", wrote, summary["bookmark"])
    if as_json:
        print_json(summary)


def _removed_beside(output: str) -> str | None:
    """Return NAME.removed.tsv for NAME.parquet or NAME.csv.gz, and None for a stream."""
    from graphtide.io.source import split_suffix

    path = Path(output)
    if output == "-" or (path.exists() and not path.is_file()):
        return None
    return str(
        (path.with_suffix("") if split_suffix(output)[1] else path).with_suffix(".removed.tsv")
    )
