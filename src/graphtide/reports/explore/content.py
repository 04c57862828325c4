"""What the page says about a store, as values that JSON can hold."""

from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from graphtide._core.arrays import Labels, Rows, Strings, Times, Values, Vectors
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide._core.progress import progress
from graphtide.clustering.graphs.neighbors import nearest
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.reports.explore.history import MOST_STEPS, describe_history
from graphtide.reports.layout import lay_out
from graphtide.reports.palette import GREY, PALETTE, middles, spread_colors
from graphtide.store.store import Store

MOST_NODES = 400_000  # In the page, where each takes about 90 bytes.
MOST_DRAWN = {"webgl": 12_000, "svg": 2_500}  # At once.
MOST_CLUSTERED = 10_000  # For the page, if the model has no clusters.
_ASSIGNED = 50_000  # To those clusters, at once.
_NEAREST, _TYPICAL, _COMMONEST = 6, 6, 3

Pairs = tuple[Strings, Strings]  # Ids, and a text for each.


def describe_store(
    store: Store, *, labels: Pairs | None = None, names: Pairs | None = None, n_jobs: int = 1
) -> dict[str, Any]:
    """Return the content of the page. A store without clusters is clustered, and not changed."""
    with store.pinned():
        everyone, graph, info = store.export(), store.graph(), store.info()
        history = store.cluster_history()
    label_names, labelled = _label_matrix(everyone, labels)
    all_names = None if names is None else _names(everyone, names)
    clusters, note = everyone.clusters, "The saved clusters, largest first."
    if clusters is None:
        clusters, note = _fresh_clusters(everyone, n_jobs)

    rows = np.random.default_rng(0).permutation(len(everyone))[:MOST_NODES]
    directions = everyone.vectors[rows] * everyone.inverse_norms[rows, None]
    logger.info("Laying out %s, and finding their nearest.", counted(len(rows), "node"))
    with progress("Drawing the map", 2, show=True) as advance:
        xy = lay_out(directions)
        xy = (xy - xy.min(axis=0)) / np.maximum(np.ptp(xy, axis=0), 1e-9)
        advance(1)
        near, cosines = _nearest(directions, n_jobs)
    times = _first_times(graph, everyone)
    ages = (np.cumsum(everyone.inferred) * everyone.inferred if times is None else times)[rows]
    middle_of, on_page = middles(xy, clusters[rows]), labelled[rows]
    described = _describe_clusters(everyone, clusters, labelled, history.sizes)
    typical = _typical(directions, clusters[rows])
    for cluster in described:
        cluster |= {
            "middle": middle_of.get(cluster["id"]),
            "typical": typical.get(cluster["id"], []),
        }
    colors = spread_colors(xy, middle_of)
    ended = set(history.sizes["cluster"].tolist()) - set(colors)
    arrays = {
        "x": _packed(xy[:, 0], "float32"),
        "y": _packed(xy[:, 1], "float32"),
        "cluster": _packed(clusters[rows], "int32"),
        "confidence": _packed(everyone.confidence[rows], "float32"),
        "inferred": _packed(everyone.inferred[rows], "uint8"),
        "age": _packed(ages, "float64"),
        "nearest": _packed(near, "int32"),
        "cosines": _packed(np.round(100 * cosines), "int8"),
        "label_starts": _packed(on_page.indptr, "int32"),
        "labels": _packed(on_page.indices, "int32"),
    }
    return {
        "title": store.path.resolve().name,
        "summary": _summary(info, len(described), len(rows)),
        "total": len(everyone),
        "most_drawn": MOST_DRAWN,
        "nodes": {
            "ids": everyone.ids[rows].tolist(),
            "names": None if all_names is None else all_names[rows].tolist(),
        },
        "arrays": arrays,
        "labels": label_names,
        "time": None if times is None else info["reading"]["time_kind"] or "numbers",
        "ages": [float(np.nanmin(ages)), float(np.nanmax(ages))],
        "clusters": described,
        "clusters_note": note,
        "palette": PALETTE,
        "grey": GREY,
        "colours": colors | {cluster: cluster % len(PALETTE) for cluster in ended},
        "history": describe_history(history),
    }


def _packed(values: NDArray[Any], kind: str) -> dict[str, str]:
    """Return an array as the bytes of one of JavaScript's typed arrays."""
    data = values.astype(np.dtype(kind).newbyteorder("<")).tobytes()
    return {"type": f"{kind.capitalize()}Array", "bytes": b64encode(data).decode()}


def _summary(info: dict[str, Any], n_clusters: int, on_page: int) -> str:
    text = f"{counted(info['nodes'], 'node')}, {counted(info['edges'], 'edge')} and "
    text += f"{counted(n_clusters, 'cluster')} at version {info['version']}."
    if info["inferred"]:
        text += f" {counted(info['inferred'], 'newcomer')} arrived after the last fit or refresh."
    if on_page < info["nodes"]:
        text += f" The map and the search hold a random sample of {on_page:,} nodes."
    return text


