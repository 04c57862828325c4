"""Replay the last ten years of dblp with no refresh, a cold one and a warm one.

    python benchmarks/replay.py DATA

One classifier is trained on the first vectors and never again. Each year is added with `revise`,
and two of the three stores are refreshed every second year.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_edges, read_labels
from figures import DOCS, WRITING, publish, table
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import graphtide as gt

YEARS, EVERY = 10, 2
NEAREST, SAMPLE = 50, 1000
POLICIES = {"No refresh": None, "Cold refresh": {"afresh": True}, "Warm refresh": {}}


def classifier(vectors, ids, labels):
    return LogisticRegression(max_iter=300).fit(vectors[ids], labels[ids])


def near(vectors, edges):
    """Return the share of edges whose target is among the nearest nodes of their source."""
    ends = [pd.Index(vectors.ids).get_indexer(edges[end]) for end in ("source", "target")]
    source, target = (rows[np.minimum(*ends) >= 0] for rows in ends)
    unit = normalize(vectors.vectors - vectors.vectors.mean(axis=0))
    cosines = unit[source] @ unit.T
    own = cosines[np.arange(len(source)), target]
    return np.mean(np.sum(cosines > own[:, None], axis=1) <= NEAREST)


def replay(edges, labels, scratch):
    start = edges.time.max() - YEARS
    embedder = gt.Node2Vec(n_walks=8, walk_length=40, window=5)
    model = gt.DepthLGP(embedder=embedder).fit(edges[edges.time <= start])
    old = model.embedding_.ids
    first, judged = classifier(model.embedding_, old, labels), {}
    for policy, options in POLICIES.items():
        model.save(scratch / policy)
        with gt.Store(scratch / policy) as store:
            for year in range(1, YEARS + 1):
                store.add(edges[edges.time == start + year], revise=True)
                row = {"policy": policy, "year": year, "advised": store.info()["refresh_advised"]}
                if options is not None and year % EVERY == 0:
                    row["cosine"] = store.refresh(**options).given_cosine
                vectors = store.export()
                # A refresh also embeds new components, which the first store cannot place.
                added = judged.setdefault(year, vectors.ids[~pd.Index(vectors.ids).isin(old)])
                row["first"] = 100 * first.score(vectors[added], labels[added])
                since = edges[edges.time.between(start + 1, start + year)]
                row["near"] = 100 * near(vectors, since.sample(SAMPLE, random_state=0))
                if year == YEARS:
                    again = classifier(vectors, old, labels)
                    row["retrained"] = 100 * again.score(vectors[added], labels[added])
                yield row


def draw(years, path):
    figure = Figure(figsize=(10, 3.8), dpi=100, layout="constrained")
    titles = {
        "first": "Accuracy of the first classifier on added nodes, %",
        "near": f"Added edges among the {NEAREST} nearest, %",
    }
    for plot, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for (policy, rows), marker in zip(years.groupby("policy", sort=False), "os^", strict=True):
            plot.plot(rows.year, rows[measure], marker=marker, label=policy)
        for year in years.dropna(subset="cosine").year.unique():
            plot.axvline(year, color="0.88", zorder=0)
        plot.set(title=title, xlabel="years since the fit; grey lines mark the refreshes")
        plot.spines[["top", "right"]].set_visible(False)
        plot.legend(frameon=False)
    figure.savefig(path)


def last_year(row):
    scores = [f"{row[name]:.1f}" for name in ("first", "retrained", "near")]
    return [row.policy, *scores, "" if np.isnan(row.cosine) else f"{row.cosine:.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    graph = read_edges(data, "dblp"), read_labels(data, "dblp")
    with tempfile.TemporaryDirectory() as scratch:
        years = pd.DataFrame(replay(*graph, Path(scratch)))
    header = ["After ten years", "First classifier:", "Retrained:", "Near:", "Cosine:"]
    rows = [last_year(row) for _, row in years[years.year == YEARS].iterrows()]
    advice = f"A refresh is first advised in year {years[years.advised].year.min()}."
    publish("replay", f"{table(header, rows)}\n\n{advice}")
    if WRITING:
        draw(years, DOCS / "images" / "replay.png")
