"""Measure `recommend` beside tuned recommenders: quality, new items and speed.

python benchmarks/recommendations.py DATA [newcomers] [growth] [cold] [speed] [--jobs 2]

DATA also holds interactions/NAME/interactions.parquet. ALS needs the package `implicit`.
"""

import tempfile
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import arguments, quick_model, race, read_edges, seconds, versus
from figures import duration, publish, table
from implicit.cpu.als import AlternatingLeastSquares
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import graphtide as gt
from graphtide.depthlgp.state.state import State
from graphtide.links.training.fitting import with_ranker

K, ASKED = 20, 500
GAINS = 1 / np.log2(np.arange(2, K + 2))
LOGS = ("movielens_small", "lastfm_hetrec", "online_retail", "citeulike_a")
GRAPHS = ("lastfm_asia", "ppi", "email_eu_core")


def read_log(data, name):
    log = pd.read_parquet(data / "interactions" / name / "interactions.parquet")
    log = log.rename(columns={"user": "source", "item": "target"})
    return log.drop_duplicates(["source", "target"]).filter(["source", "target", "time"])


def matrix(edges, rows, columns):
    at = np.array([rows.get_indexer(edges.source), columns.get_indexer(edges.target)])
    at = at[:, (at >= 0).all(axis=0)]
    return sp.csr_matrix((np.ones(at.shape[1], np.float32), at), (len(rows), len(columns)))


def ndcg(scores, truth, seen=None):
    """Return the NDCG@20 of each row of dense scores. A score of -inf is no candidate."""
    scores = np.array(scores, float)
    if seen is not None:
        scores[seen.nonzero()] = -np.inf
    top = np.argpartition(-scores, K, axis=1)[:, :K]
    top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1)
    hits = np.take_along_axis(truth.toarray() * (scores > -np.inf), top, 1)
    return hits @ GAINS / GAINS.cumsum()[np.minimum(truth.getnnz(axis=1), K) - 1]


def as_scores(lists, rows, columns):
    scores = np.full((len(rows), len(columns)), -np.inf)
    lists = lists[lists.candidate.isin(columns)]
    scores[rows.get_indexer(lists.id), columns.get_indexer(lists.candidate)] = -lists["rank"]
    return scores


def random_walk(known, seen, two_sided):
    """Return the mass after three steps, or after two within one side."""
    mass = seen @ normalize(known.T.tocsr(), "l1")
    return (mass @ normalize(known, "l1") if two_sided else mass).toarray()


def ease(known, penalty):
    """Steck's model, by Woodbury's identity, so that only rows by rows are inverted."""
    gram = (known @ known.T).toarray()
    gram[np.diag_indices_from(gram)] += penalty
    solved = np.ascontiguousarray((known.T @ np.linalg.inv(gram)).T)
    diagonal = np.asarray(known.multiply(solved).sum(axis=0)).ravel()
    return lambda seen: (seen @ known.T).toarray() @ solved / (1 - diagonal)


def fit_als(known, alpha, jobs, iterations=10):
    options = {"alpha": alpha, "regularization": 5 * alpha, "iterations": iterations}
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(64, num_threads=jobs, random_state=0, **options)
        model.fit(known, show_progress=False)
    return model


def peers(known, two_sided, jobs):
    """Yield each peer's name and a function from shown edges to scores, for several settings."""
    degrees = np.maximum(known.getnnz(axis=0), 1)
    yield "Popular", lambda seen: np.tile(degrees, (seen.shape[0], 1))
    for beta in (-0.3, 0, 0.3):
        yield "RP3beta", lambda x, b=beta: (random_walk(known, x, two_sided) + 1e-12) / degrees**b
    for penalty in (50, 500):
        yield "EASE", ease(known, penalty)
    for alpha in (2, 10):
        als = fit_als(known, alpha, jobs)
        yield "ALS", lambda x, m=als: m.recalculate_user(range(x.shape[0]), x) @ m.item_factors.T


