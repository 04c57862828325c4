"""`export`, `similar` and `info`: the commands that only read."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphtide._core.errors import InputError, counted, logger
from graphtide.cli.options import Json, Model, Options
from graphtide.cli.reading import reads_graph
from graphtide.cli.shared import check_streams, print_json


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
        int | None,
        typer.Option(metavar="VERSION", min=0, help="Only what changed after this version."),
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

    The note and `--json` give the version to pass as `--since` next time.
    """
    from graphtide.io.write import check_output, write_table
    from graphtide.store.changes import changes_since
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
    with Store(model) as store:
        store._access.verify()
        with store._access as state:
            summary: dict[str, Any] = {"version": state.version, "space": state.settings.space}
            changes = None if since is None else changes_since(state, since)
            content = changes.upserts if changes else state.graph() if edges else state.embedding()
    if changes and len(changes.removed) and removed is None:
        raise InputError("Nodes were removed too; name a file for their ids with --removed.")
    content.save(output)
    count, noun = (content.n_edges, "edge") if edges else (len(content), "vector")  # type: ignore[union-attr, arg-type]
    summary[f"{noun}s"] = count
    wrote = f"{counted(count, noun)} to {'stdout' if output == '-' else output}"
    if changes and removed:
        write_table(removed, {"id": changes.removed})
        summary["removed"] = changes.removed.tolist()
        wrote += f" and {counted(len(changes.removed), 'removed id')} to {removed}"
    logger.info("Wrote %s, as of version %d.", wrote, summary["version"])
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


def similar(
    model: Model,
    node: Annotated[str, typer.Argument(metavar="ID", help="The node to compare with.")],
    k: Annotated[int, typer.Option("-k", min=1, help="How many to list.")] = 10,
    among: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="Only ids that start so, such as `item:`.")
    ] = None,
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


@reads_graph
def info(
    path: Annotated[
        str, typer.Argument(metavar="MODEL|FILE", help="A model, or a file of edges or vectors.")
    ],
    as_json: Json = False,
    *,
    read: Options,
) -> None:
    """Describe a model and check it for damage, or show how a file is read."""
    from graphtide.storage.folder import is_model

    if is_model(Path(path)):
        from graphtide.store.store import Store

        with Store(path) as store:
            store._access.verify()
            summary = {"kind": "model", **store.info()}
    else:
        summary = _file_summary(path, read)
    if as_json:
        print_json(summary)
        return
    lines = _model_lines(summary) if summary["kind"] == "model" else summary
    for name, value in lines.items():
        if value is not None:
            print(f"{name.replace('_', ' ').capitalize():<16}{_in_words(value)}")


def _file_summary(path: str, read: Options) -> dict[str, Any]:
    import numpy as np
    from scipy.sparse.csgraph import connected_components

    from graphtide.data.convert import read_either
    from graphtide.data.embedding import Embedding

    found = read_either(path, **read)
    if isinstance(found, Embedding):
        return {
            "kind": "vectors",
            "nodes": len(found),
            "dimensions": found.vectors.shape[1],
            "inferred": int(found.inferred.sum()),
            "first_ids": [found.id_table[row] for row in range(min(len(found), 3))],
        }
    degrees = np.diff(found.adjacency.indptr)
    return {
        "kind": "edges",
        "nodes": found.n_nodes,
        "edges": found.n_edges,
        "isolated": int(np.sum(degrees == 0)),
        "components": int(connected_components(found.adjacency.copy(), directed=False)[0]),
        "largest_degree": int(degrees.max(initial=0)),
        "weighted": found.weighted,
        "timed": found.times is not None,
        "first_ids": [found.id_table[row] for row in range(min(found.n_nodes, 3))],
    }


def _model_lines(summary: dict[str, Any]) -> dict[str, Any]:
    from graphtide.store.summary import REFRESH_SHARE

    def settings(options: dict[str, Any]) -> str:
        return ", ".join(f"{name}={value}" for name, value in options.items() if value is not None)

    trend = " -> ".join(f"{value:.2f}" for value in summary["confidence_trend"])
    share = f"{REFRESH_SHARE:.0%} of the vectors are inferred"
    lines = {name: summary[name] for name in ("kind", "nodes", "edges", "dimensions")}
    lines["inferred"] = f"{summary['inferred']:,} ({summary['inferred_share']:.1%})"
    lines["confidence"] = f"{trend} (oldest to newest)" if "->" in trend else trend or None
    if summary["waiting"]:
        lines["waiting"] = f"{summary['waiting']:,} (no vector until linked to a known node)"
    lines |= {name: summary[name] or None for name in ("removed", "clusters")}
    lines["version"] = f"{summary['version']} (rises with each change)"
    lines["space"] = f"{summary['space']} (rises with each refresh)"
    lines |= {name: summary[name] for name in ("weight_unit", "bipartite")}
    lines["options"] = settings(summary["options"])
    lines["vectors_from"] = settings(summary["embedder"] or {}) or "another tool"
    lines["refresh"] = (
        f"advised: over {share}" if summary["refresh_advised"] else f"not needed until {share}"
    )
    return lines


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(repr(item[:40]) for item in value)
    return f"{value:,}" if isinstance(value, int) else str(value)
