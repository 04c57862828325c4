"""What the demo does and measures."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

from graphtide._core.arrays import Strings, Vectors
from graphtide._core.checks import check_jobs
from graphtide._core.errors import logger
from graphtide.data.align import align
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.demo.picture import draw_newcomers
from graphtide.demo.synthetic import growing_graph
from graphtide.embedders.node2vec import Node2Vec
from graphtide.evaluation.backtest import evaluate
from graphtide.evaluation.baselines import local_average
from graphtide.evaluation.scores import cosines
from graphtide.evaluation.sources import rows_of
from graphtide.evaluation.trial import timed
from graphtide.io.write import write_table
from graphtide.models.depthlgp import DepthLGP
from graphtide.reports.cluster_plot import draw_clusters
from graphtide.reports.explore.content import describe_store
from graphtide.reports.explore.page import write_page
from graphtide.store.store import Store

_LAST_OLD_DAY = 90
_DAYS_IN_A_STEP = 5


def _neighbor_mean(edges: pd.DataFrame, vectors: Embedding, ids: Strings) -> tuple[Vectors, float]:
    """Return the backtest's LocalAvg of these newcomers, and its time from a ready matrix."""
    graph = Graph(edges)
    rows, known = rows_of(vectors, graph)
    rows[~known], seconds = timed(partial(local_average, graph.adjacency, known, rows[known]))
    return rows[np.searchsorted(graph.ids, ids)], seconds


def _visitor(
    model: DepthLGP, news: pd.DataFrame, ids: Strings, topics: pd.Series
) -> dict[str, Any]:
    """Return the first new user who follows three pages, and what is recommended to them."""
    follows = news[news.source.isin(ids)].groupby("source", sort=False).target.agg(list)
    user = (follows.map(len) - 3).abs().idxmin()
    found = model.recommend(user, k=3, edges=news, explain=True)
    found["topic"] = topics[found.candidate].to_numpy()
    listed = found[["candidate", "topic", "via"]].to_dict("records")
    return {"id": user, "topic": topics[user], "follows": follows[user], "recommended": listed}


def tell_story(folder: Path, *, seed: int, n_jobs: int | None) -> dict[str, Any]:
    """Write the files of each step into ``folder``, and return the measurements."""
    run: dict[str, Any] = {"random_state": seed, "n_jobs": n_jobs, "verbose": True}
    edges, nodes = growing_graph(seed=seed)
    past, news = edges[edges.time <= _LAST_OLD_DAY], edges[edges.time > _LAST_OLD_DAY]
    tables = {"edges": edges, "old_edges": past, "new_edges": news, "labels": nodes.iloc[:, :2]}
    for name, table in tables.items():
        write_table(folder / f"{name}.tsv", dict(table.items()))
    logger.info("Generated %s users and pages that arrive over 100 days.", f"{len(nodes):,}")

    logger.info("Embedding the first %d days.", _LAST_OLD_DAY)
    old = Node2Vec(**run).fit_transform(past)
    old.save(folder / "vectors.txt")
    logger.info("Fitting a model, and placing the newcomers of the days since.")
    DepthLGP(n_steps=1).fit(past, old).predict(news)  # Compiles what is timed below.
    model, fit_seconds = timed(lambda: DepthLGP(**run).fit(past, old))
    model.save(folder / "model")
    placed, seconds = timed(lambda: model.predict(news))
    placed.save(folder / "new_vectors.parquet")
    logger.info("Embedding all 100 days again, for comparison.")
    rerun, rerun_seconds = timed(lambda: Node2Vec(**run).fit_transform(edges))
    methods = {
        "graphtide": (placed.vectors, seconds),
        "neighbour mean": _neighbor_mean(news, old, placed.ids),
        "embedding again": (align(rerun, old)[placed.ids], rerun_seconds),
    }

    topics = nodes.set_index("node").label
    classifier = LogisticRegression(max_iter=1000).fit(old.vectors, topics[old.ids])
    center = old.vectors.mean(axis=0)
    wanted = methods["embedding again"][0] - center
    fidelity = {name: cosines(vectors - center, wanted) for name, (vectors, _) in methods.items()}
    scores = {
        name: {
            "fidelity": float(fidelity[name].mean()),
            "accuracy": float(classifier.score(vectors, topics[placed.ids])),
            "seconds": seconds,
        }
        for name, (vectors, seconds) in methods.items()
    }

    logger.info("Backtesting these vectors, for the report.")
    backtest = evaluate(edges, topics, old, rerun=rerun, **run)
    backtest.save(folder / "report.html")
    lists = backtest.to_frame().query("metric == 'newcomer_ndcg'").set_index("method").value

    logger.info("Adding the newcomers to a store, following its clusters, and drawing.")
    model.save(folder / "store")
    with Store(folder / "store", n_jobs=n_jobs, verbose=True) as store:
        clusters = store.cluster(random_state=seed)
        for _, days in news.groupby((news.time - _LAST_OLD_DAY - 1) // _DAYS_IN_A_STEP):
            store.add(days)
            store.cluster()
        labels = nodes.node.to_numpy(object), nodes.label.to_numpy(object)
        page = describe_store(store, labels=labels, n_jobs=check_jobs(n_jobs))
    write_page(page, folder / "explore.html")
    write_table(folder / "clusters.tsv", dict(clusters.to_frame().items()))
    draw_clusters(clusters, folder / "clusters.png")
    del fidelity["embedding again"]
    labelled = ((part.vectors, topics[part.ids].to_numpy()) for part in (old, placed))
    draw_newcomers(folder / "newcomers.png", next(labelled), next(labelled), fidelity)
    return {
        "old_nodes": len(old),
        "newcomers": len(placed),
        "methods": scores,
        "fit_seconds": fit_seconds,
        "visitor": _visitor(model, news, placed.ids, topics),
        "ndcg": lists.to_dict(),
        "topics": int(topics.nunique()),
        "clusters": int(clusters.n_clusters_),
        "cluster_agreement": float(adjusted_rand_score(topics[old.ids], clusters.labels_)),
    }
