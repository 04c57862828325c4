"""A clustering as plain arrays and JSON values. The names here are those on disk."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtide._core.errors import InputError
from graphtide.clustering.estimator import FokkerPlanckClustering
from graphtide.clustering.graphs.affinity import Affinity
from graphtide.clustering.graphs.networks import NetworkAffinity
from graphtide.clustering.graphs.points import GaussianAffinity, NeighborAffinity, PointAffinity
from graphtide.clustering.tracking.membership import Membership
from graphtide.data.embedding import Embedding
from graphtide.data.ids import Ids

# For each kind of graph, its class and the attribute that each name on disk holds.
_NODES = {"node_of": "node_of", "sparsity": "sparsity"}
_POINTS = _NODES | {"metric": "metric", "keys": "keys"}
_NEIGHBORS = {"n_neighbors": "n_neighbors", "one_sided": "one_sided", "centre": "centre"}
_NEIGHBORS |= {"spread": "spread", "scale": "scale", "radius": "radius"}
_GAUSSIAN = {"epsilon": "epsilon", "delta": "delta", "degrees": "degrees"}
_KINDS: dict[str, tuple[type[Affinity], dict[str, str]]] = {
    "neighbors": (NeighborAffinity, _POINTS | _NEIGHBORS),
    "gaussian": (GaussianAffinity, _POINTS | _GAUSSIAN),
    "network": (NetworkAffinity, _NODES | {"unit": "unit", "bipartite": "bipartite"}),
}


def to_saved(clusters: FokkerPlanckClustering) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Return the arrays and JSON values of a fit to items with ids. The points are left out."""
    members = clusters.membership_
    affinity = members.affinity
    assert affinity.ids is not None
    kind = next(name for name, (cls, _) in _KINDS.items() if type(affinity) is cls)
    options = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in clusters.get_params().items()
        if isinstance(value, str | int | float | np.generic) and name not in ("n_jobs", "verbose")
    }
    saved = {
        "kind": kind,
        "options": options,
        "t": clusters.t_,
        "n_features": getattr(clusters, "n_features_in_", None),
        "cluster_ids": members.cluster_ids,
        "next_id": members.next_id,
        "labels": np.searchsorted(members.cluster_ids, members.labels),
        "strength": members.strength,
        "usual_sparsity": members.usual_sparsity,
        "merge_children": clusters.hierarchy_.children,
        "merge_times": clusters.hierarchy_.times,
        "id_text": affinity.ids.text,
        "id_offsets": affinity.ids.offsets,
        "keys": np.zeros(0, np.uint64),
        "beta": 0.0,  # The drift in a newcomer's step.
        "potential": None,
    }
    saved |= {name: getattr(affinity, attribute) for name, attribute in _KINDS[kind][1].items()}
    arrays = {name: value for name, value in saved.items() if isinstance(value, np.ndarray)}
    return arrays, {name: value for name, value in saved.items() if name not in arrays}


def from_saved(
    arrays: Mapping[str, NDArray[Any]], values: Mapping[str, Any], vectors: Embedding | None = None
) -> Membership:
    """Return the membership that `to_saved` took apart.

    To assign new points it needs the fitted ``vectors`` back, which may have gained or lost ids.
    """
    saved = {**arrays, **values}
    try:
        cls, names = _KINDS[saved["kind"]]
        own = {attribute: saved[name] for name, attribute in names.items()}
        ids, usual = saved["cluster_ids"], saved["usual_sparsity"]
        members = Membership(
            affinity=cls(ids=_checked_ids(saved), **own),
            labels=ids[saved["labels"]],
            strength=saved["strength"],
            usual_sparsity=None if usual is None else usual[np.argsort(ids)],
            next_id=saved["next_id"],
        )
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"The saved clustering is damaged ({error!r}); cluster again.") from None
    if vectors is not None:
        assert isinstance(members.affinity, PointAffinity)
        _hand_back(members.affinity, vectors)
    return members


def _checked_ids(saved: Mapping[str, Any]) -> Ids:
    """Kernels read these arrays without checking bounds."""
    ids = Ids(np.asarray(saved["id_text"], np.uint8), np.asarray(saved["id_offsets"], np.int64))
    bounds = np.r_[0, ids.offsets, len(ids.text)]
    if len(ids) != len(saved["node_of"]) or (np.diff(bounds) < 0).any():
        raise ValueError("the ids do not fit")
    return ids


def _hand_back(affinity: PointAffinity, vectors: Embedding) -> None:
    assert affinity.ids is not None
    rows = vectors.id_table.find(affinity.ids)
    present = np.flatnonzero(rows >= 0)
    nodes, first = np.unique(affinity.node_of[present], return_index=True)
    affinity.hold(nodes, vectors.vectors[rows[present[first]]])