def _rows_of(everyone: Embedding, ids: Strings, what: str) -> Rows:
    """Return the row of each id, or -1. Raise if none has one."""
    rows = everyone.id_table.find(Ids.from_strings(ids.tolist()))
    if not (rows >= 0).any():
        theirs = f"theirs look like {shown(ids[0])}, and " if len(ids) else ""
        raise InputError(
            f"The {what} match no node: {theirs}the model's ids look like "
            f"{shown(everyone.id_table[0])}. Ids must be spelled alike on both sides."
        )
    if unknown := int((rows < 0).sum()):
        logger.info("Ignored %s of the %s, whose ids have no vector.", f"{unknown:,}", what)
    return rows


def _label_matrix(everyone: Embedding, labels: Pairs | None) -> tuple[list[str], sp.csr_array]:
    """Return the labels, commonest first, and which nodes have which."""
    if labels is None:
        return [], sp.csr_array((len(everyone), 0), dtype=bool)
    rows = _rows_of(everyone, labels[0], "labels")
    texts = pd.Series(labels[1][rows >= 0])
    names = texts.value_counts().index
    entries = np.ones(len(texts), bool), (rows[rows >= 0], names.get_indexer(texts))
    return names.tolist(), sp.csr_array(entries, (len(everyone), len(names)))


def _names(everyone: Embedding, names: Pairs) -> Strings:
    rows, found = _rows_of(everyone, names[0], "names"), np.full(len(everyone), "", object)
    found[rows[rows >= 0]] = names[1][rows >= 0]
    return found


def _fresh_clusters(everyone: Embedding, n_jobs: int) -> tuple[Labels, str]:
    """Return clusters of the vectors, which a sample decides, and a note that says so."""
    from graphtide.clustering.estimator import FokkerPlanckClustering

    n, vectors = len(everyone), everyone.vectors
    among = f", in a random sample of {MOST_CLUSTERED:,} nodes" if n > MOST_CLUSTERED else ""
    logger.info("The model has no saved clusters, so they are found for the page alone%s.", among)
    sample = vectors[np.random.default_rng(0).permutation(n)[:MOST_CLUSTERED]]
    found = FokkerPlanckClustering(metric="cosine", n_jobs=n_jobs, verbose=True).fit(sample)
    labels = [found.predict(vectors[start : start + _ASSIGNED]) for start in range(0, n, _ASSIGNED)]
    advice = "“graphtide cluster MODEL --save” clusters all nodes, and keeps a history."
    return np.concatenate(labels), f"Found for this page{among}. {advice}"


def _nearest(directions: Vectors, n_jobs: int) -> tuple[Rows, Values]:
    """Return each node's nearest others, and their cosines."""
    near = nearest(directions, None, min(_NEAREST, len(directions) - 1), n_jobs=n_jobs).rows
    cosines = [np.einsum("ij,ij->i", directions, directions[column]) for column in near.T]
    return near, np.transpose(cosines)


def _first_times(graph: Graph, everyone: Embedding) -> Times | None:
    """Return the time of each node's first edge, or None if no node has one."""
    if graph.times is None:
        return None
    starts, first = graph.adjacency.indptr, np.full(graph.n_nodes, np.nan)
    linked = np.diff(starts) > 0
    first[linked] = np.fmin.reduceat(graph.times, starts[:-1][linked])
    first = first[graph.id_table.find(everyone.id_table)]
    return None if np.isnan(first).all() else first


def _typical(directions: Vectors, clusters: Labels) -> dict[int, list[int]]:
    """Return the rows in each cluster that have the highest mean cosine with its members."""
    found = {}
    for cluster, rows in pd.Series(clusters).groupby(clusters).indices.items():
        likeness = directions[rows] @ directions[rows].mean(axis=0)
        found[int(cluster)] = rows[np.argsort(-likeness, kind="stable")[:_TYPICAL]].tolist()
    return found


def _describe_clusters(
    everyone: Embedding, clusters: Labels, labelled: sp.csr_array, past: pd.DataFrame
) -> list[dict[str, Any]]:
    """Return each cluster's counts over all nodes, largest first. ``past`` is the history's."""
    ids, numbers, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    newcomers = np.bincount(numbers, everyone.inferred).astype(int)
    members = sp.csr_array((np.ones(len(numbers), int), (numbers, np.arange(len(numbers)))))
    counts = members @ labelled
    steps = np.zeros((len(ids), 0), int)
    if len(past):
        by_step = past.pivot_table("size", "cluster", "version", "sum", fill_value=0)
        steps = by_step.reindex(ids, fill_value=0).to_numpy(int)[:, -MOST_STEPS:]
    described = []
    for at in np.argsort(-sizes, kind="stable"):
        entries = slice(*counts.indptr[at : at + 2])
        pairs = np.c_[counts.indices[entries], counts.data[entries]]
        described.append(
            {
                "id": int(ids[at]),
                "size": int(sizes[at]),
                "newcomers": int(newcomers[at]),
                "sizes": steps[at].tolist(),
                "labels": pairs[np.lexsort((pairs[:, 0], -pairs[:, 1]))[:_COMMONEST]].tolist(),
            }
        )
    return described
