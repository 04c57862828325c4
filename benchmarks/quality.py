"""Quality of newcomers' vectors when the old vectors come from another tool.

    python benchmarks/quality.py DATA [CASE ...]

DATA/cases/NAME.npz holds `ids`, all `pairs` of the grown graph, a mask of those that existed
`before`, `old_vectors`, the newcomers' `rerun_vectors` rotated into the old space, the `rerun_f1`,
and the name of the `graph` whose labels apply.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_label_sets
from figures import publish, table
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

import graphtide as gt
from graphtide.evaluation.baselines import label_propagation, local_average


def place_all(model, old, pairs):
    """Return the placed newcomers, their confidence, and each method's vectors for them."""
    placed, known = model.predict(pd.DataFrame(pairs)), model.embedding_
    graph = gt.Graph(pd.DataFrame(pairs))
    is_known = pd.Index(graph.ids).isin(known.ids)
    new = ~pd.Index(placed.ids).isin(old.ids)  # Old nodes with zero vectors are placed too.
    methods = {"graphtide": placed.vectors[new]}
    for name, baseline in (("mean", local_average), ("propagation", label_propagation)):
        vectors = baseline(graph.adjacency, is_known, known[graph.ids[is_known]])
        methods[name] = gt.Embedding(graph.ids[~is_known], vectors)[placed.ids[new]]
    return placed.ids[new], placed.confidence[new], methods


def top_label_f1(classifier, vectors, truth):
    """Micro-F1 when each node is given as many labels as it has."""
    ranked = np.take_along_axis(truth, np.argsort(-classifier.decision_function(vectors)), axis=1)
    return 100 * ranked[np.arange(truth.shape[1]) < truth.sum(axis=1)[:, None]].mean()


def fidelity(vectors, rerun, old):
    """Return the cosine of each vector with the rerun's, both centred as the old ones are."""
    center = old.vectors.mean(axis=0)
    return np.sum(normalize(vectors - center) * normalize(rerun - center), axis=1)


def f1_scorer(old, labels, placed):
    """Return a function that scores vectors for ``placed`` with a classifier of the old nodes."""
    labelled = labels.index.intersection(old.ids)
    labels = labels.loc[:, labels.loc[labelled].any()]
    classifier = OneVsRestClassifier(LogisticRegression(max_iter=200))
    classifier.fit(old[labelled.tolist()], labels.loc[labelled])
    truth = labels.reindex(placed, fill_value=False).to_numpy()
    return lambda vectors: top_label_f1(classifier, vectors, truth)


def vector_scores(case, past, old, labels):
    ids = case["ids"]
    placed, confidence, methods = place_all(gt.DepthLGP().fit(past, old), old, ids[case["pairs"]])
    rerun = gt.Embedding(ids[~np.isin(ids, old.ids.astype(str))], case["rerun_vectors"])[placed]
    f1 = f1_scorer(old, labels, placed)
    scores = {("F1", "rerun"): float(case["rerun_f1"])}
    for name, vectors in methods.items():
        cosines = fidelity(vectors, rerun, old)
        scores["fidelity", name] = cosines.mean()
        scores["F1", name] = f1(vectors)
        if name == "graphtide":
            scores["rank", name] = spearmanr(confidence, cosines)[0]
    return scores


def link_scores(case, past, old):
    """Hide half of the newcomers' edges, and rank them by cosine against random pairs."""
    rng, pairs = np.random.default_rng(0), case["ids"][case["pairs"]]
    is_old = np.isin(pairs, old.ids.astype(str))
    pairs = np.where(is_old[:, :1], pairs[:, ::-1], pairs)
    hidden = ~is_old.all(axis=1) & (rng.random(len(pairs)) < 0.5)
    placed, _, methods = place_all(
        gt.DepthLGP(objective="links").fit(past, old), old, pairs[~hidden]
    )
    ids = np.concatenate([old.ids, placed]).astype(str)
    new, partner = pairs[hidden & np.isin(pairs, ids).all(axis=1)].T
    others, scores = np.concatenate([partner, rng.choice(ids, len(new))]), {}
    for name, vectors in methods.items():
        unit = gt.Embedding(ids, normalize(np.vstack([old.vectors, vectors])))
        cosines = np.sum(unit[np.tile(new, 2)] * unit[others], axis=1)
        scores["AUC", name] = 100 * roc_auc_score(np.arange(len(others)) < len(new), cosines)
    return scores


def score(data, name):
    case = dict(np.load(data / "cases" / f"{name}.npz"))
    before = case["pairs"][case["before"]]
    past = gt.Graph(pd.DataFrame(case["ids"][before]))
    old = gt.Embedding(case["ids"][np.unique(before)], case["old_vectors"])
    labels = read_label_sets(data, str(case["graph"]))
    return vector_scores(case, past, old, labels) | link_scores(case, past, old)


def as_table(scores):
    """Lay out the scores of each case, with the better plain method in each cell."""
    frame, columns = pd.DataFrame(scores).T, []
    for measure, digits in (("fidelity", 3), ("F1", 1), ("AUC", 1), ("rank", 2)):
        part = frame[measure]
        columns.append((measure[0].upper() + measure[1:], part.graphtide, digits))
        if "mean" in part:
            columns.append(("plain", part[["mean", "propagation"]].max(axis=1), digits))
        if "rerun" in part:
            columns.append(("rerun", part.rerun, digits))
    rows = [[case, *(f"{values[case]:.{n}f}" for _, values, n in columns)] for case in scores]
    rows.append(["**Mean**", *(f"**{values.mean():.{n}f}**" for _, values, n in columns)])
    return table(["Case", *(f"{title}:" for title, _, _ in columns)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*")
    options = parser.parse_args()
    names = options.cases or sorted(path.stem for path in options.data.glob("cases/*.npz"))
    figures = as_table({name: score(options.data, name) for name in names})
    publish("quality", figures, whole=not options.cases)
