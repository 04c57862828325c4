"""Reproduce Tables 2, 3 and 4 and Figure 2 of the DepthLGP paper.

    python benchmarks/paper.py DATA [--cache DIR] [--splits 3] [--figure FILE.png] [PART ...]

DATA holds graphs/NAME/edges.tsv.gz and labels.tsv.gz for ppi, blogcatalog and dblp.
Everything runs on one thread. With --cache, an interrupted run resumes where it stopped; empty
that folder after changing the library. Only a run on all graphs, with at least three splits,
replaces the manual's figures.
"""

import argparse
import hashlib
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from figures import DOCS, WRITING, duration, publish, table
from matplotlib.figure import Figure

import graphtide as gt
from graphtide.evaluation.splits import make_splits

PARTS = ("tables", "plus", "figure")
GRAPHS = ("dblp", "ppi", "blogcatalog")
EMBEDDERS = {"LINE": gt.LINE, "GraRep": gt.GraRep, "node2vec": gt.Node2Vec}
MODELS = {
    "hLGP": {"recipe": "paper", "hidden_layers": ()},
    "paper": {"recipe": "paper"},
    "default": {},
    "links": {"objective": "links"},
}
BASELINES = ["LocalAvg", "MRG", "LabelProp"]
METRICS = {"macro_f1": "Macro-F1", "micro_f1": "Micro-F1", "auc": "AUC"}
TITLES = {"paper": "DepthLGP", "rerun": "Rerun", "default": "Default", "links": "Links"}
# The paper's Table 4, which is on dblp, in the order of the columns of `plus_table`.
PUBLISHED_PLUS = {
    "macro_f1": (64.87, 65.17, 62.63, None, 63.88),
    "micro_f1": (65.63, 65.61, 64.56, None, 64.60),
    "auc": (90.02, 89.20, 82.54, None, 85.88),
}
# Shorter runs of the iterative embedders, for Figure 2.
BUDGETS = {
    "node2vec": [{"n_walks": 1, "walk_length": 20}, {"n_walks": 1}, {"n_walks": 3}, {}],
    "LINE": [{"n_samples": 250_000}, {"n_samples": 10**6}, {"n_samples": 2_500_000}, {}],
    "GraRep": [{}],
}


def digest(graph):
    structure = graph.adjacency.indptr, graph.adjacency.indices
    return hashlib.sha256(np.concatenate(structure, dtype=np.int64)).hexdigest()[:16]


def stored(path, compute):
    """Return the arrays that ``compute`` gives, from a file if they were computed before."""
    if not path.exists():
        np.savez(partial_path := path.with_suffix(".partial.npz"), **compute())
        partial_path.rename(path)
    return np.load(path)


