"""Replay the last ten years of dblp, and score each year's newcomers.

    python benchmarks/replay.py DATA

graphtide adds each year to one store and never refreshes. Label propagation keeps its own earlier
results in the same way. The rerun embeds the whole graph each year and retrains its classifier.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_edges, read_labels
from figures import DOCS, WRITING, table
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import graphtide as gt
from graphtide.evaluation.baselines import label_propagation

YEARS = 10


def propagate(known, graph, placed):
    """Return ``known`` with the nodes ``placed`` added by label propagation."""
    is_known = pd.Index(graph.ids).isin(known.ids)
    vectors = label_propagation(graph.adjacency, is_known, known[graph.ids[is_known]])
    found = gt.Embedding(graph.ids[~is_known], vectors)
    return gt.Embedding([*known.ids, *placed], np.vstack([known.vectors, found[placed]]))


def classifier(vectors, ids, labels):
    return LogisticRegression(max_iter=300).fit(vectors[ids], labels[ids])


def replay(edges, labels, embed, folder):
    start = edges.time.max() - YEARS
    first = embed(edges[edges.time <= start])
    gt.DepthLGP().fit(edges[edges.time <= start], first).save(folder)
    center, propagated = first.vectors.mean(axis=0), first
    fixed = classifier(first, first.ids, labels)
    with gt.Store(folder) as store:
        for year in range(start + 1, start + YEARS + 1):
            added = store.add(edges[edges.time == year])
            placed = added.ids[~pd.Index(added.ids).isin(propagated.ids)]
            earlier, propagated = propagated.ids, propagate(propagated, store.graph(), placed)
            rerun = embed(edges[edges.time <= year])
            wanted = normalize(gt.align(rerun, first)[placed] - center)
            row = {
                "year": year,
                "newcomers": len(placed),
                "inferred": store.info()["inferred_share"],
            }
            for name, vectors in (
                ("graphtide", added[placed]),
                ("propagation", propagated[placed]),
            ):
                row[f"fidelity {name}"] = np.sum(
                    normalize(vectors - center) * wanted, axis=1
                ).mean()
                row[f"F1 {name}"] = 100 * fixed.score(vectors, labels[placed])
            fresh = classifier(rerun, earlier, labels)
            row["F1 rerun"] = 100 * fresh.score(rerun[placed], labels[placed])
            row["confidence"] = added.confidence[pd.Index(added.ids).isin(placed)].mean()
            yield row


def draw(years, path):
    figure = Figure(figsize=(10, 3.8), dpi=100, layout="constrained")
    titles = {
        "fidelity": "Cosine with that year's rerun",
        "F1": "Micro-F1 on that year's newcomers",
    }
    for plot, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for column in years.filter(like=measure):
            plot.plot(100 * years.inferred, years[column], "o-", label=column.split()[1])
        plot.set(title=title, xlabel="inferred nodes after each year, % of all")
        plot.spines[["top", "right"]].set_visible(False)
        plot.legend(frameon=False)
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    data = read_edges(options.data, "dblp"), read_labels(options.data, "dblp")
    with tempfile.TemporaryDirectory() as scratch:
        years = pd.DataFrame(replay(*data, gt.Node2Vec().fit_transform, Path(scratch, "model")))
    columns = {
        "Inferred:": ("inferred", ".0%"),
        "Fidelity:": ("fidelity graphtide", ".3f"),
        "Propagation's fidelity:": ("fidelity propagation", ".3f"),
        "F1:": ("F1 graphtide", ".1f"),
        "Propagation's F1:": ("F1 propagation", ".1f"),
        "Rerun's F1:": ("F1 rerun", ".1f"),
        "Confidence:": ("confidence", ".2f"),
    }
    rows = [[format(row[k], spec) for k, spec in columns.values()] for _, row in years.iterrows()]
    print(table(list(columns), rows))
    if WRITING:
        draw(years, DOCS / "images" / "replay.png")
