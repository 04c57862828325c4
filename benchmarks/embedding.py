"""node2vec beside gensim, PecanPy and fastnode2vec: time, memory and accuracy.

python benchmarks/embedding.py DATA [uniform] [biased]

Each peer runs in an environment of its own under `peers` in this one, which `make peers` creates.
"""

import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from common import arguments, gensim_skipgram, read_edges, read_labels
from figures import duration, publish, size, table
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit, cross_val_score

import graphtide as gt

GRAPH = "lastfm_asia"
WALKS = {"uniform": (1, 1), "biased": (0.5, 2)}
TOOLS = ["graphtide", "PecanPy", "fastnode2vec"]


def run_tool(tool, edges, p, q, jobs):
    peer = Path(sys.prefix, "peers", tool, "bin", "python")
    if tool != "graphtide" and not peer.exists():
        sys.exit(f"{peer} is missing; `make peers` creates it.")
    script = Path(__file__).parent / "peers" / "embed.py"
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "edges.tsv"), Path(scratch, "vectors.npz")
        edges[["source", "target"]].to_csv(source, sep="\t", header=False, index=False)
        python = sys.executable if tool == "graphtide" else peer
        subprocess.run(
            list(map(str, [python, script, tool, source, output, p, q, jobs])), check=True
        )
        return dict(np.load(output))


def micro_f1(ids, vectors, labels):
    rows = gt.Embedding(ids, vectors)[labels.index.tolist()]
    halves = ShuffleSplit(5, test_size=0.5, random_state=0)
    return 100 * cross_val_score(LogisticRegression(max_iter=500), rows, labels, cv=halves).mean()


def compare(data, p, q, jobs):
    edges, labels = read_edges(data, GRAPH), read_labels(data, GRAPH)
    runs = {tool: run_tool(tool.lower(), edges, p, q, jobs) for tool in TOOLS}
    if p == q == 1:
        model, spent = gensim_skipgram(gt.Graph(edges), jobs)
        runs["gensim"] = {"ids": model.wv.index_to_key, "vectors": model.wv.vectors}
        runs["gensim"] |= {"seconds": spent, "version": f"{version('gensim')}, without the walks"}
    for tool, run in runs.items():
        yield (
            f"{p}, {q}",
            tool if tool == "graphtide" else f"{tool} {run['version']}",
            duration(float(run["seconds"])),
            f"{run['seconds'] / runs['graphtide']['seconds']:.1f}",
            size(int(run["peak"])) if "peak" in run else "",
            f"{micro_f1(run['ids'], run['vectors'], labels):.1f}",
        )


if __name__ == "__main__":
    options = arguments(__doc__, WALKS)
    rows = [row for k in options.parts for row in compare(options.data, *WALKS[k], options.jobs)]
    header = ["p, q", "Tool", "Time:", "Times ours:", "Peak memory:", "Micro-F1:"]
    publish("embedding", table(header, rows), whole=options.parts == list(WALKS))