class Bench:
    def __init__(self, data, cache):
        self.data, self.cache = data / "graphs", cache

    def embed(self, kind, graph):
        def compute():
            return {"vectors": kind(n_jobs=1).fit_transform(graph).vectors}

        path = self.cache / f"{kind.__name__}-{digest(graph)}.npz"
        return gt.Embedding(graph.ids, stored(path, compute)["vectors"])

    def case(self, name, split):
        """Return the arguments of `gt.evaluate` for one split."""
        graph, rule = gt.read_graph(self.data / name / "edges.tsv.gz"), "walk"
        if name == "dblp":
            graph, rule = list(make_splits(graph, "time", split + 1, 0))[split].graph, "time"
        inputs = {"graph": graph, "labels": self.data / name / "labels.tsv.gz", "split": rule}
        return inputs | {"random_state": split, "n_jobs": 1}

    def tables(self, name, embedder, split):
        models = {k: gt.DepthLGP(**v, random_state=split, n_jobs=1) for k, v in MODELS.items()}
        embed = partial(self.embed, EMBEDDERS[embedder])
        result = gt.evaluate(**self.case(name, split), embedder=embed, models=models, mrg=True)
        return result.to_dict()["figures"]

    def plus(self, name, _, split):
        """With node2vec++ as the embedder, the rerun's row holds its in-sample figures."""
        cache = self.cache

        class Stored(gt.Node2VecPlusPlus):
            def _skip_gram(self, graph, width, start):
                def compute():
                    parts = gt.Node2Vec._skip_gram(self, graph, width, start)
                    return dict(zip(("vectors", "contexts"), parts, strict=True))

                arrays = stored(cache / f"skip-gram-{digest(graph)}.npz", compute)
                return arrays["vectors"], arrays["contexts"]

            def fit(self, graph, *, start=None):
                if not (path := cache / f"plus-{digest(graph)}").exists():
                    super().fit(graph, start=start).save(path)
                self.state_ = gt.load(path).state_
                return self

        model = Stored(n_jobs=1)
        result = gt.evaluate(**self.case(name, split), embedder=model, models={"plus": model})
        return result.to_dict()["figures"]

    def figure(self, name, embedder, split):
        """Time DepthLGP's prediction, and reruns of rising length, and score each."""
        case, kind = self.case(name, split), EMBEDDERS[embedder]
        graph, held = case["graph"], next(make_splits(case["graph"], "walk", 1, split))
        case |= {"split": "auto", "vectors": self.embed(kind, held.before())}
        kind(n_components=8, n_jobs=1).fit([("a", "b")])  # Loads the kernels.
        rows = []
        for k, budget in enumerate(BUDGETS[embedder]):
            start = time.perf_counter()
            rerun = kind(**budget, n_jobs=1).fit_transform(graph)
            seconds = time.perf_counter() - start
            model = gt.DepthLGP(n_steps=0 if k else None, random_state=split, n_jobs=1)
            found = gt.evaluate(**case, rerun=rerun, models=model).to_frame()
            found = found.set_index(["method", "metric"]).value
            rows.append({"run": k, "seconds": seconds, "f1": found["rerun", "micro_f1"]})
            if k == 0:
                ours = found["graphtide"]
                rows.append({"run": -1, "seconds": ours["seconds"], "f1": ours["micro_f1"]})
        return rows

    def piece(self, part, name, embedder, split):
        path = self.cache / f"{part}-{name}-{embedder}-{split}.json"
        if not path.exists():
            path.write_text(json.dumps(getattr(self, part)(name, embedder, split)))
        rows = pd.DataFrame(json.loads(path.read_text()))
        return rows.assign(graph=name, embedder=embedder, split=split)

    def collect(self, part, graphs, embedders, splits):
        keys = [(g, e, s) for e in embedders for g in graphs for s in range(splits)]
        return pd.concat([self.piece(part, *key) for key in keys])


def percentages(rows, metric):
    chosen = rows[rows.metric == metric]
    return 100 * chosen.pivot_table("value", ["embedder", "graph"], "method", sort=False)


def beside(ours, published):
    return f"{ours:.1f}" if pd.isna(published) else f"{ours:.1f} ({published:.1f})"


def averaged(rows):
    count = rows.split.nunique()
    return "\n\nOne split." if count == 1 else f"\n\nMeans of {count} splits."


def main_table(rows, metric):
    """Return Table 2 or 3, with the published figures in brackets."""
    path = Path(__file__).with_name("paper_published.csv")
    published = pd.read_csv(path, comment="#", index_col=[0, 1, 2]).sort_index().loc[metric]
    methods = [*published, "default", *(["links"] if metric == "auc" else [])]
    ours = percentages(rows, metric)[methods]
    ours = ours.loc[[(e, g) for e in EMBEDDERS for g in GRAPHS if (e, g) in ours.index]]
    theirs = published.reindex(index=ours.index, columns=methods)
    lines = [(*key, *map(beside, ours.loc[key], theirs.loc[key])) for key in ours.index]
    lines.append(("**Mean**", "", *map(beside, ours.mean(), theirs.mean())))
    header = ["Embedder", "Graph", *(f"{TITLES.get(method, method)}:" for method in methods)]
    return table(header, lines) + averaged(rows)


