"""`recommend` and `similar`: lists of nodes for a node."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._core.errors import InputError, counted, logger, shown
from graphtide._core.progress import progress
from graphtide.cli.options import Features, Jobs, Json, Model, Options
from graphtide.cli.output import check_streams, print_json, refuse_overwrite
from graphtide.cli.reading import check_stdin, read_batch, reads_basket

if TYPE_CHECKING:
    import pandas as pd

    from graphtide.store.store import Store

_ROWS_AT_ONCE = 20_000
_REASONS = 3

Count = Annotated[int, typer.Option("-k", min=1, help="How many to list.")]
Among = Annotated[
    str | None, typer.Option(metavar="PREFIX", help="Only list ids that start so, such as `item:`.")
]


@reads_basket
def recommend(
    model: Model,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Nodes to make lists for.", show_default="the newcomers"),
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Make a list for every node.")] = False,
    only: Annotated[
        str | None,
        typer.Option("--for", metavar="PREFIX", help="Only make lists for ids that start so."),
    ] = None,
    with_edges: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Edges that count for this run, such as a basket."),
    ] = None,
    features: Features = None,
    k: Count = 10,
    among: Among = None,
    kind: Annotated[
        str | None,
        typer.Option("--relation", metavar="NAME", help="Kind of edge.", show_default="any"),
    ] = None,
    direction: Annotated[
        str,
        typer.Option(metavar="out|in", help="Whether the edge would leave the node or reach it."),
    ] = "out",
    explain: Annotated[
        bool, typer.Option("--explain", help="Name the neighbours that lead to each candidate.")
    ] = False,
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Table to write.", show_default="stdout"
        ),
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    read: Options,
) -> None:
    """List the nodes that a node is likely to link to next. The model stays as it is.

    A score is about the chance that the node's next edge leads to the candidate.

    Example: `graphtide recommend model --all --for user: -o lists.parquet`
    """
    from graphtide.io.write import check_output, table_writer
    from graphtide.links.among import SameSideError
    from graphtide.store.store import Store

    if ids and everyone:
        raise InputError("Give ids or --all, but not both.")
    if not (ids or everyone or with_edges or features):
        raise InputError("Give ids, or --all, or newcomers by --with-edges or --features.")
    if everyone and as_json and not output:
        raise InputError("With --all, --json prints only a summary; give -o FILE for the lists.")
    check_stdin(with_edges, features)
    check_streams(output, as_json)
    check_output(output or "-", "table")
    refuse_overwrite(output, with_edges, features)
    printed: list[dict[str, Any]] = []
    with Store(model, n_jobs=jobs) as store, store.pinned():
        given = {
            "edges": read_batch(store, with_edges, read),
            "features": store.read_features(features),
        }
        wanted = _wanted(store, ids, everyone, only, given)
        asked: Options = given | {"among": among, "relation": kind, "direction": direction}
        step, lists, rows, refused = 1 + _ROWS_AT_ONCE // k, 0, 0, 0
        with (
            table_writer(output or "-") if output or not as_json else nullcontext() as write,
            progress("Recommending", len(wanted), show=len(wanted) > step) as advance,
        ):
            for start in range(0, len(wanted), step):
                block = wanted[start : start + step]
                try:
                    found = store.recommend(block, k, explain=explain, **asked)
                except SameSideError:  # Other blocks may hold the other side.
                    if (refused := refused + len(block)) == len(wanted):
                        raise
                    advance(len(block))
                    continue
                if write:
                    write(_columns(found))
                else:
                    printed += found.to_dict("records")
                lists, rows = lists + int((found["rank"] == 1).sum()), rows + len(found)
                advance(len(block))
    if lists < len(wanted):
        logger.warning("No candidate is left for %s.", counted(len(wanted) - lists, "node"))
    if output not in (None, "-"):
        logger.info("Wrote %s to %s.", counted(lists, "list"), output)
    if as_json:
        print_json(
            {"lists": lists, "rows": rows} | ({} if output else {"recommendations": printed})
        )


def _wanted(
    store: "Store", ids: list[str] | None, everyone: bool, only: str | None, given: Options
) -> list[str]:
    """Return the ids to make lists for: those named, or all, or the newcomers."""
    found = ids or (store.node_ids().tolist() if everyone else [])
    if not ids and any(part is not None for part in given.values()):
        placed = store.predict(**given)
        found += sorted([*placed.ids, *placed.unplaced])
    if not found:
        raise InputError("The batch names no new node; give the ids to make lists for.")
    if not (kept := [node for node in dict.fromkeys(found) if node.startswith(only or "")]):
        raise InputError(f"No id starts with {shown(only)}; they look like {shown(found[0])}.")
    return kept


def _columns(lists: "pd.DataFrame") -> dict[str, Any]:
    """Give each reason a column of its own, since an id may hold any separator."""
    import pyarrow as pa

    kinds = {
        "id": pa.large_string(),
        "rank": None,
        "candidate": pa.large_string(),
        "score": pa.float32(),
    }
    columns = {name: pa.array(lists[name], kind) for name, kind in kinds.items()}
    for at in range(_REASONS if "via" in lists else 0):
        reasons = [via[at] if at < len(via) else None for via in lists["via"]]
        columns[f"via_{at + 1}"] = pa.array(reasons, pa.large_string())
    return columns


def similar(
    model: Model,
    node: Annotated[str, typer.Argument(metavar="ID", help="The node to compare with.")],
    k: Count = 10,
    among: Among = None,
    exclude_neighbors: Annotated[
        bool, typer.Option("--exclude-neighbors", help="Leave out the nodes that it is linked to.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the nodes whose vectors are nearest to a node's, by cosine."""
    import numpy as np

    from graphtide.io.write import write_table
    from graphtide.store.store import Store

    with Store(model) as store:
        found = store.most_similar(node, k, among, exclude_neighbors)
    if among and not found:
        logger.warning("No other id starts with %r.", among)
    if as_json:
        print_json({"similar": [{"id": other, "cosine": cosine} for other, cosine in found]})
    else:
        ids, cosines = np.array([pair[0] for pair in found], object), [pair[1] for pair in found]
        write_table("-", {"id": ids, "cosine": np.round(cosines, 6)})
