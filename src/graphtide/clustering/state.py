"""A fitted clustering as plain arrays and JSON values, for saving without pickle."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphtide._core.checks import Array
from graphtide._core.errors import InputError
from graphtide.clustering.cuts.hierarchy import Hierarchy
from graphtide.clustering.estimator import FokkerPlanckClustering
from graphtide.clustering.graphs.networks import NetworkAffinity
from graphtide.clustering.graphs.points import GaussianAffinity, NeighborAffinity, PointAffinity
from graphtide.clustering.tracking.assignment import Assignment
from graphtide.data.embedding import Embedding
from graphtide.data.ids import Ids

_KINDS = {"neighbors": NeighborAffinity, "gaussian": GaussianAffinity, "network": NetworkAffinity}


def to_state(clusters: FokkerPlanckClustering) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return numeric arrays and JSON values. The points and ``embedding_`` are left out."""
    check_is_fitted(clusters)
    options = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in clusters.get_params().items()
        if isinstance(value, str | int | float | np.generic) and name not in ("n_jobs", "verbose")
    }
    state = {
        "kind": next(name for name, kind in _KINDS.items() if type(clusters._affinity) is kind),
        "options": options,
        "t": clusters.t_,
        "n_features": getattr(clusters, "n_features_in_", None),
        "cluster_ids": clusters._cluster_ids,
        "next_id": clusters._next_id,
        "merge_children": clusters.hierarchy_._children,
        "merge_times": clusters.hierarchy_._times,
    }
    for part in (clusters._affinity, clusters._assignment):
        state |= {field.name: getattr(part, field.name) for field in fields(part) if field.init}
    if clusters.id_table is not None:
        state |= {"id_text": clusters.id_table.text, "id_offsets": clusters.id_table.offsets}
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    return arrays, {name: value for name, value in state.items() if name not in arrays}


def from_state(
    arrays: Mapping[str, Array], values: Mapping[str, Any], points: Embedding | Array | None = None
) -> FokkerPlanckClustering:
    """Return the clustering that `to_state` took apart.

    To predict from points it needs the fitted ``points`` back. An `Embedding` is matched by id,
    and may have gained or lost ids. Without them it still serves as ``previous``, by id.
    """
    state = {**arrays, **values}
    try:
        clusters = FokkerPlanckClustering(**state["options"])
        clusters._affinity, clusters._assignment = (
            kind(**{field.name: state[field.name] for field in fields(kind) if field.init})
            for kind in (_KINDS[state["kind"]], Assignment)
        )
        clusters._cluster_ids, clusters._next_id = state["cluster_ids"], state["next_id"]
        clusters.hierarchy_ = Hierarchy(state["merge_children"], state["merge_times"])
        clusters.t_ = state["t"]
        clusters.id_table = _checked_ids(state) if "id_text" in state else None
        clusters._publish()
        if state["n_features"] is not None:
            clusters.n_features_in_ = state["n_features"]
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"The saved clustering is damaged ({error!r}); cluster again.") from None
    if points is not None and isinstance(clusters._affinity, PointAffinity):
        _hand_back(clusters._affinity, clusters.id_table, points)
    return clusters


def _checked_ids(state: Mapping[str, Any]) -> Ids:
    """Kernels read these arrays without checking bounds."""
    ids = Ids(np.asarray(state["id_text"], np.uint8), np.asarray(state["id_offsets"], np.int64))
    bounds = np.r_[0, ids.offsets, len(ids.text)]
    if len(ids) != len(state["node_of"]) or (np.diff(bounds) < 0).any():
        raise ValueError("the ids do not fit")
    return ids


def _hand_back(affinity: PointAffinity, ids: Ids | None, points: Embedding | Array) -> None:
    if isinstance(points, Embedding) and ids is not None:
        rows, matrix = points.id_table.find(ids), points.vectors
    else:
        matrix = points.vectors if isinstance(points, Embedding) else np.asarray(points)
        rows = np.arange(len(affinity.node_of))
        if len(matrix) != len(rows):
            raise InputError(f"{len(rows):,} points were fitted, but {len(matrix):,} are given.")
    present = np.flatnonzero(rows >= 0)
    nodes, first = np.unique(affinity.node_of[present], return_index=True)
    chosen = matrix[rows[present[first]]]
    affinity.hold(nodes, chosen if chosen.dtype == np.float32 else chosen.astype(np.float64))