def leads_table(rows):
    """Return each model's mean lead over its rivals, and how often it beats every baseline."""
    rivals, lines = [*BASELINES, "rerun"], []
    for metric, title in METRICS.items():
        cells = percentages(rows, metric)
        means = 100 * rows[rows.metric == metric].pivot_table("value", "split", "method")
        for model in ("paper", "default", "links"):
            leads = (means[model] - means[rival] for rival in rivals)
            spelled = (f"{d.mean():+.1f}" + f" ± {d.sem():.1f}" * (len(d) > 1) for d in leads)
            wins = (cells[model] > cells[BASELINES].max(axis=1)).sum()
            lines.append((title, TITLES[model], *spelled, f"{wins} of {len(cells)}"))
    header = ["Metric", "Model", *(f"{TITLES.get(rival, rival)}:" for rival in rivals)]
    return table([*header, "Rows above all three baselines:"], lines)


def plus_table(plain, plus):
    columns = {
        "In sample: node2vec:": (plain, "rerun"),
        "In sample: node2vec++:": (plus, "rerun"),
        "Newcomers: node2vec + DepthLGP:": (plain, "paper"),
        "node2vec + default:": (plain, "default"),
        "node2vec++:": (plus, "plus"),
    }
    lines = []
    for graph in plus.graph.unique():
        for metric, title in METRICS.items():
            ours = (percentages(v, metric).loc["node2vec", graph][k] for v, k in columns.values())
            theirs = PUBLISHED_PLUS[metric] if graph == "dblp" else [None] * len(columns)
            lines.append((graph, title, *map(beside, ours, theirs)))
    return table(["Graph", "Metric", *columns], lines) + averaged(plus)


def curves(rows):
    """Yield each embedder with the mean point of DepthLGP's prediction, and those of its reruns."""
    points = rows.groupby(["embedder", "run"])[["seconds", "f1"]].mean()
    for name in EMBEDDERS:
        yield name, points.loc[name].loc[-1], points.loc[name].drop(-1)


def time_table(rows):
    lines = []
    for name, ours, reruns in curves(rows):
        full = reruns.iloc[-1]
        cells = [cell for p in (ours, full) for cell in (duration(p.seconds), f"{100 * p.f1:.1f}")]
        lines.append((name, *cells, f"{full.seconds / ours.seconds:,.0f}"))
    header = ["Embedder", "`predict`:", "Micro-F1:", "Full rerun:", "Micro-F1:", "Times as long:"]
    return table(header, lines) + averaged(rows)


def draw_figure(rows, path):
    figure = Figure((9, 3), layout="constrained")
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    for axes, (name, ours, reruns) in zip(panels, curves(rows), strict=True):
        axes.semilogx(reruns.seconds, 100 * reruns.f1, "o-", color="#666d76", label="rerun")
        axes.semilogx(ours.seconds, 100 * ours.f1, "*", markersize=13, label="DepthLGP")
        axes.set(title=name, xlabel="Seconds")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Micro-F1 of newcomers (%)")
    figure.axes[1].legend(frameon=False, loc="lower center")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--graphs", nargs="+", default=GRAPHS, choices=GRAPHS)
    parser.add_argument("--figure", type=Path)
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    parts, graphs, splits = options.parts or PARTS, options.graphs, options.splits
    whole = splits >= 3 and set(graphs) == set(GRAPHS)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data, options.cache or Path(scratch))
        bench.cache.mkdir(exist_ok=True)
        if "tables" in parts:
            rows = bench.collect("tables", graphs, EMBEDDERS, splits)
            for metric in METRICS:
                publish(f"paper-{metric.replace('_', '-')}", main_table(rows, metric), whole)
            publish("paper-leads", leads_table(rows), whole)
        if "plus" in parts:
            both = (bench.collect(k, graphs, ["node2vec"], splits) for k in ("tables", "plus"))
            publish("paper-plus", plus_table(*both), whole)
        if "figure" in parts:
            rows = bench.collect("figure", ["ppi"], EMBEDDERS, splits)
            publish("paper-time", time_table(rows), whole)
            if options.figure or (WRITING and whole):
                draw_figure(rows, options.figure or DOCS / "images" / "paper-time.png")


if __name__ == "__main__":
    main()
