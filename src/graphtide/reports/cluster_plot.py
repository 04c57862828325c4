"""Draws a clustering: the items, and the tree of their merges."""

from pathlib import Path
from typing import Any

import numpy as np

from graphtide._core.arrays import Labels, Matrix
from graphtide._core.atomic import PathLike, atomic_file, check_destination
from graphtide._core.errors import InputError, counted
from graphtide.clustering.estimator import FokkerPlanckClustering
from graphtide.reports.layout import lay_out

FORMATS = ("png", "svg", "pdf")
_MOST_DOTS = 30_000
_MOST_LAID_OUT = 2000
_MOST_NUMBERED = 30
_GREY = "#8a8a8a"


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
    figure = Figure(figsize=(11, 4.8), dpi=110, layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_items(left, clusters, axes)
    _draw_tree(right, clusters)
    with atomic_file(path) as file:
        figure.savefig(file, format=format)


def _colors(labels: Labels) -> Matrix:
    from matplotlib import colormaps

    paired = colormaps["tab20"](np.r_[0:14:2, 16:20:2, 1:14:2, 17:20:2])  # Grey is for the tree.
    return np.asarray(paired[labels % len(paired)])


def _draw_items(plot: Any, clusters: FokkerPlanckClustering, axes: tuple[str, ...] | None) -> None:
    points, n = clusters.points_, len(clusters.labels_)
    flat = points is not None and points.shape[1] <= 2
    most = _MOST_DOTS if flat else _MOST_LAID_OUT
    shown = np.sort(np.random.default_rng(0).permutation(n)[:most])
    rows = clusters.embedding_[shown] if points is None else points[shown]
    labels, colors = clusters.labels_[shown], _colors(clusters.labels_[shown])
    if flat:
        xy = rows if rows.shape[1] == 2 else np.c_[rows, clusters.strength_[shown]]
        names = (*(axes or ("x", "y"))[: rows.shape[1]], "strength", "")
        plot.set_xlabel(names[0], parse_math=False)
        plot.set_ylabel(names[1], parse_math=False)
    else:
        xy = lay_out(rows)
        sample = f" of {len(shown):,} drawn at random" if len(shown) < n else ""
        plot.set(xticks=[], yticks=[], xlabel=f"t-SNE layout{sample}")
    colors[:, 3] = 0.15 + 0.85 * clusters.strength_[shown]
    size = np.clip(12_000 / len(shown), 2, 30)
    plot.scatter(*xy.T, c=colors, s=size, linewidths=0, rasterized=len(shown) > 3000)
    present, counts = np.unique(labels, return_counts=True)
    for label in present[np.argsort(-counts, kind="stable")[:_MOST_NUMBERED]]:
        members = xy[labels == label]
        middle = members[np.abs(members - np.median(members, axis=0)).sum(axis=1).argmin()]
        box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.75}
        plot.annotate(str(label), middle, (4, 4), textcoords="offset points", size=8, bbox=box)
    noun = "node" if points is None else "point"
    found = counted(clusters.n_clusters_, "cluster")
    plot.set_title(f"{found} of {counted(n, noun)}; weak members are pale")


def _draw_tree(plot: Any, clusters: FokkerPlanckClustering) -> None:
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
        color = _colors(clusters.labels_[member[end]]) if times[end] <= t else _GREY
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
    plot.set(yscale="log", ylim=(bottom, top), xlim=(0, leaves + 1), xticks=[], ylabel="time")
    plot.set_xlabel(f"groups of at least {counted(int(np.ceil(least)), 'item')}")
    plot.set_title(f"Merges over time, cut at t = {t:.3g}")
