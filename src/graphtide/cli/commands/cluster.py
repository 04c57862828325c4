"""`graphtide cluster`: the clusters of points, vectors or a graph."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphtide._core.errors import InputError, counted, logger
from graphtide.cli.events import latest_events, tell_events
from graphtide.cli.options import Jobs, Json, Options
from graphtide.cli.output import check_streams, print_json, refuse_overwrite
from graphtide.cli.reading import reads_edge_columns, reads_ids, reads_table

if TYPE_CHECKING:
    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.clustering.inputs import Items

_UNEVEN_SPREAD = 20
_WEAK = 0.3


def _tuning(*flags: str, text: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel="Tuning", **settings)


@reads_table
@reads_edge_columns
@reads_ids
def cluster(
    data: Annotated[
        str,
        typer.Argument(
            metavar="FILE|MODEL", help="Points or vectors, or with --graph edges; - for stdin."
        ),
    ],
    graph: Annotated[
        bool | None,
        typer.Option(help="Cluster the nodes of a graph by their edges.", show_default=False),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", "--clusters", min=1, help="Number of clusters.", show_default="chosen"),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="LABELS", help="Table to write.", show_default="stdout"
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the clusters and the hierarchy: PNG, SVG or PDF."),
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Keep them in the model; newcomers then get one too.")
    ] = False,
    afresh: Annotated[
        bool,
        typer.Option("--afresh", help="Search anew, instead of continuing the saved clusters."),
    ] = False,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help="Coordinates to use.", show_default="all numbers"),
    ] = None,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Give every coordinate mean 0 and variance 1.")
    ] = False,
    metric: Annotated[
        str | None,
        _tuning(metavar="NAME", text="euclidean, cosine, manhattan; auto is cosine for vectors."),
    ] = None,
    beta: Annotated[
        float | None,
        _tuning(text="From 0 (geometry) to 1 (density).", show_default="0.75 for points"),
    ] = None,
    t: Annotated[
        float | None,
        _tuning(
            "-t", text="How long mass flows; longer gives fewer clusters.", show_default="chosen"
        ),
    ] = None,
    neighbors: Annotated[
        int | None, _tuning(min=1, text="Neighbours of each point.", show_default="10 to 30")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Seed of all random choices.", show_default="0")
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
    *,
    table: Options,
    edge_columns: Options,
    ids_from: Options,
) -> None:
    """Find clusters, and write each item's id, cluster and strength.

    The number of clusters is chosen unless you give `-k`. Strength runs from 0 to 1, and is low
    on borders and for stray points. A model's saved clusters are continued, with their options
    unless you give any, and `--save` adds a step to their history.
    """
    from graphtide._core.checks import check_choice
    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.clustering.graphs.points import METRICS
    from graphtide.clustering.inputs import file_items
    from graphtide.data.convert import as_graph, as_ids
    from graphtide.io.unfit_ids import check_ids
    from graphtide.io.write import check_output, write_table
    from graphtide.reports.cluster_plot import check_picture, draw_clusters
    from graphtide.storage.manifest import is_model
    from graphtide.store.store import Store

    check_streams(output, as_json)
    refuse_overwrite(output, data)
    check_choice("--metric", metric or "auto", ("auto", *METRICS))
    format = check_output(output or "-", "table")
    if plot:
        check_picture(plot)
    options: dict[str, Any] = {"beta": beta, "t": t, "metric": metric, "n_neighbors": neighbors}
    options |= {"random_state": seed, "n_jobs": jobs, "verbose": True}
    options = {name: value for name, value in options.items() if value is not None}
    names, stored = None, is_model(Path(data))
    _refuse(
        {"save": save, "afresh": afresh} if not stored else {}, "needs a model folder, not a file"
    )
    if graph:
        tuning = {"neighbors": neighbors, "metric": metric not in (None, "auto")}
        _refuse(tuning, "applies to points, not to a graph; leave it out")
    for_points = {"columns": columns, "standardize": standardize} | ids_from
    if stored:
        _refuse(for_points | table | edge_columns, "applies to a file, not a model; leave it out")
    elif graph:
        _refuse(for_points, "applies to points, not to a graph; leave it out")
        given: Any = as_graph(data, **table, **edge_columns)
    else:
        _refuse(edge_columns, "applies to edges; add --graph")
        wanted = () if columns is None else tuple(dict.fromkeys(map(str.strip, columns.split(","))))
        given = file_items(data, only=wanted, **ids_from, **table)
        given = _prepared(given, wanted, standardize, metric or "auto")
        names = given.columns
    events = None
    if stored:
        with Store(data, n_jobs=jobs) as store:
            if save and (output or not as_json):  # Fail before anything is saved.
                check_ids(as_ids(store.node_ids()).to_arrow(), output or "-", format)
            clusters = store.cluster(k, graph=graph, save=save, afresh=afresh, **options)
            events = latest_events(store.cluster_history()) if save else None
    else:
        clusters = FokkerPlanckClustering(k, **options).fit(given)
    summary = _summary(clusters)
    logger.info(_in_words(summary, "node" if graph or stored else "point"))
    if events is not None:
        summary["events"] = events
        tell_events(events)
    if plot:
        draw_clusters(clusters, plot, axes=names)
    if output or not as_json:
        result = {"id": clusters.ids_, "cluster": clusters.labels_}
        write_table(output or "-", result | {"strength": clusters.strength_.round(4)})
    if written := [str(path) for path in (output, plot) if path not in (None, "-")]:
        logger.info("Wrote %s.", " and ".join(written))
    if as_json:
        print_json(summary | {"columns": names})


def _refuse(options: dict[str, Any], reason: str) -> None:
    for name, value in options.items():
        if value is not None and (value is not False or name == "header"):
            flag = name.replace("_", "-") if value is not False else f"no-{name}"
            raise InputError(f"--{flag} {reason}.")


def _prepared(items: "Items", wanted: tuple[str, ...], standardize: bool, metric: str) -> "Items":
    """Pick and scale the coordinates, and say what is compared."""
    import numpy as np

    points, names = items.points, items.columns
    assert points is not None
    assert names is not None
    if wanted:
        if missing := [name for name in wanted if name not in names]:
            raise InputError(
                f"--columns: {missing[0]!r} is not among the coordinates ({_listed(names)}); "
                "give their names, with commas between them."
            )
        points, names = points[:, [names.index(name) for name in wanted]], wanted
    as_vectors = items.are_vectors and not wanted and not standardize
    # Dividing by the peak keeps squares finite, and leaves a constant no spread from rounding.
    peaks = np.abs(points).max(axis=0, initial=1e-300)
    spreads = (points / peaks).std(axis=0) * peaks if len(points) else 0 * peaks
    if standardize and len(points):
        points = (points - points.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    if metric == "auto":
        metric = "cosine" if as_vectors else "euclidean"
    scaled = ", standardized" if standardize else ""
    logger.info("Coordinates: %s%s. Metric: %s.", _listed(names), scaled, metric)
    if not standardize and metric != "cosine" and len(names) == len(spreads) and spreads.any():
        others = np.delete(spreads, spreads.argmax())
        if (
            others.any()
            and (ratio := spreads.max() / np.median(others[others > 0])) > _UNEVEN_SPREAD
        ):
            logger.warning(
                "%s spreads %.0f times as far as the usual coordinate, and will decide the "
                "clusters. If the units differ, pass --standardize.",
                *(names[spreads.argmax()], ratio),
            )
    return replace(items, points=points, columns=names, are_vectors=as_vectors)


def _listed(names: tuple[str, ...]) -> str:
    if len(names) <= 16:
        return ", ".join(names)
    return f"{', '.join(names[:3])}, ..., {names[-1]} ({len(names):,} columns)"


def _summary(clusters: "FokkerPlanckClustering") -> dict[str, Any]:
    import numpy as np

    ids, sizes = np.unique(clusters.labels_, return_counts=True)
    return {
        "n_items": len(clusters.labels_),
        "n_clusters": clusters.n_clusters_,
        "t": clusters.t_,
        "sizes": dict(zip(map(str, ids), sizes.tolist(), strict=True)),
        "n_weak": int((clusters.strength_ < _WEAK).sum()),
    }


def _in_words(summary: dict[str, Any], noun: str) -> str:
    sizes = [f"{size:,}" for size in sorted(summary["sizes"].values(), reverse=True)]
    listed = "; ".join(sizes if len(sizes) <= 10 else [*sizes[:5], "...", sizes[-1]])
    weak = f" Strength is under {_WEAK} for {counted(summary['n_weak'], noun)}."
    return (
        f"Found {counted(summary['n_clusters'], 'cluster')} of {counted(summary['n_items'], noun)} "
        f"at t = {summary['t']:.3g}. Sizes: {listed}.{weak if summary['n_weak'] else ''}"
    )
