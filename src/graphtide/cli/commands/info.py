"""`graphtide info`: what a model or a file holds."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphtide._core.errors import listed, shown
from graphtide.cli.options import Json, Options
from graphtide.cli.output import print_json
from graphtide.cli.reading import reads_graph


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
    from graphtide.storage.manifest import is_model

    if is_model(Path(path)):
        from graphtide.store.store import Store

        with Store(path) as store:
            store.verify()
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
        "directed": found.reading.directed,
        "relations": list(found.reading.relations) or None,
        "first_ids": [found.id_table[row] for row in range(min(found.n_nodes, 3))],
    }


def _model_lines(summary: dict[str, Any]) -> dict[str, Any]:
    def settings(options: dict[str, Any]) -> str:
        return ", ".join(f"{name}={value}" for name, value in options.items() if value is not None)

    trend = " -> ".join(f"{value:.2f}" for value in summary["confidence_trend"])
    lines = {name: summary[name] for name in ("kind", "nodes", "edges", "dimensions")}
    lines["inferred"] = f"{summary['inferred']:,} ({summary['inferred_share']:.1%})"
    lines["confidence"] = f"{trend} (oldest to newest)" if "->" in trend else trend or None
    if summary["waiting"]:
        lines["waiting"] = f"{summary['waiting']:,} (no vector until linked to a known node)"
    lines |= {name: summary[name] or None for name in ("removed", "clusters")}
    lines["version"] = f"{summary['version']} (rises with each change)"
    lines["space"] = f"{summary['space']} (rises with each refresh)"
    lines |= {name: summary[name] for name in ("weight_unit", "bipartite")}
    reading = summary["reading"]
    lines |= {name: reading[name] or None for name in ("directed", "relations")}
    columns = {name: column or "none" for name, column in reading["columns"].items()}
    lines["batches"] = settings(columns | {"repeats": reading["repeats"]})
    lines["times"] = reading["time_kind"]
    lines["features"] = "a matrix" if summary["features"] == [] else summary["features"]
    lines["options"] = settings(summary["options"])
    lines["vectors_from"] = settings(summary["embedder"] or {}) or "another tool"
    advice = "advised" if summary["refresh_advised"] else "not needed"
    lines["refresh"] = f"{advice}: {summary['refresh_reason']}"
    return lines


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return listed([shown(item) for item in value])
    return f"{value:,}" if isinstance(value, int) else str(value)
