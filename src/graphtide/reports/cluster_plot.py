"""Draws a clustering: the items, and the tree of their merges."""

from pathlib import Path
from typing import Any

import numpy as np

from graphtide._core.arrays import Labels
from graphtide._core.atomic import PathLike, atomic_file, check_destination
from graphtide._core.errors import InputError, counted
from graphtide.clustering.estimator import FokkerPlanckClustering
from graphtide.reports.layout import lay_out
from graphtide.reports.palette import GREY, PALETTE, middles, spread_colors

FORMATS = ("png", "svg", "pdf")
_MOST_DOTS = 30_000
_MOST_LAID_OUT = 2000
_MOST_NUMBERED = 50
_MOST_LISTED = 20


def check_picture(path: PathLike) -> str:
    """Return the format that would be drawn, or raise. Call it before long work."""
    if (format := Path(path).suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"{path}: cannot draw that format; end the name with .png, .svg or .pdf.")
    check_destination(path)
    return format


def draw_clusters(
    clusters: FokkerPlanckClustering, path: PathLike, *, axes: tuple[str, ...] | None = None
) -> None:
    """Write a picture of a fitted clustering. ``axes`` names the coordinates of the points."""
    from matplotlib.figure import Figure

    format = check_picture(path)
    figure = Figure(figsize=(11, 5.4), dpi=110, layout="constrained")
    left, right = figure.subplots(1, 2)
    colors = _draw_items(left, clusters, axes)
    _draw_legend(figure, clusters.labels_, colors)
    _draw_tree(right, clusters, colors)
    with atomic_file(path) as file:
        figure.savefig(file, format=format)


def _draw_items(
    plot: Any, clusters: FokkerPlanckClustering, axes: tuple[str, ...] | None
) -> dict[int, str]:
    """Draw the items, and return the colour of each cluster that has one in the picture."""
    from matplotlib.colors import to_rgba_array

    points, n = clusters.points_, len(clusters.labels_)
    flat = points is not None and points.shape[1] <= 2
    most = _MOST_DOTS if flat else _MOST_LAID_OUT
    shown = np.sort(np.random.default_rng(0).permutation(n)[:most])
    rows = clusters.embedding_[shown] if points is None else points[shown]
    labels = clusters.labels_[shown]
    if flat:
        xy = rows if rows.shape[1] == 2 else np.c_[rows, clusters.strength_[shown]]
        names = (*(axes or ("x", "y"))[: rows.shape[1]], "strength", "")
        plot.set_xlabel(names[0], parse_math=False)
        plot.set_ylabel(names[1], parse_math=False)
    else:
        xy = lay_out(rows)
        sample = f" of {len(shown):,} drawn at random" if len(shown) < n else ""
        plot.set(xticks=[], yticks=[], xlabel=f"t-SNE layout{sample}")
    on_page = xy / np.maximum(np.ptp(xy, axis=0), 1e-300)  # The two axes have scales of their own.
    middle_of = middles(on_page, labels)
    colors = {label: PALETTE[at] for label, at in spread_colors(on_page, middle_of).items()}
    dots = to_rgba_array([colors[label] for label in labels.tolist()])
    dots[:, 3] = 0.15 + 0.85 * clusters.strength_[shown]
    size = np.clip(12_000 / len(shown), 2, 30)
    plot.scatter(*xy.T, c=dots, s=size, linewidths=0, rasterized=len(shown) > 3000)
    for label, row in list(middle_of.items())[:_MOST_NUMBERED]:
        box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": colors[label], "alpha": 0.85}
        plot.text(*xy[row], str(label), ha="center", va="center", size=8, bbox=box)
    noun = "node" if points is None else "point"
    found = counted(clusters.n_clusters_, "cluster")
    plot.set_title(f"{found} of {counted(n, noun)}; weak members are pale")
    return colors


def _draw_legend(figure: Any, labels: Labels, colors: dict[int, str]) -> None:
    from matplotlib.patches import Patch

    present, sizes = np.unique(labels, return_counts=True)
    listed = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LISTED])
    keys = [
        Patch(color=colors.get(present[at], GREY), label=f"{present[at]} ({sizes[at]:,})")
        for at in listed
    ]
    title = "Cluster (size)" + f", for the {len(keys)} largest" * (len(keys) < len(present))
    figure.legend(
        handles=keys, title=title, loc="outside lower center", ncols=10, frameon=False, fontsize=8
    )


def _draw_tree(plot: Any, clusters: FokkerPlanckClustering, color_of: dict[int, str]) -> None:
    """Draw the merges of sizeable groups. A branch's width shows its share of the items."""
    from matplotlib.collections import LineCollection

    linkage, n, t = clusters.hierarchy_.to_linkage(), len(clusters.labels_), clusters.t_
    children, sizes = linkage[:, :2].astype(int).tolist(), np.r_[np.ones(n), linkage[:, 3]]
    least = max(1, min(n / 100, np.median(np.unique_counts(clusters.labels_).counts) / 2), n / 400)
    large = (sizes >= least).tolist()
    forks = [n + i for i, (a, b) in enumerate(children) if large[a] and large[b]]
    times = np.r_[np.zeros(n), linkage[:, 2]]
    bottom = min(t, times[forks][times[forks] > 0].min(initial=t)) / 2
    top = max(t, times[forks].max(initial=t)) * 2

    def descend(group: int) -> int:
        """Skip the merges that only take in crumbs."""
        while group >= n and large[children[group - n][0]] != large[children[group - n][1]]:
            group = max(children[group - n], key=lambda child: sizes[child])
        return group

    member = list(range(n))
    for a, b in children:
        member.append(member[a if sizes[a] >= sizes[b] else b])
    order, stack, is_fork = [], [(2 * n - 2, top)], set(forks)
    while stack:
        group, until = stack.pop()
        order.append((group, end := descend(group), until))
        if end in is_fork:
            stack += [(child, times[end]) for child in children[end - n]]
    place: dict[int, float] = {}
    lines, colors, widths, leaves = [], [], [], 0
    for group, end, until in reversed(order):
        color = color_of.get(clusters.labels_[member[end]], GREY) if times[end] <= t else GREY
        since = max(times[end], bottom) if end in is_fork else bottom
        if end in is_fork:
            sides = [place[child] for child in children[end - n]]
            place[group] = sum(sides) / 2
            lines.append([(sides[0], since), (sides[1], since)])
            colors.append(color)
            widths.append(1.0)
        else:
            place[group] = leaves = leaves + 1
        lines.append([(place[group], since), (place[group], max(until, bottom))])
        colors.append(color)
        widths.append(0.7 + 6 * np.sqrt(sizes[group] / n))
    plot.add_collection(LineCollection(lines, colors=colors, linewidths=widths))
    plot.axhline(t, color="black", linestyle="--", linewidth=0.8)
    plot.set(yscale="log", ylim=(bottom, top), xlim=(0, leaves + 1), xticks=[])
    plot.set_ylabel("scale t, in random-walk steps (fine to coarse)")
    plot.set_xlabel(f"groups of at least {counted(int(np.ceil(least)), 'item')}")
    plot.set_title(f"How groups merge; the dashed cut is at t = {t:.3g}")
