"""What a backtest found, as plain data, and how its figures are named and written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from graphtide._core.arrays import Mask, Strings, Vectors

RERUN, GIVEN, CHANCE = "rerun", "given vectors", "chance"
BASELINES = {
    "LocalAvg": "the plain average of neighbours",
    "LabelProp": "label propagation",
    "MRG": "the manifold-regularised network",
}
LIST_BASELINES = {
    "Popular": "a list of the most popular",
    "Trending": "a list of the recently popular",
    "NeighborCount": "a count of common neighbours",
}
LIST_TITLES = {
    "newcomer_ndcg": "NDCG, new",
    "newcomer_recall": "Recall, new",
    "returning_ndcg": "NDCG, returning",
    "returning_recall": "Recall, returning",
}
TITLES = {
    "fidelity": "Fidelity",
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "auc": "Link AUC",
    "recall_at_10": "Cosine recall",
    "seconds": "Time",
    "fit_seconds": "Fit, once",
    **LIST_TITLES,
}


def written(metric: str, value: float) -> str:
    """Return a figure as the tables show it.

    >>> written("auc", 0.8123), written("fidelity", 0.8123), written("seconds", 0.00812)
    ('81.2', '0.812', '8.1 ms')
    """
    if metric.endswith("seconds"):
        amount, unit = (1000 * value, "ms") if value < 1 else (value, "s")
        return f"{amount:,.{0 if amount >= 10 else 1 if amount >= 1 else 2}f} {unit}"
    return f"{value:.3f}" if metric == "fidelity" else f"{100 * value:.1f}"


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Nodes(NamedTuple):
    """A few nodes for the map. A node with several labels has them joined."""

    ids: Strings
    vectors: Vectors
    labels: Strings
    new: Mask


@dataclass
class Findings:
    """Estimates by method and metric. A pair that could not be measured is absent.

    ``newcomers`` has a row for each method and newcomer, with the columns method, degree,
    fidelity, accuracy and confidence. They hold NaN where nothing was measured.
    """

    models: list[str]
    estimates: dict[tuple[str, str], Estimate]
    newcomers: pd.DataFrame
    shown: Nodes | None

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for method, _ in self.estimates))

    @property
    def metrics(self) -> list[str]:
        return [m for m in TITLES if any(m == metric for _, metric in self.estimates)]

    def tables(self) -> Iterator[tuple[str, list[str], list[str]]]:
        """Yield the title, the methods and the metrics of each table that has any."""
        for title, of_lists in (("Vectors", False), ("Lists of ten", True)):
            if metrics := [
                metric for metric in self.metrics if (metric in LIST_TITLES) == of_lists
            ]:
                yield (
                    title,
                    [m for m in self.methods if any(self.has(k, m) for k in metrics)],
                    metrics,
                )

    @property
    def main_metric(self) -> str | None:
        """The metric nearest to what users do with vectors, of those that all models have."""
        ranked = ("micro_f1", "fidelity", "auc")
        return next((metric for metric in ranked if self.has(metric, *self.models)), None)

    def has(self, metric: str, *methods: str) -> bool:
        return all((method, metric) in self.estimates for method in methods)

    def written(self, method: str, metric: str) -> str:
        return written(metric, self.estimates[method, metric].value)

    def cell(self, method: str, metric: str) -> tuple[str, str]:
        """Return a figure and its interval as text."""
        if not self.has(metric, method):
            return "-", ""
        value, low, high = (written(metric, part) for part in self.estimates[method, metric])
        if metric.endswith("seconds"):
            return value, "" if low == high else f"{low} to {high}"
        return value, f"{low} to {high}"
