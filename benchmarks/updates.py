"""Four ways to give newcomers vectors in the space of a gensim model: quality and time.

python benchmarks/updates.py DATA [GRAPH ...]

gensim embeds a graph without a random tenth of its nodes. Its own update then adds them to the
vocabulary, locks the old vectors, and trains on ten walks from each newcomer.
"""

import copy
import time

import numpy as np
import pandas as pd
from common import arguments, gensim_skipgram, random_walks, read_edges, read_label_sets, split
from figures import duration, publish, table
from quality import f1_scorer, fidelity

import graphtide as gt
from graphtide.evaluation.baselines import label_propagation, local_average

GRAPHS = {"cora": "Cora", "ppi": "PPI", "lastfm_asia": "LastFM Asia"}


def locked_update(model, grown, known):
    walks = random_walks(grown, np.flatnonzero(~known))
    model.build_vocab(walks, update=True)
    model.wv.vectors_lockf = np.isin(model.wv.index_to_key, grown.ids[~known]).astype(np.float32)
    model.train(walks, total_examples=len(walks), epochs=1)
    return model.wv[grown.ids[~known].tolist()]


def compare(data, name, jobs):
    edges = read_edges(data, name)
    grown = gt.Graph(edges)
    past, arriving = split(edges, grown.n_nodes // 10)
    theirs = gensim_skipgram(gt.Graph(past), jobs)[0]
    model = gt.DepthLGP(n_jobs=jobs).fit(past, theirs.wv)
    old, placed = model.embedding_, model.predict(arriving).ids
    known = pd.Index(grown.ids).isin(old.ids)
    inputs, updated = (grown.adjacency, known, old[grown.ids[known]]), copy.deepcopy(theirs)

    def of_newcomers(vectors):
        return gt.Embedding(grown.ids[~known], vectors)

    methods = {
        "graphtide": lambda: model.predict(arriving),
        "Neighbour mean": lambda: of_newcomers(local_average(*inputs)),
        "Label propagation": lambda: of_newcomers(label_propagation(*inputs)),
        "gensim's update": lambda: of_newcomers(locked_update(updated, grown, known)),
    }
    again, rerun_time = gensim_skipgram(grown, jobs)
    rerun = gt.align(again.wv, old)[placed]
    f1 = f1_scorer(old, read_label_sets(data, name), placed)
    for method, work in methods.items():
        start = time.perf_counter()
        vectors = work()
        spent = time.perf_counter() - start
        cosine = fidelity(vectors[placed], rerun, old).mean()
        yield GRAPHS[name], method, f"{cosine:.3f}", f"{f1(vectors[placed]):.1f}", duration(spent)
    assert np.array_equal(updated.wv[old.ids.tolist()], old.vectors), "the lock did not hold"
    yield GRAPHS[name], "gensim's rerun, rotated", "", f"{f1(rerun):.1f}", duration(rerun_time)


if __name__ == "__main__":
    options = arguments(__doc__, GRAPHS)
    rows = [row for name in options.parts for row in compare(options.data, name, options.jobs)]
    figures = table(["Graph", "Method", "Fidelity:", "F1:", "Time:"], rows)
    publish("updates", figures, whole=options.parts == list(GRAPHS))
