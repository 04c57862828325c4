"""node2vec beside GRAPE, Cleora, PecanPy and fastnode2vec: time, memory and accuracy.

python benchmarks/embedding.py DATA [equal] [large] [curves]

Each peer runs in an environment of its own under `peers` in this one, which `make peers` creates.
"""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import arguments, read_edges, read_label_sets, run_peer
from figures import DOCS, WRITING, duration, publish, size, table
from matplotlib.figure import Figure
from quality import f1_scorer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import graphtide as gt

PACKAGES = {
    "graphtide": "graphtide",
    "GRAPE": "ensmallen",
    "Cleora": "pycleora",
    "PecanPy": "pecanpy",
    "fastnode2vec": "fastnode2vec",
}
GRAPHS = ["lastfm_asia", "dblp", "facebook_pages", "blogcatalog"]
PATIENCE = 5  # A peer's curve ends with its first run of more seconds than this.


def walks(count, length, window, **others):
    return {"walks": count, "length": length, "window": window, **others}


DEFAULT = walks(10, 80, 10)
PLAIN = [walks(1, 10, 5), walks(1, 20, 5), walks(1, 40, 10), walks(3, 40, 10), DEFAULT]
SMOOTHED = [walks(1, 5, 4, smoothing=count) for count in (4, 8, 16, 32, 64)]
SMOOTHED += [DEFAULT | {"smoothing": 1}]
ITERATIONS = [4, 8, 12, 16, 24, 32, 40, 64]
CURVES = {
    "graphtide, smoothed": SMOOTHED,
    "graphtide": PLAIN,
    "Cleora": [{"iterations": count, "whiten": False} for count in ITERATIONS],
    "Cleora, whitened": [{"iterations": count, "whiten": True} for count in (8, 16, 24, 40, 64)],
    "GRAPE": PLAIN,
    "fastnode2vec": PLAIN,
}


class Run(NamedTuple):
    tool: str
    seconds: float
    peak: int
    score: float


def runs(tool, edges, settings, score, jobs, patience=np.inf):
    """Embed with each of the settings, in one process."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "edges.tsv")
        edges[["source", "target"]].to_csv(path, sep="\t", header=False, index=False)
        found = run_peer("embed.py", PACKAGES[tool], path, jobs, json.dumps(settings), patience)
    name = tool if tool == "graphtide" else f"{tool} {found['version']}"
    results = zip(found["seconds"], found["ids"], found["vectors"], strict=True)
    return [
        Run(name, seconds, int(found["peak"]), score(gt.Embedding(ids, rescaled(vectors))))
        for seconds, ids, vectors in results
    ]


def rescaled(vectors):
    """Give every tool's vectors one centre and spread, or the classifier's penalty would differ."""
    vectors = vectors - vectors.mean(axis=0)
    return vectors * (3 / np.sqrt(vectors.var(axis=0).sum()))


def label_scorer(data, name):
    """Return Micro-F1 on each half of the nodes, for a classifier trained on the other."""
    labels = read_label_sets(data, name)
    halves = np.array_split(np.random.default_rng(0).permutation(labels.index), 2)

    def score(found):
        parts = [gt.Embedding(half, found[half.tolist()]) for half in halves]
        return np.mean(
            [f1_scorer(old, labels, new.ids)(new.vectors) for old, new in (parts, parts[::-1])]
        )

    return score


def link_scorer(edges):
    """Return the edges to embed, and the AUC of cosines on the other 1% against random pairs."""
    rng = np.random.default_rng(0)
    hide = rng.random(len(edges)) < 0.01
    shown = edges[~hide]
    ids = gt.Graph(shown).ids
    hidden = edges[hide & edges.source.isin(ids) & edges.target.isin(ids)]

    def score(found):
        ends = hidden.source, hidden.target, np.random.default_rng(1).choice(ids, len(hidden))
        source, *others = (normalize(found[list(end)]) for end in ends)
        cosines = np.concatenate([np.sum(source * other, axis=1) for other in others])
        return 100 * roc_auc_score(np.repeat([1, 0], len(hidden)), cosines)

    return shown, score


def side_by_side(tools, edges, settings, score, jobs):
    found = [runs(tool, edges, [settings], score, jobs)[0] for tool in ("graphtide", *tools)]
    for run in found:
        ratio = run.seconds / found[0].seconds
        yield run.tool, duration(run.seconds), f"{ratio:.1f}", size(run.peak), f"{run.score:.1f}"


COSTS = ["Tool", "Time:", "Times ours:", "Peak memory:"]


def equal(data, jobs):
    edges, score = read_edges(data, "lastfm_asia"), label_scorer(data, "lastfm_asia")
    rows = [
        (f"{p}, {q}", *row)
        for p, q, tools in (
            (1, 1, ["GRAPE", "PecanPy", "fastnode2vec"]),
            (0.5, 2, ["fastnode2vec"]),
        )
        for row in side_by_side(tools, edges, DEFAULT | {"p": p, "q": q}, score, jobs)
    ]
    publish("embedding", table(["p, q", *COSTS, "Micro-F1:"], rows))


def large(data, jobs):
    edges, score = link_scorer(read_edges(data, "com_dblp"))
    rows = side_by_side(["GRAPE"], edges, DEFAULT | {"walks": 1}, score, jobs)
    publish("embedding-large", table([*COSTS, "Link AUC:"], rows))


def curves(data, jobs):
    figure, rows = Figure((9, 6.5), layout="constrained"), []
    for name, axes in zip(GRAPHS, figure.subplots(2, 2).flat, strict=True):
        edges, score, found = read_edges(data, name), label_scorer(data, name), {}
        for label, settings in CURVES.items():
            tool = label.split(",")[0]
            patience = np.inf if tool == "graphtide" else PATIENCE
            curve = runs(tool, edges, settings, score, jobs, patience)
            found.setdefault(tool, []).extend(curve)
            axes.plot(*np.transpose([(r.seconds, r.score) for r in curve]), "o-", ms=4, label=label)
            print(name, label, [f"{r.seconds:.3f} s {r.score:.1f}" for r in curve], flush=True)
        best = max(run.score for curve in found.values() for run in curve)
        axes.axhspan(best - 1, best, color="0.88", zorder=0)
        axes.set(title=name, xscale="log", ylim=(best - 10, best + 1))
        axes.xaxis.set_major_formatter("{x:g}")
        rows.append((name, f"{best:.1f}", *(first_near(best, curve) for curve in found.values())))
    figure.supxlabel("Seconds from the file to the vectors")
    figure.supylabel("Micro-F1")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    if WRITING:
        figure.savefig(DOCS / "images" / "embedding-time.png", dpi=100)
    publish("embedding-curves", table(["Graph", "Best F1:", *(f"{t}:" for t in found)], rows))


def first_near(best, curve):
    """Spell the least time that comes within a point of the best, or else the tool's own best."""
    if times := [run.seconds for run in curve if run.score >= best - 1]:
        return duration(min(times))
    top = max(curve, key=lambda run: run.score)
    return f"({top.score:.1f} in {duration(top.seconds)})"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (equal, large, curves)}
    options = arguments(__doc__, parts)
    for part in options.parts:
        parts[part](options.data, options.jobs)
