"""The charts of the report, as SVG."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from graphtide._core.arrays import Labels, Values
from graphtide.reports.backtest.findings import GIVEN, RERUN, TITLES, Findings

COLORS = ("#1f6fb5", "#d9730d", "#2a9160", "#c23b55", "#7d5bbe", "#0e9aa7", "#a8850f", "#b5569b")
_FIXED = {
    "LocalAvg": "#a9aeb5",
    "LabelProp": "#666d76",
    "MRG": "#a58a6f",
    RERUN: "#111",
    GIVEN: "#111",
}
_MARKERS = {"LocalAvg": "v", "LabelProp": "s", "MRG": "^", RERUN: "D", GIVEN: "D"}
_STYLE: Any = {
    "svg.fonttype": "none",  # Text stays text,
    "text.parse_math": False,  # even between dollar signs.
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "font.size": 9,
}
_DEGREES = np.array([1, 2, 3, 5, 9, 17, 33, 65])
_LEAST_IN_BIN = 5
_CONFIDENCE_BINS = 8


@contextmanager
def _chart(x_title: str, y_title: str, into: io.StringIO) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((5.2, 3.7), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=x_title, ylabel=y_title)
        yield axes
        figure.legend(loc="outside lower center", ncols=3 if len(axes.containers) != 4 else 2)
        figure.savefig(
            into, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )


def _inline(drawn: io.StringIO) -> str:
    return "<svg" + drawn.getvalue().partition("<svg")[2]


def _look(figures: Findings, method: str) -> dict[str, Any]:
    color = _FIXED.get(method) or COLORS[figures.models.index(method) % len(COLORS)]
    label = method if len(method) <= 28 else method[:27] + "…"
    return {
        "color": color,
        "marker": _MARKERS.get(method, "o"),
        "markersize": 5,
        "label": label,
        "zorder": 2 if method in _FIXED else 3,
    }


def _measured(figures: Findings, field: str, method: str) -> pd.DataFrame:
    """Return the newcomers for which one method has a value of ``field``."""
    return figures.newcomers[figures.newcomers.method == method].dropna(subset=field)


def _means(values: Values, bins: Labels) -> tuple[Labels, Values, Values]:
    """Return the bins that hold enough values, and their means and 95% margins."""
    used, counts = np.unique(bins, return_counts=True)
    used = used[counts >= min(_LEAST_IN_BIN, counts.max())]
    parts = [values[bins == k] for k in used]
    margins = [1.96 * part.std() / len(part) ** 0.5 for part in parts]
    return used, np.array([part.mean() for part in parts]), np.array(margins)


def node_measure(figures: Findings) -> tuple[str, str] | None:
    """Return the column that scores single nodes, and its title."""
    if any(figures.has("fidelity", model) for model in figures.models):
        return "fidelity", "Fidelity"
    return ("accuracy", "Share of labels found") if "micro_f1" in figures.metrics else None


def by_degree(figures: Findings, field: str, title: str) -> str:
    drawn, shown = io.StringIO(), set()
    with _chart("Edges of the newcomer", title, drawn) as axes:
        for method in figures.methods:
            if len(nodes := _measured(figures, field, method)):
                bins = np.digitize(nodes.degree, _DEGREES) - 1
                used, means, margins = _means(nodes[field].to_numpy(), bins)
                axes.errorbar(used, means, margins, elinewidth=0.7, **_look(figures, method))
                shown |= set(used.tolist())
        spans = zip(_DEGREES, _DEGREES[1:] - 1, strict=False)
        names = [f"{a}" if a == b else f"{a}-{b}" for a, b in spans] + [f"{_DEGREES[-1]}+"]
        axes.set_xticks(sorted(shown), [names[k] for k in sorted(shown)])
    return _inline(drawn)


def by_confidence(figures: Findings, field: str, title: str) -> str:
    drawn = io.StringIO()
    with _chart("Confidence", title, drawn) as axes:
        for model in figures.models:
            if len(nodes := _measured(figures, field, model)):
                confidence = nodes.confidence.to_numpy()
                count = int(np.clip(len(confidence) // (2 * _LEAST_IN_BIN), 1, _CONFIDENCE_BINS))
                bins = confidence.argsort().argsort() * count // len(confidence)
                used, means, margins = _means(nodes[field].to_numpy(), bins)
                levels = [confidence[bins == k].mean() for k in used]
                axes.errorbar(levels, means, margins, elinewidth=0.7, **_look(figures, model))
    return _inline(drawn)


def by_time(figures: Findings, metric: str) -> str:
    drawn, scale = io.StringIO(), 1 if metric == "fidelity" else 100
    with _chart("Time to place all newcomers", TITLES[metric], drawn) as axes:
        for method in figures.methods:
            if not figures.has("seconds", method):
                continue
            # A rerun has a fidelity of 1 by definition.
            perfect = (1.0, 1.0, 1.0) if (method, metric) == (RERUN, "fidelity") else None
            if score := figures.estimates.get((method, metric), perfect):
                value, low, high = scale * np.array(score)
                seconds = figures.estimates[method, "seconds"].value
                margins = [[max(value - low, 0)], [max(high - value, 0)]]
                look = _look(figures, method)
                look.update(markersize=7, linestyle="")
                axes.errorbar(seconds, value, margins, elinewidth=0.7, **look)
        axes.set_xscale("log")
        left, right = np.log10(axes.get_xlim())
        axes.set_xlim(10 ** np.floor(left), 10 ** np.ceil(right))
        axes.minorticks_off()
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda x, _: f"{x:g} s" if x >= 1 else f"{1000 * x:g} ms")
        )
    return _inline(drawn)
