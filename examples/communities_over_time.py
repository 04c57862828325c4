"""Follows the communities of a dated graph from year to year.

    python communities_over_time.py [EDGES]

EDGES is a table with a column of dates or of years. Without it, a small graph of co-authors is
made up, in which a field is born in 2022 and two others grow together from 2023.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import graphtide as gt


def made_up():
    random, rows = np.random.default_rng(0), []
    for year in range(2020, 2025):
        fields = ["algebra", "biology", "chemistry", "databases", "economics"]
        ties = [(field, field, 400) for field in fields + ["fusion"] * (year >= 2022)]
        ties += [(a, b, 2) for a, _, _ in ties for b in fields]
        ties += [("biology", "chemistry", 1200)] * (year >= 2023)
        for a, b, count in ties:
            authors = random.integers(60 + 15 * (year - 2020), size=(count, 2))
            rows += [(f"{a}{i}", f"{b}{j}", year) for i, j in authors]
    return pd.DataFrame(rows, columns=["source", "target", "time"])


graph = gt.read_graph(sys.argv[1]) if sys.argv[1:] else gt.Graph(made_up())
edges = graph.to_frame()
dated = graph.reading.time_kind == "dates"
edges["time"] = pd.to_datetime(edges["time"], unit="s").dt.year if dated else edges["time"]
(_, first), *later = edges.groupby("time")

with tempfile.TemporaryDirectory() as folder:
    gt.DepthLGP(embedder=gt.Node2Vec(n_components=32)).fit(first).save(Path(folder, "model"))
    with gt.Store(Path(folder, "model")) as store:
        store.cluster(graph=True)
        for _, batch in later:
            store.add(batch)
            store.cluster()  # Continues from last year's communities.
        history = store.cluster_history()

sizes = history.sizes.astype({"time": int}).pivot(index="cluster", columns="time", values="size")
print("Members of the largest communities:")
print(sizes.fillna(0).astype(int).loc[sizes.max(axis=1).nlargest(10).index].to_string())
events = history.events[history.events["version"] > history.events["version"].min()]
print("\nThe latest events:")
print(events.astype({"time": int}).drop(columns="version").tail(20).to_string(index=False))
