"""Newcomers to directed, typed and signed graphs, with their roles and without.

The vectors come from another tool that tells roles apart: a truncated SVD of the table that has a
row for each node, and a column for each pair of a role and a neighbour. A random 15% of the nodes
arrives after the fit.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from figures import publish, table
from scipy.linalg import orthogonal_procrustes
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize

import graphtide as gt

FILES = {
    "cora, directed": "directed/cora/edges.parquet",
    "bitcoin_otc, signed": "directed/bitcoin_otc/edges.parquet",
    "codex_s, 42 relations": "typed/codex_s/train.parquet",
}


def read(path):
    edges = pd.read_parquet(path)
    if "rating" in edges:
        edges["relation"] = np.where(edges.rating > 0, "trusts", "distrusts")
    edges = edges.assign(relation=edges.get("relation", "links"))
    return edges.loc[edges.source != edges.target, ["source", "target", "relation"]]


def entries(edges):
    """Return each edge from both ends, as node, role and neighbour."""
    out = {"node": edges.source, "role": edges.relation + " out", "neighbor": edges.target}
    back = {"node": edges.target, "role": edges.relation + " in", "neighbor": edges.source}
    return pd.concat([pd.DataFrame(out), pd.DataFrame(back)], ignore_index=True)


def factorise(edges):
    both = entries(edges)
    rows, ids = pd.factorize(both.node)
    counts = sp.csr_array((np.ones(len(rows)), (rows, both.groupby(["role", "neighbor"]).ngroup())))
    damped = counts / counts.sum(axis=1)[:, None] ** 0.25 / counts.sum(axis=0) ** 0.25
    svd = TruncatedSVD(64, random_state=0)
    return pd.DataFrame(svd.fit_transform(damped) / np.sqrt(svd.singular_values_), index=ids)


def fidelities(edges, jobs):
    ids = pd.concat([edges.source, edges.target]).drop_duplicates()
    late = ids.sample(frac=0.15, random_state=1)
    arrives = edges.source.isin(late) | edges.target.isin(late)
    old = edges[~arrives]
    new = edges[arrives & edges.relation.isin(old.relation)]
    known, rerun = factorise(old), factorise(edges)
    rerun = rerun @ orthogonal_procrustes(rerun.loc[known.index], known)[0]
    bridges = entries(new)
    bridges = bridges[bridges.neighbor.isin(known.index) & ~bridges.node.isin(known.index)]
    means = known.loc[bridges.neighbor].groupby(bridges.node.to_numpy()).mean()

    def score(vectors):
        found, wanted = (
            np.asarray(v) - known.mean().to_numpy() for v in (vectors, rerun.loc[means.index])
        )
        return f"{np.mean(np.sum(normalize(found) * normalize(wanted), axis=1)):.2f}"

    given, ends = gt.Embedding(known.index, known.to_numpy()), ["source", "target"]
    typed = gt.Graph(old, directed=True, relation="relation")
    placed = (
        gt.DepthLGP(n_jobs=jobs).fit(graph, given).predict(batch)[means.index.tolist()]
        for graph, batch in ((typed, new), (old[ends], new[ends]))
    )
    return [*map(score, placed), score(means)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with directed/ and typed/")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    found = [
        [name, *fidelities(read(options.data / file), options.jobs)] for name, file in FILES.items()
    ]
    publish("roles", table(["Graph", "With roles:", "Without:", "Mean of neighbours:"], found))