def held_out(data, name):
    """Return the old edges, both ways round too, and a fifth of the nodes' edges in their order."""
    if name in LOGS:
        edges = read_log(data, name).sample(frac=1, random_state=0)
        edges = both = edges.sort_values("time", kind="stable") if "time" in edges else edges
    else:
        edges = read_edges(data, name)
        turned = edges.rename(columns={"source": "target", "target": "source"})
        both = pd.concat([edges, turned]).sample(frac=1, random_state=0)
    new = both.source.drop_duplicates().sample(frac=0.2, random_state=0)
    old, known = (t[~t.source.isin(new) & ~t.target.isin(new)] for t in (edges, both))
    late = both[both.source.isin(new) & both.target.isin(known.target)]
    return old[["source", "target"]], known, late[["source", "target"]]


def newcomers_row(data, name, jobs):
    old, known, late = held_out(data, name)
    rows, columns = pd.Index(known.source.unique()), pd.Index(known.target.unique())
    rows = rows if name in LOGS else columns  # Within one side, a walk ends on rows.
    turn, tasks = late.groupby("source").cumcount().to_numpy(), []
    for count in (1, 3, 10):
        asked = pd.Index(late.source[turn == count].sort_values()[:ASKED])
        shown = late[(turn < count) & late.source.isin(asked)]
        seen, truth = (matrix(part, asked, columns) for part in (shown, late[turn >= count]))
        tasks.append((asked, shown, seen, truth))

    def ours(model):
        lists = (
            (model.recommend(asked, K, shown), asked, truth) for asked, shown, _, truth in tasks
        )
        return np.mean([ndcg(as_scores(*found, columns), truth).mean() for *found, truth in lists])

    best = {}
    for peer, scorer in peers(matrix(known, rows, columns), name in LOGS, jobs):
        score = np.mean([ndcg(scorer(seen), truth, seen).mean() for _, _, seen, truth in tasks])
        best[peer] = max(score, best.get(peer, 0))
    embedder = gt.Node2Vec(n_walks=5, walk_length=40, n_jobs=jobs)
    model = gt.DepthLGP(embedder=embedder, n_jobs=jobs).fit(old)
    whole = ours(model)
    with patch("graphtide.links.scene.describe_latent"):
        model.state_ = State(with_ranker(model.state_.base, seed=0, n_jobs=jobs))
        without = ours(model)
    figures = (f"{score:.3f}" for score in (*best.values(), whole))
    return name, *figures, f"{whole / max(best.values()):.2f}", f"{whole / without - 1:+.1%}"


def newcomers(data, jobs):
    header = ["Data", "Popular:", "RP3beta:", "EASE:", "ALS:", "graphtide:", "Ratio:", "Latent:"]
    return table(header, [newcomers_row(data, name, jobs) for name in LOGS + GRAPHS])


