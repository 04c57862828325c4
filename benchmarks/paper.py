"""Reproduce Tables 2, 3 and 4 and Figure 2 of the DepthLGP paper.

    python benchmarks/paper.py DATA [--cache DIR] [--splits 3] [--figure FILE.png] [PART ...]

DATA holds graphs/NAME/edges.tsv.gz and labels.tsv.gz for ppi, blogcatalog and dblp.
Everything runs on one thread. With --cache, an interrupted run resumes where it stopped; empty
that folder after changing the library.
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
from matplotlib.figure import Figure

import graphtide as gt
from graphtide.evaluation.splits import make_splits, subgraph

GRAPHS = ("dblp", "ppi", "blogcatalog")
EMBEDDERS = {"LINE": gt.LINE, "GraRep": gt.GraRep, "node2vec": gt.Node2Vec}
MODELS = {
    "hLGP": {"recipe": "paper", "hidden_layers": ()},
    "paper": {"recipe": "paper"},
    "default": {},
    "links": {"objective": "links"},
}
COLUMNS = ["LocalAvg", "MRG", "LabelProp", *MODELS, "rerun"]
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
        return inputs | {"n_repeats": 1, "random_state": split, "n_jobs": 1}

    def tables(self, name, embedder, split):
        models = {k: gt.DepthLGP(**v, random_state=split, n_jobs=1) for k, v in MODELS.items()}
        embed = partial(self.embed, EMBEDDERS[embedder])
        result = gt.evaluate(**self.case(name, split), embedder=embed, models=models, mrg=True)
        return result.to_dict()["figures"]

    def plus(self, name, _, split):
        """With node2vec++ as the embedder, the rerun's row holds its in-sample figures."""
        cache = self.cache

        class Stored(gt.Node2VecPlusPlus):
            def _skip_gram(self, graph, width):
                def compute():
                    parts = gt.Node2Vec._skip_gram(self, graph, width)
                    return dict(zip(("vectors", "contexts"), parts, strict=True))

                arrays = stored(cache / f"skip-gram-{digest(graph)}.npz", compute)
                return arrays["vectors"], arrays["contexts"]

            def fit(self, graph):
                if not (path := cache / f"plus-{digest(graph)}").exists():
                    super().fit(graph).save(path)
                self._state = gt.load(path)._state
                return self

        model = Stored(n_jobs=1)
        result = gt.evaluate(**self.case(name, split), embedder=model, models={"plus": model})
        return result.to_dict()["figures"]

    def figure(self, name, embedder, split):
        """Time DepthLGP's prediction, and reruns of rising length, and score each."""
        case, kind = self.case(name, split), EMBEDDERS[embedder]
        graph, earlier, _ = next(make_splits(case["graph"], "walk", 1, split))
        case |= {"split": "auto", "vectors": self.embed(kind, subgraph(graph, earlier))}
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


def print_tables(rows):
    titles = {"macro_f1": "Table 2, Macro-F1", "micro_f1": "Table 2, Micro-F1"}
    titles |= {"auc": "Table 3, link AUC", "recall_at_10": "Recall at 10", "fidelity": "Fidelity"}
    for metric, title in titles.items():
        table = percentages(rows, metric)
        table = table[[column for column in COLUMNS if column in table]]
        table.loc[("mean", ""), :] = table.mean()
        print(f"\n{title} (%)\n{table.round(1).to_string()}")
    print("\nLeads in points, as the mean over pairs, with the standard error over splits")
    for model, metric in (("default", "micro_f1"), ("links", "auc")):
        means = 100 * rows[rows.metric == metric].pivot_table("value", "split", "method")
        for rival in ("LocalAvg", "MRG", "LabelProp", "rerun"):
            lead = means[model] - means[rival]
            error = f" ± {lead.sem():.1f}" if len(lead) > 1 else ""
            print(f"{model} over {rival}, {metric}: {lead.mean():+.1f}{error}")


def print_plus(plain, plus):
    columns = {
        "node2vec": (plain, "rerun"),
        "node2vec++": (plus, "rerun"),
        "new: node2vec + paper": (plain, "paper"),
        "new: node2vec + default": (plain, "default"),
        "new: node2vec++": (plus, "plus"),
    }
    for metric in ("macro_f1", "micro_f1", "auc"):
        table = pd.DataFrame({k: percentages(v, metric)[row] for k, (v, row) in columns.items()})
        table.loc[("mean", ""), :] = table.mean()
        print(f"\nTable 4, {metric} (%)\n{table.droplevel(0).round(1).to_string()}")


def draw_figure(rows, path):
    points = rows.groupby(["embedder", "run"], sort=False)[["seconds", "f1"]].mean()
    print(f"\nFigure 2, on ppi; run -1 is DepthLGP's prediction\n{points.round(4).to_string()}")
    figure = Figure((9, 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3, sharex=True, sharey=True), EMBEDDERS, strict=True):
        ours, reruns = points.loc[name].loc[-1], points.loc[name].drop(-1)
        print(f"{name}: the full rerun takes {reruns.seconds.max() / ours.seconds:,.0f}x as long")
        axes.semilogx(reruns.seconds, 100 * reruns.f1, "o-", color="#666d76", label="rerun")
        axes.semilogx(ours.seconds, 100 * ours.f1, "*", markersize=13, label="DepthLGP")
        axes.set(title=name, xlabel="Seconds")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Micro-F1 of newcomers (%)")
    figure.axes[1].legend(frameon=False, loc="lower center")
    if path:
        figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help="tables, plus or figure; all by default")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--graphs", nargs="+", default=GRAPHS)
    parser.add_argument("--figure", type=Path)
    options = parser.parse_intermixed_args()
    parts, graphs, splits = (
        options.parts or ["tables", "plus", "figure"],
        options.graphs,
        options.splits,
    )
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data, options.cache or Path(scratch))
        bench.cache.mkdir(exist_ok=True)
        if "tables" in parts:
            print_tables(bench.collect("tables", graphs, EMBEDDERS, splits))
        if "plus" in parts:
            print_plus(
                *(bench.collect(part, graphs, ["node2vec"], splits) for part in ("tables", "plus"))
            )
        if "figure" in parts:
            draw_figure(bench.collect("figure", ["ppi"], EMBEDDERS, splits), options.figure)


if __name__ == "__main__":
    main()
