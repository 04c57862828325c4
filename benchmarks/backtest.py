"""Time prediction and the backtest beside gensim, and measure GraRep's approximation.

python benchmarks/backtest.py DATA [grarep] [speed] [--jobs 2]
"""

import resource

import numpy as np
from common import arguments, gensim_skipgram, race, seconds
from figures import duration, publish, size, table

import graphtide as gt
from graphtide.evaluation.labels import Classifier, as_labels
from graphtide.evaluation.scores import f1_scores
from graphtide.evaluation.splits import make_splits

WALKS = 10


def files(data, name):
    return (data / "graphs" / name / f"{part}.tsv.gz" for part in ("edges", "labels"))


def gensim_seconds(graph, jobs):
    """Time gensim's training alone on one of the ten rounds of walks, and scale up to all."""
    return WALKS * gensim_skipgram(graph, jobs, rounds=1)[1]


def predict(data, jobs):
    graph = gt.read_graph(next(files(data, "dblp")))
    earlier = next(make_splits(graph, "time", 1, 0)).earlier
    # Prediction takes as long whatever the vectors are, so short walks will do.
    embedder = gt.Node2Vec(n_walks=2, walk_length=20, window=5, n_jobs=jobs)
    model = gt.DepthLGP(embedder=embedder, n_jobs=jobs).fit(graph.subgraph(earlier))
    edges = graph.subgraph(~earlier).to_frame()
    ours = race({"ours": lambda: model.predict(edges)})["ours"]
    theirs = gensim_seconds(graph, jobs)
    task = f"`predict` for dblp's last {len(model.predict(edges)):,} newcomers, from a data frame"
    return task, duration(ours), duration(theirs), f"{round(theirs / ours, -2):,.0f} times faster"


def backtest(data, jobs):
    edges, labels = files(data, "lastfm_asia")
    ours = seconds(lambda: gt.evaluate(edges, labels, n_jobs=jobs))
    theirs = gensim_seconds(gt.read_graph(edges), jobs)
    task = "The default backtest of lastfm_asia, with labels and its three embeddings"
    return task, duration(ours), duration(theirs), f"{ours / theirs:.2f} of the time"


def speed(data, jobs):
    header = [
        f"Task, on {jobs} thread{'s' * (jobs > 1)}",
        "graphtide:",
        "One gensim run:",
        "Ratio:",
    ]
    publish("backtest-speed", table(header, [predict(data, jobs), backtest(data, jobs)]))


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
    """Each run needs more memory than the last, so the process's peak is that run's."""
    edges, labels = files(data, "dblp")
    graph = gt.read_graph(edges)
    truth, runs = as_labels(labels, graph).matrix(graph), {}
    for name, landmarks in (("1,024", 1024), ("The default", None), ("All", graph.n_nodes)):
        vectors = gt.GraRep(n_landmarks=landmarks, n_jobs=jobs).fit_transform(graph).vectors
        runs[name] = vectors, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    rows = [
        (name, size(peak), f"{gram_error(v, runs['All'][0]):.0%}", f"{micro_f1(v, truth):.1f}")
        for name, (v, peak) in runs.items()
    ]
    publish("grarep-landmarks", table(["Landmarks", "Memory:", "Error:", "Micro-F1:"], rows))


if __name__ == "__main__":
    parts = {"grarep": grarep, "speed": speed}
    options = arguments(__doc__, parts)
    for name, part in parts.items():  # GraRep goes first, for its peak of memory.
        if name in options.parts:
            part(options.data, options.jobs)
