"""The backtest as one HTML page. All text from the user passes through `escape`."""

from collections import Counter
from html import escape

import numpy as np

from graphtide.reports.backtest import charts
from graphtide.reports.backtest.findings import (
    BASELINES,
    LIST_BASELINES,
    RERUN,
    TITLES,
    Findings,
    Nodes,
)
from graphtide.reports.layout import lay_out

_MAP_SIZE = np.array([520, 340])
_OTHER = "#9aa0a8"
_HEAD = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>graphtide backtest</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
  max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: .25rem } h2 { font-size: 1.15rem; margin: 1.75rem 0 .5rem }
#verdict { background: #f1f6fb; border-left: 4px solid #1f6fb5; padding: .25rem 1rem }
#verdict p { margin: .6rem 0 } .warning { font-weight: 600; color: #9a3412 }
.note, small, dl { color: #57606a } .note, dl { font-size: .9rem; margin: .3rem 0 }
dt { float: left; margin-right: .4em; font-weight: 600 } dd { margin: 0 }
.scroll { overflow-x: auto; margin-bottom: .75rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; text-align: right; border-bottom: 1px solid #e1e4e8;
  white-space: nowrap; vertical-align: top } th:first-child { text-align: left }
small { display: block; font-size: .75rem; font-weight: 400 } .best { font-weight: 700 }
.charts { display: grid; gap: 0 2rem;
  grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)) }
svg { width: 100%; height: auto } .key { margin-right: .9em; font-size: .85rem }
.old { opacity: .35 } .new { stroke: #1c2128; stroke-width: .7 }
</style></head><body><h1>graphtide backtest</h1>
"""
_MEANINGS = {
    "fidelity": "Cosine with the vector from embedding again, rotated into the old space. Both "
    "are centred on the mean old vector.",
    "micro_f1": "With Macro-F1, in percent: how well a classifier trained on the old nodes labels "
    "the newcomers. The rerun gets a new classifier.",
    "auc": "Half of the newcomers' edges are hidden. This is how often, in percent, a hidden edge "
    "has a higher cosine than a pair that is no edge.",
    "recall_at_10": "The percentage of a newcomer's hidden neighbours among its ten nearest nodes.",
    "newcomer_ndcg": "With recall, in percent: how well a list of ten finds the old nodes that a "
    "newcomer links to, after it shows its first half. NDCG counts early places more.",
    "returning_ndcg": "The same for the later edges between old nodes.",
    "seconds": "To place all newcomers: the median, with the range. Other intervals are 95%.",
}


def render(figures: Findings, verdict: str, notes: list[str], *, optimistic: bool) -> str:
    """Return the page. An ``optimistic`` verdict opens with a warning."""
    paragraphs = (
        f'<p class="{"warning" if optimistic and not number else "finding"}">{escape(line)}</p>'
        for number, line in enumerate(verdict.split("\n"))
    )
    meanings = (
        f"<dt>{TITLES[metric]}</dt><dd>{escape(text)}</dd>"
        for metric, text in _MEANINGS.items()
        if metric in figures.metrics
    )
    rivals = (
        f"<dt>{name}</dt><dd>{text.capitalize()}.</dd>"
        for name, text in (
            BASELINES | LIST_BASELINES | {RERUN: "embedding the whole graph again"}
        ).items()
        if name in figures.methods
    )
    return "\n".join(
        [
            _HEAD,
            *(f'<p class="note">{escape(note)}</p>' for note in notes),
            f'<h2>Verdict</h2><div id="verdict">{"".join(paragraphs)}</div>',
            "<h2>Figures</h2>",
            *(f'<div class="scroll">{_table(figures, *table)}</div>' for table in figures.tables()),
            f"<dl>{''.join(rivals)}</dl><dl>{''.join(meanings)}</dl>",
            f'<div class="charts">{"".join(_sections(figures))}</div></body></html>\n',
        ]
    )


def _table(figures: Findings, title: str, methods: list[str], metrics: list[str]) -> str:
    titles = "".join(f'<th scope="col">{TITLES[metric]}</th>' for metric in metrics)
    rows = [f'<tr><th scope="col">{title}</th>{titles}</tr>']
    for method in methods:
        cells = []
        for metric in metrics:
            value, interval = figures.cell(method, metric)
            rivals = [name for name in figures.methods if figures.has(metric, name)]
            best = max(rivals, key=lambda name: figures.estimates[name, metric].value)
            top = value == figures.written(best, metric) and not metric.endswith("seconds")
            opening = '<td class="best">' if top else "<td>"
            cells.append(f"{opening}{value}<small>{interval}</small></td>")
        rows.append(f'<tr><th scope="row">{escape(method)}</th>{"".join(cells)}</tr>')
    return f"<table>{''.join(rows)}</table>"


def _sections(figures: Findings) -> list[str]:
    unknown = '<p class="warning">This needs labels, or the vectors of a rerun.</p>'
    degree = confidence = unknown
    if measure := charts.node_measure(figures):
        degree, confidence = (
            f(figures, *measure) for f in (charts.by_degree, charts.by_confidence)
        )
    metric, nodes = figures.main_metric, figures.shown
    sections = {
        "degree": ("Quality by degree", "Means with 95% intervals.", degree),
        "confidence": (
            f"Confidence against real {'fidelity' if 'fidelity' in figures.metrics else 'quality'}",
            "What each level stands for here, in groups of equal size.",
            confidence,
        ),
        "time": (
            "Quality against time",
            "Higher and further left is better. A model's one fit is not counted.",
            charts.by_time(figures, metric) if metric else unknown,
        ),
        "map": (
            "Old and new nodes",
            f"A t-SNE map of a sample. Outlined dots are newcomers, as {figures.models[0]} "
            "placed them. Point at a dot for its id.",
            _map(nodes) if nodes else "",
        ),
    }
    return [
        f'<section id="{name}"><h2>{title}</h2><p class="note">{escape(note)}</p>{body}</section>'
        for name, (title, note, body) in sections.items()
    ]


def _map(nodes: Nodes) -> str:
    points = lay_out(nodes.vectors)
    points = 8 + (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9) * (_MAP_SIZE - 16)
    common = Counter(filter(None, nodes.labels)).most_common(len(charts.COLORS))
    colors = {label: color for (label, _), color in zip(common, charts.COLORS, strict=False)}
    dots = []
    for (x, y), node, label, new in zip(points, nodes.ids, nodes.labels, nodes.new, strict=True):
        color = colors.get(label, charts.COLORS[0] if new and not colors else _OTHER)
        title = escape(f"{node}: {label}" if label else node)
        dots.append(
            f'<circle class="{"new" if new else "old"}" cx="{x:.1f}" cy="{y:.1f}" r="3" '
            f'fill="{color}"><title>{title}</title></circle>'
        )
    others = [("others", _OTHER)] if colors and set(nodes.labels) - set(colors) else []
    keys = " ".join(
        f'<span class="key"><b style="color:{color}">&#9679;</b>&nbsp;{escape(label[:40])}</span>'
        for label, color in [*colors.items(), *others]
    )
    box = f'viewBox="0 0 {_MAP_SIZE[0]} {_MAP_SIZE[1]}" role="img" aria-label="Map of nodes"'
    return f"<svg {box}>{''.join(dots)}</svg><div>{keys}</div>"
