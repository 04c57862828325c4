"""Time prediction and the backtest beside gensim, and measure GraRep's approximation.

python benchmarks/backtest.py DATA [predict] [backtest] [grarep] [--jobs 1]
"""

import resource
import time

import numpy as np
from common import arguments, race, report, seconds
from gensim.models import Word2Vec

import graphtide as gt
from graphtide._random import stream
from graphtide.embedders.walks import fill_walks, make_walker
from graphtide.evaluation.labels import Classifier, as_labels
from graphtide.evaluation.scores import f1_scores
from graphtide.evaluation.splits import make_splits, subgraph

WALKS = 10


def files(data, name):
    return (data / "graphs" / name / f"{part}.tsv.gz" for part in ("edges", "labels"))


def clocks(work):
    """Return the elapsed seconds and the processor's, which a busy machine disturbs less."""
    start = time.process_time()
    return np.array([seconds(work), time.process_time() - start])


def gensim_seconds(graph, jobs):
    """Time gensim's training alone on one of the ten rounds of walks, and scale up to all."""
    starts = np.random.default_rng(0).permutation(graph.n_nodes)
    walks = np.empty((len(starts), 80), np.int32)
    fill_walks(make_walker(graph.adjacency), starts, stream(0), walks)
    sentences = graph.ids[walks].tolist()
    model = Word2Vec(sg=1, vector_size=128, window=10, sample=0, min_count=0, workers=jobs)
    model.build_vocab(sentences)
    spent = clocks(lambda: model.train(sentences, total_examples=len(sentences), epochs=1))
    return spent * WALKS


def predict(data, jobs):
    graph = gt.read_graph(next(files(data, "dblp")))
    earlier = next(make_splits(graph, "time", 1, 0)).earlier
    # Prediction takes as long whatever the vectors are, so short walks will do.
    embedder = gt.Node2Vec(n_walks=2, walk_length=20, window=5, n_jobs=jobs)
    model = gt.DepthLGP(embedder=embedder, n_jobs=jobs).fit(subgraph(graph, earlier))
    edges = subgraph(graph, ~earlier).to_frame()
    ours = race({"ours": lambda: model.predict(edges)})["ours"]
    theirs = gensim_seconds(graph, jobs)[0]
    report(f"predict, {len(model.predict(edges)):,} newcomers to dblp", ours, theirs, "gensim")
    print(f"  {theirs / ours:,.0f} times faster")


def backtest(data, jobs):
    edges, labels = files(data, "lastfm_asia")
    ours = clocks(lambda: print(gt.evaluate(edges, labels, n_jobs=jobs)))
    theirs = gensim_seconds(gt.read_graph(edges), jobs)
    for k, clock in enumerate(("elapsed", "processor")):
        report(f"backtest, lastfm_asia, {clock}", ours[k], theirs[k], "gensim")


def micro_f1(vectors, truth):
    old = np.random.default_rng(0).random(len(truth)) < 0.5
    chosen = Classifier(vectors[old], truth[old]).choose(vectors[~old], truth[~old].sum(axis=1))
    return 100 * f1_scores(np.ones((1, len(chosen))), chosen, truth[~old])[1][0]


def gram_error(ours, exact):
    """Return |A A' - B B'| / |B B'|, without forming either."""
    a, b = ours.astype(float), exact.astype(float)
    aa, ab, bb = (np.sum((x.T @ y) ** 2) for x, y in ((a, a), (a, b), (b, b)))
    return (max(aa - 2 * ab + bb, 0) / bb) ** 0.5


def grarep(data, jobs):
    edges, labels = files(data, "dblp")
    graph = gt.read_graph(edges)
    truth, runs = as_labels(labels, graph).matrix(graph), []
    for landmarks in (1024, None, graph.n_nodes):
        start = time.perf_counter()
        runs.append(gt.GraRep(n_landmarks=landmarks, n_jobs=jobs).fit_transform(graph).vectors)
        spent, peak = (
            time.perf_counter() - start,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        print(
            f"GraRep, dblp, {landmarks or 'default'} landmarks: {spent:.0f} s, peak "
            f"{peak * 1024 / 1e9:.1f} GB, Micro-F1 {micro_f1(runs[-1], truth):.1f}",
            flush=True,
        )
    print("  errors against all landmarks:", *(f"{gram_error(v, runs[-1]):.1%}" for v in runs[:-1]))


if __name__ == "__main__":
    parts = {"grarep": grarep, "predict": predict, "backtest": backtest}
    options = arguments(__doc__, parts)
    for part in options.parts:
        parts[part](options.data, options.jobs)
