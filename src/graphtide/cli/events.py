"""What befell a model's clusters, for the commands that save a clustering."""

from typing import TYPE_CHECKING, Any

from graphtide._core.errors import counted, logger

if TYPE_CHECKING:
    from graphtide.clustering.tracking.history import ClusterHistory

_MOST_EVENTS = 10


def latest_events(history: "ClusterHistory") -> list[dict[str, Any]] | None:
    """Return the events of the last step, or None if no clustering came before it."""
    versions = history.sizes["version"]
    latest = history.events[history.events["version"] == versions.max()]
    rows = latest[["event", "cluster", "parents"]].to_dict("records")
    had_clusters = versions.nunique() > 1 or (history.flows["source"] >= 0).any()
    return list(rows) if had_clusters else None


def tell_events(events: list[dict[str, Any]]) -> None:
    verbs = {"born": "was born", "split": "split from ", "merged": "took in ", "ended": "ended"}
    for event in events[:_MOST_EVENTS]:
        others = ", ".join(str(other) for other in event["parents"] if other != event["cluster"])
        logger.info("Cluster %d %s%s.", event["cluster"], verbs[event["event"]], others)
    if len(events) > _MOST_EVENTS:
        logger.info("--json lists all %s.", counted(len(events), "event"))
    elif not events:
        logger.info("No cluster was born, split, merged or ended.")
