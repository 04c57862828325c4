"""A clustering as plain arrays and JSON values. The names here are those on disk.

Format 1 has no lists of neighbours and no trail. Placing a newcomer reads this module, so the
classes that need scikit-learn are imported late.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Labels, Rows
from graphtide._core.errors import InputError
from graphtide._core.kernels import readonly
from graphtide.clustering.graphs.search import METRIC_CODES, SavedGraph
from graphtide.data.embedding import Embedding
from graphtide.data.ids import Ids

if TYPE_CHECKING:
    from graphtide.clustering.estimator import FokkerPlanckClustering
    from graphtide.clustering.graphs.affinity import Affinity
    from graphtide.clustering.tracking.membership import Membership

Saved = Mapping[str, Any]  # Arrays and values together.

# For each kind of graph, the attribute that each name on disk holds.
_NODES = {"node_of": "node_of", "sparsity": "sparsity"}
_POINTS = _NODES | {"metric": "metric", "keys": "keys"}
_NEIGHBORS = {"n_neighbors": "n_neighbors", "one_sided": "one_sided", "centre": "centre"}
_NEIGHBORS |= {"spread": "spread", "scale": "scale", "radius": "radius", "neighbors": "near"}
_NAMES = {
    "neighbors": _POINTS | _NEIGHBORS,
    "gaussian": _POINTS | {"epsilon": "epsilon", "delta": "delta", "degrees": "degrees"},
    "network": _NODES | {"unit": "unit", "bipartite": "bipartite"},
}
_TRAIL = {"steps": "steps", "stability_time": "horizon", "marks": "marks"}
_TRAIL |= {"sketches": "sketches", "unrest": "unrest"}
_NO_LISTS = np.zeros((0, 0), np.int32)


def _classes() -> "dict[str, type[Affinity]]":
    from graphtide.clustering.graphs.gaussian import GaussianAffinity
    from graphtide.clustering.graphs.networks import NetworkAffinity
    from graphtide.clustering.graphs.points import NeighborAffinity

    return {"neighbors": NeighborAffinity, "gaussian": GaussianAffinity, "network": NetworkAffinity}


def to_saved(clusters: "FokkerPlanckClustering") -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Return the arrays and JSON values of a fit to items with ids. The points are left out."""
    members = clusters.membership_
    affinity = members.affinity
    assert affinity.ids is not None
    kind = next(name for name, cls in _classes().items() if type(affinity) is cls)
    options = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in clusters.get_params().items()
        if isinstance(value, str | int | float | np.generic) and name not in ("n_jobs", "verbose")
    }
    saved = {
        "kind": kind,
        "options": options,
        "cluster_ids": members.cluster_ids,
        "next_id": members.next_id,
        "labels": np.searchsorted(members.cluster_ids, members.labels).astype(np.int32),
        "id_text": affinity.ids.text[: affinity.ids.offsets[-1]],
        "id_offsets": affinity.ids.offsets,
    }
    for part, names in ((affinity, _NAMES[kind]), (members.trail, _TRAIL)):
        saved |= {name: getattr(part, attribute) for name, attribute in names.items()}
    arrays = {name: value for name, value in saved.items() if isinstance(value, np.ndarray)}
    return arrays, {name: value for name, value in saved.items() if name not in arrays}


def from_saved(saved: Saved, vectors: Embedding | None = None) -> "Membership":
    """Return the membership that `to_saved` took apart, without its strengths.

    To assign new points it needs the fitted ``vectors`` back, which may have gained or lost ids.
    """
    from graphtide.clustering.graphs.points import PointAffinity
    from graphtide.clustering.tracking.membership import Membership
    from graphtide.clustering.tracking.trail import Trail, shaping_options

    with _intact():
        ids, labels = saved_labels(saved, of_nodes=True)
        own = {**saved, "neighbors": _lists(saved)}
        own = {attribute: own[name] for name, attribute in _NAMES[saved["kind"]].items()}
        affinity = _classes()[saved["kind"]](ids=ids, **own)
        options = shaping_options(saved["options"], affinity)
        if "marks" in saved:
            trail = Trail(options, **{attribute: saved[name] for name, attribute in _TRAIL.items()})
        else:
            trail = Trail.unknown(options, saved["t"] / affinity.time_unit, affinity)
        members = Membership(
            affinity=affinity,
            labels=labels,
            strength=np.zeros(len(labels)),
            usual_sparsity=None,
            next_id=saved["next_id"],
            trail=trail,
        )
    if vectors is not None:
        assert isinstance(affinity, PointAffinity)
        rows = _node_rows(saved, vectors.id_table.find(ids))
        affinity.hold(np.flatnonzero(rows >= 0), vectors.vectors[rows[rows >= 0]])
    return members


def saved_ids(saved: Saved) -> Ids:
    """Return the items' ids, checked, since kernels read them without checking bounds."""
    with _intact():
        ids = Ids(np.asarray(saved["id_text"], np.uint8), np.asarray(saved["id_offsets"], np.int64))
        bounds = np.r_[0, ids.offsets, len(ids.text)]
        if len(ids) != len(saved["node_of"]) or (np.diff(bounds) < 0).any():
            raise ValueError("the ids do not fit")
    return ids


def saved_labels(saved: Saved, *, of_nodes: bool = False) -> tuple[Ids, Labels]:
    """Return the items' ids, and their clusters or those of the nodes."""
    with _intact():
        labels = saved["cluster_ids"][saved["labels"]]
        return saved_ids(saved), labels if of_nodes else labels[saved["node_of"]]


def saved_graph(saved: Saved, rows: Rows, n_rows: int) -> SavedGraph:
    """Return a graph of neighbours for the search, given the row of each item in a model, or -1."""
    with _intact():
        nodes, n = np.full(n_rows, -1, np.int32), len(saved["labels"])
        nodes[rows[rows >= 0]] = saved["node_of"][rows >= 0]
        scale, radius = (readonly(np.asarray(saved[name], float)) for name in ("scale", "radius"))
        if not len(scale) == len(radius) == n or nodes.max() >= n or saved["n_neighbors"] < 1:
            raise ValueError("the nodes do not fit")
        metric = saved["metric"]
        return SavedGraph(
            *(_node_rows(saved, rows), nodes, readonly(_lists(saved)), scale, radius),
            k=int(saved["n_neighbors"]),
            one_sided=float(saved["one_sided"]),
            metric=METRIC_CODES[metric],
            unit=1.0 if metric == "cosine" else float(saved["spread"]),
        )


def _node_rows(saved: Saved, rows: Rows) -> Rows:
    """Return the row of one of each node's items, or -1."""
    result = np.full(len(saved["labels"]), -1)
    result[saved["node_of"][rows >= 0]] = rows[rows >= 0]
    return result


def _lists(saved: Saved) -> Rows:
    lists, n = (
        np.ascontiguousarray(saved.get("neighbors", _NO_LISTS), np.int32),
        len(saved["labels"]),
    )
    if lists.size and (lists.ndim != 2 or len(lists) != n or lists.min() < 0 or lists.max() >= n):
        raise ValueError("the neighbours do not fit")
    return lists if lists.size else _NO_LISTS


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"The saved clustering is damaged ({error!r}); restore a backup."
        ) from None
