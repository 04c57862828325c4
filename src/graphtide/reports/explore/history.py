"""A store's cluster history as the boxes and bands of a flow chart, and a list of events."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphtide._core.errors import counted

if TYPE_CHECKING:
    from graphtide.clustering.tracking.history import ClusterHistory

MOST_STEPS = 10
_MOST_EACH = 15  # Of the largest clusters, and of the largest that took part in an event.
_NEWCOMERS, _OTHERS = -1, -2
_GAP = 0.012  # Between boxes, as a share of the largest step.


def describe_history(history: "ClusterHistory") -> dict[str, Any] | None:
    """Return what history.js draws, or None if there are not two steps to compare."""
    steps = history.sizes.drop_duplicates("version")
    if len(steps) < 2:
        return None
    versions = steps["version"].tolist()[-MOST_STEPS:]
    sizes = history.sizes[history.sizes["version"].isin(versions) & (history.sizes["size"] > 0)]
    peaks = sizes.groupby("cluster")["size"].max().sort_values(ascending=False, kind="stable")
    later = history.events[history.events["version"] > steps["version"].iloc[0]]
    recent = later[later["version"] > versions[0]]
    eventful = peaks.index[peaks.index.isin([*recent["cluster"], *recent["parents"].explode()])]
    kept = peaks.index[peaks.index.isin([*peaks.index[:_MOST_EACH], *eventful[:_MOST_EACH]])]
    order = [*_beside_parents(kept.tolist(), recent), _OTHERS]

    def drawn(clusters: pd.Series) -> pd.Categorical:
        known = clusters.where(clusters.isin([*order, _NEWCOMERS]), _OTHERS)
        return pd.Categorical(known, [*order, _NEWCOMERS])

    boxes = sizes.assign(cluster=drawn(sizes["cluster"]))
    boxes = boxes.groupby(["version", "cluster"], observed=True)["size"].sum()
    spans = boxes + _GAP * boxes.groupby("version").sum().max()
    tops = spans.groupby("version").cumsum() - spans

    flows = history.flows[history.flows["version"].isin(versions[1:])]
    flows = flows.assign(source=drawn(flows["source"]), target=drawn(flows["target"]))
    bands = []
    left, entered = tops.to_dict(), tops.to_dict()  # How far each side of each box is filled.
    totals = flows.groupby(["version", "source", "target"], observed=True)["count"].sum()
    for (version, source, target), count in totals.items():
        step = versions.index(version)
        start = left.get((versions[step - 1], source))
        bands.append([step, source, target, count, start, entered[version, target]])
        entered[version, target] += count
        if start is not None:
            left[versions[step - 1], source] += count

    note = "A box is a cluster at one saved clustering, and a band the nodes that went from one to "
    note += "the next. A wedge is newcomers."
    if len(steps) > len(versions):
        note += f" These are the last {len(versions)} of {len(steps):,} steps."
    if len(peaks) > len(kept):
        note += f" Grey is {counted(len(peaks) - len(kept), 'other cluster')}."
    return {
        "note": note,
        "steps": _json_rows(steps[["version", "time"]].tail(MOST_STEPS)),
        "boxes": [[versions.index(v), c, size, tops[v, c]] for (v, c), size in boxes.items()],
        "bands": bands,
        "events": _json_rows(later.sort_values("version", ascending=False, kind="stable")),
    }


def _beside_parents(clusters: list[int], events: pd.DataFrame) -> list[int]:
    """Reorder clusters so that those that split or merged are neighbours, and bands stay short."""
    order = list(clusters)
    for cluster, parents in zip(events["cluster"], events["parents"], strict=True):
        kin = [other for other in clusters if other == cluster or other in parents]
        for smaller in kin[1:]:
            order.remove(smaller)
            order.insert(order.index(kin[0]) + 1, smaller)
    return order


def _json_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records", date_format="iso")))
