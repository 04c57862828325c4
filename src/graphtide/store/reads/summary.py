"""What a store holds, and whether it is time to refresh."""

from typing import Any

import numpy as np

from graphtide.depthlgp.state.features import encoder_of
from graphtide.depthlgp.state.snapshot import INFERRED, REMOVED, WAITING
from graphtide.depthlgp.state.state import State, with_vector

# Either limit stands for a loss of about 0.05 in the mean fidelity of all vectors.
_LEAST_CONFIDENCE = 0.95
_MOST_CHANGED = 0.15
_TREND_PARTS = 4


def summarize(state: State) -> dict[str, Any]:
    """Return counts and settings as values that JSON can hold."""
    records, settings = state.all_records(), state.settings
    inferred = records[records["status"] == INFERRED]
    nodes = int(with_vector(records).sum())
    by_row = inferred["confidence"]  # Rows are in the order of arrival.
    parts = min(_TREND_PARTS, len(np.unique(inferred["version"])))
    edges, changes = state.edges.count(), settings.edges_gained + settings.edges_lost
    confidence = 1 - float(np.sum(1 - by_row, dtype=float)) / nodes
    changed = changes / max(edges + settings.edges_lost, changes, 1)
    advised, reason = _advice(confidence, changed)
    return {
        "nodes": nodes,
        "edges": edges,
        "dimensions": state.predictor.dimension,
        "inferred": len(inferred),
        "inferred_share": len(inferred) / nodes,
        "waiting": int(np.sum(records["status"] == WAITING)),
        "removed": int(np.sum(records["status"] == REMOVED)),
        "confidence_trend": [float(p.mean()) for p in np.array_split(by_row, parts)]
        if parts
        else [],
        "mean_confidence": confidence,
        "changed_edge_share": changed,
        "refresh_advised": advised,
        "refresh_reason": reason,
        "clusters": settings.clusters["n_clusters"] if settings.clusters else None,
        "version": state.version,
        "space": settings.space,
        "options": dict(settings.options),
        "embedder": dict(settings.embedder) if settings.embedder else None,
        "reading": state.reading.to_json(),
        "features": list(encoder.columns) if (encoder := encoder_of(state)) else None,
        "weight_unit": settings.unit if settings.weighted else None,
        "bipartite": state.prefixes and list(state.prefixes),
    }


def _advice(confidence: float, changed: float) -> tuple[bool, str]:
    """Return whether to refresh, with the reasons for it or, if there are none, against it."""
    doubtful, outdated = confidence < _LEAST_CONFIDENCE, changed > _MOST_CHANGED
    reasons = [
        (
            doubtful,
            f"the mean confidence of all vectors is {confidence:.3f} "
            f"({'under' if doubtful else 'the limit is'} {_LEAST_CONFIDENCE})",
        ),
        (
            outdated,
            f"{changed:.1%} of the edges were gained or lost between embedded nodes "
            f"({'over' if outdated else 'the limit is'} {_MOST_CHANGED:.0%})",
        ),
    ]
    advised = doubtful or outdated
    return advised, ", and ".join(text for holds, text in reasons if holds == advised)
