"""What a store holds, and whether it is time to refresh."""

from typing import Any

import numpy as np

from graphtide.depthlgp.state.snapshot import INFERRED, REMOVED, WAITING
from graphtide.depthlgp.state.state import State, with_vector

REFRESH_SHARE = 0.25
_TREND_PARTS = 4


def summarize(state: State) -> dict[str, Any]:
    """Return counts and settings as values that JSON can hold."""
    records, settings = state.all_records(), state.settings
    inferred = records[records["status"] == INFERRED]
    nodes = int(with_vector(records).sum())
    by_age = inferred["confidence"]  # Rows are in the order of arrival.
    parts = min(_TREND_PARTS, len(np.unique(inferred["version"])))
    return {
        "nodes": nodes,
        "edges": state.edges.count(),
        "dimensions": state.predictor.dimension,
        "inferred": len(inferred),
        "inferred_share": len(inferred) / nodes,
        "waiting": int(np.sum(records["status"] == WAITING)),
        "removed": int(np.sum(records["status"] == REMOVED)),
        "confidence_trend": [float(p.mean()) for p in np.array_split(by_age, parts)]
        if parts
        else [],
        "refresh_advised": len(inferred) / nodes > REFRESH_SHARE,
        "clusters": settings.clusters["n_clusters"] if settings.clusters else None,
        "version": state.version,
        "space": settings.space,
        "options": dict(settings.options),
        "embedder": dict(settings.embedder) if settings.embedder else None,
        "weight_unit": settings.unit if settings.weighted else None,
        "bipartite": state.prefixes and list(state.prefixes),
    }
