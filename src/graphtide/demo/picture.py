"""The demo's picture: where the newcomers landed, and how near they came to a rerun."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from graphtide._core.arrays import Strings, Values, Vectors
from graphtide._core.atomic import atomic_file
from graphtide.evaluation.scores import directions
from graphtide.reports.layout import lay_out

_MOST_OLD = 1200


def draw_newcomers(
    path: Path,
    old: tuple[Vectors, Strings],
    new: tuple[Vectors, Strings],
    fidelity: Mapping[str, Values],
) -> None:
    """Draw vectors coloured by label, and each method's cosines with the rerun."""
    some = np.random.default_rng(0).permutation(len(old[0]))[:_MOST_OLD]
    vectors, labels = np.concatenate([old[0][some], new[0]]), np.append(old[1][some], new[1])
    x, y = lay_out(directions(vectors)).T
    colors = colormaps["tab10"](np.unique(labels, return_inverse=True)[1] % 10)
    was, now = slice(len(some)), slice(len(some), None)

    figure = Figure(figsize=(11, 4.6), dpi=100, layout="constrained")
    chart, spread = figure.subplots(1, 2, width_ratios=(6, 5))
    chart.scatter(x[was], y[was], 14, colors[was], alpha=0.3, linewidths=0)
    chart.scatter(x[now], y[now], 20, colors[now], edgecolors="black", linewidths=0.6)
    chart.set_title("Newcomers (outlined) among the old nodes, by true topic")
    chart.set_axis_off()
    bins = np.linspace(min(0.0, *(values.min() for values in fidelity.values())), 1, 41).tolist()
    for (name, values), color in zip(fidelity.items(), ("tab:blue", "tab:gray"), strict=True):
        spread.hist(values, bins, color=color, alpha=0.7, label=f"{name}: {values.mean():.2f}")
    spread.set_title("How near to the vector from embedding again")
    spread.set(xlabel="cosine", ylabel="newcomers")
    spread.spines[["top", "right"]].set_visible(False)
    spread.legend(frameon=False, loc="upper left")
    with atomic_file(path) as file:
        figure.savefig(file, format="png")
