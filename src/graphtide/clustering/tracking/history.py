"""How members passed between clusters from one clustering to the next, and what that amounts to."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from graphtide._core.arrays import Labels, Records

if TYPE_CHECKING:
    import pandas as pd

# `count` members went from `source` to `target`. -1 stands for outside: newcomers and leavers.
FLOW = np.dtype([("step", "<i4"), ("source", "<i4"), ("target", "<i4"), ("count", "<i4")])
_PARENT = 0.25  # A new cluster that has this share of its members from others has split off.


@dataclass(frozen=True)
class ClusterHistory:
    """A step for each saved clustering. Every table starts with its `version` and `time`.

    Attributes
    ----------
    sizes
        `cluster`, `size`, and how many `joined` and `left` since the step before. A cluster that
        has just vanished has a last row, of size 0.
    events
        `event`, `cluster` and `parents`. A cluster is "born" of newcomers, is "split" from its
        parents, is "merged" from its parents (itself among them), or has "ended".
    flows
        `count` members went from the cluster `source`, or -1 for newcomers, to `target`.
    """

    sizes: "pd.DataFrame"
    events: "pd.DataFrame"
    flows: "pd.DataFrame"


def flows_between(step: int, before: Labels, after: Labels) -> Records:
    """Count the members by their cluster before and after, either of which may be -1."""
    width = int(after.max()) + 2
    pairs, counts = np.unique_counts((before.astype(np.int64) + 1) * width + after + 1)
    flows = np.empty(len(pairs), FLOW)
    flows["step"], flows["count"] = step, counts
    flows["source"], flows["target"] = pairs // width - 1, pairs % width - 1
    return flows


def history_of(versions: Any, times: Any, records: Records) -> ClusterHistory:
    """Return the tables, given each step's version and time."""
    import pandas as pd

    def dated(table: pd.DataFrame) -> pd.DataFrame:
        steps = table["step"].to_numpy(np.int64)
        table = table.drop(columns="step").reset_index(drop=True)
        return pd.concat(
            [pd.DataFrame({"version": versions[steps], "time": times[steps]}), table], axis=1
        )

    flows = pd.DataFrame({name: records[name].astype(np.int64) for name in FLOW.names or ()})

    def total(side: str, rows: pd.DataFrame) -> "pd.Series[int]":
        named = rows[rows[side] >= 0].rename(columns={side: "cluster"})
        return named.groupby(["step", "cluster"])["count"].sum()

    moves = flows[flows["source"] != flows["target"]]
    columns = {"size": total("target", flows), "joined": total("target", moves)}
    sizes = pd.DataFrame(columns | {"left": total("source", moves)}).fillna(0).astype(np.int64)
    sizes = sizes.sort_index().reset_index()
    events = pd.DataFrame(_events(sizes, moves), columns=["step", "event", "cluster", "parents"])
    events = events.astype({"cluster": np.int64}).sort_values(["step", "cluster"], kind="stable")
    return ClusterHistory(dated(sizes), dated(events), dated(flows[flows["target"] >= 0]))


def _events(
    sizes: "pd.DataFrame", moves: "pd.DataFrame"
) -> list[tuple[int, str, int, tuple[int, ...]]]:
    into: dict[tuple[int, int], dict[int, int]] = {}
    out_of: dict[tuple[int, int], dict[int, int]] = {}
    for step, source, target, count in moves.to_numpy().tolist():
        if source >= 0 and target >= 0:
            into.setdefault((step, target), {})[source] = count
            out_of.setdefault((step, source), {})[target] = count
    events: list[tuple[int, str, int, tuple[int, ...]]] = []
    absorbed: dict[tuple[int, int], list[int]] = {}
    is_new = (sizes["size"] == sizes["joined"]) & (sizes["left"] == 0)
    for step, cluster, size, _, left in sizes[is_new | (sizes["size"] == 0)].to_numpy().tolist():
        if size:
            given = into.get((step, cluster), {})
            if sum(given.values()) >= _PARENT * size:
                least = _PARENT * max(given.values())
                events.append(
                    (step, "split", cluster, tuple(c for c in given if given[c] >= least))
                )
            else:
                events.append((step, "born", cluster, ()))
        elif 2 * sum((heirs := out_of.get((step, cluster), {})).values()) >= left:
            absorbed.setdefault((step, max(heirs, key=heirs.__getitem__)), []).append(cluster)
        else:
            events.append((step, "ended", cluster, ()))
    merges = [
        (step, "merged", c, tuple(sorted([c, *gone]))) for (step, c), gone in absorbed.items()
    ]
    return events + merges