def growth_row(data, name, jobs):
    log, scores = read_log(data, name), []
    cuts = (len(log) * np.linspace(0.7, 1, 11)).astype(int)
    with tempfile.TemporaryDirectory() as folder:
        quick_model(log[: cuts[0]], jobs).save(f"{folder}/model")
        with gt.Store(f"{folder}/model", n_jobs=jobs) as store:
            for start, stop in pairwise(cuts):
                past, batch = log[:start], log[start:stop]
                users, items = pd.Index(past.source.unique()), pd.Index(past.target.unique())
                returning = batch[batch.source.isin(users) & batch.target.isin(items)]
                asked = pd.Index(returning.source.unique()[:ASKED])
                known, recent = (matrix(p, users, items) for p in (past, past[-start // 20 :]))
                seen, truth = matrix(past, asked, items), matrix(batch, asked, items)
                sold, lately = known.getnnz(axis=0), recent.getnnz(axis=0)
                walk = random_walk(known, seen, True)
                ours = as_scores(store.recommend(asked, K), asked, items)
                rivals = sold, lately, walk, walk * np.sqrt((lately + 1) / (sold + 1)), ours
                scores.append([ndcg(np.broadcast_to(s, walk.shape), truth, seen) for s in rivals])
                store.add(batch)
    means = np.hstack(scores).mean(axis=1)
    return name, *(f"{mean:.3f}" for mean in means), f"{means[-1] / means[:-1].max():.2f}"


def growth(data, jobs):
    header = ["Data", "Popular:", "Trending:", "Walk:", "Walk times trend:", "graphtide:", "Ratio:"]
    return table(header, [growth_row(data, n, jobs) for n in ("movielens_small", "online_retail")])


def cold(data, jobs):
    log, path = read_log(data, "citeulike_a"), data / "interactions/citeulike_a/item_features.npz"
    tags, items = sp.csr_matrix(sp.load_npz(path), dtype=np.float32), pd.Index(np.load(path)["ids"])
    new = np.random.default_rng(0).random(len(items)) < 0.2
    old, late = log[~log.target.isin(items[new])], log[log.target.isin(items[new])]
    asked = pd.Index(np.intersect1d(old.source.unique(), late.source.unique())[:ASKED])
    seen, truth = matrix(old, asked, items), matrix(late, asked, items[new])
    embedder = gt.Node2Vec(n_components=64, n_walks=3, walk_length=30, n_jobs=jobs)
    model = gt.DepthLGP(embedder=embedder, n_jobs=jobs).fit(old, features=(items[~new], tags[~new]))
    lists = model.recommend(asked, K, features=(items[new], tags[new]), among=items[new])
    spaces = normalize(tags), TfidfTransformer().fit_transform(tags)
    scores = [(seen @ x @ x[new].T).toarray() for x in spaces] + [
        as_scores(lists, asked, items[new])
    ]
    row = ["citeulike_a", *(f"{ndcg(s, truth).mean():.3f}" for s in scores)]
    return table(["Data", "Cosine of tags:", "With TF-IDF:", "graphtide:"], [row])


def one_list(model, neighbors):
    basket = [("guest", node) for node in neighbors]
    return lambda: model.recommend("guest", edges=basket)


def around_a_hub(data, name, jobs):
    graph = gt.Graph(read_edges(data, name))
    vectors = np.random.default_rng(0).standard_normal((graph.n_nodes, 128), np.float32)
    model = gt.DepthLGP(n_steps=0, n_jobs=jobs).fit(graph, gt.Embedding(graph.ids, vectors))
    rows = np.random.default_rng(0).choice(graph.n_nodes, 7, replace=False)
    return one_list(model, graph.ids[[np.diff(graph.adjacency.indptr).argmax(), *rows]])


def speed(data, jobs):
    log = read_log(data, "citeulike_a")
    users, items = pd.Index(log.source.unique()), pd.Index(log.target.unique())
    known, model = matrix(log, users, items), gt.DepthLGP(n_jobs=jobs)
    whole = seconds(lambda: model.fit(log))
    ranker = seconds(lambda: with_ranker(model.state_.base, seed=0, n_jobs=jobs))
    als, basket = fit_als(known, 10, jobs, iterations=2), log[:8].assign(source="guest")
    shown = matrix(basket, pd.Index(["guest"]), items)
    folding = lambda: als.recommend(0, shown, recalculate_user=True)  # noqa: E731
    with threadpool_limits(1, "blas"):
        one = race({"ours": one_list(model, basket.target), "als": folding}, calls=100)
    everyone = {
        "ours": lambda: model.recommend(users),
        "als": lambda: als.recommend(np.arange(len(users)), known),
    }
    hubs = race({name: around_a_hub(data, name, jobs) for name in ("com_dblp", "cora")}, calls=100)
    rows = [
        versus("One list for a basket of 8", *one.values(), "ALS with its fold-in"),
        versus(f"Lists for all {len(users):,} users", *race(everyone, rounds=3).values(), "ALS"),
        versus("One list on com_dblp, with its largest hub", *hubs.values(), "the same on cora"),
        versus("`fit`", whole, whole - ranker, "without the ranker", duration),
    ]
    return table(["Task", "graphtide:", "Against", "Ratio:"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (newcomers, growth, cold, speed)}
    options = arguments(__doc__, parts)
    for name in options.parts:
        publish(f"recommendations-{name}", parts[name](options.data, options.jobs))
